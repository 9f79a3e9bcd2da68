import type { Agent } from '../agents/agent.ts';
import { flume, millrace } from '../agents/index.ts';
import type { Entrant, Target } from '../harness/job.ts';
import { anyPeer, memoryUnderLoad, ours, ratio } from '../harness/targets.ts';
import type { Trial } from '../harness/trial.ts';
import { variedEntrant } from './beside-flume.ts';
import { type ChannelType, LARGE_BATCHES, type Properties } from './flume-config.ts';

const ROWS: readonly (readonly [Agent, ChannelType])[] = [
  [millrace, 'file'],
  [millrace, 'memory'],
  [flume, 'memory'],
];

/** Millrace on either channel and Flume on its faster one, from a source of the job's choice to a file. */
export function sourceEntrants(source: (trial: Trial, home: string, agent: Agent) => Properties): Entrant[] {
  return ROWS.map(([agent, type]) =>
    variedEntrant(agent, type, 1, {
      source: (trial, home) => ({ batchSize: LARGE_BATCHES.batchSize, ...source(trial, home, agent) }),
    }),
  );
}

export const twiceFlume: readonly Target[] = [
  ratio('to Flume, both on the memory channel', ours('memory'), anyPeer, 2),
  memoryUnderLoad,
];
