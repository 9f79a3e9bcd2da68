import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { createSource } from '../../src/index.ts';
import { sourceContract } from '../../src/testing/index.ts';
import { fileChannel, flow, spawnAgent } from '../support/agents.ts';
import { audit, EXACTLY_ONCE, ledgerLine, ledgerLines, ledgerText } from '../support/ledger.ts';
import { operatedAgent } from '../support/operating.ts';
import { freePort, linesOf, scratch } from '../support/scratch.ts';
import { dial, LOOPBACK, listening, rawPost, sendDatagrams } from './setup.ts';

const CONNECTIONS = Number(process.env.CONNECTIONS ?? 200);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const postLines = (port, body) => fetch(`http://${LOOPBACK}:${port}/`, { method: 'POST', body });
const sendLines = (port, bodies) => dial(port).finish(`${bodies.join('\n')}\n`);

describe.for([
  ['netcat', { bind: LOOPBACK }, sendLines],
  ['syslogtcp', { host: LOOPBACK }, sendLines],
  ['netcatudp', { bind: LOOPBACK }, sendDatagrams],
  ['syslogudp', { host: LOOPBACK }, sendDatagrams],
  ['http', { bind: LOOPBACK, handler: 'lines' }, (port, bodies) => dial(port).finish(rawPost(bodies.join('\n')))],
])('%s source', ([type, properties, send]) => {
  const create = async (channel) => {
    const port = await freePort();
    const source = await createSource(type, { ...properties, port }, { channels: [channel], log() {} });
    return { source, emit: (bodies) => send(port, bodies) };
  };
  for (const { name, run } of sourceContract({ create })) test(name, run);
});

test('H32: with the channel full, reading pauses and connections are capped, and then all resumes', async () => {
  const server = await listening('syslogtcp', { maxConnections: 8 }, { capacity: 1000, transactionCapacity: 1000 });
  const padded = (number, producer) => `${ledgerLine(number, producer).padEnd(3999)}\n`;
  const sent = Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`p${index}`, 3000]));
  const peers = Object.entries(sent).map(([producer, count]) => {
    const peer = dial(server.port);
    peer.finish(Array.from({ length: count }, (_, number) => padded(number, producer)).join(''));
    return peer;
  });
  await expect.poll(() => server.counters.get('EventReceivedCount')).toBeGreaterThan(1000);
  await server.opened(8);
  // Each refusal is a turn of the event loop in which the source could have read on.
  for (let more = 0; more < 200; more++) await dial(server.port).closed;
  expect(server.counters.get('ConnectionRefusedCount')).toBe(200);
  expect(server.counters.get('EventReceivedCount')).toBeLessThan(1400);
  // What the source has read and the system's buffers together can hold all that one peer sends, but not two.
  expect(peers.filter(({ socket }) => socket.writableLength > 0).length).toBeGreaterThanOrEqual(7);

  const lines = (await server.texts(24_000)).map((text) => text.trimEnd());
  expect(audit(lines, sent)).toEqual(EXACTLY_ONCE);
  await server.opened(0);
  await sendLines(server.port, ['later']);
  expect(await server.texts(1)).toEqual(['later']);
});

test.for([
  ['netcat', {}, (line) => `${line}\n`, 'OK\n'],
  ['http', { handler: 'blob' }, rawPost, '200 OK'],
])(`%s serves ${CONNECTIONS} open connections`, async ([type, properties, wrap, answer]) => {
  const [dir, port] = [scratch(), await freePort()];
  const run = spawnAgent(dir, flow(dir, { source: { type, bind: LOOPBACK, port, ...properties } }));
  await run.started();
  const peers = [];
  for (let round = 0; round < 2; round++) {
    for (let index = 0; index < CONNECTIONS; index++) {
      peers[index] ??= dial(port);
      await peers[index].write(wrap(ledgerLine(round, `p${index}`)));
    }
  }
  await expect.poll(() => peers.filter(({ heard }) => heard.split(answer).length === 3).length).toBe(CONNECTIONS);
  if (process.env.CONNECTIONS) console.info(type, /VmHWM.*/.exec(readFileSync(`/proc/${run.pid}/status`, 'utf8'))[0]);
  const sent = Object.fromEntries(peers.map((_, index) => [`p${index}`, 2]));
  await expect.poll(() => audit(linesOf(dir.at('out')), sent)).toEqual(EXACTLY_ONCE);
  expect(await run.stop()).toBe(0);
});

test('H41: what overflows the receive buffer shows in the metrics as dropped by the kernel', async () => {
  const [dir, port] = [scratch(), await freePort()];
  const run = await operatedAgent(dir, {
    source: { type: 'syslogudp', host: LOOPBACK, port, receiveBufferSize: 8192 },
  });
  run.signal('SIGSTOP');
  await sendDatagrams(port, ledgerLines(0, 500));
  run.signal('SIGCONT');
  const dropped = async () => Number(/dropped by the kernel"} (\d+)/.exec(await run.prometheus())?.[1] ?? 0);
  await expect.poll(async () => (await dropped()) + linesOf(dir.at('out')).length).toBe(500);
  expect(await dropped()).toBeGreaterThan(400);
  expect(Number((await run.metrics())['SOURCE.r1'].ReceiveBufferSize)).toBe(8192);
});

test('datagrams ride out a full channel in a bounded queue, and those past it are counted', async () => {
  const server = await listening('netcatudp', {}, { capacity: 10, transactionCapacity: 10 });
  const datagram = Buffer.alloc(60_000, 'x');
  for (let burst = 0; burst < 400; burst++) await sendDatagrams(server.port, [datagram, datagram]).then(nextTurn);
  const kept = (await server.rest()).length;
  expect(kept).toBeGreaterThan(500);
  expect(server.drops()).toHaveProperty(['the channel and the queue for datagrams are full']);
  expect(kept + sum(Object.values(server.drops()))).toBe(800);
});

test('SIGTERM stores all that a syslog sender has written, even with the channel full', async () => {
  const [dir, port] = [scratch(), await freePort()];
  const channel = fileChannel(dir, { capacity: 100, transactionCapacity: 100 });
  const properties = flow(dir, { source: { type: 'syslogtcp', host: LOOPBACK, port }, channel });
  const run = spawnAgent(dir, { ...properties, sinks: undefined });
  await run.started();
  await dial(port, undefined, { allowHalfOpen: true }).write(ledgerText(0, 20_000));
  expect(await run.stop()).toBe(0);
  spawnAgent(dir, properties);
  await expect.poll(() => audit(linesOf(dir.at('out')), { p: 20_000 })).toEqual(EXACTLY_ONCE);
});

test('SIGTERM stores what syslog senders wrote before their connections were accepted', async () => {
  const [dir, port] = [scratch(), await freePort()];
  const run = spawnAgent(dir, flow(dir, { source: { type: 'syslogtcp', host: LOOPBACK, port } }));
  await run.started();
  run.signal('SIGSTOP');
  for (let line = 0; line < 50; line++) await dial(port).write(ledgerText(line, line + 1));
  run.signal('SIGTERM');
  expect(await run.stop('SIGCONT')).toBe(0);
  spawnAgent(dir, flow(dir, { source: { type: 'embedded' } }));
  await expect.poll(() => audit(linesOf(dir.at('out')), { p: 50 })).toMatchObject({ lost: 0, doubled: 0 });
});

test.for([
  [
    'netcat',
    {},
    (port) => {
      const peer = dial(port);
      peer.write(ledgerText(0, 100_000));
      return { acknowledged: () => Math.floor(peer.heard.length / 3), ended: peer.closed };
    },
  ],
  [
    'http',
    { handler: 'lines' },
    (port) => {
      let count = 0;
      const keepPosting = async () => {
        while ((await postLines(port, ledgerText(count, count + 50))).ok) count += 50;
      };
      return { acknowledged: () => count, ended: keepPosting().catch(() => {}) };
    },
  ],
])('kill -9 loses nothing that %s has acknowledged', async ([type, more, send]) => {
  const [dir, port] = [scratch(), await freePort()];
  const properties = flow(dir, { source: { type, bind: LOOPBACK, port, ...more } });
  const run = spawnAgent(dir, properties);
  await run.started();
  const { acknowledged, ended } = send(port);
  await expect.poll(acknowledged, { interval: 1 }).toBeGreaterThan(500);
  await Promise.all([run.stop('SIGKILL'), ended]);
  spawnAgent(dir, properties);
  await expect.poll(() => audit(linesOf(dir.at('out')), { p: acknowledged() })).toEqual(EXACTLY_ONCE);
});
