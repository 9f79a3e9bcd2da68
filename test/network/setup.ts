import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { createChannel, createSource } from '../../src/index.ts';
import { flow, startAgent } from '../support/agents.ts';
import { deadLettersOf, scratch } from '../support/scratch.ts';

export const LOOPBACK = '127.0.0.1';

/** Starts a source on a loopback port that the system chooses, with a memory channel that nothing drains. */
export async function listening(type, properties = {}, limits = {}) {
  const dir = scratch();
  const logged = [];
  const log = (records) => void logged.push(...records.map((record) => record.message));
  const channel = await createChannel('memory', { capacity: 100_000, transactionCapacity: 10_000, ...limits }, { log });
  const address = { [type.includes('syslog') ? 'host' : 'bind']: LOOPBACK, ...(properties.ports ? {} : { port: 0 }) };
  const options = { channels: [channel], name: 'r1', log, stateDir: dir.at('state') };
  const source = await createSource(type, { ...address, ...properties }, options);
  onTestFinished(() => source.stop());
  await source.start();
  const port = Number(/Listening on \w+ port (\d+)/.exec(logged.join('\n'))[1]);
  const { counters } = source.context;

  /** Takes events until there are `count`. Each has its `text` too. */
  async function take(count) {
    const events = [];
    while (events.length < count) {
      while (!channel.hasWaiting) await channel.arrivals.wait();
      const most = Math.min(count - events.length, channel.limits.transactionCapacity);
      const runs = await channel.transact((transaction) => transaction.takeRuns(most));
      for (const { batch } of runs) for (const event of batch) events.push({ ...event, text: event.body.toString() });
    }
    return events;
  }
  return {
    port,
    source,
    channel,
    counters,
    logged,
    take,
    url: `http://${LOOPBACK}:${port}/`,
    texts: async (count) => (await take(count)).map((event) => event.text),
    drops: () => counters.snapshot().drops,
    deadLetters: () => deadLettersOf(dir, 'source.r1'),
    /** Stops the source, and gives all that it stored. */
    rest: () => source.stop().then(() => take(channel.size)),
    opened: (count) => expect.poll(() => counters.get('OpenConnectionCount')).toBe(count),
  };
}

/** A client that keeps what it hears. */
export function dial(port, open = connect, options = {}) {
  const socket = open({ port, host: LOOPBACK, noDelay: true, ...options }).on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const peer = {
    socket,
    heard: '',
    closed: new Promise((resolve) => socket.once('close', resolve)),
    write: (bytes) => new Promise((resolve) => socket.write(bytes, resolve)),
    /** Sends the last bytes, and gives all that it has heard by the close. */
    async finish(bytes = '') {
      socket.end(bytes);
      await peer.closed;
      return peer.heard;
    },
  };
  socket.on('data', (bytes) => {
    peer.heard += bytes.toString('latin1');
  });
  return peer;
}

export function rawPost(body, headers = '') {
  return `POST / HTTP/1.1\r\nContent-Length: ${Buffer.byteLength(body)}\r\n${headers}\r\n${body}`;
}

/** Sends each datagram in turn, and gives the port that they came from. */
export async function sendDatagrams(port, datagrams) {
  const socket = createSocket('udp4');
  await once(socket.bind(0, LOOPBACK), 'listening');
  for (const datagram of datagrams) await new Promise((resolve) => socket.send(datagram, port, LOOPBACK, resolve));
  const from = socket.address().port;
  socket.close();
  return from;
}

/** A server that keeps each request, and replies as `answer` says: `{ status, body, headers }`, or never. */
export async function httpServer(answer = () => ({}), create = createServer) {
  const state = { requests: [], connections: 0, answer };
  const server = create(async (message, response) => {
    const body = await buffer(message).catch(() => undefined);
    if (!body) return;
    const request = { url: message.url, headers: message.headers, body, text: body.toString() };
    state.requests.push(request);
    const reply = await state.answer(request);
    request.status = reply && (reply.status ?? 200);
    if (reply) response.writeHead(request.status, reply.headers).end(reply.body);
  }).on('connection', () => state.connections++);
  await once(server.listen(0, LOOPBACK), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(state, { port, url: `http://${LOOPBACK}:${port}` });
}

/** An agent in this process whose sink is under test. `deliver` resolves once its events have left the channel. */
export async function sending(sink, dir = scratch()) {
  const channel = { type: 'memory', capacity: 10_000, transactionCapacity: 10_000 };
  const agent = await startAgent(dir, flow(dir, { source: { type: 'embedded' }, channel, sink }), {
    shutdownTimeoutMs: 0,
  });
  const put = (events) =>
    agent.sources.get('r1').put(events.map((each) => (each.body === undefined ? { body: each } : each)));
  const waiting = () => agent.channels.get('c1').size;
  const { counters } = agent.sinks.get('k1').sink;
  let total = 0;
  const drained = () =>
    expect
      .poll(() => counters.get('EventDrainSuccessCount') + (counters.snapshot().drops['dead letter'] ?? 0))
      .toBe(total);
  return {
    agent,
    counters,
    waiting,
    drained,
    put(events) {
      total += events.length;
      return put(events);
    },
    async deliver(events) {
      await this.put(events);
      await drained();
    },
    deadLetters: () => deadLettersOf(dir, 'sink.k1'),
  };
}
