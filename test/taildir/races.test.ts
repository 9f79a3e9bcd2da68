import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { ledgerLines } from '../support/ledger.ts';
import { tailing } from './setup.ts';

/** Called before each look at a file or directory, so that a test can change them in the middle of a scan. */
const hook = vi.hoisted(() => ({ beforeLook: undefined }));

vi.mock('node:fs', async (real) => {
  const fs = await real();
  const hooked =
    (look) =>
    (path, ...rest) => {
      hook.beforeLook?.(String(path));
      return look(path, ...rest);
    };
  return { ...fs, statSync: hooked(fs.statSync), readdirSync: hooked(fs.readdirSync) };
});

/** The agent last saw lines 0 to 9 under a rotated name, and no live file. Lines 10 to 19 are in one now. */
async function afterGapInLine(rotate) {
  const t = tailing();
  t.write(0, 10);
  await t.runOnce();
  rotate(t);
  await t.runOnce();
  t.write(10, 20);
  return t;
}

test('finds a file that came and was rotated while its line had no live file', async () => {
  const t = await afterGapInLine(({ log }) => renameSync(log, `${log}-20270101`));
  renameSync(t.log, `${t.log}-20270102`);
  t.write(20, 30);
  await t.runOnce();
  expect(t.output()).toEqual(ledgerLines(0, 30));
});

test.for([1, 3, 5])('keeps the order with a rotation at any point of a scan, and gzip %d looks later', async (gap) => {
  for (let rotatesAt = 0; rotatesAt < 12; rotatesAt++) {
    const t = await afterGapInLine((each) => each.rotate());
    const steps = new Map([
      [rotatesAt, () => [t.rotate(), t.write(20, 30)]],
      [rotatesAt + gap, () => compress(`${t.log}.1`)],
    ]);
    let looks = 0;
    hook.beforeLook = (path) => {
      if (!path.startsWith(t.dir.at('in'))) return;
      steps.get(looks)?.();
      steps.delete(looks++);
    };
    await t.runOnce();
    hook.beforeLook = undefined;
    for (const step of steps.values()) step();
    await t.runOnce();
    expect(t.output(), `rotated at look ${rotatesAt}`).toEqual(ledgerLines(0, 30));
  }
});

function compress(path) {
  writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
  rmSync(path);
}
