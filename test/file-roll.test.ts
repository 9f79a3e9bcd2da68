import * as fs from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createChannel, createSink, SinkRunner } from '../src/index.ts';
import { numbered, putAll } from '../src/testing/contract.ts';
import { openChannel } from './file-channel/setup.ts';
import { linesOf, scratch } from './support/scratch.ts';

const textOf = (bodies) => `${bodies.join('\n')}\n`;
const filesIn = (dir) =>
  fs
    .readdirSync(dir.at('out'))
    .sort()
    .map((name) => dir.at(`out/${name}`));

async function sinkOn(channel, dir, properties = {}, options = {}) {
  const sink = await createSink(
    'file_roll',
    { 'sink.directory': dir.at('out'), ...properties },
    { log() {}, ...options },
  );
  sink.setChannel(channel, options);
  onTestFinished(() => sink.stop());
  await sink.start();
  return sink;
}

/** Delivers events 0 to 2, and then crashes with `surplus` in the file and events 3 to 8 in the channel. */
async function crashedWith(surplus, channelOf = openChannel) {
  const dir = scratch();
  const channel = await channelOf(dir);
  const sink = await sinkOn(channel, dir, {}, { stateDir: dir.at('state') });
  await putAll(channel, numbered(0, 3));
  await sink.process();
  await putAll(channel, numbered(3, 9));
  sink.abandon();
  await sink.stop();
  const [file] = filesIn(dir);
  fs.appendFileSync(file, surplus);
  return { dir, channel, file };
}

test('after a crash at any byte of a write, carries on from what the file holds', async () => {
  const written = textOf(numbered(3, 7));
  for (let length = 0; length <= written.length; length++) {
    const { dir, channel, file } = await crashedWith(written.slice(0, length));
    await (await sinkOn(channel, dir)).process();
    expect(filesIn(dir)).toEqual([file]);
    expect(fs.readFileSync(file, 'utf8')).toBe(textOf(numbered(0, 9)));
  }
});

test('fills in the zeros that a power cut leaves', async () => {
  const { dir, channel, file } = await crashedWith(Buffer.from(textOf(numbered(3, 7))).fill(0, 4, 20));
  await (await sinkOn(channel, dir)).process();
  expect(fs.readFileSync(file, 'utf8')).toBe(textOf(numbered(0, 9)));
});

test('keeps whole lines that are not the expected ones, cuts the torn end, and goes on in a new file', async () => {
  const { dir, channel, file } = await crashedWith('something else\ntor');
  await (await sinkOn(channel, dir)).process();
  expect(fs.readFileSync(file, 'utf8')).toBe(textOf([...numbered(0, 3), 'something else']));
  expect(linesOf(dir.at('out')).slice(4)).toEqual(numbered(3, 9));
});

test('with a memory channel, never takes new events for the equal lines that a crash left', async () => {
  const memory = async () => {
    const channel = await createChannel('memory');
    await channel.start();
    return channel;
  };
  const { dir } = await crashedWith('event 3\neve', memory);
  const channel = await memory();
  await putAll(channel, numbered(0, 2));
  await (await sinkOn(channel, dir, {}, { stateDir: dir.at('state') })).process();
  expect(linesOf(dir.at('out'))).toEqual([...numbered(0, 4), ...numbered(0, 2)]);
});

test('goes on in a new file when its own is deleted or truncated', async () => {
  for (const remove of [fs.rmSync, fs.truncateSync]) {
    const dir = scratch();
    const channel = await openChannel(dir);
    const sink = await sinkOn(channel, dir);
    await putAll(channel, ['collected']);
    await sink.process();
    remove(filesIn(dir)[0]);
    await putAll(channel, ['later']);
    await sink.process();
    expect(linesOf(dir.at('out'))).toEqual(['later']);
  }
});

test('rolls by time, names files as Flume does, and makes no empty one', async () => {
  const dir = scratch();
  const channel = await openChannel(dir);
  const naming = {
    'sink.pathManager': 'ROLLTIME',
    'sink.pathManager.prefix': 'web-',
    'sink.pathManager.extension': 'log',
  };
  const sink = await sinkOn(channel, dir, { 'sink.rollInterval': 1, ...naming });
  const runner = new SinkRunner(sink);
  await runner.start();
  await putAll(channel, ['first']);
  await expect.poll(() => sink.counters.get('ConnectionClosedCount')).toBe(1);
  expect(filesIn(dir)).toHaveLength(1);
  await putAll(channel, ['second']);
  await expect.poll(() => channel.size).toBe(0);
  await runner.stop();
  expect(filesIn(dir).map((path) => [path.replace(/.*\/web-\d{14}/, ''), fs.readFileSync(path, 'utf8')])).toEqual([
    ['-1.log', 'first\n'],
    ['-2.log', 'second\n'],
  ]);
});

test('writes nothing while a mark that failed, and that a power cut could bring back, is not overridden', async () => {
  const dir = scratch();
  const channel = await openChannel(dir);
  const sink = await sinkOn(channel, dir);
  const failToDeliver = async (bodies) => {
    await putAll(channel, bodies);
    const store = vi.spyOn(channel, 'store').mockRejectedValue(new Error('EIO'));
    await expect(sink.process()).rejects.toThrow('EIO');
    store.mockRestore();
  };
  const written = () => filesIn(dir).map((file) => fs.readFileSync(file, 'utf8'));
  await putAll(channel, numbered(0, 3));
  await sink.process();
  await failToDeliver(numbered(3, 6));
  await failToDeliver(numbered(6, 9));
  expect(written()).toEqual([textOf(numbered(0, 6))]);
  await sink.process();
  expect(written()).toEqual([textOf(numbered(0, 9))]);
});
