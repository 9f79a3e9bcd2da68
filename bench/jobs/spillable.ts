import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';
import { flume, millrace } from '../agents/index.ts';
import { variedEntrant } from '../flows/beside-flume.ts';
import { channel, LARGE_BATCHES } from '../flows/flume-config.ts';
import type { Entrant, Job } from '../harness/job.ts';
import { anyPeer, ours, ratio } from '../harness/targets.ts';
import { tail } from './tail.ts';

const { capacity, transactionCapacity } = LARGE_BATCHES;

function spilling(agent: Agent): Entrant {
  const entrant = variedEntrant(agent, 'file', 1, {
    channel: (home) => ({
      ...channel('file', join(home, 'c1'), { transactionCapacity }),
      type: 'SPILLABLEMEMORY',
      memoryCapacity: capacity,
      overflowCapacity: capacity,
    }),
  });
  return { ...entrant, mode: 'spillable', ...(agent === flume && { onDisk: false, sync: 'only what overflows' }) };
}

export const spillable: Job = {
  name: 'spillable',
  description: 'tail through the spillable memory channel, which in Millrace syncs every event',
  unit: 'lines/s',
  entrants: [millrace, flume].map(spilling),
  targets: [ratio('to Flume on the same config', ours('spillable'), anyPeer, 2)],
  measure: tail.measure,
};
