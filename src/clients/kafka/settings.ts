// The settings of Kafka's Java client, as they appear below `kafka.producer.` and `kafka.consumer.`.

import type { Findings } from '../../core/component.ts';
import { type Schema, type Settings, setting } from '../../core/setting.ts';
import { CODECS } from '../../formats/kafka/record-batch.ts';
import { type Address, matchAddress } from '../address.ts';
import type { Assignor } from './consumer/assignors.ts';
import { checkSecurity, SECURITY } from './security-settings.ts';

const INT32 = { min: 1, max: 2 ** 31 - 1 };
const DEFAULT_PORT = 9092;

/** As in Java, an address may begin with a protocol's name, which means nothing. */
export function parseAddresses(text: string): Address[] {
  const items = text.split(/[\s,]+/).filter((item) => item !== '');
  if (items.length === 0) throw new Error('must list at least one host:port');
  return items.map((item) => {
    const address = matchAddress(item.replace(/^\w+:\/\//, ''), DEFAULT_PORT);
    if (!address) throw new Error('must be a comma list of host:port');
    return address;
  });
}

function parseAcks(text: string): number {
  if (!/^(all|-1|0|1)$/i.test(text)) throw new Error('must be all, 1 or 0');
  return text.toLowerCase() === 'all' ? -1 : Number(text);
}

function parseAssignors(text: string): Assignor[] {
  const known = text.match(/Range(?=Assignor)|RoundRobin(?=Assignor)/g) ?? [];
  return [...new Set([...known.map((name) => name.toLowerCase() as Assignor), 'range', 'roundrobin'] as const)];
}

/** Whether the partitioner pays no heed to keys. */
function parsePartitioner(text: string): boolean {
  const [, name] = /^org\.apache\.kafka\..*\.(Default|RoundRobin|UniformSticky)Partitioner$/.exec(text) ?? [];
  if (!name) throw new Error('a Java class cannot run here. Put the partition in a header, and set partitionIdHeader');
  return name !== 'Default';
}

export const bootstrapServers = (formerly?: readonly string[]) =>
  setting.custom('Brokers to ask first.', 'comma list of host:port', parseAddresses, { form: 'word', formerly });

const CLIENT = {
  'client.id': setting.text('Names this client in the logs and quotas of brokers.', { default: 'millrace' }),
  'request.timeout.ms': setting.integer('How long a broker may take to answer.', { ...INT32, default: 30_000 }),
  'socket.connection.setup.timeout.ms': setting.integer('How long a connection may take to open.', {
    ...INT32,
    default: 10_000,
  }),
  ...SECURITY,
  '*': setting.ignored("Millrace's Kafka client has no such setting."),
};

const PRODUCER = {
  ...CLIENT,
  acks: setting.custom('Who must have a record before it counts as delivered. 0 works as 1.', 'all, 1, 0', parseAcks, {
    default: 'all',
    form: 'word',
    formerly: ['requiredAcks'],
  }),
  'enable.idempotence': setting.boolean('Lets brokers drop a batch that is sent twice. Unset, it is on with acks=all.'),
  'compression.type': setting.choice('How batches are compressed.', CODECS, { default: 'none' }),
  'linger.ms': setting.integer('How long records may gather while a request is unanswered.', { default: 0 }),
  'batch.size': setting.integer('The most bytes in a batch, before compression. Unset, it is `max.request.size`.'),
  'max.request.size': setting.integer('The most bytes in a request. A larger record becomes a dead letter.', {
    min: 128,
    max: 512 << 20,
    default: 1_048_576,
  }),
  'max.in.flight.requests.per.connection': setting.integer('Requests that may await one broker, up to 5.', {
    min: 1,
    default: 5,
  }),
  retries: setting.integer('Retries of one batch before it is an outage. Unset, only the time limits them.'),
  'delivery.timeout.ms': setting.integer('How long a batch is retried before it is an outage.', { default: 120_000 }),
  'metadata.max.age.ms': setting.integer('How soon added partitions are used.', { default: 300_000 }),
  'partitioner.ignore.keys': setting.boolean('Spreads records over partitions whatever their keys.', {
    default: false,
  }),
  'partitioner.class': setting.custom("One of Kafka's own partitioners.", 'class name', parsePartitioner, {
    form: 'word',
  }),
};

const CONSUMER = {
  ...CLIENT,
  'group.id': setting.text('Agents with the same group share the partitions.', {
    default: 'flume',
    formerly: ['groupId'],
  }),
  'group.instance.id': setting.text('Lets an agent that restarts take its partitions back at once.'),
  'auto.offset.reset': setting.choice(
    'Where a group with no offset begins. Unset, it is `latest` for a source and `earliest` for a channel.',
    ['earliest', 'latest', 'none'],
  ),
  'isolation.level': setting.choice(
    'With `read_committed`, records of open and aborted transactions are not read.',
    ['read_uncommitted', 'read_committed'],
    { default: 'read_committed' },
  ),
  'session.timeout.ms': setting.integer('How long the group waits for a silent member.', { ...INT32, default: 10_000 }),
  'heartbeat.interval.ms': setting.integer('Time between signs of life.', { ...INT32, default: 1000 }),
  'max.poll.interval.ms': setting.integer(
    'How long a rebalance waits for this member. A full channel does not count.',
    {
      ...INT32,
      default: 300_000,
    },
  ),
  'partition.assignment.strategy': setting.custom(
    "The order in which Kafka's RangeAssignor and RoundRobinAssignor are preferred. Other classes are passed over.",
    'class names',
    parseAssignors,
    { default: 'org.apache.kafka.clients.consumer.RangeAssignor', form: 'word' },
  ),
  'fetch.min.bytes': setting.integer('Bytes that a broker waits for.', { max: INT32.max, default: 1 }),
  'fetch.max.wait.ms': setting.integer('How long it waits for them.', { max: INT32.max, default: 500 }),
  'fetch.max.bytes': setting.integer('Bytes in one fetch. A larger batch still comes.', {
    ...INT32,
    default: 2_097_152,
  }),
  'max.partition.fetch.bytes': setting.integer('The same for each partition.', { ...INT32, default: 1_048_576 }),
  'metadata.max.age.ms': setting.integer('How soon new topics and partitions are found.', { min: 100, default: 5000 }),
  'allow.auto.create.topics': setting.boolean('Lets the broker create a missing topic.', { default: true }),
  'enable.auto.commit': setting.ignored('An offset is committed only once its events are safe.'),
};

export type ClientSettings = Settings<typeof CLIENT>;
export type ProducerSettings = Settings<typeof PRODUCER>;
export type ConsumerSettings = Settings<typeof CONSUMER>;

const PRODUCER_PREFIX = 'kafka.producer.';
const CONSUMER_PREFIX = 'kafka.consumer.';

type Prefixed<P extends string, S> = { readonly [K in keyof S as `${P}${K & string}`]: S[K] };

function prefixed<P extends string, S extends Schema>(prefix: P, schema: S): Prefixed<P, S> {
  return Object.fromEntries(Object.entries(schema).map(([key, value]) => [prefix + key, value])) as Prefixed<P, S>;
}

function unprefixed<S extends Schema>(prefix: string, schema: S, settings: object): Settings<S> {
  return Object.fromEntries(
    Object.keys(schema).map((key) => [key, Reflect.get(settings, prefix + key)]),
  ) as Settings<S>;
}

function findingsBelow(prefix: string, findings: Findings): Findings {
  return {
    ...findings,
    error: (key, message) => findings.error(prefix + key, message),
    warn: (key, message) => findings.warn(prefix + key, message),
    isSet: (key) => findings.isSet(prefix + key),
  };
}

/** Spread these into the settings of a component that writes to Kafka. */
export const PRODUCER_SETTINGS = {
  defaultPartitionId: setting.integer('The partition for events that name none.', { max: INT32.max }),
  partitionIdHeader: setting.text("The header that holds an event's partition."),
  ...prefixed(PRODUCER_PREFIX, PRODUCER),
};

/** Spread these into the settings of a component that reads from Kafka. */
export const CONSUMER_SETTINGS = {
  zookeeperConnect: setting.text('Finds the brokers if `kafka.bootstrap.servers` is not set.'),
  migrateZookeeperOffsets: setting.boolean('Lets a group with no offsets begin at those in `zookeeperConnect`.', {
    default: true,
  }),
  ...prefixed(CONSUMER_PREFIX, CONSUMER),
};

export function producerSettings(settings: Settings<typeof PRODUCER_SETTINGS>): ProducerSettings {
  return unprefixed(PRODUCER_PREFIX, PRODUCER, settings);
}

export function consumerSettings(settings: Settings<typeof CONSUMER_SETTINGS>): ConsumerSettings {
  return unprefixed(CONSUMER_PREFIX, CONSUMER, settings);
}

export function checkBrokers(servers: unknown, zookeeper: unknown, findings: Findings): void {
  if (!servers && !zookeeper) findings.error('kafka.bootstrap.servers', 'is required. List brokers as host:port.');
}

export function checkProducer(all: Settings<typeof PRODUCER_SETTINGS>, outer: Findings): void {
  const settings = producerSettings(all);
  const findings = findingsBelow(PRODUCER_PREFIX, outer);
  checkSecurity(settings, findings);
  if (settings['enable.idempotence'] && settings.acks !== -1) findings.error('enable.idempotence', 'needs acks = all.');
  if (settings.acks === 0) findings.warn('acks', 'is 0, which loses events even at a clean stop, so 1 is used.');
}

export function checkConsumer(all: Settings<typeof CONSUMER_SETTINGS>, outer: Findings): void {
  const settings = consumerSettings(all);
  const findings = findingsBelow(CONSUMER_PREFIX, outer);
  checkSecurity(settings, findings);
  if (settings['heartbeat.interval.ms'] >= settings['session.timeout.ms']) {
    findings.error('heartbeat.interval.ms', 'must be less than session.timeout.ms.');
  }
}
