import { Batch } from './batch.ts';
import type { EventInput } from './event.ts';
import { NEWLINE, type Slices } from './slices.ts';
import { SlicesBuilder } from './slices-builder.ts';

// Events with ever-new header names would fill a table with absent values, so past this share a new batch begins.
const MAX_CELLS_PER_VALUE = 8;
const ALWAYS_ALLOWED_CELLS = 1024;
const MAX_BODY_BYTES = 64 << 20;

/** Packs events that arrive one by one. Set an event's headers first: its body ends it. */
export class BatchBuilder {
  readonly #finished: Batch[] = [];
  #bodies: SlicesBuilder;
  #columns = new Map<string, SlicesBuilder>();
  #headerValues = 0;
  #count = 0;

  constructor({ expectedCount, expectedBytes }: { expectedCount?: number; expectedBytes?: number } = {}) {
    // With a newline after each body, a text sink writes the buffer as it is.
    this.#bodies = new SlicesBuilder({ expectedCount, expectedBytes, terminator: NEWLINE });
  }

  get count(): number {
    return this.#count;
  }

  /** Where to add the current event's value for this header, exactly once. A second call replaces the first value. */
  header(name: string): SlicesBuilder {
    let column = this.#columns.get(name);
    if (!column) {
      column = new SlicesBuilder({ expectedBytes: 64 });
      this.#columns.set(name, column);
    }
    if (column.count > this.#bodies.count) column.removeLast();
    column.padTo(this.#bodies.count);
    this.#headerValues++;
    return column;
  }

  body(bytes: Uint8Array, start?: number, end?: number): void {
    this.#bodies.add(bytes, start, end);
    this.#endEvent();
  }

  bodyText(text: string): void {
    this.#bodies.addText(text);
    this.#endEvent();
  }

  add(event: EventInput): void {
    const names = checkEvent(event);
    const { body, headers } = event;
    if (headers) for (const name of names) this.header(name).addText(headers[name]);
    if (typeof body === 'string') this.bodyText(body);
    else this.body(body);
  }

  addBatch({ bodies, shared, columns, count }: Batch): void {
    for (let i = 0; i < count; i++) {
      for (const [name, value] of shared) this.header(name).addText(value);
      for (const [name, column] of columns) {
        if (column.has(i)) this.header(name).add(column.bytes, column.starts[i], column.ends[i]);
      }
      this.body(bodies.bytes, bodies.starts[i], bodies.ends[i]);
    }
  }

  /** The events in order, usually as one batch. The builder is spent afterwards. */
  finish(): Batch[] {
    if (this.#bodies.count > 0) this.#endBatch();
    return this.#finished;
  }

  #endEvent(): void {
    this.#count++;
    const cells = this.#columns.size * this.#bodies.count;
    const mostlyAbsent = cells > ALWAYS_ALLOWED_CELLS + this.#headerValues * MAX_CELLS_PER_VALUE;
    if (!mostlyAbsent && this.#bodies.writer.length < MAX_BODY_BYTES) return;
    this.#endBatch();
    this.#bodies = new SlicesBuilder({ terminator: NEWLINE });
    this.#columns = new Map();
    this.#headerValues = 0;
  }

  #endBatch(): void {
    const bodies = this.#bodies.finish();
    for (const column of this.#columns.values()) column.padTo(bodies.count);
    this.#finished.push(batchOf(bodies, this.#columns));
  }
}

/** Throws if the event is not one. Gives the names of its headers. */
export function checkEvent({ body, headers }: EventInput): string[] {
  if (typeof body !== 'string' && !(body instanceof Uint8Array)) {
    throw new TypeError('An event needs a body that is a string, a Buffer or a Uint8Array');
  }
  const names = headers ? Object.keys(headers) : [];
  for (const name of names) {
    if (typeof headers?.[name] !== 'string') throw new TypeError(`The value of header "${name}" must be a string`);
  }
  return names;
}

/** Finishes the header columns of some bodies. One in which every event has the same value becomes a shared header. */
export function batchOf(bodies: Slices, headers: Iterable<readonly [string, { finish(): Slices | undefined }]>): Batch {
  const shared = new Map<string, string>();
  const columns = new Map<string, Slices>();
  for (const [name, builder] of headers) {
    const column = builder.finish();
    if (!column) continue;
    const value = onlyValue(column);
    if (value === undefined) columns.set(name, column);
    else shared.set(name, value);
  }
  return new Batch(bodies, shared, columns);
}

/** The value that every event has, if there is one. The column's values lie back to back. */
function onlyValue(column: Slices): string | undefined {
  const { bytes, starts, ends } = column;
  const width = ends[0] - starts[0];
  for (let i = 0; i < starts.length; i++) if (!column.has(i) || ends[i] - starts[i] !== width) return undefined;
  const repeats = bytes.compare(bytes, 0, bytes.length - width, width) === 0;
  return repeats ? column.text(0) : undefined;
}

/** Events in any of the forms that callers may give. */
export type Events = Batch | EventInput | readonly (Batch | EventInput)[];

export function itemsOf(events: Events): readonly (Batch | EventInput)[] {
  return (Array.isArray(events) ? events : [events]) as readonly (Batch | EventInput)[];
}

export function toBatches(events: Events): Batch[] {
  const items = itemsOf(events);
  const batches: Batch[] = [];
  let builder: BatchBuilder | undefined;
  for (const item of items) {
    if (item instanceof Batch) {
      if (builder) batches.push(...builder.finish());
      builder = undefined;
      if (item.count > 0) batches.push(item);
    } else {
      builder ??= new BatchBuilder(batches.length === 0 ? roomFor(items) : {});
      builder.add(item);
    }
  }
  return builder ? batches.concat(builder.finish()) : batches;
}

/** Enough if the text is ASCII, with what `ByteWriter.text` reserves beyond a last body. */
function roomFor(items: readonly (Batch | EventInput)[]): { expectedCount: number; expectedBytes: number } {
  let [bytes, longest] = [0, 0];
  for (const item of items) {
    const length = (item as EventInput | undefined)?.body?.length ?? 0;
    bytes += length + 1;
    longest = Math.max(longest, length);
  }
  return { expectedCount: items.length, expectedBytes: Math.min(MAX_BODY_BYTES, bytes + 2 * Math.min(longest, 1024)) };
}
