import { fileURLToPath } from 'node:url';
import { millrace } from '../agents/index.ts';
import { LARGE_BATCHES, taildirSource } from '../flows/flume-config.ts';
import { sourceEntrants, twiceFlume } from '../flows/source-to-file.ts';
import type { Job } from '../harness/job.ts';
import { tail } from './tail.ts';

const PLUGIN = fileURLToPath(new URL('../flows/size-header-plugin.ts', import.meta.url));

export const plugin: Job = {
  name: 'plugin',
  description:
    'tail with a per-event TypeScript interceptor that sets a header; Flume sets one with its static interceptor',
  unit: 'lines/s',
  entrants: sourceEntrants((trial, home, agent) => ({
    ...taildirSource(trial.inputDir, home, LARGE_BATCHES),
    interceptors: 'i1',
    'interceptors.i1.type': agent === millrace ? PLUGIN : 'static',
  })),
  targets: twiceFlume,
  measure: tail.measure,
};
