import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { Connection, offsetCommitV7 } from '@platformatic/kafka';
import { expect, onTestFinished, test, vi } from 'vitest';
import { flow, spawnAgent } from '../../../support/agents.ts';
import { problemsOf, put, startChannel, sum, take, takeBodies } from '../../../support/kafka.ts';
import { audit, EXACTLY_ONCE, ledgerLines, ledgerText } from '../../../support/ledger.ts';
import { taildirOf } from '../../../support/operating.ts';
import { linesOf, scratch } from '../../../support/scratch.ts';
import { recordedEvent, recording } from '../../../support/wire.ts';
import { kafka, service } from './broker.ts';

/** An open transaction that has taken `count` events. */
async function holding(channel, count) {
  const transaction = channel.transaction();
  transaction.begin();
  for (let left = count; left > 0; ) if (await transaction.take()) left--;
  return transaction;
}

const without = (properties, kind) =>
  Object.fromEntries(Object.entries(properties).filter(([key]) => !key.startsWith(kind)));

test("it stores the bytes that Flume's channel stored, and gives the events back", async () => {
  const topic = await kafka.createTopic();
  const { bytes, records } = recording('kafka-channel-flume-event');
  const events = records.map(({ event }) => recordedEvent(event));
  const channel = await startChannel(kafka.channel(topic));
  await put(channel, events);
  expect(await kafka.read(topic, ['-f', '%s'])).toEqual(bytes);
  expect(await kafka.lines(topic, '%k')).toEqual(records.map(({ kafkaKey }) => kafkaKey ?? ''));
  expect(await take(channel, events.length)).toEqual(events.map(({ body, headers }) => ({ body: `${body}`, headers })));
});

test('with parseAsFlumeEvent off it shares plain records with other programs, under the old names too', async () => {
  const topic = await kafka.createTopic();
  const old = { type: 'kafka', brokerList: service.KAFKA_BROKERS, topic, groupId: topic, readSmallestOffset: true };
  const channel = await startChannel({ ...old, parseAsFlumeEvent: false });
  await kafka.write(topic, ['k1:theirs'], ['-K', ':']);
  await put(channel, [{ body: 'ours', headers: { key: 'k2', lost: 'yes' } }]);
  expect(await kafka.lines(topic, '%k:%s')).toEqual(['k1:theirs', 'k2:ours']);
  expect(await take(channel, 2)).toEqual([
    { body: 'theirs', headers: { key: 'k1' } },
    { body: 'ours', headers: { key: 'k2' } },
  ]);
});

test('with auto.offset.reset=latest it skips older records, but not what it was given before it joined', async () => {
  const topic = await kafka.createTopic();
  await kafka.write(topic, ['older']);
  const latest = { 'kafka.consumer.auto.offset.reset': 'latest', parseAsFlumeEvent: false };
  const channel = await startChannel(kafka.channel(topic, latest));
  for (const body of ['first', 'second']) await put(channel, [body]);
  expect(await takeBodies(channel, 2)).toEqual(['first', 'second']);
});

test("H45: takes end in any order, and the group's offset never passes one that is open or rolled back", async () => {
  const topic = await kafka.createTopic();
  const channel = await startChannel(kafka.channel(topic));
  await put(channel, ledgerLines(0, 10));
  const [first, second, third] = [await holding(channel, 2), await holding(channel, 3), await holding(channel, 4)];
  await third.commit();
  await first.commit();
  second.rollback();
  await expect.poll(() => kafka.committed(topic, topic)).toEqual({ 0: 2 });
  expect(channel.counters.snapshot().values).toMatchObject({ RollbackCount: 3, ChannelSize: 8 });
  expect(await takeBodies(channel, 3)).toEqual(ledgerLines(2, 5));
  await channel.stop();
  expect(await kafka.committed(topic, topic)).toEqual({ 0: 9 });
});

test('H44: an event that the topic cannot hold, and a record that is no event, become dead letters', async () => {
  const topic = await kafka.createTopic({ 'max.message.bytes': 20_000 });
  const channel = await startChannel(kafka.channel(topic));
  await put(channel, ['before', 'x'.repeat(30_000)]);
  await kafka.write(topic, ['plain text']);
  await put(channel, ['after']);
  expect(await takeBodies(channel, 2)).toEqual(['before', 'after']);
  expect(channel.letters().map(({ body }) => body.slice(0, 10))).toEqual(['xxxxxxxxxx', 'plain text']);
});

test('one agent has no sink and another no source, and stops under load repeat nothing', async () => {
  const [dir, topic, count] = [scratch(), await kafka.createTopic({ partitions: 3 }), 100_000];
  writeFileSync(dir.at('in/app.log'), ledgerText(0, count));
  const whole = flow(dir, { source: taildirOf(dir), channel: kafka.channel(topic) });
  const runs = [];
  const stopMidway = async (kind, progress) => {
    runs.push(spawnAgent(dir, without(whole, kind), { name: kind }));
    await expect.poll(progress).toBeGreaterThan(0);
    expect(await runs.at(-1).stop()).toBe(0);
    runs.push(spawnAgent(dir, without(whole, kind), { name: kind, args: ['--once'] }));
    expect(await runs.at(-1).exited).toBe(0);
  };
  await stopMidway('sinks', async () => sum(await kafka.ends(topic)));
  expect(sum(await kafka.ends(topic))).toBe(count);
  expect(runs.map(({ stderr }) => stderr).join()).not.toContain('In group');
  await stopMidway('sources', () => linesOf(dir.at('out')).length);
  expect({ ...audit(linesOf(dir.at('out')), { p: count }), reordered: 0 }).toEqual(EXACTLY_ONCE);
  expect(runs.flatMap(problemsOf)).toEqual([]);
});

test("a kill repeats nothing that was not in flight, however old the source's position file is", async () => {
  const [dir, topic, step] = [scratch(), await kafka.createTopic({ partitions: 3 }), 5000];
  const source = { ...taildirOf(dir), writePosInterval: 3_600_000 };
  const channel = kafka.channel(topic, { 'kafka.consumer.group.instance.id': 'one' });
  const journal = () => readFileSync(dir.at('state/channel.c1/positions'), 'utf8');
  for (let sent = step; sent <= 3 * step; sent += step) {
    appendFileSync(dir.at('in/app.log'), ledgerText(sent - step, sent));
    const agent = spawnAgent(dir, flow(dir, { source, channel }), { args: ['--state-dir', dir.at('state')] });
    await expect.poll(() => audit(linesOf(dir.at('out')), { p: sent }).lost).toBe(0);
    await expect.poll(async () => sum(await kafka.committed(topic, topic))).toBe(sent);
    await expect.poll(journal).toContain(`"offset":${statSync(dir.at('in/app.log')).size},`);
    await agent.stop('SIGKILL');
    expect([sum(await kafka.ends(topic)), linesOf(dir.at('out')).length]).toEqual([sent, sent]);
  }
});

test("while the group's offset cannot follow, takes stop at 16 MiB and what was read ahead", async () => {
  const [topic, count, size] = [await kafka.createTopic(), 512, 100 << 10];
  const channel = await startChannel(kafka.channel(topic));
  await put(channel, ['first']);
  await take(channel, 1);
  const { send } = Connection.prototype;
  const withheld = [];
  const spy = vi.spyOn(Connection.prototype, 'send').mockImplementation(function (key, ...rest) {
    const go = () => send.call(this, key, ...rest);
    return key === offsetCommitV7.api.key ? withheld.push(go) : go();
  });
  onTestFinished(() => spy.mockRestore());
  await put(channel, Array(count).fill('x'.repeat(size)));

  let taken = (await take(channel, Math.floor((16 << 20) / size))).length;
  while (await channel.transact((transaction) => transaction.take())) taken++;
  expect(taken * size).toBeLessThan(26 << 20);
  spy.mockRestore();
  for (const go of withheld) go();
  await take(channel, count - taken);
  await expect.poll(() => kafka.committed(topic, topic)).toEqual({ 0: count + 1 });
});
