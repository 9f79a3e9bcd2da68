// The sinks that send nothing anywhere, and the sources that make their own events.
import { type Shares, variedJob } from '../flows/beside-flume.ts';
import { LARGE_BATCHES, type Properties } from '../flows/flume-config.ts';
import { encodedFiles, measureRate } from '../harness/destination.ts';
import type { Entrant, Job, Sample } from '../harness/job.ts';
import { committed, METRICS_POLL_MS } from '../harness/metrics.ts';
import type { Trial } from '../harness/trial.ts';
import { rewritten } from '../input/expected.ts';
import { accessLog } from '../input/lines.ts';
import { matching } from '../stores/readers.ts';

const { batchSize } = LARGE_BATCHES;
const SHARES: Shares = { file: [1, 1 / 40], memory: [1, 1] };
const DISCARDING = { shares: SHARES, servesMetrics: true, sink: () => ({ type: 'null', batchSize }) };

const loggedPart = (line: string): string => line.slice(0, 16);
const readLog = matching(/Event: \{ headers:\{\} body:(?: [0-9A-F]{2}){16} (.{16}) \}$/);

/** Nothing is left to read, so the channel's count is all the check there is. */
async function timeDiscarding(trial: Trial, entrant: Entrant): Promise<Sample> {
  await entrant.start(trial);
  await trial.waitFor(() => committed(trial, 'Take'), trial.lines, METRICS_POLL_MS);
  const sample = { value: (trial.lines * 1000) / trial.elapsedMs(), lines: trial.lines, ...trial.usage() };
  const taken = await committed(trial, 'Take');
  if (taken !== trial.lines) throw new Error(`${taken} events were taken, but ${trial.lines} were put`);
  return sample;
}

function generatorJob(type: string, keys: (events: number) => Properties): Job {
  return variedJob({
    name: type,
    description: `the ${type} source, through a channel, to the null sink`,
    ...DISCARDING,
    source: ({ lines }) => ({ batchSize, ...keys(lines) }),
    measure: timeDiscarding,
  });
}

export const localSinkJobs: readonly Job[] = [
  variedJob({
    name: 'logger',
    description: "an access log, through a channel, to the logger sink, with the agent's log in a file",
    shares: { file: [1 / 4, 1 / 200], memory: [1 / 4, 1 / 10] },
    servesMetrics: true,
    sink: () => ({ type: 'logger' }),
    async measure(trial, entrant) {
      const input = trial.inputs.get(accessLog, trial.lines);
      const expected = await rewritten(input, loggedPart);
      trial.stage(input);
      await entrant.start(trial);
      return measureRate(
        trial,
        encodedFiles(trial, readLog, () => [trial.logFile]),
        expected,
      );
    },
  }),
  variedJob({
    name: 'null',
    description: 'an access log, through a channel, to the null sink',
    ...DISCARDING,
    measure(trial, entrant) {
      trial.stage(trial.inputs.get(accessLog, trial.lines));
      return timeDiscarding(trial, entrant);
    },
  }),
  generatorJob('seq', (totalEvents) => ({ type: 'seq', totalEvents })),
  generatorJob('stress', (maxTotalEvents) => ({
    type: 'org.apache.flume.source.StressSource',
    size: 176,
    maxTotalEvents,
  })),
];
