import { deferred, Serial, startTimer, unlessAborted } from '../../../core/waiting.ts';
import type { Codec } from '../../../formats/kafka/record-batch.ts';
import { Cluster, type ClusterOptions } from '../cluster.ts';
import { isKafkaError } from '../errors.ts';
import type { TopicPartition } from '../topic-partition.ts';
import { type Topic, Topics } from '../topics.ts';
import { Identity, type IdentityOptions } from './identity.ts';
import { type Parcel, Partitioner, type PartitionerOptions } from './partitioner.ts';
import { Sender, type SenderOptions } from './sender.ts';

export interface ProducerOptions extends IdentityOptions, PartitionerOptions, SenderOptions {
  readonly cluster: ClusterOptions;
  readonly codec: Codec;
  readonly lingerMs: number;
}

// A record may ask for a partition that was added since the topic was last looked up.
const RECHECK_MS = 1000;

/** Writes records, in order within each partition. After a failure it is spent, and another must be made. */
export class Producer {
  readonly identity: Identity;
  readonly #options: ProducerOptions;
  readonly #cluster: Cluster;
  readonly #topics: Topics;
  readonly #partitioner: Partitioner;
  readonly #sender: Sender;
  readonly #turns = new Serial();
  #acquired: Promise<void> | undefined;
  #lingering: NodeJS.Timeout | undefined;
  #lingeringBytes = 0;

  constructor(options: ProducerOptions) {
    this.#options = options;
    this.#cluster = new Cluster(options.cluster);
    this.#topics = new Topics(this.#cluster);
    this.identity = new Identity(this.#cluster, options);
    this.#partitioner = new Partitioner(options);
    this.#sender = new Sender(this.#cluster, this.#topics, this.identity, options.codec, options);
  }

  get isClosed(): boolean {
    return this.#cluster.signal.aborted;
  }

  open(): Promise<void> {
    this.#acquired ??= this.identity.acquire();
    return this.#acquired;
  }

  /** Resolves when every record is acknowledged or rejected. If one send fails, so do all that are under way. */
  async send(parcels: readonly Parcel[]): Promise<void> {
    const began = performance.now();
    const done = deferred();
    let left = 1;
    const settle = (count: number): void => {
      left -= count;
      if (left === 0) done.resolve();
    };
    const enqueue = async (): Promise<void> => {
      await this.open();
      const shares = await this.#share(parcels);
      await this.identity.enlist(shares.map(({ partition }) => partition));
      for (const { partition, parcel, indexes } of shares) {
        const { records, bounds, reject } = parcel;
        left += indexes.length;
        this.#sender.add(partition, { records, bounds, indexes, reject, settle });
      }
      settle(1);
      this.#flushOrLinger(parcels);
    };
    void this.#turns.run(() => enqueue().catch((error) => this.close(error)));
    await unlessAborted(done.promise, this.#cluster.signal);
    this.#options.cluster.counters.add('KafkaEventSendTimer', Math.round(performance.now() - began));
  }

  close(reason?: unknown): void {
    clearTimeout(this.#lingering);
    this.#cluster.close(reason);
  }

  async #share(
    parcels: readonly Parcel[],
  ): Promise<{ partition: TopicPartition; parcel: Parcel; indexes: Int32Array }[]> {
    const shares = [];
    for (const parcel of parcels) {
      let topic = await this.#topicNamed(parcel.topic);
      const count = topic.leaders.length;
      if (parcel.partitions?.some((asked) => asked >= count)) topic = await this.#topicNamed(topic.name, RECHECK_MS);
      for (const [partition, indexes] of this.#partitioner.split(parcel, topic)) {
        shares.push({ partition: { topic: topic.name, partition }, parcel, indexes });
      }
    }
    return shares;
  }

  /** While no broker answers, what is in flight is still retried, so old facts are better than a failure. */
  #topicNamed(name: string, maxAgeMs?: number): Promise<Topic> {
    return this.#topics.forWriting(name, maxAgeMs).catch((error) => {
      const known = this.#topics.known(name);
      if (!known || maxAgeMs !== undefined || !isKafkaError(error, 'CONNECTION')) throw error;
      return known;
    });
  }

  /** Whoever sends may be waiting for the answer before it sends more, so records linger only behind a request. */
  #flushOrLinger(parcels: readonly Parcel[]): void {
    const flush = (): void => {
      clearTimeout(this.#lingering);
      this.#lingering = undefined;
      this.#lingeringBytes = 0;
      this.#sender.flush();
    };
    const { lingerMs, maxBatchBytes } = this.#options;
    if (lingerMs > 0) for (const { records } of parcels) this.#lingeringBytes += records.values.byteLength;
    if (lingerMs === 0 || this.#sender.isIdle || this.#lingeringBytes >= maxBatchBytes || this.isClosed) flush();
    else this.#lingering ??= startTimer(lingerMs, flush);
  }
}
