import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Claim } from '../../clients/kafka/consumer/claim.ts';
import { Consumer, type ConsumerOptions } from '../../clients/kafka/consumer/consumer.ts';
import type { Chunk } from '../../clients/kafka/consumer/fetcher.ts';
import { eventsOf, NOT_AVRO } from '../../clients/kafka/from-records.ts';
import { Producer, type ProducerOptions } from '../../clients/kafka/producer/producer.ts';
import { indexesBetween, type RecordStyle, toRecords } from '../../clients/kafka/to-records.ts';
import type { TopicPartition } from '../../clients/kafka/topic-partition.ts';
import type { Batch, Load } from '../../core/batch.ts';
import { Channel, countEvents } from '../../core/channel.ts';
import type { ComponentContext } from '../../core/component.ts';
import { describeError } from '../../core/errors.ts';
import { MarkJournal } from '../../core/mark-journal.ts';
import { type MarkChange, type Marks, MarkTable } from '../../core/marks.ts';
import { collectRejections } from '../../core/rejections.ts';
import type { Run, Work } from '../../core/transaction.ts';
import { ignore, Notifier } from '../../core/waiting.ts';
import { ReadAhead, weightOf } from './read-ahead.ts';

export interface KafkaChannelOptions extends RecordStyle {
  readonly topic: string;
  readonly pollTimeoutMs: number;
  readonly producer: ProducerOptions;
  readonly consumer: ConsumerOptions;
}

const MAX_UNACKNOWLEDGED_BYTES = 8 << 20;
const MAX_READ_AHEAD_BYTES = 8 << 20;
// A crash repeats what has been delivered since the group's offset, so reading waits for a slow coordinator.
const MAX_UNCOMMITTED_BYTES = 16 << 20;
const LIMITS = { capacity: Infinity, transactionCapacity: Infinity, keepAliveMs: 3000 };
const COUNTERS = ['KafkaEventGetTimer', 'KafkaEventSendTimer', 'KafkaCommitTimer', 'RollbackCount'];

/** A put commits when Kafka acknowledges it. A take commits at once, and the group's offset follows. */
export class KafkaChannel extends Channel {
  // Numbers are given out as events are fetched, so each process has its own id.
  readonly id: string = randomUUID();
  readonly keepsMarks = false;
  readonly #context: ComponentContext;
  readonly #options: KafkaChannelOptions;
  readonly #marks = new MarkTable();
  readonly #journal: MarkJournal | undefined;
  readonly #ahead = new ReadAhead((claim, offset) => this.#consumer?.markSafe(claim, offset));
  /** Notified when more may be read ahead. */
  readonly #takes = new Notifier();
  /** Where this agent's records begin and end in each partition, which a fetch may not have shown yet. */
  readonly #written = new Map<number, { from: number; to: number }>();
  #producer: Producer | undefined;
  #consumer: Consumer | undefined;
  #lastPut: Promise<void> = Promise.resolve();
  #unacknowledgedBytes = 0;

  constructor(context: ComponentContext, options: KafkaChannelOptions) {
    super(context, LIMITS);
    this.#context = context;
    this.#options = options;
    if (context.stateDir) this.#journal = new MarkJournal(join(context.stateDir, 'positions'), context.log);
    this.counters.gauge('ChannelCapacity', () => 0);
    for (const name of COUNTERS) this.counters.add(name, 0);
  }

  /** What the partitions that this agent reads hold for it. */
  get size(): number {
    return (this.#consumer?.claims ?? []).reduce((sum, claim) => sum + this.#backlogOf(claim), 0);
  }

  override get isDurable(): boolean {
    return true;
  }

  override get isDrained(): boolean {
    return this.size === 0 && (this.#consumer?.claims?.every(({ end }) => end !== undefined) ?? false);
  }

  get hasWaiting(): boolean {
    this.#joinGroup();
    return this.#ahead.waiting.count > 0;
  }

  shortage(): string | undefined {
    return this.#unacknowledgedBytes < MAX_UNACKNOWLEDGED_BYTES ? undefined : 'Kafka has not acknowledged earlier puts';
  }

  marks(owner: string): Marks {
    return this.#marks.of(owner);
  }

  protected async takeRuns(maxEvents: number, maxBytes: number): Promise<Run[]> {
    if (!this.hasWaiting) await this.arrivals.wait(undefined, this.#options.pollTimeoutMs);
    this.#takes.notify();
    return this.#ahead.take(maxEvents, maxBytes);
  }

  protected async store({ puts, takes, marks }: Work, load: Load): Promise<void> {
    if (puts.length > 0 || marks.length > 0) await this.#put(puts, marks, load);
    this.#ahead.commit(takes);
    this.room.notify();
  }

  protected restore(takes: readonly Run[]): void {
    this.counters.add('RollbackCount', countEvents(takes));
    this.#ahead.restore(takes);
    this.arrivals.notify();
  }

  protected async onStart(): Promise<void> {
    this.#marks.apply((await this.#journal?.load()) ?? []);
  }

  protected async onStop(): Promise<void> {
    this.#producer?.close(new Error(`Channel ${this.name} has stopped`));
    await this.#consumer?.close();
    this.#consumer = undefined;
    this.#dropWaiting();
    this.room.notify();
    await this.#lastPut.catch(ignore);
    await this.#journal?.close();
  }

  /** Without the journal, a crash would send a source back to its own position file, which may be seconds old. */
  #keep(marks: readonly MarkChange[]): void {
    this.#marks.apply(marks);
    if (marks.length > 0) this.#journal?.record(marks);
  }

  /** Puts are acknowledged in order, so that a source's position never passes events that then fail. */
  #put(puts: readonly Batch[], marks: readonly MarkChange[], load: Load): Promise<void> {
    const bytes = weightOf(load.events, load.bytes);
    this.#unacknowledgedBytes += bytes;
    const put = Promise.all([this.#lastPut, this.#produce(puts)])
      .then(() => this.#keep(marks))
      .finally(() => {
        this.#unacknowledgedBytes -= bytes;
        if (this.#lastPut === put) this.#lastPut = Promise.resolve();
        this.room.notify();
      });
    this.#lastPut = put;
    return put;
  }

  async #produce(puts: readonly Batch[]): Promise<void> {
    if (puts.length === 0) return;
    const { topic, producer: options } = this.#options;
    if (!this.#producer || this.#producer.isClosed) {
      this.#producer = new Producer({
        ...options,
        onStored: ({ partition }, from, to) =>
          this.#written.set(partition, { from: this.#written.get(partition)?.from ?? from, to }),
      });
    }
    const { rejections, reject } = collectRejections();
    await this.#producer.send(
      puts.map((batch) => ({
        ...toRecords(batch, this.#options, this.#context.log),
        topic,
        indexes: indexesBetween(0, batch.count),
        reject: (index, reason) => reject(batch, index, reason),
      })),
    );
    await this.keepDeadLetters(rejections);
  }

  /** Only a channel that is asked for events joins, or an agent with no sink would hold partitions that nobody reads. */
  #joinGroup(): void {
    if (this.#consumer || this.state !== 'START') return;
    const firstWritten = async ({ partition }: TopicPartition): Promise<number | undefined> => {
      // The broker may have stored a put whose answer is still on its way.
      await this.#lastPut.catch(ignore);
      return this.#written.get(partition)?.from;
    };
    const options = { ...this.#options.consumer, firstWritten };
    this.#consumer = new Consumer(options, {
      receive: (chunk) => this.#receive(chunk),
      revoking: () => this.#dropWaiting(),
      committed: () => this.#takes.notify(),
      isSettled: () => this.#ahead.taken === 0,
      trouble: (error) => this.#context.log.error(`${describeError(error)} (trying again)`),
    });
    this.#consumer.start();
  }

  async #receive(chunk: Chunk): Promise<void> {
    while (chunk.claim.reading && this.#isFarAhead()) await this.#takes.wait();
    const events = eventsOf(chunk, this.#options.avro);
    const { malformed: batch } = events;
    if (batch && chunk.claim.reading) {
      await this.keepDeadLetters(
        Array.from({ length: batch.count }, (_, index) => ({ batch, index, reason: NOT_AVRO })),
      );
    }
    if (!chunk.claim.reading) return;
    this.#ahead.add(chunk, events);
    if (this.#ahead.waiting.count > 0) this.arrivals.notify();
  }

  #isFarAhead(): boolean {
    const { count, bytes } = this.#ahead.waiting;
    return weightOf(count, bytes) > MAX_READ_AHEAD_BYTES || this.#ahead.uncommitted() > MAX_UNCOMMITTED_BYTES;
  }

  #dropWaiting(): void {
    this.#ahead.dropWaiting();
    this.#takes.notify();
  }

  #backlogOf({ partition, end, safe }: Claim): number {
    return end === undefined ? 0 : Math.max(0, Math.max(end, this.#written.get(partition)?.to ?? 0) - safe);
  }
}
