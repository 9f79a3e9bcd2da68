import { isUtf8, transcode } from 'node:buffer';
import type { Slices } from '../../core/slices.ts';

/** Up to this many bodies of a window are decoded singly, in case the others are ASCII. */
const SINGLE_BODIES = 4;
const EACH_BYTE = 0x01010101;

/** Decodes bodies that lie in order in one window. All at once is several times as fast, but needs valid UTF-8. */
export class BodyDecoder {
  readonly #bytes: Buffer;
  readonly #words: DataView;
  readonly #windowEnd: number;
  #calls = 0;
  /** The rest of the window. */
  #text: string | undefined;
  /** One place, in the bytes and in the text. */
  #byte = 0;
  #unit = 0;

  constructor(bytes: Buffer, words: DataView, windowEnd: number) {
    this.#bytes = bytes;
    this.#words = words;
    this.#windowEnd = windowEnd;
  }

  text(start: number, end: number): string {
    const bytes = this.#bytes;
    if (this.#calls++ === SINGLE_BODIES) {
      const rest = bytes.subarray(start, this.#windowEnd);
      if (isUtf8(rest)) this.#text = transcode(rest, 'utf8', 'utf16le').toString('utf16le');
      this.#byte = start;
    }
    if (this.#text === undefined || this.#splitsCharacter(start) || this.#splitsCharacter(end)) {
      return bytes.toString('utf8', start, end);
    }
    return this.#text.slice(this.#unitAt(start), this.#unitAt(end));
  }

  #splitsCharacter(at: number): boolean {
    return at < this.#windowEnd && (this.#bytes[at] & 0xc0) === 0x80;
  }

  /** A byte is one UTF-16 unit, but none if it begins with the bits 10, and two if with 1111. */
  #unitAt(place: number): number {
    const words = this.#words;
    let at = this.#byte;
    let unit = this.#unit;
    for (; at + 4 <= place; at += 4) {
      const word = words.getInt32(at, true);
      const pairs = word & (word << 1);
      const units = EACH_BYTE - topBitsAsOnes(word & ~pairs) + topBitsAsOnes(pairs & (pairs << 2));
      // The product's highest byte is the sum of all four.
      unit += Math.imul(units, EACH_BYTE) >> 24;
    }
    for (; at < place; at++) {
      const byte = this.#bytes[at];
      if ((byte & 0xc0) !== 0x80) unit += byte >= 0xf0 ? 2 : 1;
    }
    this.#byte = place;
    this.#unit = unit;
    return unit;
  }
}

function topBitsAsOnes(word: number): number {
  return (word >> 7) & EACH_BYTE;
}

const reusedOffsets = new Int32Array(4096);

/** Turns `spans[from..to)` from places in a body's text into places in its buffer. Negative ones stay. */
export function toBytePlaces(
  spans: Int32Array,
  from: number,
  to: number,
  text: string,
  { bytes, starts, ends }: Slices,
  index: number,
): void {
  let last = 0;
  for (let i = from; i < to; i++) last = Math.max(last, spans[i]);
  const offsets = last < reusedOffsets.length ? reusedOffsets : new Int32Array(last + 1);
  let at = starts[index];
  for (let i = 0; i < last; i++) {
    const unit = text.charCodeAt(i);
    offsets[i] = at;
    if (unit < 0x80) at += 1;
    else if (unit < 0x800 || (unit >= 0xd800 && unit < 0xe000)) at += 2;
    else at += unit === 0xfffd ? replacedLength(bytes, at, ends[index]) : 3;
  }
  offsets[last] = at;
  for (let i = from; i < to; i++) if (spans[i] >= 0) spans[i] = offsets[spans[i]];
}

/** How many bytes one U+FFFD stands for: a lone byte, the start of a longer character, or U+FFFD itself. */
function replacedLength(bytes: Buffer, at: number, end: number): number {
  let length = 1;
  if (bytes[at] < 0xe0 || bytes[at] > 0xf4) return length;
  while (length < 3 && at + length < end && bytes.toString('utf8', at, at + length + 1).length === 1) length++;
  return length;
}
