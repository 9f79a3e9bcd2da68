import { Batch } from '../core/batch.ts';
import type { EventInput } from '../core/event.ts';
import { Slices } from '../core/slices.ts';
import { SlicesBuilder } from '../core/slices-builder.ts';

/** Each name costs a cell for every event, which suits events that have the same few. */
const MAX_NAMES = 32;

interface Column {
  readonly name: string;
  readonly values: (string | undefined)[];
}

/** Holds the headers of some events as strings. Encoding a whole column costs a fraction of encoding each value. */
export class HeaderTable {
  readonly #columns: Column[] = [];
  #count = 0;
  #isMidRow = false;

  /** Says whether the headers fit: they must be strings, and of few names. After a refusal or a throw, none do. */
  add(headers: EventInput['headers']): boolean {
    if (this.#isMidRow) return false;
    this.#isMidRow = true;
    const row = this.#count;
    let place = 0;
    for (const name in headers) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 drops this form of the check from a for-in loop
      if (!Object.prototype.hasOwnProperty.call(headers, name)) continue;
      const value = headers[name];
      const usual = this.#columns[place++];
      const column = usual?.name === name ? usual : this.#columnNamed(name);
      if (!column || typeof value !== 'string') return false;
      column.values[row] = value;
    }
    this.#isMidRow = false;
    this.#count++;
    return true;
  }

  /** `bodies` has a value for each event that was added. */
  finish(bodies: Slices): Batch {
    const shared = new Map<string, string>();
    const columns = new Map<string, Slices>();
    for (const { name, values } of this.#columns) {
      values.length = this.#count;
      const [first] = values;
      if (values.findIndex((value) => value !== first) !== -1) columns.set(name, encoded(values));
      // As text that has been through UTF-8, which has no lone surrogates.
      else if (first !== undefined) shared.set(name, Buffer.from(first).toString());
    }
    return new Batch(bodies, shared, columns);
  }

  #columnNamed(name: string): Column | undefined {
    const columns = this.#columns;
    const known = columns.find((column) => column.name === name);
    return known ?? (columns.length < MAX_NAMES ? columns[columns.push({ name, values: [] }) - 1] : undefined);
  }
}

function encoded(values: Column['values']): Slices {
  const text = values.join('');
  if (Buffer.byteLength(text) !== text.length) return encodedSingly(values);
  const column = Slices.absent(Buffer.from(text, 'latin1'), values.length);
  for (let i = 0, at = 0; i < values.length; i++) {
    const value = values[i];
    if (value === undefined) continue;
    column.starts[i] = at;
    at += value.length;
    column.ends[i] = at;
  }
  return column;
}

function encodedSingly(values: Column['values']): Slices {
  const column = new SlicesBuilder({ expectedCount: values.length });
  for (const value of values) {
    if (value === undefined) column.addAbsent();
    else column.addText(value);
  }
  return column.finish();
}
