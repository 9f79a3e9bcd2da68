import { isAscii } from 'node:buffer';
import { NEWLINE, type Slices } from '../../core/slices.ts';
import { wordsOf } from '../words.ts';
import { BodyDecoder, toBytePlaces } from './body-text.ts';
import type { Program, Programs } from './program.ts';

/** Small enough for the young generation, where a string costs a third of what a large one does. */
export const WINDOW_BYTES = 32 << 10;
const NOT_ASCII = /[^\0-\x7f]/;
/** First tries end for a batch once this many more have failed than succeeded. */
const SPARE_TRIES = 32;

/** The matches in some bodies. Those of body `i` are numbered from `firstMatch[i]` up to `firstMatch[i + 1]`. */
export class Matches {
  readonly firstMatch: Int32Array;
  /** For each match, the start and the end of each wanted group in the bodies' buffer, or `ABSENT` twice. */
  spans: Int32Array;
  /** The numbers that each match takes in `spans`. */
  readonly width: number;
  /** The bodies whose search was given up, with the reason. They have no matches. */
  readonly failures = new Map<number, string>();

  constructor(bodyCount: number, groupCount: number) {
    this.firstMatch = new Int32Array(bodyCount + 1);
    this.width = 2 * groupCount;
    this.spans = new Int32Array(bodyCount * this.width);
  }

  has(index: number): boolean {
    return this.firstMatch[index + 1] > this.firstMatch[index];
  }

  reserve(matchCount: number): void {
    if (matchCount * this.width <= this.spans.length) return;
    const larger = new Int32Array(2 * matchCount * this.width);
    larger.set(this.spans);
    this.spans = larger;
  }
}

/** One pass over some bodies. `runWindow` may be cut off at any instruction and called again: only `next` says what is done. */
export class BodySearch {
  readonly matches: Matches;
  next = 0;
  readonly #bodies: Slices;
  readonly #words: DataView;
  readonly #programs: Programs;
  readonly #all: boolean;
  readonly #searchesWindows: boolean;
  #triesLeft = SPARE_TRIES;

  constructor(bodies: Slices, programs: Programs, groupCount: number, all: boolean) {
    this.matches = new Matches(bodies.count, groupCount);
    this.#bodies = bodies;
    this.#words = wordsOf(bodies.bytes);
    this.#programs = programs;
    this.#all = all;
    this.#searchesWindows = groupCount === 0 && programs.staysInLine && bodies.liesJoined(NEWLINE);
  }

  /** Searches the next bodies that fit in a window, and at least one. */
  runWindow(): void {
    const { bytes, starts, ends, count } = this.#bodies;
    const { ascii, unicode, ignoresUnicode } = this.#programs;
    const first = this.next;
    const from = starts[first];
    let after = first + 1;
    while (after < count && starts[after] >= ends[after - 1] && ends[after] - from <= WINDOW_BYTES) after++;
    let window: string | undefined;
    let allAscii = true;
    /** The next body is then most likely not ASCII either, and `unicode` is right even if it is. */
    let followsUnicode = false;
    let decoder: BodyDecoder | undefined;
    /** Where the next match in the window ends. */
    let hit = 0;
    for (let i = first; i < after; i++) {
      if (this.#triesLeft > 0 && this.#tryFirst(i)) continue;
      if (window === undefined) {
        window = bytes.toString('latin1', from, ends[after - 1]);
        allAscii = ignoresUnicode || isAscii(bytes.subarray(from, ends[after - 1]));
      }
      const start = starts[i] - from;
      const end = ends[i] - from;
      if (!allAscii && (followsUnicode || NOT_ASCII.test(window.slice(start, end)))) {
        decoder ??= new BodyDecoder(bytes, this.#words, ends[after - 1]);
        const text = decoder.text(starts[i], ends[i]);
        followsUnicode = text.length < end - start;
        this.#finish(this.#search(unicode, text), text);
      } else if (this.#searchesWindows) {
        if (hit <= start) {
          ascii.regex.lastIndex = start;
          hit = ascii.regex.test(window) ? ascii.regex.lastIndex : window.length + 1;
        }
        this.#finish(hit <= end ? 1 : 0, undefined);
      } else this.#finish(this.#search(ascii, window.slice(start, end)), undefined);
    }
  }

  /** Ends the next body with matches that were found elsewhere, in its `text`. */
  accept(text: string, found: number, spans: Int32Array): void {
    const { matches } = this;
    const first = matches.firstMatch[this.next];
    matches.reserve(first + found);
    matches.spans.set(spans, first * matches.width);
    this.#finish(found, text);
  }

  giveUp(reason: string): void {
    this.matches.failures.set(this.next, reason);
    this.#finish(0, undefined);
  }

  #tryFirst(index: number): boolean {
    const { bytes, starts, ends } = this.#bodies;
    const { firstMatch, spans, width } = this.matches;
    const { firstTry } = this.#programs;
    const found = firstTry?.(bytes, this.#words, starts[index], ends[index], spans, firstMatch[index] * width);
    this.#triesLeft += found ? 1 : -1;
    if (!found) return false;
    firstMatch[index + 1] = firstMatch[index] + 1;
    this.next = index + 1;
    return true;
  }

  #search({ regex, locate }: Program, text: string): number {
    const { matches } = this;
    regex.lastIndex = 0;
    if (matches.width === 0) return regex.test(text) ? 1 : 0;
    const first = matches.firstMatch[this.next];
    let found = 0;
    for (let match = regex.exec(text); match; match = this.#all ? regex.exec(text) : null) {
      const empty = match[0].length === 0;
      if (empty) regex.lastIndex++;
      // After an empty match Java steps by one UTF-16 unit, and so may split a character. This steps over it.
      if (empty && (text.codePointAt(match.index) ?? 0) > 0xffff) regex.lastIndex++;
      matches.reserve(first + found + 1);
      locate(match, matches.spans, (first + found++) * matches.width);
    }
    return found;
  }

  /** Turns places in the text into places in the buffer. `decoded` is the text, unless it is ASCII. */
  #finish(found: number, decoded: string | undefined): void {
    const { firstMatch, spans, width } = this.matches;
    const index = this.next;
    const first = firstMatch[index];
    if (found > 0 && width > 0) {
      const start = this.#bodies.starts[index];
      const from = first * width;
      const to = from + found * width;
      if (decoded !== undefined) toBytePlaces(spans, from, to, decoded, this.#bodies, index);
      else for (let at = from; at < to; at++) if (spans[at] >= 0) spans[at] += start;
    }
    firstMatch[index + 1] = first + found;
    this.next = index + 1;
  }
}
