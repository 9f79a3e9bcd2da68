import type { ByteWriter } from '../../core/byte-writer.ts';
import { wordsOf } from '../../formats/words.ts';

/** Up to this length, a loop over words beats a native copy and the view that it needs. */
const MAX_LOOPED_BYTES = 256;

/** Copies many short stretches of one buffer to a writer. */
export class WordCopier {
  readonly #bytes: Buffer;
  readonly #source: DataView;
  #viewed: Buffer;
  #target: DataView;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.#source = wordsOf(bytes);
    this.#viewed = bytes;
    this.#target = this.#source;
  }

  copy(out: ByteWriter, start = 0, end: number = this.#bytes.length): void {
    const count = end - start;
    if (count < 4 || count > MAX_LOOPED_BYTES) return void out.bytes(this.#bytes, start, end);
    out.reserve(count);
    if (out.buffer !== this.#viewed) {
      this.#viewed = out.buffer;
      this.#target = wordsOf(out.buffer);
    }
    const source = this.#source;
    const target = this.#target;
    const shift = out.length - start;
    // The last word may overlap the one before it.
    const last = end - 4;
    for (let at = start; at < last; at += 4) target.setInt32(at + shift, source.getInt32(at, true), true);
    target.setInt32(last + shift, source.getInt32(last, true), true);
    out.length += count;
  }
}
