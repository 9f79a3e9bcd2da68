// Entrants that tail the trial's input directory into its output directory.
import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';
import { flume, millrace, rsyslog } from '../agents/index.ts';
import { directory, measureRate } from '../harness/destination.ts';
import type { Entrant, Sample } from '../harness/job.ts';
import type { Trial } from '../harness/trial.ts';
import type { Input } from '../input/store.ts';
import { fluentBitTailer, oneFlowEntrant } from './entrants.ts';
import * as fluentBitConfig from './fluent-bit-config.ts';
import { type ChannelType, channel, fileRollSink, LARGE_BATCHES, type Tuning, taildirSource } from './flume-config.ts';
import * as rsyslogConfig from './rsyslog-config.ts';

/** For Millrace or Flume. */
export function taildirEntrant(agent: Agent, type: ChannelType, tuning: Tuning): Entrant {
  return oneFlowEntrant(agent, type, {
    toFiles: true,
    flumeFileShare: 1 / 4,
    parts: (trial, home) => [
      taildirSource(trial.inputDir, home, tuning),
      channel(type, join(home, 'c1'), tuning),
      fileRollSink(trial.outputDir, tuning),
    ],
  });
}

export function fluentBitEntrant(storage: fluentBitConfig.Storage, buffer?: string): Entrant {
  return fluentBitTailer(storage, (trial) => fluentBitConfig.fileOutput(trial.outputDir), buffer);
}

export const rsyslogEntrant: Entrant = {
  agent: rsyslog,
  mode: 'memory',
  onDisk: false,
  sync: 'none',
  start: (trial) =>
    trial.launch(
      rsyslog,
      (home) =>
        rsyslogConfig.globals(home) +
        rsyslogConfig.fileInput(trial.inputDir) +
        rsyslogConfig.fileOutput(trial.outputDir),
    ),
};

/** Every agent in every mode, tuned for throughput. */
export function tunedEntrants(tuning = LARGE_BATCHES, fluentBitBuffer?: string): Entrant[] {
  return [
    taildirEntrant(millrace, 'file', tuning),
    taildirEntrant(millrace, 'memory', tuning),
    taildirEntrant(flume, 'file', tuning),
    taildirEntrant(flume, 'memory', tuning),
    fluentBitEntrant('disk', fluentBitBuffer),
    fluentBitEntrant('memory', fluentBitBuffer),
    rsyslogEntrant,
  ];
}

/** Each agent once, for light traffic: large batches would only add to its memory. */
export const quietEntrants: readonly Entrant[] = [
  taildirEntrant(millrace, 'file', {}),
  taildirEntrant(flume, 'file', {}),
  fluentBitEntrant('disk', '32k'),
  rsyslogEntrant,
];

/** Times an entrant over files that are complete before it starts. */
export async function shipBacklog(trial: Trial, entrant: Entrant, input: Input): Promise<Sample> {
  trial.stage(input);
  await entrant.start(trial);
  return measureRate(trial, directory(trial.outputDir), input.tally);
}
