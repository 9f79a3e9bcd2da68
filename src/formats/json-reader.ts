import { COMMA, commaOr, JsonInput, LESS_DEPTH, MAX_DEPTH, OPEN_LIST, OPEN_OBJECT } from './json-input.ts';

export * from './json-input.ts';

/** Reads JSON token by token, for a caller that knows what comes next. A dialect says how tokens are spelled. */
export abstract class JsonReader extends JsonInput {
  /** The next byte that is not a blank, or `END`. */
  abstract peek(): number;

  /** Reads a member's name as a scalar, and its colon. */
  abstract name(): void;

  /** Reads a string, a number or a word. Returns false for `null`. */
  abstract scalar(what: string): boolean;

  /** Enters a list or an object that has `depth` others around it, and says whether it has an item. */
  open(opener: number, what: string, depth = 0): boolean {
    if (depth >= MAX_DEPTH) return this.fail(LESS_DEPTH);
    // In ASCII, each closing bracket lies two after its opening one.
    return this.take(opener) ? !this.take(opener + 2) : this.fail(what);
  }

  /** After an item: whether another follows. */
  more(closer: number): boolean {
    if (this.take(COMMA)) return true;
    return !this.take(closer) && this.fail(commaOr(closer));
  }

  skipValue(depth = 0): void {
    const opener = this.peek();
    if (opener !== OPEN_LIST && opener !== OPEN_OBJECT) return void this.scalar('a value');
    for (let more = this.open(opener, 'a value', depth); more; more = this.more(opener + 2)) {
      if (opener === OPEN_OBJECT) this.name();
      this.skipValue(depth + 1);
    }
  }

  protected take(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.position++;
    return true;
  }
}
