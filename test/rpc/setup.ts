import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { createChannel, createRpcClient, createSink, createSource, SinkRunner, toBatches } from '../../src/index.ts';
import { freePort, scratch } from '../support/scratch.ts';

export const HOST = '127.0.0.1';
const ROOMY = { capacity: 100_000, transactionCapacity: 10_000 };

export const eventsOf = (bodies) => bodies.map((body) => ({ body }));
export const numbered = (from, to) => Array.from({ length: to - from }, (_, index) => `event ${from + index}`);

function partOptions() {
  const logged = [];
  const log = (records) => void logged.push(...records.map((record) => record.message));
  return { logged, options: { log, stateDir: scratch().at('state') } };
}

async function startChannel({ type = 'memory', ...properties } = {}) {
  const channel = await createChannel(type, { ...ROOMY, ...properties }, { log() {} });
  onTestFinished(() => channel.stop());
  await channel.start();
  return channel;
}

/** A source on a port of its own. `take()` drains its channel, and gives every event so far. */
export async function receiver(type, properties = {}, channelProperties = {}) {
  const channel = await startChannel(channelProperties);
  const port = properties.port ?? (await freePort());
  const { logged, options } = partOptions();
  const source = await createSource(type, { bind: HOST, port, ...properties }, { channels: [channel], ...options });
  onTestFinished(() => source.stop());
  await source.start();
  const events = [];
  async function take() {
    while (channel.hasWaiting) {
      const runs = await channel.transact((transaction) => transaction.takeRuns(1000));
      for (const { batch } of runs) events.push(...batch);
    }
    return events;
  }
  return {
    port,
    address: `${HOST}:${port}`,
    source,
    channel,
    logged,
    take,
    bodies: async () => (await take()).map((event) => event.body.toString()),
    count: (name) => source.context.counters.get(name),
  };
}

/** A sink with a channel of its own. Drive it with `sink.process()`, or call `run()`. */
export async function sender(type, port, properties = {}, channelProperties = {}) {
  const channel = await startChannel(channelProperties);
  const { logged, options } = partOptions();
  const sink = await createSink(type, { hostname: HOST, port, ...properties }, options);
  const runner = new SinkRunner(sink);
  async function stop() {
    sink.abandon();
    await runner.stop();
    await sink.stop();
    await channel.stop();
  }
  onTestFinished(stop);
  sink.setChannel(channel);
  await sink.start();
  return {
    sink,
    channel,
    logged,
    stop,
    stateDir: options.stateDir,
    run: () => runner.start(),
    put: (events) => channel.transact((transaction) => toBatches(events).map((batch) => transaction.put(batch))),
    count: (name) => sink.counters.get(name),
  };
}

export async function rpcClient(properties) {
  const client = await createRpcClient(properties, { log() {} });
  onTestFinished(() => client.close());
  return client;
}

/** A bare connection. `closed` resolves to all that it received. */
export async function rawClient(port, options = {}) {
  const socket = connect({ host: HOST, port, noDelay: true, ...options }).on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const chunks = [];
  const received = () => Buffer.concat(chunks);
  socket.on('data', (chunk) => chunks.push(chunk));
  const closed = new Promise((resolve) => socket.once('close', () => resolve(received())));
  await Promise.race([once(socket, 'connect').catch(() => {}), closed]);
  return { socket, received, closed };
}

/** A server that injects a fault. Resolves to its port. */
export async function faultyServer(serve) {
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    serve(socket);
  });
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(0, HOST), 'listening');
  return server.address().port;
}

/** Passes bytes on to a port. While `losesAnswers` is set, an answer ends the connection instead of arriving. */
export async function relayTo(port) {
  const relay = { losesAnswers: false, bytesSent: 0 };
  relay.port = await faultyServer((near) => {
    const far = connect(port, HOST).on('error', () => {});
    near.on('close', () => far.destroy()).pipe(far);
    near.on('data', (chunk) => {
      relay.bytesSent += chunk.length;
    });
    far.on('close', () => near.destroy());
    far.on('data', (chunk) => (relay.losesAnswers ? near.destroy() : near.write(chunk)));
  });
  return relay;
}
