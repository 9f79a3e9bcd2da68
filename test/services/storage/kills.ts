import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { NEVER_ROLL } from '../../hdfs-sink/setup.ts';
import { spawnAgent } from '../../support/agents.ts';
import { seededRandom } from '../../support/ledger.ts';
import { rotatingWriter } from '../../support/rotating-writer.ts';
import { tailing } from '../../taildir/setup.ts';

const KILLS = Number(process.env.KILLS ?? 3);
export const KILL_PATIENCE = { timeout: 120_000 + KILLS * 10_000 };

/**
 * Tails a growing log into an hdfs sink, and kills the agent time and again, each time soon after `progress` has
 * changed. A last run delivers the rest. Gives the number of lines.
 */
export async function shipThroughKills(sink, progress) {
  const { dir, log, properties } = tailing({ sink: { type: 'hdfs', ...NEVER_ROLL, ...sink } });
  const random = seededRandom(Number(process.env.SEED ?? 1));
  writeFileSync(log, '');
  const writer = rotatingWriter(log, random, { maxLinesPerWrite: 10, rotateChance: 0 });
  for (let round = 0; round < KILLS; round++) {
    const agent = spawnAgent(dir, properties);
    await agent.started();
    await expect.poll(progress).not.toEqual(await progress());
    await sleep(random() * 600);
    await agent.stop('SIGKILL');
    expect(agent.stderr).not.toMatch(/ERROR/);
  }
  writer.stop();
  const last = spawnAgent(dir, properties, { args: ['--once'] });
  expect(await last.exited, last.stderr).toBe(0);
  return writer.lines;
}
