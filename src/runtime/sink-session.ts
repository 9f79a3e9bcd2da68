import { loadOf } from '../core/batch.ts';
import type { Channel } from '../core/channel.ts';
import type { ComponentContext } from '../core/component.ts';
import type { Json, Marks } from '../core/marks.ts';
import { collectRejections, type Rejection } from '../core/rejections.ts';
import type { Delivery, PendingWrite, Sink, SinkSession } from '../core/sink.ts';
import { offerToTaps } from '../core/tap.ts';
import type { Transaction } from '../core/transaction.ts';
import { ignore, Notifier, pause, Serial, sharedAbortController, startTimer, unlessAborted } from '../core/waiting.ts';
import type { DeadLetters } from './dead-letters.ts';
import type { SinkMarks } from './sink-marks.ts';

export interface SessionParts {
  readonly sink: Sink;
  readonly channel: Channel;
  readonly context: ComponentContext;
  readonly marks: SinkMarks;
  readonly deadLetters: DeadLetters;
  readonly soleSink: boolean;
  /** Called after each take that commits. */
  onDelivered(): void;
}

interface Take {
  readonly transaction: Transaction;
  readonly delivery: Delivery;
  readonly bytes: number;
  readonly marks: Marks;
  readonly rejections: readonly Rejection[];
}

const DEFAULT_BATCH_SIZE = 100;
const MAX_WRITE_BYTES = 16 << 20;
const MAX_UNCOMMITTED_BYTES = 24 << 20;
const DEFAULT_PENDING_WRITES = 256;
const TRICKLE_EVENTS = 256;
const TRICKLE_BYTES = 64 << 10;
const TRICKLE_PAUSE_MS = 4;
// Each event costs memory beyond its body, which matters when bodies are tiny.
const BYTES_PER_EVENT = 16;

/** One stretch of a sink's work, from `open` to `close`. Writes overlap; their takes commit in order. */
export class OpenSink implements SinkSession {
  readonly channelId: string;
  readonly soleSink: boolean;
  readonly keepsMarks: boolean;
  readonly marks: Marks;
  readonly #parts: SessionParts;
  readonly #failed = sharedAbortController();
  readonly #calls = new Serial();
  readonly #progress = new Notifier();
  readonly #timers = new Set<NodeJS.Timeout>();
  #lastConfirmed: Promise<unknown> = Promise.resolve();
  #lastSettled: Promise<unknown> = Promise.resolve();
  #lastCall: Promise<unknown> = Promise.resolve();
  #unconfirmed = 0;
  #uncommittedBytes = 0;
  #isTrickle = false;

  constructor(parts: SessionParts) {
    this.#parts = parts;
    this.channelId = parts.channel.id;
    this.soleSink = parts.soleSink;
    this.keepsMarks = parts.channel.keepsMarks || parts.sink.needsDurableMarks === true;
    this.marks = parts.marks.committed;
  }

  get signal(): AbortSignal {
    return this.#failed.signal;
  }

  fail(error: unknown): void {
    this.#failed.abort(error);
  }

  open(): Promise<void> {
    return this.#inTurn(() => this.#call(() => this.#parts.sink.open?.(this)));
  }

  /** Waits until the sink may be given another write. */
  async whenFree(): Promise<void> {
    const maxWrites = this.#parts.sink.maxPendingWrites ?? DEFAULT_PENDING_WRITES;
    const maxBytes = Math.max(MAX_UNCOMMITTED_BYTES, this.#parts.sink.gatherBytes ?? 0);
    while ((this.#unconfirmed >= maxWrites || this.#uncommittedBytes >= maxBytes) && !this.signal.aborted) {
      await this.#progress.wait(this.signal);
    }
    // A write, a sync and a commit for each event of a trickle would take the disk from the senders who wait for it.
    if (this.#isTrickle && this.#uncommittedBytes > 0) await pause(TRICKLE_PAUSE_MS, this.signal);
  }

  /** Takes what is waiting and begins to write it. Returns whether there was anything. */
  writeNext(onTaken?: () => void): Promise<boolean> {
    return this.#inTurn(async () => {
      const transaction = this.#parts.channel.transaction({ grouped: this.#parts.sink.gatherBytes !== undefined });
      transaction.begin();
      try {
        const take = await this.#take(transaction);
        if (!take) return false;
        onTaken?.();
        const pending = await this.#call(() => this.#write(take.delivery));
        this.#commitWhenConfirmed(take, pending?.confirmed);
        return true;
      } catch (error) {
        end(transaction);
        throw error;
      }
    });
  }

  /** Waits until every write so far is committed or rolled back, and throws if any failed. */
  async settle(): Promise<void> {
    await this.#lastSettled;
    this.signal.throwIfAborted();
  }

  finish(): Promise<void> {
    return this.#inTurn(() => this.settle().then(() => this.#call(() => this.#parts.sink.finish?.())));
  }

  async checkpoint(changes: Readonly<Record<string, Json>>): Promise<void> {
    await this.settle();
    await this.#parts.marks.sync(new Map(Object.entries(changes)));
  }

  schedule(ms: number, task: () => Promise<void>): () => void {
    const runUnlessCancelled = async (): Promise<void> => {
      if (this.#timers.delete(timer)) await this.#call(task);
    };
    const timer = startTimer(ms, () => void this.#inTurn(runUnlessCancelled).catch(ignore));
    this.#timers.add(timer);
    return () => {
      clearTimeout(timer);
      this.#timers.delete(timer);
    };
  }

  /** Closes the sink once its takes have ended. It waits for the sink itself only until `deadline`. */
  async close(deadline: AbortSignal): Promise<void> {
    await this.#calls.run(() => this.#lastSettled);
    for (const timer of this.#timers) clearTimeout(timer);
    this.#timers.clear();
    await unlessAborted(
      this.#lastCall.then(() => this.#parts.sink.close?.()),
      deadline,
    );
  }

  #inTurn<T>(step: () => Promise<T>): Promise<T> {
    return this.#calls.run(async () => {
      this.signal.throwIfAborted();
      try {
        return await step();
      } catch (error) {
        this.fail(error);
        throw this.signal.reason;
      }
    });
  }

  /** Calls the sink. After a failure elsewhere this rejects at once, so that a hung call does not hold on to events. */
  #call<T>(method: () => Promise<T> | undefined): Promise<T | undefined> {
    // After a failure, a take may hold rolled-back events, which the sink would write behind their first copy.
    this.signal.throwIfAborted();
    const call = (async () => method())();
    this.#lastCall = call.catch(ignore);
    return unlessAborted(call, this.signal);
  }

  async #write(delivery: Delivery): Promise<PendingWrite | undefined> {
    const pending = (await this.#parts.sink.write(delivery)) as PendingWrite | undefined;
    // If the session has failed meanwhile, nobody else will hear of this write, and its failure would end the process.
    pending?.confirmed?.catch(ignore);
    return pending;
  }

  async #take(transaction: Transaction): Promise<Take | undefined> {
    const { sink, context } = this.#parts;
    const maxBytes = sink.gatherBytes ?? MAX_WRITE_BYTES;
    const maxEvents = sink.batchSize ?? (sink.gatherBytes ? Math.ceil(maxBytes / BYTES_PER_EVENT) : DEFAULT_BATCH_SIZE);
    const runs = await transaction.takeRuns(maxEvents, maxBytes);
    const load = loadOf(runs.map((run) => run.batch));
    const filled = load.events === maxEvents || load.bytes >= maxBytes;
    context.counters.add(load.events === 0 ? 'BatchEmptyCount' : filled ? 'BatchCompleteCount' : 'BatchUnderflowCount');
    if (load.events === 0) return end(transaction);
    context.counters.add('EventDrainAttemptCount', load.events);
    const { rejections, reject } = collectRejections();
    const marks = new Map<string, Json>();
    const delivery: Delivery = { runs, count: load.events, reject, mark: (key, value) => void marks.set(key, value) };
    return { transaction, delivery, bytes: load.bytes + load.events * BYTES_PER_EVENT, marks, rejections };
  }

  #commitWhenConfirmed(take: Take, confirmation: Promise<unknown> | undefined): void {
    const { transaction, delivery, rejections } = take;
    const { channel, context, deadLetters, marks, onDelivered } = this.#parts;
    // The destination has the events, so sources may refill the channel while we wait to hear that it has kept them.
    if (confirmation) transaction.releaseRoom();
    this.#unconfirmed++;
    const isSmall =
      delivery.count <= Math.min(TRICKLE_EVENTS, channel.limits.capacity / 12) && take.bytes <= TRICKLE_BYTES;
    this.#isTrickle = confirmation !== undefined && isSmall && !channel.hasWaiting;
    this.#uncommittedBytes += take.bytes;
    const confirmed = unlessAborted(Promise.all([confirmation, this.#lastConfirmed]), this.signal).then(() =>
      deadLetters.keep(rejections),
    );
    const settled = confirmed
      .then(async () => {
        this.#unconfirmed--;
        this.#progress.notify();
        this.signal.throwIfAborted();
        await marks.commit(transaction, take.marks);
        context.counters.add('EventDrainSuccessCount', delivery.count - rejections.length);
        offerToTaps(context.counters, delivery.runs);
        onDelivered();
      })
      .catch((error) => this.fail(error))
      .then(() => {
        end(transaction);
        this.#uncommittedBytes -= take.bytes;
        this.#progress.notify();
      });
    this.#lastConfirmed = confirmed;
    this.#lastSettled = this.#lastSettled.then(() => settled);
  }
}

function end(transaction: Transaction): undefined {
  if (transaction.state === 'OPEN') transaction.rollback();
  if (transaction.state !== 'CLOSED') transaction.close();
}
