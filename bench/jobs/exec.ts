import { sourceEntrants, twiceFlume } from '../flows/source-to-file.ts';
import type { Job } from '../harness/job.ts';
import { tail } from './tail.ts';

export const exec: Job = {
  name: 'exec',
  description: 'the output of cat, through a channel, to a file',
  unit: 'lines/s',
  entrants: sourceEntrants((trial) => ({
    type: 'exec',
    shell: '/bin/sh -c',
    command: `cat '${trial.inputDir}'/*.log`,
  })),
  targets: twiceFlume,
  measure: tail.measure,
};
