// An agent with no sink fills its file channel and is killed. One with no source then starts on that backlog.
import { join } from 'node:path';
import { flume, millrace } from '../agents/index.ts';
import {
  channel,
  fileRollSink,
  LARGE_BATCHES,
  oneFlow,
  type Properties,
  taildirSource,
} from '../flows/flume-config.ts';
import { taildirEntrant } from '../flows/tail-to-file.ts';
import { directory, measureRate } from '../harness/destination.ts';
import type { Entrant, Job, Sample } from '../harness/job.ts';
import { committed, METRICS_POLL_MS, servingMetrics } from '../harness/metrics.ts';
import { anyPeer, memoryUnderLoad, ours, ratio } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { accessLog } from '../input/lines.ts';

const FLUME_SHARE = 1 / 20;

const channelFor = ({ lines }: Trial, home: string): Properties =>
  channel('file', join(home, 'c1'), { ...LARGE_BATCHES, capacity: lines + (LARGE_BATCHES.capacity ?? 0) });

const entrants = [millrace, flume].map(
  (agent): Entrant => ({
    ...taildirEntrant(agent, 'file', LARGE_BATCHES),
    share: agent === flume ? FLUME_SHARE : 1,
    async start(trial) {
      trial.launch(await servingMetrics(agent, trial), (home) =>
        oneFlow(taildirSource(trial.inputDir, home, LARGE_BATCHES), channelFor(trial, home), undefined),
      );
      await trial.waitFor(() => committed(trial, 'Put'), trial.lines, METRICS_POLL_MS);
      await trial.stop();
      trial.launch(agent, (home) =>
        oneFlow(undefined, channelFor(trial, home), fileRollSink(trial.outputDir, LARGE_BATCHES)),
      );
    },
  }),
);

async function measure(trial: Trial, entrant: Entrant): Promise<{ firstLineMs: number; drain: Sample }> {
  const input = trial.inputs.get(accessLog, trial.lines);
  const output = directory(trial.outputDir);
  trial.stage(input);
  await entrant.start(trial);
  await trial.waitFor(output.progress, 1);
  return { firstLineMs: trial.elapsedMs(), drain: await measureRate(trial, output, input.tally) };
}

export const backlogJobs: readonly Job[] = [
  {
    name: 'backlog-restart',
    description: 'from a start after kill -9, with every line in the file channel, to the first line delivered',
    unit: 'ms',
    entrants,
    targets: [ratio("Flume's time, on a smaller backlog, to ours", anyPeer, ours('file'), 2)],
    async measure(trial, entrant) {
      const { firstLineMs, drain } = await measure(trial, entrant);
      return { ...drain, value: firstLineMs };
    },
  },
  {
    name: 'backlog-drain',
    description: 'the same start, until the last line is in a file',
    unit: 'lines/s',
    entrants,
    targets: [ratio('to Flume, both on the file channel', ours('file'), anyPeer, 2), memoryUnderLoad],
    measure: async (trial, entrant) => (await measure(trial, entrant)).drain,
  },
];
