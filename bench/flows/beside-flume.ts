// Entrants that are `tail` with a part replaced, for Millrace and Flume on either channel.
import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';
import { flume, millrace } from '../agents/index.ts';
import type { Entrant, Job } from '../harness/job.ts';
import { memoryUnderLoad, twiceFlume } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { type OneFlow, oneFlowEntrant, type Parts } from './entrants.ts';
import {
  CHANNEL_TYPES,
  type ChannelType,
  channel,
  fileRollSink,
  LARGE_BATCHES,
  type Properties,
  taildirSource,
} from './flume-config.ts';

/** The part of `--lines` for each channel, as ours and Flume's. */
export type Shares = Readonly<Record<ChannelType, readonly [number, number]>>;

export interface Variation extends Partial<Pick<OneFlow, 'toFiles' | 'servesMetrics'>> {
  source?(trial: Trial, home: string): Properties;
  channel?(home: string): Properties;
  sink?(trial: Trial): Properties;
}

export function variedEntrant(agent: Agent, type: ChannelType, share: number, variation: Variation): Entrant {
  const { source, sink, toFiles = !sink, servesMetrics } = variation;
  const parts = (trial: Trial, home: string): Parts => [
    source?.(trial, home) ?? taildirSource(trial.inputDir, home, LARGE_BATCHES),
    variation.channel?.(home) ?? channel(type, join(home, 'c1'), LARGE_BATCHES),
    sink?.(trial) ?? fileRollSink(trial.outputDir, LARGE_BATCHES),
  ];
  return { ...oneFlowEntrant(agent, type, { toFiles, servesMetrics, flumeFileShare: share, parts }), share };
}

type MakeEntrant = (agent: Agent, type: ChannelType, share: number) => Entrant;

export function onEitherChannel(shares: Shares, entrant: MakeEntrant): Entrant[] {
  return [millrace, flume].flatMap((agent, side) =>
    CHANNEL_TYPES.map((type) => entrant(agent, type, shares[type][side])),
  );
}

export function jobBesideFlume(
  job: Pick<Job, 'name' | 'description' | 'measure'>,
  shares: Shares,
  entrant: MakeEntrant,
): Job {
  const entrants = onEitherChannel(shares, entrant);
  return { ...job, unit: 'lines/s', entrants, targets: [...twiceFlume, memoryUnderLoad] };
}

export interface VariedJob extends Variation, Pick<Job, 'name' | 'description' | 'measure'> {
  readonly shares: Shares;
}

export function variedJob({ name, description, shares, measure, ...variation }: VariedJob): Job {
  return jobBesideFlume({ name, description, measure }, shares, (agent, type, share) =>
    variedEntrant(agent, type, share, variation),
  );
}
