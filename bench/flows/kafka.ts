// Entrants that write to the trial's topic, read from it, or use it as their channel.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../agents/agent.ts';
import { rsyslog } from '../agents/index.ts';
import type { Entrant } from '../harness/job.ts';
import { type Topic, topicOf } from '../harness/kafka.ts';
import type { Trial } from '../harness/trial.ts';
import { fluentBitTailer, oneFlowEntrant, type Parts } from './entrants.ts';
import * as fluentBitConfig from './fluent-bit-config.ts';
import {
  type ChannelType,
  channel,
  fileRollSink,
  LARGE_BATCHES,
  type Properties,
  taildirSource,
} from './flume-config.ts';
import * as rsyslogConfig from './rsyslog-config.ts';

const flumeFileShare = 1 / 8;

const PRODUCER = {
  'kafka.producer.acks': 'all',
  'kafka.producer.batch.size': 1_000_000,
  'kafka.producer.linger.ms': 5,
};

/** Makes the client's address the `key` header. */
const KEYED = {
  interceptors: 'key',
  'interceptors.key.type': 'regex_extractor',
  'interceptors.key.regex': '^(\\S+)',
  'interceptors.key.serializers': 'address',
  'interceptors.key.serializers.address.name': 'key',
};

function consumer({ broker, name }: Topic): Properties {
  return {
    'kafka.bootstrap.servers': broker,
    'kafka.consumer.group.id': name,
    'kafka.consumer.auto.offset.reset': 'earliest',
    'kafka.consumer.max.poll.records': LARGE_BATCHES.batchSize,
  };
}

export function writer(agent: Agent, type: ChannelType): Entrant {
  const parts = (trial: Trial, home: string): Parts => [
    taildirSource(trial.inputDir, home, LARGE_BATCHES),
    channel(type, join(home, 'c1'), LARGE_BATCHES),
    {
      type: 'org.apache.flume.sink.kafka.KafkaSink',
      'kafka.bootstrap.servers': topicOf(trial).broker,
      'kafka.topic': topicOf(trial).name,
      flumeBatchSize: LARGE_BATCHES.batchSize,
      ...PRODUCER,
    },
  ];
  return oneFlowEntrant(agent, type, { toFiles: false, flumeFileShare, parts });
}

export function reader(agent: Agent, type: ChannelType): Entrant {
  const parts = (trial: Trial, home: string): Parts => [
    {
      type: 'org.apache.flume.source.kafka.KafkaSource',
      'kafka.topics': topicOf(trial).name,
      batchSize: LARGE_BATCHES.batchSize,
      ...consumer(topicOf(trial)),
    },
    channel(type, join(home, 'c1'), LARGE_BATCHES),
    fileRollSink(trial.outputDir, LARGE_BATCHES),
  ];
  return oneFlowEntrant(agent, type, { toFiles: true, flumeFileShare, parts });
}

/** Tails into files, with keys, through a Kafka channel or for comparison a memory channel. */
export function keyedRelay(agent: Agent, type: 'kafka' | 'memory'): Entrant {
  const kafkaChannel = (topic: Topic): Properties => ({
    type: 'org.apache.flume.channel.kafka.KafkaChannel',
    'kafka.topic': topic.name,
    ...PRODUCER,
    ...consumer(topic),
  });
  const parts = (trial: Trial, home: string): Parts => [
    { ...taildirSource(trial.inputDir, home, LARGE_BATCHES), ...KEYED },
    type === 'kafka' ? kafkaChannel(topicOf(trial)) : channel(type, home, LARGE_BATCHES),
    fileRollSink(trial.outputDir, LARGE_BATCHES),
  ];
  return oneFlowEntrant(agent, type, { toFiles: true, flumeFileShare, parts });
}

export function fluentBitWriter(storage: fluentBitConfig.Storage): Entrant {
  const output = ({ broker, name }: Topic): string =>
    fluentBitConfig.section('OUTPUT', {
      name: 'kafka',
      match: '*',
      brokers: broker,
      topics: name,
      format: 'raw',
      raw_log_key: 'log',
      queue_full_retries: 0,
      'rdkafka.request.required.acks': -1,
      'rdkafka.queue.buffering.max.messages': 10_000_000,
    });
  return fluentBitTailer(storage, (trial) => output(topicOf(trial)));
}

/** No entrant unless rsyslog has its Kafka modules, which Debian packs apart as rsyslog-kafka. */
function rsyslogWithKafka(config: (trial: Trial, topic: Topic) => string): Entrant[] {
  const folders = ['/usr/lib64', '/usr/lib', ...readdirSync('/usr/lib').map((name) => join('/usr/lib', name))];
  if (!folders.some((folder) => existsSync(join(folder, 'rsyslog/omkafka.so')))) return [];
  const start = (trial: Trial): void =>
    trial.launch(rsyslog, (home) => rsyslogConfig.globals(home) + config(trial, topicOf(trial)));
  return [{ agent: rsyslog, mode: 'memory', onDisk: false, sync: 'none', start }];
}

export const rsyslogWriters: Entrant[] = rsyslogWithKafka(
  (trial, { broker, name }) => `${rsyslogConfig.fileInput(trial.inputDir)}
module(load="omkafka")
template(name="record" type="string" string="%rawmsg%")
action(type="omkafka" broker=["${broker}"] topic="${name}" template="record"
  confParam=["queue.buffering.max.messages=10000000"] topicConfParam=["request.required.acks=-1"])
`,
);

export const rsyslogReaders: Entrant[] = rsyslogWithKafka(
  (trial, { broker, name }) => `
module(load="imkafka")
input(type="imkafka" broker=["${broker}"] topic="${name}" consumergroup="${name}"
  confParam=["auto.offset.reset=earliest", "queued.min.messages=1000000"])
${rsyslogConfig.fileOutput(trial.outputDir)}`,
);
