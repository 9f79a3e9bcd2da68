import { describe, expect, test, vi } from 'vitest';
import { healthOf } from '../../src/admin/health.ts';
import { createSink } from '../../src/index.ts';
import { sinkContract } from '../../src/testing/index.ts';
import { CLIENT_TLS, SERVER_TLS } from '../support/tls.ts';
import { failForHours } from './outage.ts';
import { httpServer, listening, sending } from './setup.ts';

const accepted = (server) => server.requests.filter(({ status }) => status < 300).map(({ text }) => text);
const numbers = (count) => Array.from({ length: count }, (_, number) => String(number));

describe('contract', () => {
  async function create() {
    const server = await httpServer();
    return {
      sink: await createSink('http', { endpoint: server.url }, { log() {} }),
      received: () => accepted(server),
      async breakDestination() {
        server.answer = () => ({ status: 503 });
        return () => void Object.assign(server, { answer: () => ({}) });
      },
    };
  }
  for (const { name, run } of sinkContract({ canBreak: true, create })) test(name, run);
});

test('posts each body once and as it is, on kept-alive connections, and skips an empty one', async () => {
  const server = await httpServer(() => ({ status: 204 }));
  const sink = await sending({ type: 'http', endpoint: `${server.url}/in?a=1` });
  await sink.deliver([{ body: Buffer.of(0xff, 10) }, '', ...numbers(20)]);
  expect(server.requests[0]).toMatchObject({
    url: '/in?a=1',
    body: Buffer.of(0xff, 10),
    headers: { 'content-type': 'text/plain', accept: 'text/plain' },
  });
  expect(accepted(server).slice(1)).toEqual(numbers(20));
  expect(server.connections).toBeLessThanOrEqual(2);
  expect(sink.counters.snapshot().drops).toEqual({ 'empty body': 1 });
});

test.for([
  [400, {}, 'a dead letter'],
  [422, {}, 'a dead letter'],
  [302, {}, 'sent again'],
  [429, {}, 'sent again'],
  [500, {}, 'sent again'],
  [400, { 'rollback.4XX': true }, 'sent again'],
  [400, { defaultRollback: true }, 'sent again'],
  [202, { 'rollback.202': true }, 'sent again'],
  [202, { defaultRollback: true }, 'delivered'],
  [404, { 'rollback.4XX': true, 'rollback.404': false }, 'a dead letter'],
  [409, { 'rollback.409': false, 'incrementMetrics.409': true }, 'delivered'],
])('after %i with %j, the event is %s', async ([status, rules, fate]) => {
  const refusal = { status, body: 'because', headers: { location: '/elsewhere' } };
  const server = await httpServer(() => (server.requests.length === 1 ? refusal : {}));
  const sink = await sending({ type: 'http', endpoint: server.url, ...rules });
  await sink.deliver(['a']);
  expect(server.requests.map(({ url }) => url)).toEqual(fate === 'sent again' ? ['/', '/'] : ['/']);
  const letter = { body: 'a', reason: `The server answered ${status}: because` };
  expect(sink.deadLetters()).toMatchObject(fate === 'a dead letter' ? [letter] : []);
});

test('finds the events to blame in a refused batch, and lets the others through in order', async () => {
  const server = await httpServer(({ text }) => ({ status: text.includes('bad') ? 400 : 200 }));
  const sink = await sending({ type: 'http', endpoint: server.url, format: 'lines', batchSize: 100 });
  await sink.deliver([...numbers(30), 'bad', 'two\nlines', ...numbers(30)]);
  expect(accepted(server).join('')).toBe(`${numbers(30).join('\n')}\n`.repeat(2));
  expect(server.requests.length).toBeLessThan(15);
  expect(
    sink
      .deadLetters()
      .map(({ body }) => body)
      .sort(),
  ).toEqual(['bad', 'two\nlines']);
});

test('an HTTP source reads its gzipped JSON over TLS, headers and all', async () => {
  const source = await listening('http', SERVER_TLS);
  const endpoint = `https://localhost:${source.port}/`;
  const sink = await sending({
    type: 'http',
    endpoint,
    format: 'json',
    batchSize: 100,
    compression: 'gzip',
    ...CLIENT_TLS,
  });
  const events = [
    { headers: { all: '1', 'a"b': '\n' }, body: 'é"\\\0' },
    { headers: { all: '1' }, body: '' },
  ];
  await sink.deliver([...events, { body: Buffer.of(0xff) }]);
  expect((await source.rest()).map(({ headers, text }) => ({ headers, body: text }))).toEqual(events);
  expect(sink.deadLetters()).toMatchObject([{ bodyBase64: '/w==' }]);
});

test('sends nothing to a server that it cannot verify', async () => {
  const source = await listening('http', { ...SERVER_TLS, handler: 'blob' });
  const sink = await sending({ type: 'http', endpoint: `https://localhost:${source.port}/` });
  await sink.put(['secret']);
  await expect.poll(() => sink.agent.logged.join('\n')).toMatch(/Cannot post .*certificate/);
  expect([sink.waiting(), source.channel.size]).toEqual([1, 0]);
});

test.for([
  [{ username: 'me', password: 'hunter2' }, '', 'Basic bWU6aHVudGVyMg=='],
  [{}, 'me:hunter%32@', 'Basic bWU6aHVudGVyMg=='],
  [{ bearerToken: 'hunter2' }, '', 'Bearer hunter2'],
  [{ 'headers.Authorization': 'Splunk hunter2' }, '', 'Splunk hunter2'],
])('authenticates with %j %s, and keeps that out of the log', async ([properties, user, authorization]) => {
  const server = await httpServer(() => ({ status: server.requests.length === 1 ? 401 : 200 }));
  const endpoint = `${server.url.replace('//', `//${user}`)}/?key=hunter2`;
  const sink = await sending({ type: 'http', endpoint, ...properties });
  await sink.deliver(['a']);
  expect(server.requests[1].headers.authorization).toBe(authorization);
  expect(sink.agent.logged.join('\n')).toMatch('answered 401');
  expect(sink.agent.logged.join('\n')).not.toMatch('hunter');
});

test('goes by the status of an answer that is too long to read', async () => {
  const server = await httpServer(({ text }) => ({ status: text === 'bad' ? 400 : 200, body: 'x'.repeat(3 << 20) }));
  const sink = await sending({ type: 'http', endpoint: server.url });
  await sink.deliver(['a', 'bad', 'b']);
  expect(server.requests.map(({ text }) => text)).toEqual(['a', 'bad', 'b']);
  expect(sink.deadLetters()).toMatchObject([{ body: 'bad' }]);
});

test('gives up on a silent server after requestTimeout, and sends again', async () => {
  const server = await httpServer(() => (server.requests.length === 1 ? undefined : {}));
  await (await sending({ type: 'http', endpoint: server.url, requestTimeout: 500 })).deliver(['a']);
  expect(server.requests.slice(0, 2).map(({ text }) => text)).toEqual(['a', 'a']);
});

test('keeps as many requests under way as concurrency allows', async () => {
  const held = [];
  const server = await httpServer(() => new Promise((resolve) => held.push(resolve)));
  const sink = await sending({ type: 'http', endpoint: server.url, concurrency: 4, requestTimeout: 60_000 });
  await sink.put(numbers(10));
  await expect.poll(() => held.length).toBe(4);
  expect(sink.counters.get('EventDrainAttemptCount')).toBe(4);
  server.answer = () => ({});
  for (const release of held) release({});
  await sink.drained();
  expect(accepted(server).sort()).toEqual(numbers(10));
});

test.for([403, 404])(
  'H29, H30: hours of %i are an outage, with capped waits, bad health and no loss',
  async (status) => {
    const server = await httpServer(() => ({ status }));
    const sink = await sending({ type: 'http', endpoint: server.url });
    await failForHours(sink, numbers(5));
    server.answer = () => ({});
    while (sink.waiting() > 0) await vi.advanceTimersByTimeAsync(10);
    expect([...new Set(accepted(server))]).toEqual(numbers(5));
    expect(healthOf(sink.agent).status).toBe('ok');
  },
);
