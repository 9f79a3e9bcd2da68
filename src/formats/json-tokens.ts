import { BACKSLASH, JsonInput, LETTER_U, NULL, QUOTE, SPACE } from './json-input.ts';
import { firstMarked, wordsOf } from './words.ts';

const [TAB, LINE_FEED, RETURN, MINUS, PLUS, DOT, LETTER_E] = Buffer.from('\t\n\r-+.e');
const ZERO = 0x30;
const NINE = 0x39;
const WORDS = [Buffer.from('true'), Buffer.from('false'), NULL];
const TOP_BITS = 0x80808080 | 0;

/**
 * Passes over tokens as RFC 8259 spells them. Each method takes a place and gives the one after its token, or the end
 * of the input after a problem: a place that stays in a register is much faster than `position`.
 */
export class JsonTokens extends JsonInput {
  /** Whether one has been passed since `begin`. */
  hasLineBreak = false;
  #viewed: Buffer = this.bytes;
  #words = wordsOf(this.bytes);

  protected begin(bytes: Buffer, start: number, end: number): void {
    if (bytes !== this.#viewed) {
      this.#viewed = bytes;
      this.#words = wordsOf(bytes);
    }
    this.hasLineBreak = false;
    this.reset(bytes, start, end);
  }

  protected giveUp(what: string, at: number): number {
    this.fail(what, at);
    return this.limit;
  }

  protected afterBlanks(at: number): number {
    return at < this.limit && this.bytes[at] <= SPACE ? this.#afterSomeBlanks(at) : at;
  }

  /** `from` is the opening quote. It sets `escaped`. */
  protected afterString(from: number): number {
    const words = this.#words;
    const last = this.limit - 4;
    this.escaped = false;
    let at = from + 1;
    // Four bytes at a time. Subtracting `n` from each byte sets the top bit of the first that is below `n`. Flipping
    // one bit puts the quote next to the control characters, and an exclusive or makes a backslash 0.
    for (; at <= last; at += 4) {
      const word = words.getInt32(at, true);
      const stops = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & TOP_BITS;
      if (stops === 0) continue;
      at += firstMarked(stops);
      if (this.bytes[at] === QUOTE) return at + 1;
      break;
    }
    return this.#afterRestOfString(at);
  }

  /** A number or a word. */
  protected afterBare(from: number): number {
    const first = this.byteAt(from);
    if (first > NINE) return this.#afterWord(from);
    const digits = first === MINUS ? from + 1 : from;
    const at = this.byteAt(digits) === ZERO ? digits + 1 : this.#afterDigits(digits, from);
    const next = this.byteAt(at);
    return next === DOT || (next | 0x20) === LETTER_E ? this.#afterRestOfNumber(at, from) : at;
  }

  #afterSomeBlanks(from: number): number {
    for (let at = from; ; at++) {
      const byte = this.byteAt(at);
      if (byte === LINE_FEED || byte === RETURN) this.hasLineBreak = true;
      else if (byte !== SPACE && byte !== TAB) return at;
    }
  }

  #afterRestOfString(from: number): number {
    for (let at = from; ; at++) {
      const byte = this.byteAt(at);
      if (byte === QUOTE) return at + 1;
      if (byte < SPACE) return this.giveUp('a closing quote', at);
      if (byte !== BACKSLASH) continue;
      if (!(this.byteAt(at + 1) === LETTER_U ? this.hasHexDigits(at + 2) : this.unescaped(at))) return this.limit;
      this.escaped = true;
      at++;
    }
  }

  #afterWord(from: number): number {
    this.start = from;
    for (const word of WORDS) {
      this.end = Math.min(this.limit, from + word.length);
      if (this.spells(word)) return this.end;
    }
    return this.giveUp('a value', from);
  }

  /** The fraction and the exponent of the number that begins at `number`. */
  #afterRestOfNumber(from: number, number: number): number {
    const at = this.byteAt(from) === DOT ? this.#afterDigits(from + 1, number) : from;
    if ((this.byteAt(at) | 0x20) !== LETTER_E) return at;
    const sign = this.byteAt(at + 1);
    return this.#afterDigits(sign === PLUS || sign === MINUS ? at + 2 : at + 1, number);
  }

  /** There must be one at least. */
  #afterDigits(from: number, number: number): number {
    const { bytes, limit } = this;
    const words = this.#words;
    let at = from;
    // Only a digit has its top bit clear both after subtracting 0x30, and after adding what lifts 0x39 to 0x7f.
    for (; at + 4 <= limit; at += 4) {
      const word = words.getInt32(at, true);
      const stops = ((word - 0x30303030) | (word + 0x46464646)) & TOP_BITS;
      if (stops === 0) continue;
      at += firstMarked(stops);
      return at > from ? at : this.giveUp('a value', number);
    }
    while (at < limit && bytes[at] >= ZERO && bytes[at] <= NINE) at++;
    return at > from ? at : this.giveUp('a value', number);
  }
}
