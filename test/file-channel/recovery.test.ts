import * as fs from 'node:fs';
import { crc32 } from '@node-rs/crc32';
import { expect, test } from 'vitest';
import { begun, numbered, putAll, takeBodies } from '../../src/testing/contract.ts';
import { scratch } from '../support/scratch.ts';
import { frameStarts, openChannel, segmentsIn, takeAll } from './setup.ts';

/** The directory as a kill would leave it: with no word from a clean stop. */
function copyOf(dir) {
  const copy = scratch();
  fs.cpSync(dir.at('data'), copy.at('data'), { recursive: true });
  return copy;
}

function patch(path, change) {
  const bytes = fs.readFileSync(path);
  fs.writeFileSync(path, change(bytes) ?? bytes);
}

async function channelOfFiveFrames(dir, properties) {
  const channel = await openChannel(dir, properties);
  for (let from = 0; from < 50; from += 10) await putAll(channel, numbered(from, from + 10));
  return channel;
}

test('keeps events, marks and out-of-order takes across a crash, and returns uncommitted takes', async () => {
  const dir = scratch();
  const channel = await channelOfFiveFrames(dir, { maxFileSize: 300 });
  const [open, committed] = [begun(channel), begun(channel)];
  await takeBodies(open, 5);
  await takeBodies(committed, 30);
  committed.mark('sink:k1', 'file', { length: 7 });
  await committed.commit();
  const recovered = await openChannel(copyOf(dir));
  expect(recovered.id).toBe(channel.id);
  expect(recovered.size).toBe(20);
  expect(recovered.marks('sink:k1').get('file')).toEqual({ length: 7 });
  expect(await takeAll(recovered)).toEqual([...numbered(0, 5), ...numbered(35, 50)]);
});

test('small puts do not grow the file each time, and a stop or a recovery removes the zeros ahead', async () => {
  const dir = scratch();
  const channel = await channelOfFiveFrames(dir);
  const sizeIn = (where) => fs.statSync(segmentsIn(where.at('data'))[0]).size;
  const padded = sizeIn(dir);
  await putAll(channel, numbered(50, 60));
  expect(sizeIn(dir)).toBe(padded);
  const killed = copyOf(dir);
  const recovered = await openChannel(killed);
  expect(sizeIn(killed)).toBeLessThan(4096);
  expect(await takeAll(recovered)).toEqual(numbered(0, 60));
  await channel.stop();
  expect(sizeIn(dir)).toBeLessThan(4096);
});

test.for([
  ['cut', (bytes, at) => bytes.subarray(0, at)],
  ['zeroed', (bytes, at) => bytes.fill(0, at)],
  ['scrambled', (bytes, at) => bytes.map((byte, index) => (index >= at ? byte ^ (1 + (index % 255)) : byte))],
  ['missing one byte, with a sound frame after it', (bytes, at) => bytes.fill(bytes[at] ^ 0xff, at, at + 1)],
])('H20: keeps every committed batch when the unsynced end is %s, at each length', async ([, damage]) => {
  const dir = scratch();
  const channel = await openChannel(dir);
  const commit = (body, offset) =>
    channel.transact((transaction) => {
      transaction.put({ body });
      transaction.mark('source:r', 'f', offset);
    });
  await commit('synced', 1);
  await Promise.all([commit('second', 2), commit('third', 3)]);
  await channel.stop();
  const [path] = segmentsIn(dir.at('data'));
  const [, , second, third, end] = frameStarts(path);
  const original = fs.readFileSync(path).subarray(0, end);
  expect(original.readUInt32LE(third + 20), 'the two shared one sync').toBe(second);
  for (let at = second; at < end; at++) {
    fs.writeFileSync(path, damage(Buffer.from(original), at));
    const survivors = at < third ? ['synced'] : ['synced', 'second'];
    await channel.start();
    expect(channel.marks('source:r').get('f')).toBe(survivors.length);
    await putAll(channel, ['after']);
    await channel.stop();
    await channel.start();
    expect(await takeAll(channel)).toEqual([...survivors, 'after']);
    await channel.stop();
  }
});

test('H20: starts when the newest segment was being created', async () => {
  const dir = scratch();
  await (await channelOfFiveFrames(dir)).stop();
  for (const content of ['', 'MILLR', '\0'.repeat(100)]) {
    const copy = copyOf(dir);
    fs.writeFileSync(copy.at('data/segment-0000000002-00000000.log'), content);
    expect(await takeAll(await openChannel(copy))).toEqual(numbered(0, 50));
  }
});

test.for([
  ['a wrong checksum', (bytes, start) => void bytes.fill(0x55, start + 50, start + 55)],
  ['a wrecked header', (bytes, start) => void bytes.fill(0x55, start, start + 20)],
  [
    'a right checksum over an undecodable body',
    (bytes, start, salt) => {
      const payload = bytes.subarray(start + 32, start + 32 + bytes.readUInt32LE(start + 4));
      bytes.writeUInt32LE(crc32(payload.fill(0x55, 9)), start + 24);
      bytes.writeUInt32LE(crc32(bytes.subarray(start, start + 28), salt), start + 28);
    },
  ],
])('H22: sets aside and counts a frame with %s, and delivers those after it', async ([, damage]) => {
  for (const frame of [3, 5]) {
    const dir = scratch();
    await (await channelOfFiveFrames(dir)).stop();
    const [path] = segmentsIn(dir.at('data'));
    const start = frameStarts(path)[frame];
    patch(path, (bytes) => damage(bytes, start, Number.parseInt(path.slice(-12, -4), 16)));
    const channel = await openChannel(dir);
    await putAll(channel, ['after']);
    expect(await takeAll(channel)).toEqual([...numbered(0, frame * 10 - 10), ...numbered(frame * 10, 50), 'after']);
    expect(channel.counters.snapshot().drops).toEqual({ 'damaged on disk': 10 });
    expect(fs.readdirSync(dir.at('checkpoint/damaged'))).toEqual([expect.stringContaining(`.at-${start}`)]);
    await channel.stop();
    expect((await openChannel(dir)).size).toBe(0);
  }
});

test('H22: recovers from a damaged snapshot', async () => {
  const dir = scratch();
  await (await channelOfFiveFrames(dir, { maxFileSize: 400 })).stop();
  for (const path of segmentsIn(dir.at('data')).toReversed()) {
    patch(path, (bytes) => void bytes.fill(0x55, 50, 60));
    const channel = await openChannel(copyOf(dir));
    await putAll(channel, ['after']);
    expect(await takeAll(channel)).toEqual([...numbered(0, 50), 'after']);
  }
});

test("deletes drained segments, but not a quiet source's position", async () => {
  const dir = scratch();
  const channel = await openChannel(dir, { maxFileSize: 100 });
  await channel.transact((transaction) => transaction.mark('source:quiet', 'f', 42));
  for (let from = 0; from < 200; from += 10) await putAll(channel, numbered(from, from + 10));
  expect(segmentsIn(dir.at('data')).length).toBeGreaterThan(4);
  await takeAll(channel);
  await expect.poll(() => segmentsIn(dir.at('data'))).toHaveLength(1);
  expect((await openChannel(copyOf(dir))).marks('source:quiet').get('f')).toBe(42);
});

test('gives back the space of its last segment once it is drained and quiet', async () => {
  const dir = scratch();
  const channel = await openChannel(dir);
  await putAll(
    channel,
    [crypto.getRandomValues(Buffer.alloc(60_000))].flatMap((body) => Array(20).fill(body)),
  );
  await takeAll(channel);
  const bytes = () =>
    segmentsIn(dir.at('data')).reduce(
      (sum, path) => sum + (fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0),
      0,
    );
  await expect.poll(bytes).toBeLessThan(1000);
});

test('H23: needs no checkpoint, and passes over a drained segment that comes back', async () => {
  const dir = scratch();
  const channel = await channelOfFiveFrames(dir, { maxFileSize: 100 });
  const before = copyOf(dir);
  await channel.transact((take) => take.takeRuns(45));
  await channel.stop();
  expect(fs.readdirSync(dir.at('data'))).not.toContain(segmentsIn(before.at('data'))[0].split('/').at(-1));
  fs.cpSync(before.at('data'), dir.at('data'), { recursive: true, force: false });
  fs.writeFileSync(dir.at('checkpoint/data-dirs.json'), '');
  expect(await takeAll(await openChannel(dir))).toEqual(numbered(45, 50));
});

test('H23: rebuilds from the segments that remain when one is gone, and counts the loss', async () => {
  const dir = scratch();
  await (await channelOfFiveFrames(dir, { maxFileSize: 100 })).stop();
  fs.rmSync(segmentsIn(dir.at('data'))[0]);
  const channel = await openChannel(dir);
  const bodies = await takeAll(channel);
  const lost = channel.counters.snapshot().drops['damaged on disk'];
  expect(lost).toBeGreaterThan(0);
  expect(bodies).toEqual(numbered(lost, 50));
  expect(channel.size).toBe(0);
});

test('H25: drains a backlog above a smaller capacity, and refuses puts until it is under it', async () => {
  const dir = scratch();
  await (await channelOfFiveFrames(dir)).stop();
  const channel = await openChannel(dir, { capacity: 20, maxFileSize: 100 });
  for (const from of [0, 20]) {
    await expect(putAll(channel, ['new'])).rejects.toThrow('its capacity is 20 events');
    expect(await channel.transact((take) => takeBodies(take, 20))).toEqual(numbered(from, from + 20));
  }
  await putAll(channel, ['new']);
  expect(await takeAll(channel)).toEqual([...numbered(40, 50), 'new']);
});
