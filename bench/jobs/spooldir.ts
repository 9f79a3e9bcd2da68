import { sourceEntrants, twiceFlume } from '../flows/source-to-file.ts';
import { shipBacklog } from '../flows/tail-to-file.ts';
import type { Job } from '../harness/job.ts';
import { accessLog } from '../input/lines.ts';

const LINES_IN_SMALL_FILE = 20;

export const spooldir: Job = {
  name: 'spooldir',
  description: 'ten files from a spool directory, through a channel, to a file',
  unit: 'lines/s',
  entrants: sourceEntrants((trial) => ({ type: 'spooldir', spoolDir: trial.inputDir })),
  targets: twiceFlume,
  measure: (trial, entrant) => shipBacklog(trial, entrant, trial.inputs.get(accessLog, trial.lines, 10)),
};

export const spooldirSmallFiles: Job = {
  ...spooldir,
  name: 'spooldir-small',
  description: 'spooldir with a twentieth of the lines, in files of 20',
  entrants: spooldir.entrants.map((entrant) => ({ ...entrant, share: 1 / 20 })),
  measure: (trial, entrant) =>
    shipBacklog(trial, entrant, trial.inputs.get(accessLog, trial.lines, Math.ceil(trial.lines / LINES_IN_SMALL_FILE))),
};
