import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as library from '@platformatic/kafka';
import { expect, onTestFinished } from 'vitest';
import '../../src/clients/kafka/library.ts';
import { parseAddresses } from '../../src/clients/kafka/settings.ts';
import { createChannel, createSink, createSource } from '../../src/index.ts';
import { linesOf, scratch } from './scratch.ts';

export const uniqueName = (prefix = 'topic') => `${prefix}-${randomBytes(4).toString('hex')}`;

/** Starts `kcat`, a client that shares no code with Millrace. `done` gives what it printed. */
export function spawnKcat(brokers, args) {
  const child = spawn('kcat', ['-q', '-b', brokers, ...args.map(String)]);
  const [stdout, stderr] = [[], []];
  child.stdout.on('data', (bytes) => stdout.push(bytes));
  child.stderr.on('data', (bytes) => stderr.push(bytes));
  child.stdin.on('error', (error) => stderr.push(Buffer.from(error.message)));
  onTestFinished(() => void child.kill('SIGKILL'));
  const done = new Promise((resolve, reject) => {
    child.once('error', reject).once('close', (code, signal) => {
      if (code === 0 || signal) resolve(Buffer.concat(stdout));
      else reject(new Error(`kcat failed: ${Buffer.concat(stderr)}`));
    });
  });
  return { child, done };
}

export function kcat(brokers, args, input = '') {
  const { child, done } = spawnKcat(brokers, args);
  child.stdin.end(input);
  return done;
}

/** Makes one request on a connection of its own. */
async function request(address, api, ...args) {
  const [{ host, port }] = parseAddresses(address);
  const connection = new library.Connection('test');
  // The request that is under way fails too.
  connection.on('error', () => {});
  await connection.connect(host, port);
  return api.async(connection, ...args).finally(() => connection.close());
}

/** What tests do to a cluster from outside. `addressOf` is called once the service is up. */
export function kafkaTools(addressOf) {
  const ask = ({ api }, ...args) => request(addressOf(), api, ...args);
  const read = (topic, args) => kcat(addressOf(), ['-C', '-t', topic, '-e', '-X', 'fetch.wait.max.ms=10', ...args]);
  const tools = {
    ask,
    read,

    /** Resolves once every partition's leader serves it. */
    async createTopic({ name = uniqueName(), partitions = 1, ...settings } = {}) {
      const configs = Object.entries(settings).map(([key, value]) => ({ name: key, value: String(value) }));
      const topic = { name, numPartitions: partitions, replicationFactor: -1, assignments: [], configs };
      await ask(library.createTopicsV4, [topic], 30_000, false);
      await expect.poll(() => tools.ends(name)).toHaveLength(partitions);
      return name;
    },

    deleteTopic: (name) => ask(library.deleteTopicsV3, [{ name }], 30_000),

    /** The id and address of each partition's leader. */
    async leaders(topic) {
      const { brokers, topics } = await ask(library.metadataV4, [topic], false, false);
      const partitions = topics[0].partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
      return partitions.map(({ leaderId: id }) => {
        const { host, port } = brokers.find(({ nodeId }) => nodeId === id);
        return { id, address: `${host}:${port}` };
      });
    },

    async inSyncCounts(topic) {
      const { topics } = await ask(library.metadataV4, [topic], false, false);
      return topics[0].partitions.map(({ isrNodes }) => isrNodes.length);
    },

    /** The offset at which each partition ends. */
    async ends(name) {
      const endOf = async ({ address }, partitionIndex) => {
        const topics = [{ name, partitions: [{ partitionIndex, currentLeaderEpoch: -1, timestamp: -1n }] }];
        const response = await request(address, library.listOffsetsV2.api, -1, 0, topics);
        return Number(response.topics[0].partitions[0].offset);
      };
      return Promise.all((await tools.leaders(name)).map(endOf));
    },

    /** A group's offset in each partition of a topic for which it has one. */
    async committed(groupId, topic) {
      const [{ host, port }] = (await ask(library.findCoordinatorV1, 0, [groupId])).coordinators;
      const { topics } = await request(`${host}:${port}`, library.offsetFetchV3.api, [{ groupId }], false);
      const partitions = topics.find(({ name }) => name === topic)?.partitions ?? [];
      return Object.fromEntries(partitions.map((each) => [each.partitionIndex, Number(each.committedOffset)]));
    },

    write: (topic, lines, args = []) => kcat(addressOf(), ['-P', '-t', topic, ...args], `${lines.join('\n')}\n`),

    /** A line for each committed record: its value, or whatever kcat's `format` says. */
    async lines(topic, format = '%s') {
      return (await read(topic, ['-f', `${format}\\n`])).toString().split('\n').slice(0, -1);
    },

    sink: (topic, more = {}) => ({
      type: 'org.apache.flume.sink.kafka.KafkaSink',
      'kafka.bootstrap.servers': addressOf(),
      'kafka.topic': topic,
      ...more,
    }),

    /** Its group is named after the topic. */
    source: (topic, more = {}) => ({
      type: 'org.apache.flume.source.kafka.KafkaSource',
      'kafka.bootstrap.servers': addressOf(),
      'kafka.topics': topic,
      'kafka.consumer.group.id': topic,
      'kafka.consumer.auto.offset.reset': 'earliest',
      'kafka.consumer.heartbeat.interval.ms': 100,
      ...more,
    }),

    channel: (topic, more = {}) => ({
      type: 'org.apache.flume.channel.kafka.KafkaChannel',
      'kafka.bootstrap.servers': addressOf(),
      'kafka.topic': topic,
      'kafka.consumer.group.id': topic,
      'kafka.consumer.heartbeat.interval.ms': 100,
      ...more,
    }),
  };
  return tools;
}

export const sum = (numbers) => Object.values(numbers).reduce((total, number) => total + number, 0);

/** Events that have been put, as `{ body, headers }` with the body as text. The take commits. */
export async function take(channel, count) {
  const events = [];
  while (events.length < count) {
    const event = await channel.transact((transaction) => transaction.take());
    if (event) events.push({ body: event.body.toString(), headers: event.headers });
    else await channel.arrivals.wait(undefined, 50);
  }
  return events;
}

export const takeBodies = async (channel, count) => (await take(channel, count)).map(({ body }) => body);

/** `events` may be bodies. */
export function put(channel, events) {
  return channel.transact((transaction) => {
    for (const event of events) transaction.put(typeof event === 'string' ? { body: event } : event);
  });
}

/** Makes a part with the library, and stops it after the test. `problems` holds the warnings and errors it logs. */
async function part(create, { type, ...properties }, options) {
  const [dir, logged, problems] = [scratch(), [], []];
  const log = (records) => {
    for (const { level, message } of records) (level === 'info' ? logged : problems).push(message);
  };
  const made = await create(type, properties, { log, stateDir: dir.at('state'), ...options });
  onTestFinished(() => made.stop());
  return Object.assign(made, { logged, problems, letters: () => deadLettersIn(dir.at('state')) });
}

function deadLettersIn(stateDir) {
  const root = join(stateDir, 'dead-letters');
  const owners = existsSync(root) ? readdirSync(root) : [];
  return owners.flatMap((owner) => linesOf(join(root, owner)).map((line) => JSON.parse(line)));
}

const ROOMY = { type: 'memory', capacity: 100_000, transactionCapacity: 100_000 };

export async function startChannel(properties = ROOMY) {
  const channel = await part(createChannel, properties);
  await channel.start();
  return channel;
}

/** A sink on a channel. `send` puts events in the channel and delivers them. */
export async function startSink(properties, channel) {
  const from = channel ?? (await startChannel());
  const sink = await part(createSink, properties);
  sink.setChannel(from);
  await sink.start();
  const send = async (events) => {
    await put(from, events);
    while ((await sink.process()) === 'READY');
  };
  return Object.assign(sink, { send });
}

export async function startSource(properties, channel) {
  const into = channel ?? (await startChannel());
  const source = await part(createSource, properties, { channels: [into] });
  await source.start();
  return Object.assign(source, { channel: into });
}

/** The warnings and errors in an agent's output, without their times. */
export const problemsOf = (run) => run.stderr.match(/(WARN|ERROR) .*/g) ?? [];
