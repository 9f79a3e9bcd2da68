import { ByteWriter } from '../../core/byte-writer.ts';
import { MalformedError } from '../../core/errors.ts';
import { NEWLINE } from '../../core/slices.ts';
import { BACKSLASH, byteTable, COLON, COMMA, END, JsonReader, LETTER_U, NULL, QUOTE, SPACE } from '../json-reader.ts';
import { firstMarked, marksOf, WORD_BYTES, wordsOf } from '../words.ts';

const [APOSTROPHE, SLASH, STAR, HASH, SEMICOLON, EQUALS, GREATER] = Buffer.from("'/*#;=>");
const QUOTES = 0x22222222;
const BACKSLASHES = 0x5c5c5c5c;
const ENDS_WORD = byteTable((character) => '/\\;#={}[]:, \t\f\r\n'.includes(character));

/**
 * Reads JSON as leniently as Gson, which Flume uses: comments, single quotes, bare words, `=` or `=>` for `:`, and `;`
 * for `,`. Bad input is a `MalformedError`.
 */
export class LenientJsonReader extends JsonReader {
  /** What `text` has read. */
  readonly decoded: ByteWriter = new ByteWriter();
  readonly #words: DataView;
  #decodedWords = wordsOf(this.decoded.buffer);
  /** Remembered, so that input with few backslashes is not searched to its end for each string. */
  #nextBackslash = -1;

  constructor(bytes: Buffer) {
    super();
    this.reset(bytes);
    this.#words = wordsOf(bytes);
  }

  /** Reads a scalar into `decoded`, with its escapes resolved. For `null` it returns false, and leaves that as it is. */
  text(what: string): boolean {
    if (this.peek() === QUOTE && this.#decodeString()) return true;
    if (!this.scalar(what)) return false;
    this.decoded.length = 0;
    this.copyTo(this.decoded);
    this.#decodedWords = wordsOf(this.decoded.buffer);
    return true;
  }

  /** The next byte that is neither a blank nor in a comment, or `END`. */
  override peek(): number {
    const byte = this.position < this.limit ? this.bytes[this.position] : SPACE;
    // Kept this short so that it is inlined. Most JSON has no blanks between its tokens.
    return byte > SPACE && byte !== HASH && byte !== SLASH ? byte : this.#skipBlanks();
  }

  #skipBlanks(): number {
    const { bytes } = this;
    while (this.position < bytes.length) {
      const byte = bytes[this.position];
      if (byte <= SPACE) this.position++;
      else if (byte === HASH || (byte === SLASH && bytes[this.position + 1] === SLASH)) this.#skipPast('\n', 1);
      else if (byte === SLASH && bytes[this.position + 1] === STAR) this.#skipPast('*/', 2);
      else return byte;
    }
    return END;
  }

  override more(closer: number): boolean {
    const byte = this.peek();
    if (byte !== COMMA && byte !== SEMICOLON && byte !== closer) return super.more(closer);
    this.position++;
    return byte !== closer && !this.take(closer);
  }

  override name(): void {
    this.scalar('a name');
    if (this.take(COLON)) return;
    if (!this.take(EQUALS)) this.fail('":"');
    if (this.bytes[this.position] === GREATER) this.position++;
  }

  override scalar(what: string): boolean {
    const { bytes } = this;
    const first = this.peek();
    if (first === QUOTE || first === APOSTROPHE) {
      this.#quoted(first);
      return true;
    }
    if (first === END || ENDS_WORD[first]) this.fail(what);
    this.start = this.position;
    while (this.position < bytes.length && !ENDS_WORD[bytes[this.position]]) this.position++;
    this.end = this.position;
    this.escaped = false;
    return !this.spells(NULL);
  }

  override fail(what: string, at?: number): never {
    super.fail(what, at);
    throw new MalformedError(this.problem);
  }

  protected override unescaped(at: number): number {
    const letter = this.bytes[at + 1];
    return letter === APOSTROPHE || letter === NEWLINE ? letter : super.unescaped(at);
  }

  /** Finds the end of a string and copies it in one pass, a word at a time. It gives up at a `\u`, or the input's end. */
  #decodeString(): boolean {
    const { bytes, decoded } = this;
    const source = this.#words;
    let at = this.position + 1;
    let to = 0;
    // Each round reads as far as `decoded` is sure to have room, and then enlarges it.
    while (at + WORD_BYTES <= bytes.length) {
      if (to + WORD_BYTES > decoded.buffer.length) {
        decoded.length = to;
        decoded.reserve(WORD_BYTES);
        this.#decodedWords = wordsOf(decoded.buffer);
      }
      const target = this.#decodedWords;
      const last = Math.min(bytes.length, at + decoded.buffer.length - to) - WORD_BYTES;
      while (at <= last) {
        const word = source.getInt32(at, true);
        target.setInt32(to, word, true);
        const stops = marksOf(word, QUOTES) | marksOf(word, BACKSLASHES);
        if (stops === 0) {
          at = (at + WORD_BYTES) | 0;
          to = (to + WORD_BYTES) | 0;
          continue;
        }
        const plain = firstMarked(stops);
        at += plain;
        to += plain;
        if (bytes[at] === QUOTE) {
          decoded.length = to;
          this.position = at + 1;
          return true;
        }
        if (at + 1 === bytes.length || bytes[at + 1] === LETTER_U) return false;
        target.setUint8(to++, this.unescaped(at));
        at += 2;
      }
    }
    return false;
  }

  #quoted(quote: number): void {
    const { bytes } = this;
    const start = this.position + 1;
    let end = start;
    // A call to `indexOf` costs as much as looking at a dozen bytes, and names are shorter than that.
    const near = Math.min(bytes.length, start + 12);
    while (end < near && bytes[end] !== quote) end++;
    if (end === near) end = bytes.indexOf(quote, end);
    if (this.#nextBackslash < start) this.#nextBackslash = indexOrEnd(bytes, BACKSLASH, start);
    this.escaped = this.#nextBackslash < end;
    if (this.escaped) {
      end = this.#nextBackslash;
      while (end < bytes.length && bytes[end] !== quote) end += bytes[end] === BACKSLASH ? 2 : 1;
    }
    if (end === -1 || end >= bytes.length) this.fail('a closing quote', bytes.length);
    this.start = start;
    this.end = end;
    this.position = end + 1;
  }

  #skipPast(ending: string, openerLength: number): void {
    const found = this.bytes.indexOf(ending, this.position + openerLength);
    if (found === -1 && ending !== '\n') this.fail('the end of a comment', this.bytes.length);
    this.position = found === -1 ? this.bytes.length : found + ending.length;
  }
}

function indexOrEnd(bytes: Buffer, byte: number, from: number): number {
  const found = bytes.indexOf(byte, from);
  return found === -1 ? bytes.length : found;
}
