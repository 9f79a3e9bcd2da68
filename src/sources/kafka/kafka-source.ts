import type { Claim } from '../../clients/kafka/consumer/claim.ts';
import { Consumer, type ConsumerOptions } from '../../clients/kafka/consumer/consumer.ts';
import type { Chunk } from '../../clients/kafka/consumer/fetcher.ts';
import { eventsOf, NOT_AVRO } from '../../clients/kafka/from-records.ts';
import type { TopicPartition } from '../../clients/kafka/topic-partition.ts';
import type { ComponentContext } from '../../core/component.ts';
import { describeError } from '../../core/errors.ts';
import type { Feed, Position, Source } from '../../core/source.ts';
import { unlessAborted } from '../../core/waiting.ts';
import { type LabelOptions, labelFor } from './labels.ts';

export interface KafkaSourceOptions extends LabelOptions {
  readonly consumer: ConsumerOptions;
  readonly avro: boolean;
}

// A broker that neither answers nor refuses must not hold up the agent's start.
const FIRST_CONTACT_MS = 2000;

/**
 * Stores each partition's position with its events, in a stream named `<group>/<topic>/<partition>/<lineage>`, and
 * commits it to the group once no crash can undo it.
 */
export class KafkaSource implements Source {
  readonly #context: ComponentContext;
  readonly #options: KafkaSourceOptions;
  #consumer!: Consumer;
  /** The claim that last sent on each stream. */
  readonly #claims = new Map<string, Claim>();

  constructor(context: ComponentContext, options: KafkaSourceOptions) {
    this.#context = context;
    this.#options = options;
    for (const name of ['KafkaEventGetTimer', 'KafkaCommitTimer', 'KafkaEmptyCount']) context.counters.add(name, 0);
  }

  async open(feed: Feed): Promise<void> {
    this.#consumer = new Consumer(this.#options.consumer, {
      receive: (chunk) => this.#receive(feed, chunk),
      stored: (partitions) => this.#storedOffsets(feed, partitions),
      isSettled: (claims) => claims.every(({ safe, handed }) => safe >= handed),
      trouble: (error) => {
        this.#context.counters.add('EventReadFail');
        if (feed.once) feed.fail(error);
        else this.#context.log.error(`${describeError(error)} (trying again)`);
      },
    });
    const patience = AbortSignal.timeout(FIRST_CONTACT_MS);
    await unlessAborted(this.#consumer.findTopics(), patience).catch((error) => {
      if (!patience.aborted) throw error;
    });
  }

  async run(feed: Feed): Promise<void> {
    const consumer = this.#consumer;
    const hasReadAll = (claim: Claim): boolean => claim.firstEnd !== undefined && claim.handed >= claim.firstEnd;
    consumer.start();
    while (!feed.signal.aborted && !(feed.once && consumer.claims?.every(hasReadAll))) {
      await consumer.progress.wait(feed.signal);
    }
    await consumer.stopReading();
  }

  onSafe(positions: readonly Position[]): void {
    for (const { stream, offset } of positions) {
      const claim = this.#claims.get(stream);
      if (claim && stream.endsWith(claim.lineage)) this.#consumer.markSafe(claim, offset);
    }
  }

  close(): Promise<void> {
    this.#claims.clear();
    return this.#consumer.close();
  }

  async #receive(feed: Feed, chunk: Chunk): Promise<void> {
    const { claim, lineage, to } = chunk;
    const prefix = this.#prefixOf(claim);
    const stream = prefix + lineage;
    this.#claims.set(stream, claim);
    const { batches, malformed, offsetAfter } = eventsOf(chunk, this.#options.avro, labelFor(claim, this.#options));
    if (malformed) await feed.reject(malformed, NOT_AVRO);
    // One copy here spares one in the channel and one in the sink, and lets go of the fetched bytes.
    const lines = batches.map((batch) => batch.asLines());
    if (lines.length > 0) return void (await feed.send(lines, { origin: { stream, offsetAfter } }));
    const isFirst = chunk.from === to;
    const ended = isFirst ? [...feed.positions().keys()].filter((old) => old.startsWith(prefix) && old !== stream) : [];
    await feed.record([{ stream, offset: to }], ended);
  }

  /** For each partition, the offsets that every channel has, by lineage. */
  #storedOffsets(feed: Feed, partitions: readonly TopicPartition[]): Map<string, number>[] {
    const byPrefix = new Map(partitions.map((partition) => [this.#prefixOf(partition), new Map<string, number>()]));
    for (const [stream, { common }] of feed.positions()) {
      const cut = stream.lastIndexOf('/') + 1;
      if (common) byPrefix.get(stream.slice(0, cut))?.set(stream.slice(cut), common.offset);
    }
    return [...byPrefix.values()];
  }

  #prefixOf({ topic, partition }: TopicPartition): string {
    return `${this.#options.consumer.groupId}/${topic}/${partition}/`;
  }
}
