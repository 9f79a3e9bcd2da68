import { join } from 'node:path';
import { millrace } from '../agents/index.ts';
import { channel, fileRollSink, LARGE_BATCHES, oneFlow } from '../flows/flume-config.ts';
import { listenerEntrant, listenerJob, measureSending } from '../flows/port-to-file.ts';
import type { Entrant, Job } from '../harness/job.ts';
import { ours, ratio } from '../harness/targets.ts';
import { accessLog } from '../input/lines.ts';
import { avroSender } from '../senders/avro.ts';
import { LOOPBACK, type Sender } from '../senders/sender.ts';

const CONNECTIONS = 16;
const LINES_AT_ONCE = 1000;
/** The name of each agent's port. */
const COLLECTORS: Record<string, readonly string[]> = { 'one process': ['a'], 'two processes': ['a', 'b'] };

const besideFlume = listenerJob({
  name: 'avro',
  description: `avro as Flume sends it, ${CONNECTIONS} connections, ${LINES_AT_ONCE} lines at a time`,
  source: 'avro',
  kind: accessLog,
  shares: { file: [1, 1 / 10], memory: [1, 1] },
  sender: (input) => avroSender(input, { connections: CONNECTIONS, linesAtOnce: LINES_AT_ONCE }),
});

function collectors(mode: string): Entrant {
  return {
    ...listenerEntrant(millrace, 'file', 'avro', 1),
    mode,
    async start(trial) {
      for (const name of COLLECTORS[mode]) {
        const source = { type: 'avro', bind: LOOPBACK, port: await trial.port(name) };
        const sink = fileRollSink(join(trial.outputDir, name), LARGE_BATCHES);
        trial.launch(millrace, (home) => oneFlow(source, channel('file', join(home, 'c1'), LARGE_BATCHES), sink));
      }
    },
  };
}

/** Gives each port the sender's connections. Whichever is free takes the next request. */
function toEach(ports: readonly string[], sender: Sender): Sender {
  return {
    ...sender,
    async connect(trial) {
      const sends = await Promise.all(ports.map(async (name) => sender.connect(trial, await trial.port(name))));
      return () => Promise.all(sends.map((send) => send()));
    },
  };
}

const besideTwoProcesses: Job = {
  name: 'two-collectors',
  description: 'the same Avro senders, to one agent and shared between two',
  unit: 'lines/s',
  entrants: Object.keys(COLLECTORS).map(collectors),
  targets: [ratio('one process to two', ours('one process'), ours('two processes'), 0.75)],
  measure(trial, entrant) {
    const ports = COLLECTORS[entrant.mode];
    const load = { connections: CONNECTIONS / ports.length, linesAtOnce: LINES_AT_ONCE };
    return measureSending(trial, entrant, toEach(ports, avroSender(trial.inputs.get(accessLog, trial.lines), load)));
  },
};

export const avroJobs: readonly Job[] = [besideFlume, besideTwoProcesses];
