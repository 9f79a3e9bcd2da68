import { Batch } from './batch.ts';
import { BatchBuilder, checkEvent, type Events, itemsOf, toBatches } from './batch-builder.ts';
import { sliceBatches } from './batch-list.ts';
import { TooLargeError } from './errors.ts';
import type { EventInput } from './event.ts';
import type { Feed } from './source.ts';
import { type Deferred, deferred } from './waiting.ts';

/** The puts of one turn. */
interface Group {
  readonly builder: BatchBuilder;
  readonly maxEvents: number;
  readonly stored: Deferred<void>;
  /** Set when it is sent. */
  batches: readonly Batch[];
}

const SMALL_EVENTS = 16;
const SMALL_BYTES = 16 << 10;

/** Joins the small atomic puts of one turn of the event loop into one, as a put costs far more than an event does. */
export class PutGatherer {
  readonly #feed: Feed;
  #group: Group | undefined;

  constructor(feed: Feed) {
    this.#feed = feed;
  }

  /** As `feed.put`: all events or none, and it resolves once they are stored. It throws if one is not an event. */
  put(events: Events): Promise<void> {
    const items = itemsOf(events);
    const count = countIfSmall(items);
    if (count === undefined) {
      this.flush();
      return this.#feed.put(toBatches(items));
    }
    const group = this.#groupWithRoom(count);
    const { builder } = group;
    const from = builder.count;
    for (const item of items) {
      if (item instanceof Batch) builder.addBatch(item);
      else builder.add(item);
    }
    return group.stored.promise.catch((error) => {
      const mayFitAlone = error instanceof TooLargeError && count < builder.count;
      if (!mayFitAlone) throw error;
      return this.#feed.put(sliceBatches(group.batches, from, from + count));
    });
  }

  flush(): void {
    const group = this.#group;
    if (!group) return;
    this.#group = undefined;
    group.batches = group.builder.finish();
    this.#feed.put(group.batches).then(group.stored.resolve, group.stored.reject);
  }

  #groupWithRoom(count: number): Group {
    if (this.#group && this.#group.builder.count + count <= this.#group.maxEvents) return this.#group;
    this.flush();
    setImmediate(() => this.flush());
    // Half of the capacity, so that a group does not need a small channel to be empty.
    const maxEvents = this.#feed.transactionCapacity / 2;
    this.#group = { builder: new BatchBuilder(), maxEvents, stored: deferred(), batches: [] };
    return this.#group;
  }
}

/** It checks a small put's events, so that a bad one leaves none of the others in the group. */
function countIfSmall(items: readonly (Batch | EventInput)[]): number | undefined {
  let [count, bytes] = [0, 0];
  for (const item of items) {
    const isBatch = item instanceof Batch;
    if (!isBatch) checkEvent(item);
    count += isBatch ? item.count : 1;
    bytes += isBatch ? item.bodies.byteLength : item.body.length;
    if (count > SMALL_EVENTS || bytes > SMALL_BYTES) return undefined;
  }
  return count;
}
