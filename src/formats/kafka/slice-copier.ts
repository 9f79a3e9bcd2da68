import { ABSENT, type Slices } from '../../core/slices.ts';
import { wordsOf } from '../words.ts';

// Up to this length, a loop over words beats the fixed cost of a native copy and of the view that it needs.
const SHORT_COPY = 64;

/** Copies single values into a buffer. The records of one partition lie too far apart to be moved in bulk. */
export class SliceCopier {
  readonly #starts: Int32Array;
  readonly #ends: Int32Array;
  readonly #memory: ArrayBufferLike;
  readonly #memoryOffset: number;
  readonly #target: Buffer;
  readonly #from: DataView;
  readonly #to: DataView;

  constructor({ bytes, starts, ends }: Slices, target: Buffer) {
    this.#starts = starts;
    this.#ends = ends;
    this.#memory = bytes.buffer;
    this.#memoryOffset = bytes.byteOffset;
    this.#target = target;
    this.#from = wordsOf(bytes);
    this.#to = wordsOf(target);
  }

  has(index: number): boolean {
    return this.#starts[index] !== ABSENT;
  }

  lengthAt(index: number): number {
    return this.#ends[index] - this.#starts[index];
  }

  /** Returns where the copy ends. */
  copy(index: number, position: number): number {
    const from = this.#from;
    const to = this.#to;
    const end = this.#ends[index];
    let start = this.#starts[index];
    if (end - start > SHORT_COPY) {
      this.#target.set(new Uint8Array(this.#memory, this.#memoryOffset + start, end - start), position);
      return position + end - start;
    }
    let at = position;
    for (; start + 4 <= end; start += 4, at += 4) to.setInt32(at, from.getInt32(start, true), true);
    for (; start < end; start++, at++) to.setUint8(at, from.getUint8(start));
    return at;
  }
}
