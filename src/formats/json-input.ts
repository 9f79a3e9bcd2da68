import type { ByteWriter } from '../core/byte-writer.ts';

export const OPEN_LIST = 0x5b;
export const CLOSE_LIST = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;
export const COMMA = 0x2c;
export const COLON = 0x3a;
export const SPACE = 0x20;
export const LETTER_U = 0x75;
export const END = -1;
export const NULL: Buffer = Buffer.from('null');

export const MAX_DEPTH = 255;
export const LESS_DEPTH = `at most ${MAX_DEPTH} levels of nesting`;

/** What must follow an item of the list or object that `closer` ends. */
export function commaOr(closer: number): string {
  return closer === CLOSE_LIST ? '"," or "]"' : '"," or "}"';
}

export function byteTable(value: (character: string) => number | boolean): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => Number(value(String.fromCharCode(byte))));
}
const IS_HEX = byteTable((character) => /[\da-f]/i.test(character));
const UNESCAPED = byteTable((letter) => '"\\/\b\f\n\r\t'.charCodeAt('"\\/bfnrt'.indexOf(letter)) || 0);

/**
 * JSON that is being read in place, strictly or not. Scalars keep their spelling, so that no number is rounded. Bad
 * input costs no exception: it is noted as the `problem`, and reading jumps to the end, where every loop stops.
 */
export class JsonInput {
  bytes: Buffer = Buffer.alloc(0);
  /** The text of the latest scalar is `bytes[start..end)`, once its escapes are resolved. */
  start = 0;
  end = 0;
  escaped = false;
  position = 0;
  /** What is wrong with the input, if anything. It quotes none of it. */
  problem: string | undefined;
  protected limit = 0;
  #origin = 0;

  /** Begins a new input, after any byte order mark. */
  reset(bytes: Buffer, start = 0, end: number = bytes.length): void {
    const hasMark = end - start >= 3 && bytes[start] === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf;
    this.bytes = bytes;
    this.#origin = start;
    this.position = hasMark ? start + 3 : start;
    this.limit = end;
    this.problem = undefined;
  }

  /** Whether the latest scalar is written with just these bytes. */
  spells(word: Uint8Array): boolean {
    const { bytes, start } = this;
    if (this.end - start !== word.length) return false;
    for (let i = 0; i < word.length; i++) if (bytes[start + i] !== word[i]) return false;
    return true;
  }

  /** Writes the text of the latest scalar. Bytes that are not valid UTF-8 are kept. */
  copyTo(writer: ByteWriter): void {
    const { bytes, start, end } = this;
    if (!this.escaped) return void writer.bytes(bytes, start, end);
    writer.reserve(end - start);
    for (let at = start; at < end; ) {
      if (bytes[at] !== BACKSLASH) writer.buffer[writer.length++] = bytes[at++];
      else if (bytes[at + 1] === LETTER_U) at = this.#copyUnits(at, writer);
      else {
        writer.buffer[writer.length++] = this.unescaped(at);
        at += 2;
      }
    }
  }

  /** Notes that the input has something else than `what` here, and gives it up. */
  fail(what: string, at: number = this.position): false {
    const where = at >= this.limit ? 'at the end' : `at byte ${at - this.#origin}`;
    this.problem ??= `The JSON is not valid: expected ${what} ${where}`;
    this.position = this.limit;
    return false;
  }

  /** The byte that the two-character escape at this place stands for. */
  protected unescaped(at: number): number {
    const byte = at + 1 < this.limit ? UNESCAPED[this.bytes[at + 1]] : 0;
    if (byte === 0) this.fail('a known escape', at);
    return byte;
  }

  protected hasHexDigits(at: number): boolean {
    for (let i = at; i < at + 4; i++) if (!IS_HEX[this.byteAt(i)]) return this.fail('four hex digits', at);
    return true;
  }

  protected byteAt(at: number): number {
    return at < this.limit ? this.bytes[at] : END;
  }

  /** Takes a run of `\uXXXX` together, as two of them may be one character. */
  #copyUnits(from: number, writer: ByteWriter): number {
    const { bytes, end } = this;
    let text = '';
    let at = from;
    for (; at < end && bytes[at] === BACKSLASH && bytes[at + 1] === LETTER_U; at += 6) {
      if (!this.hasHexDigits(at + 2)) return end;
      text += String.fromCharCode(Number.parseInt(bytes.toString('latin1', at + 2, at + 6), 16));
    }
    writer.text(text);
    return at;
  }
}
