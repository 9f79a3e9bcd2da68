import { join } from 'node:path';
import { millrace } from '../agents/index.ts';
import {
  type ChannelType,
  channel,
  fileRollSink,
  flumeConfig,
  LARGE_BATCHES,
  type Properties,
  taildirSource,
} from '../flows/flume-config.ts';
import { EXTRACTOR, interceptorKeys } from '../flows/route-to-files.ts';
import { shipBacklog, taildirEntrant } from '../flows/tail-to-file.ts';
import type { Entrant, Job } from '../harness/job.ts';
import { ours, ratio } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { accessLog } from '../input/lines.ts';

/** Flow `n` ships the input file `n.log`, and shares nothing with another. */
function configOf(trial: Trial, home: string, flows: readonly number[], type: ChannelType, keys: Properties): string {
  const each = (letter: string, properties: (flow: number) => Properties): Record<string, Properties> =>
    Object.fromEntries(flows.map((flow) => [`${letter}${flow}`, properties(flow)]));
  return flumeConfig({
    sources: each('r', (flow) => ({
      ...taildirSource(trial.inputDir, join(home, `r${flow}`), LARGE_BATCHES),
      'filegroups.logs': join(trial.inputDir, `${flow}.log`),
      ...keys,
      channels: `c${flow}`,
    })),
    channels: each('c', (flow) => channel(type, join(home, `c${flow}`), LARGE_BATCHES)),
    sinks: each('k', (flow) => ({
      ...fileRollSink(join(trial.outputDir, `${flow}`), LARGE_BATCHES),
      channel: `c${flow}`,
    })),
  });
}

function twoFlows(name: string, what: string, type: ChannelType, keys: Properties): Job {
  const entrant = (mode: string, processes: readonly (readonly number[])[]): Entrant => ({
    ...taildirEntrant(millrace, type, LARGE_BATCHES),
    mode,
    start(trial) {
      for (const flows of processes) trial.launch(millrace, (home) => configOf(trial, home, flows, type, keys));
    },
  });
  return {
    name,
    description: `two independent flows that ${what}, in one agent and in two`,
    unit: 'lines/s',
    entrants: [entrant('one process', [[0, 1]]), entrant('two processes', [[0], [1]])],
    targets: [ratio('one process to two', ours('one process'), ours('two processes'), 0.75)],
    measure: (trial, row) => shipBacklog(trial, row, trial.inputs.get(accessLog, trial.lines, 2)),
  };
}

export const flowJobs: readonly Job[] = [
  twoFlows('two-flows', 'tail', 'file', {}),
  twoFlows('two-regex-flows', 'tail and extract four headers', 'file', interceptorKeys(EXTRACTOR)),
  // With nothing to compress, nearly all the work is on the main thread.
  twoFlows('two-memory-flows', 'extract four headers into memory channels', 'memory', interceptorKeys(EXTRACTOR)),
];
