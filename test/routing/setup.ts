import { onTestFinished } from 'vitest';
import { configureComponent, createChannel, createSource, defineComponent } from '../../src/index.ts';
import { deadLettersOf, scratch } from '../support/scratch.ts';

const idle = defineComponent({ kind: 'source', aliases: ['idle'], summary: '', settings: {}, create: () => ({}) });

const asEvent = (event) => (typeof event === 'string' || Buffer.isBuffer(event) ? { body: event } : event);

/** A source with memory channels, through the library. Interceptors and the selector are `{ type, ...properties }`. */
export async function pipeline({ interceptors = [], selector = { type: 'replicating' }, channels = { c1: {} } }) {
  const dir = scratch();
  const options = { log: () => {}, members: Object.keys(channels) };
  const configured = (kind, { type, ...properties }) => configureComponent(kind, type, properties, options);
  const made = await Promise.all(
    Object.entries(channels).map(([name, limits]) =>
      createChannel('memory', { capacity: 100_000, transactionCapacity: 100_000, ...limits }, { name }),
    ),
  );
  const source = await createSource(
    idle,
    {},
    {
      ...options,
      name: 'r1',
      stateDir: dir.at('state'),
      channels: made,
      interceptors: await Promise.all(interceptors.map((each) => configured('interceptor', each))),
      selector: await configured('selector', selector),
    },
  );
  await source.start();
  onTestFinished(async () => {
    await source.stop();
    await source.dispose();
    for (const channel of made) await channel.stop();
  });
  return {
    put: (events) => source.put(events.map(asEvent)),
    take: (name = 'c1') => takeAll(made.find((channel) => channel.name === name)),
    drops: () => source.context.counters.snapshot().drops,
    deadLetters: () => deadLettersOf(dir, 'source.r1'),
  };
}

function takeAll(channel) {
  return channel.transact(async (transaction) => {
    const runs = await transaction.takeRuns(Number.POSITIVE_INFINITY);
    return runs.flatMap(({ batch }) => [...batch]);
  });
}

/** Puts events through one interceptor. */
export async function intercepted(interceptor, input) {
  const { put, take, drops, deadLetters } = await pipeline({ interceptors: [interceptor] });
  await put(input);
  const events = await take();
  return {
    events,
    bodies: events.map(({ body }) => body.toString()),
    headers: events.map(({ headers }) => headers),
    drops: drops(),
    deadLetters: deadLetters(),
  };
}
