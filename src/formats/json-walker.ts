import { ByteWriter } from '../core/byte-writer.ts';
import { ABSENT } from '../core/slices.ts';
import {
  COLON,
  COMMA,
  commaOr,
  END,
  LESS_DEPTH,
  MAX_DEPTH,
  NULL,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from './json-input.ts';
import { JsonTokens } from './json-tokens.ts';

/** The names of members and the places in lists that lead to a value. */
export type JsonPath = readonly string[];

/** A step that some wanted paths share. */
interface Branch {
  readonly spelling: Buffer;
  /** The place in a list that the name stands for, or -1. */
  readonly place: number;
  readonly children: Branch[];
  /** Where the JSON of its value starts in the latest input, or `ABSENT`, and where it ends. */
  start: number;
  end: number;
  /** For a string: whether it has an escape. */
  escaped: boolean;
}

/** Goes through a whole JSON text by RFC 8259, and notes where the values at some paths lie. */
export class JsonWalker extends JsonTokens {
  readonly #root = branch('');
  /** The last step of each path. */
  readonly #leaves: readonly Branch[];
  readonly #name = new ByteWriter();

  constructor(paths: readonly JsonPath[]) {
    super();
    this.#leaves = paths.map((path) => path.reduce(childOf, this.#root));
  }

  /** Afterwards there is a `problem`, or else `start` and `end` enclose the value. */
  walk(bytes: Buffer, from: number, to: number, objectsOnly: boolean): void {
    this.begin(bytes, from, to);
    const start = this.afterBlanks(this.position);
    if (objectsOnly && this.byteAt(start) !== OPEN_OBJECT) return void this.giveUp('an object', start);
    const end =
      this.#leaves.length > 0 ? this.#afterWanted(start, this.#root, 0) : this.#afterValue(start, undefined, 0);
    const rest = this.afterBlanks(end);
    if (rest < to) this.giveUp('the end', rest);
    this.start = start;
    this.end = end;
  }

  /** After a valid text: makes a path's value the latest scalar, and says whether there is one other than `null`. */
  select(path: number): boolean {
    const { start, end, escaped } = this.#leaves[path];
    if (start === ABSENT || this.bytes[start] === NULL[0]) return false;
    const quotes = this.bytes[start] === QUOTE ? 1 : 0;
    this.start = start + quotes;
    this.end = end - quotes;
    this.escaped = quotes === 1 && escaped;
    return true;
  }

  #afterWanted(at: number, wanted: Branch, depth: number): number {
    const inner = wanted.children.length > 0 ? wanted.children : undefined;
    // Of two members with one name the later counts, as in `JSON.parse`.
    if (inner) forget(inner);
    wanted.start = at;
    wanted.end = this.#afterValue(at, inner, depth);
    wanted.escaped = this.escaped;
    return wanted.end;
  }

  #afterValue(at: number, wanted: readonly Branch[] | undefined, depth: number): number {
    const first = this.byteAt(at);
    if (first === QUOTE) return this.afterString(at);
    return first === OPEN_OBJECT || first === OPEN_LIST ? this.#afterItems(at, wanted, depth) : this.afterBare(at);
  }

  /** Most JSON has no blanks, so each place is first read as if it had none. */
  #afterItems(from: number, wanted: readonly Branch[] | undefined, depth: number): number {
    if (depth >= MAX_DEPTH) return this.giveUp(LESS_DEPTH, from);
    const { bytes, limit } = this;
    const opener = bytes[from];
    // In ASCII, each closing bracket lies two after its opening one.
    const closer = opener + 2;
    for (let at = from + 1, place = 0; ; at++, place++) {
      let byte = at < limit ? bytes[at] : END;
      if (byte <= SPACE) {
        at = this.afterBlanks(at);
        byte = this.byteAt(at);
      }
      if (place === 0 && byte === closer) return at + 1;
      let child: Branch | undefined;
      if (opener === OPEN_OBJECT) {
        if (byte !== QUOTE) return this.giveUp('a name', at);
        const start = at;
        at = this.afterString(at);
        if (wanted && at < limit) child = this.#named(wanted, start + 1, at - 1);
        if (at >= limit || bytes[at] !== COLON) {
          at = this.afterBlanks(at);
          if (this.byteAt(at) !== COLON) return this.giveUp('":"', at);
        }
        byte = ++at < limit ? bytes[at] : END;
        if (byte <= SPACE) {
          at = this.afterBlanks(at);
          byte = this.byteAt(at);
        }
      } else if (wanted) child = placed(wanted, place);
      if (child) at = this.#afterWanted(at, child, depth + 1);
      else at = byte === QUOTE ? this.afterString(at) : this.#afterValue(at, undefined, depth + 1);
      if (at < limit && bytes[at] === COMMA) continue;
      at = this.afterBlanks(at);
      byte = this.byteAt(at);
      if (byte !== COMMA) return byte === closer ? at + 1 : this.giveUp(commaOr(closer), at);
    }
  }

  #named(branches: readonly Branch[], start: number, end: number): Branch | undefined {
    this.start = start;
    this.end = end;
    if (this.escaped) return this.#namedWithEscapes(branches);
    for (let i = 0; i < branches.length; i++) if (this.spells(branches[i].spelling)) return branches[i];
    return undefined;
  }

  #namedWithEscapes(branches: readonly Branch[]): Branch | undefined {
    this.#name.length = 0;
    this.copyTo(this.#name);
    const name = this.#name.finish();
    return branches.find(({ spelling }) => spelling.equals(name));
  }
}

function branch(name: string): Branch {
  const place = /^(?:0|[1-9]\d*)$/.test(name) ? Number(name) : -1;
  return { spelling: Buffer.from(name), place, children: [], start: ABSENT, end: ABSENT, escaped: false };
}

/** Adds the child if it is new. */
function childOf({ children }: Branch, name: string): Branch {
  const step = branch(name);
  return children.find(({ spelling }) => spelling.equals(step.spelling)) ?? children[children.push(step) - 1];
}

function forget(branches: readonly Branch[]): void {
  for (let i = 0; i < branches.length; i++) {
    branches[i].start = ABSENT;
    if (branches[i].children.length > 0) forget(branches[i].children);
  }
}

function placed(branches: readonly Branch[], place: number): Branch | undefined {
  for (const each of branches) if (each.place === place) return each;
  return undefined;
}
