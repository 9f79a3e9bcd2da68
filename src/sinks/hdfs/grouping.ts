import { Batch } from '../../core/batch.ts';
import type { Delivery } from '../../core/sink.ts';
import { NEWLINE, Slices } from '../../core/slices.ts';
import type { Resolver } from '../../formats/path-escapes/index.ts';

interface ResolvedRun {
  readonly batch: Batch;
  /** For each event, the place of its bucket, or `REJECTED`. */
  readonly places: Int32Array;
}

const REJECTED = -1;
/** Buckets take turns if their stretches are shorter than this on average. */
const SHORT_STRETCH_EVENTS = 16;

/** The events of one take by their bucket, each bucket's in order. Events that can have none are rejected. */
export class Grouping {
  readonly buckets: string[] = [];
  /** Whether the buckets take turns so often that `bodies` costs less than `events`. */
  readonly isScattered: boolean;
  readonly #runs: readonly ResolvedRun[];

  constructor(resolver: Resolver, { runs, count, reject }: Omit<Delivery, 'mark'>, now: number) {
    const known = new Map<string, number>();
    let stretchCount = 0;
    this.#runs = runs.map(({ batch }) => {
      const places = new Int32Array(batch.count).fill(REJECTED);
      const add = (bucket: string, from: number, to: number): void => {
        let place = known.get(bucket);
        if (place === undefined) {
          place = this.buckets.push(bucket) - 1;
          known.set(bucket, place);
        }
        for (let i = from; i < to; i++) places[i] = place;
        stretchCount++;
      };
      resolver.forEachRun(batch, reject, add, now);
      return { batch, places };
    });
    this.isScattered = this.buckets.length > 1 && stretchCount * SHORT_STRETCH_EVENTS > count;
  }

  /** For each bucket, its part of each run. No bytes are copied. */
  events(): Batch[][] {
    const groups = this.buckets.map((): Batch[] => []);
    for (const { batch, places } of this.#runs) {
      const parts = new Map<number, { from: number; to: number; indexes?: number[] }>();
      for (let from = 0, to = 0; from < places.length; from = to) {
        while (to < places.length && places[to] === places[from]) to++;
        const part = parts.get(places[from]);
        if (part) {
          part.indexes ??= Array.from({ length: part.to - part.from }, (_, index) => part.from + index);
          for (let i = from; i < to; i++) part.indexes.push(i);
        } else if (places[from] !== REJECTED) parts.set(places[from], { from, to });
      }
      for (const [place, { from, to, indexes }] of parts) {
        groups[place].push(indexes ? batch.select(indexes) : batch.slice(from, to));
      }
    }
    return groups;
  }

  /** For each bucket, one batch without headers, whose bodies already lie as lines. */
  bodies(): Batch[][] {
    const { slots, offsets } = this.#layOut();
    const [count, length] = [slots[slots.length - 1], offsets[offsets.length - 1]];
    const spans = this.#runs.map(({ batch }) => batch.bodies.span());
    // A move within one buffer is far cheaper than a copy between two, so each run is first put behind the lines.
    const lines = Buffer.allocUnsafe(length + spans.reduce((widest, [low, high]) => Math.max(widest, high - low), 0));
    const packed = new Slices(lines.subarray(0, length), new Int32Array(count), new Int32Array(count));
    const nextSlots = slots.slice();
    this.#runs.forEach(({ batch: { bodies }, places }, run) => {
      const [low, high] = spans[run];
      const shift = length - low;
      bodies.bytes.copy(lines, length, low, high);
      for (let i = 0; i < places.length; i++) {
        const place = places[i];
        if (place === REJECTED) continue;
        const slot = nextSlots[place]++;
        const end = offsets[place] + bodies.ends[i] - bodies.starts[i];
        lines.copyWithin(offsets[place], bodies.starts[i] + shift, bodies.ends[i] + shift);
        lines[end] = NEWLINE;
        packed.starts[slot] = offsets[place];
        packed.ends[slot] = end;
        offsets[place] = end + 1;
      }
    });
    return this.buckets.map((_, place) => [new Batch(packed.slice(slots[place], slots[place + 1]))]);
  }

  /** Where each bucket begins, in events and in bytes, if all lie one after another. The totals come last. */
  #layOut(): { slots: Int32Array; offsets: Int32Array } {
    const slots = new Int32Array(this.buckets.length + 1);
    const offsets = new Int32Array(slots.length);
    for (const { batch, places } of this.#runs) {
      const { starts, ends } = batch.bodies;
      for (let i = 0; i < places.length; i++) {
        if (places[i] === REJECTED) continue;
        slots[places[i] + 1]++;
        offsets[places[i] + 1] += ends[i] - starts[i] + 1;
      }
    }
    for (let place = 1; place < slots.length; place++) {
      slots[place] += slots[place - 1];
      offsets[place] += offsets[place - 1];
    }
    return { slots, offsets };
  }
}
