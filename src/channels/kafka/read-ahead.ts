import type { Claim } from '../../clients/kafka/consumer/claim.ts';
import type { Chunk } from '../../clients/kafka/consumer/fetcher.ts';
import type { ChunkEvents } from '../../clients/kafka/from-records.ts';
import { countEvents } from '../../core/channel.ts';
import { RangeSet } from '../../core/ranges.ts';
import { RunQueue } from '../../core/run-queue.ts';
import type { Run } from '../../core/transaction.ts';

// Each event costs memory beyond its body, which matters when bodies are tiny.
const BYTES_PER_EVENT = 32;

export function weightOf(events: number, bytes: number): number {
  return bytes + events * BYTES_PER_EVENT;
}

/** Where a fetched batch came from. Its first event has the number `sequence`. */
interface Stretch {
  readonly sequence: number;
  readonly chunk: Pick<Chunk, 'claim' | 'lineage'>;
  /** The offset after this many of the batch's events. */
  offsetAfter(count: number): number;
  /** Events that are neither committed nor dropped. */
  left: number;
}

/** Fetched events until their takes commit. Takes may commit in any order; an offset is safe once all before it have. */
export class ReadAhead {
  /** How many events are in open takes. */
  taken = 0;
  readonly #waiting = new RunQueue();
  readonly #onSafe: (claim: Claim, offset: number) => void;
  /** In the order of their numbers. */
  readonly #stretches: Stretch[] = [];
  readonly #done = new WeakMap<Claim, { lineage: string; offsets: RangeSet }>();
  /** Committed takes, oldest first, each with the offset that was safe after it. */
  readonly #delivered: (Stretch['chunk'] & { readonly offset: number; readonly weight: number })[] = [];
  #deliveredWeight = 0;
  #nextSequence = 0;

  constructor(onSafe: (claim: Claim, offset: number) => void) {
    this.#onSafe = onSafe;
  }

  get waiting(): Pick<RunQueue, 'count' | 'bytes'> {
    return this.#waiting;
  }

  /** The weight of the committed takes that the group's offsets have yet to follow. */
  uncommitted(): number {
    while (this.#delivered.length > 0) {
      const { claim, lineage, offset, weight } = this.#delivered[0];
      if (claim.reading && claim.lineage === lineage && claim.committed < offset) break;
      this.#delivered.shift();
      this.#deliveredWeight -= weight;
    }
    return this.#deliveredWeight;
  }

  add({ claim, lineage, from, to }: Chunk, { batches, offsetAfter }: ChunkEvents): void {
    const chunk = { claim, lineage };
    if (this.#done.get(claim)?.lineage !== lineage) {
      this.#done.set(claim, { lineage, offsets: new RangeSet([[0, from]]) });
    }
    if (batches.length === 0) this.#finish(chunk, from, to);
    const first = this.#nextSequence;
    for (const batch of batches) {
      const sequence = this.#nextSequence;
      const after = (count: number): number => offsetAfter(sequence - first + count);
      this.#stretches.push({ sequence, chunk, offsetAfter: after, left: batch.count });
      this.#waiting.push({ sequence, batch });
      this.#nextSequence += batch.count;
    }
  }

  take(maxEvents: number, maxBytes: number): Run[] {
    const runs = this.#waiting.take(maxEvents, maxBytes);
    this.taken += countEvents(runs);
    return runs;
  }

  commit(runs: readonly Run[]): void {
    this.taken -= countEvents(runs);
    for (const run of runs) {
      const { chunk, sequence, offsetAfter } = this.#remove(run);
      const skipped = run.sequence - sequence;
      this.#finish(chunk, offsetAfter(skipped), offsetAfter(skipped + run.batch.count));
      const weight = weightOf(run.batch.count, run.batch.bodies.byteLength);
      this.#delivered.push({ ...chunk, offset: chunk.claim.safe, weight });
      this.#deliveredWeight += weight;
    }
  }

  /** Events of a partition that has been handed back are dropped: its next owner fetches them. */
  restore(runs: readonly Run[]): void {
    this.taken -= countEvents(runs);
    const isOwned = (run: Run): boolean => this.#stretches[this.#placeOf(run)].chunk.claim.reading;
    const [kept, dropped] = [runs.filter(isOwned), runs.filter((run) => !isOwned(run))];
    this.#waiting.restore(kept);
    for (const run of dropped) this.#remove(run);
  }

  dropWaiting(): void {
    for (const run of this.#waiting.take(Infinity, Infinity)) this.#remove(run);
  }

  #placeOf(run: Run): number {
    const after = this.#stretches.findIndex(({ sequence }) => sequence > run.sequence);
    return (after === -1 ? this.#stretches.length : after) - 1;
  }

  #remove(run: Run): Stretch {
    const place = this.#placeOf(run);
    const stretch = this.#stretches[place];
    stretch.left -= run.batch.count;
    if (stretch.left === 0) this.#stretches.splice(place, 1);
    return stretch;
  }

  #finish({ claim, lineage }: Stretch['chunk'], from: number, to: number): void {
    const done = this.#done.get(claim);
    if (done?.lineage !== lineage || claim.lineage !== lineage) return;
    done.offsets.add([from, to]);
    this.#onSafe(claim, done.offsets.firstMissing);
  }
}
