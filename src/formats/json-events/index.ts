import type { Batch } from '../../core/batch.ts';
import { BatchBuilder } from '../../core/batch-builder.ts';
import { ByteWriter } from '../../core/byte-writer.ts';
import { MalformedError, TooLargeError } from '../../core/errors.ts';
import { CLOSE_LIST, CLOSE_OBJECT, END, OPEN_LIST, OPEN_OBJECT } from '../json-reader.ts';
import { MAX_EVENTS, tooManyEvents } from '../request-events.ts';
import { LenientJsonReader } from './reader.ts';

const MAX_HEADER_NAMES = 10_000;
const BODY = Buffer.from('body');
const HEADERS = Buffer.from('headers');

/** Reads Flume's JSON events, `{"headers": {…}, "body": "…"}`: a list of them, or with `delimited`, one after another. */
export function readJsonEvents(bytes: Buffer, delimited = false): Batch[] {
  const reader = new LenientJsonReader(bytes);
  const events = new EventReader(reader);
  if (delimited && reader.peek() !== OPEN_LIST) {
    while (reader.peek() !== END) events.readOne();
  } else {
    for (let more = reader.open(OPEN_LIST, 'a list of events'); more; more = reader.more(CLOSE_LIST)) events.readOne();
    if (reader.peek() !== END) reader.fail('nothing after the list');
  }
  return events.builder.finish();
}

class EventReader {
  readonly builder: BatchBuilder;
  readonly #reader: LenientJsonReader;
  readonly #names = new Set<string>();
  /** The header names of the last event, by place. Senders repeat them, which saves decoding each again. */
  readonly #recentNames: { spelling: Buffer; name: string }[] = [];

  constructor(reader: LenientJsonReader) {
    this.#reader = reader;
    this.builder = new BatchBuilder({ expectedBytes: reader.bytes.length });
  }

  readOne(): void {
    if (this.builder.count === MAX_EVENTS) throw tooManyEvents();
    const reader = this.#reader;
    let known = false;
    let unknown = false;
    reader.decoded.length = 0;
    for (let more = reader.open(OPEN_OBJECT, 'an event object'); more; more = reader.more(CLOSE_OBJECT)) {
      reader.name();
      if (this.#nameIs(BODY)) {
        known = true;
        reader.text('a string as the body');
      } else if (this.#nameIs(HEADERS)) {
        known = true;
        this.#readHeaders();
      } else {
        unknown = true;
        reader.skipValue();
      }
    }
    if (unknown && !known) {
      // Storing an empty event would tell the sender that its data is safe.
      throw new MalformedError(`Event ${this.builder.count + 1} has neither "body" nor "headers"`);
    }
    this.builder.body(reader.decoded.buffer, 0, reader.decoded.length);
  }

  #readHeaders(): void {
    const reader = this.#reader;
    const what = 'an object as the headers';
    const opener = reader.peek();
    if (opener === OPEN_LIST) return void this.#readHeaderPairs();
    if (opener !== OPEN_OBJECT) {
      if (reader.scalar(what)) reader.fail(what, reader.start);
      return;
    }
    for (let place = 0, more = reader.open(OPEN_OBJECT, what); more; more = reader.more(CLOSE_OBJECT)) {
      reader.name();
      this.#readHeaderValue(this.#headerName(place++));
    }
  }

  /** Gson reads a map from a list of pairs too. PHP and Lua write an empty map as `[]`. */
  #readHeaderPairs(): void {
    const reader = this.#reader;
    const what = 'a pair of a name and a value as a header';
    for (let place = 0, more = reader.open(OPEN_LIST, what); more; more = reader.more(CLOSE_LIST)) {
      if (!reader.open(OPEN_LIST, what) || !reader.scalar(what)) reader.fail(what);
      const name = this.#headerName(place++);
      if (!reader.more(CLOSE_LIST)) reader.fail(what);
      this.#readHeaderValue(name);
      if (reader.more(CLOSE_LIST)) reader.fail(what);
    }
  }

  #readHeaderValue(name: string): void {
    if (!this.#reader.scalar('a string as the value of a header')) return;
    const column = this.builder.header(name);
    this.#reader.copyTo(column.writer);
    column.endValue();
  }

  #headerName(place: number): string {
    const reader = this.#reader;
    const recent = this.#recentNames[place];
    if (recent && reader.spells(recent.spelling)) return recent.name;
    const name = this.#text();
    if (this.#names.add(name).size > MAX_HEADER_NAMES) {
      throw new TooLargeError(`The events have more than ${MAX_HEADER_NAMES} different header names`);
    }
    if (place < MAX_HEADER_NAMES) {
      this.#recentNames[place] = { spelling: reader.bytes.subarray(reader.start, reader.end), name };
    }
    return name;
  }

  #nameIs(word: Buffer): boolean {
    return this.#reader.escaped ? this.#text() === word.toString() : this.#reader.spells(word);
  }

  #text(): string {
    const writer = new ByteWriter(this.#reader.end - this.#reader.start);
    this.#reader.copyTo(writer);
    return writer.finish().toString();
  }
}
