import { type Batch, loadOf } from './batch.ts';
import { BatchBuilder } from './batch-builder.ts';
import { TooLargeError } from './errors.ts';
import type { Feed } from './source.ts';
import { type Deferred, deferred } from './waiting.ts';

interface Request {
  readonly batches: readonly Batch[];
  readonly events: number;
  readonly stored: Deferred<void>;
}

const SMALL_EVENTS = 16;
const SMALL_BYTES = 16 << 10;

/** Joins the small atomic puts of one turn of the event loop into one, as a put costs far more than an event does. */
export class PutGatherer {
  readonly #feed: Feed;
  #waiting: Request[] = [];
  /** How many more events the waiting group may take. */
  #room = 0;

  constructor(feed: Feed) {
    this.#feed = feed;
  }

  /** As `feed.put`: all events or none, and it resolves once they are stored. */
  put(batches: readonly Batch[]): Promise<void> {
    const { events, bytes } = loadOf(batches);
    const large = events > SMALL_EVENTS || bytes > SMALL_BYTES;
    if (large || events > this.#room) this.flush();
    if (large) return this.#feed.put(batches);
    const stored = deferred();
    if (this.#waiting.push({ batches, events, stored }) === 1) {
      // Half of the capacity, so that a group does not need a small channel to be empty.
      this.#room = this.#feed.transactionCapacity / 2;
      setImmediate(() => this.flush());
    }
    this.#room -= events;
    return stored.promise;
  }

  flush(): void {
    if (this.#waiting.length > 0) void this.#putTogether(this.#waiting);
    this.#waiting = [];
  }

  async #putTogether(group: readonly Request[]): Promise<void> {
    const batches = group.flatMap((request) => request.batches);
    try {
      await this.#feed.put(group.length === 1 ? batches : joined(batches));
      for (const { stored } of group) stored.resolve();
    } catch (error) {
      const mayFitAlone = error instanceof TooLargeError && group.length > 1;
      for (const request of group) {
        if (mayFitAlone) void this.#putTogether([request]);
        else request.stored.reject(error);
      }
    }
  }
}

function joined(batches: readonly Batch[]): Batch[] {
  const { events, bytes } = loadOf(batches);
  const builder = new BatchBuilder({ expectedCount: events, expectedBytes: bytes + events });
  for (const { bodies, shared, columns, count } of batches) {
    for (let i = 0; i < count; i++) {
      for (const [name, value] of shared) builder.header(name).addText(value);
      for (const [name, column] of columns) {
        if (column.has(i)) builder.header(name).add(column.bytes, column.starts[i], column.ends[i]);
      }
      builder.body(bodies.bytes, bodies.starts[i], bodies.ends[i]);
    }
  }
  return builder.finish();
}
