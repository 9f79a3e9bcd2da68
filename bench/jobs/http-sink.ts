import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { flume, millrace } from '../agents/index.ts';
import { type Variation, variedEntrant, variedJob } from '../flows/beside-flume.ts';
import type { ChannelType, Properties } from '../flows/flume-config.ts';
import { conclude, type Destination } from '../harness/destination.ts';
import type { Entrant, Job, Sample } from '../harness/job.ts';
import { anyPeer, memoryUnderLoad, ours, ratio } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { accessLog } from '../input/lines.ts';
import { Tally } from '../input/tally.ts';
import { LOOPBACK } from '../senders/sender.ts';

const SLOW_ANSWER_MS = 20;
const BATCH_LINES = 5000;

const endpoints = new WeakMap<Trial, string>();

const posting = (more: Properties = {}): Variation => ({
  sink: (trial) => ({
    type: 'http',
    endpoint: endpoints.get(trial),
    // Without these, Flume sends an event again after a 200.
    'rollback.2XX': 'false',
    'backoff.2XX': 'false',
    ...more,
  }),
});

/** Rows get so few lines that start-up is left out: the clock starts with the first request. */
async function measure(trial: Trial, entrant: Entrant, answerMs: number): Promise<Sample> {
  const input = trial.inputs.get(accessLog, trial.lines);
  const bodies: Buffer[] = [];
  let answeredBytes = 0;
  let began: number | undefined;
  let ended = 0;
  const server = createServer((request, response) => {
    began ??= performance.now();
    const chunks: Buffer[] = [];
    const answer = (): void => {
      // One event comes without its line feed.
      if (chunks.at(-1)?.at(-1) !== 10) chunks.push(Buffer.from('\n'));
      for (const chunk of chunks) answeredBytes += chunk.length;
      bodies.push(...chunks);
      response.end();
      ended = performance.now();
    };
    request.on('data', (chunk) => chunks.push(chunk)).on('end', answerMs ? () => setTimeout(answer, answerMs) : answer);
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  endpoints.set(trial, `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`);
  const destination: Destination = {
    progress: () => answeredBytes,
    goal: (sent) => sent.bytes,
    async read() {
      const tally = new Tally();
      await tally.addStream(bodies);
      return tally;
    },
  };
  try {
    trial.stage(input);
    await entrant.start(trial);
    await trial.waitFor(destination.progress, destination.goal(input.tally));
    return await conclude(trial, destination, input.tally, (trial.lines * 1000) / (ended - (began ?? 0)));
  } finally {
    server.close().closeAllConnections();
  }
}

const batching = (type: ChannelType): Entrant =>
  variedEntrant(millrace, type, 1 / 2, posting({ format: 'lines', batchSize: BATCH_LINES }));

const ONE_AT_A_TIME = 'file, 1 a request';

export const httpSinkJobs: readonly Job[] = [
  variedJob({
    name: 'http-sink',
    description: 'an access log, through a channel, to an HTTP server, one line to a request',
    shares: { file: [1 / 200, 1 / 400], memory: [1 / 100, 1 / 100] },
    ...posting(),
    measure: (trial, entrant) => measure(trial, entrant, 0),
  }),
  {
    name: 'slow-sink',
    description: `an access log, to an HTTP server that answers after ${SLOW_ANSWER_MS} ms; Millrace posts ${BATCH_LINES} lines at a time, which Flume cannot`,
    unit: 'lines/s',
    entrants: [
      batching('file'),
      batching('memory'),
      { ...variedEntrant(millrace, 'file', 1 / 20_000, posting()), mode: ONE_AT_A_TIME },
      { ...variedEntrant(flume, 'file', 1 / 20_000, posting()), mode: ONE_AT_A_TIME },
    ],
    // At one line to a request the server sets the pace for both, so neither can be twice as fast.
    targets: [ratio('to Flume, both at one line to a request', ours(ONE_AT_A_TIME), anyPeer, 0.95), memoryUnderLoad],
    measure: (trial, entrant) => measure(trial, entrant, SLOW_ANSWER_MS),
  },
];
