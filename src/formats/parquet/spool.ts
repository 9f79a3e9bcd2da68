/**
 * A Parquet file cannot grow by small commits, so rows are kept in a spool until the file is closed. A spool is a file
 * of frames. Each frame's note is the `Layout`, and its events have one header column per Parquet column, named by its
 * place. Values are text, and are known to fit their type. Bodies are there only for a column to point into.
 */
import { isUtf8 } from 'node:buffer';
import { Batch } from '../../core/batch.ts';
import type { Encoder } from '../../core/serializer.ts';
import type { Reject } from '../../core/sink.ts';
import { ABSENT, NEWLINE, Slices } from '../../core/slices.ts';
import { FILE_HEADER } from '../frame-file.ts';
import { encodeFrame, encodePayload } from '../frames.ts';
import { JsonScanner } from '../json-scanner.ts';
import { COLUMN_TYPES, type Column, isNull } from './columns.ts';

export interface Layout {
  readonly columns: readonly Column[];
  readonly codec: 'SNAPPY' | 'GZIP';
}

export const SPOOL_SALT = 0;
const EMPTY = Buffer.alloc(0);

export function spoolEncoder(layout: Layout): Encoder {
  let header = [FILE_HEADER];
  let gathered: Batch[] = [];
  return {
    encode(batch, reject) {
      gathered.push(rowsOf(batch, layout.columns, reject));
      return [];
    },
    async flush() {
      const batches = gathered;
      gathered = [];
      const count = batches.reduce((sum, batch) => sum + batch.count, 0);
      if (count === 0) return [];
      const payload = await encodePayload(layout, batches);
      const buffers = [...header, ...encodeFrame(payload, { sequence: 0, count, syncedTo: 0 }, SPOOL_SALT)];
      header = [];
      return buffers;
    },
  };
}

function rowsOf(batch: Batch, columns: readonly Column[], reject: Reject): Batch {
  const reasons = new Map<number, string>();
  const paths = columns.flatMap(({ source }) => (source.kind === 'json' ? [source.path] : []));
  const scanner = new JsonScanner({ paths, objectsOnly: true });
  const fields = paths.length > 0 ? scanner.columns(batch.bodies, (index, reason) => reasons.set(index, reason)) : [];
  const absent = new Int32Array(batch.count).fill(ABSENT);
  const table = columns.map(({ name, type, source }, place) => {
    const found =
      source.kind === 'header' ? batch.column(source.name) : source.kind === 'json' ? fields.shift() : batch.bodies;
    const values = found ?? new Slices(EMPTY, absent, absent);
    const mustFit = type === 'binary' || (type === 'string' && isUtf8(values.joined(NEWLINE)));
    for (let i = 0; !mustFit && i < batch.count; i++) {
      if (isNull(type, values, i) || COLUMN_TYPES[type].read(values, i) !== undefined || reasons.has(i)) continue;
      reasons.set(i, `The value for Parquet column ${name} is not a valid ${type}`);
    }
    return [String(place), values] as const;
  });
  const hasBody = columns.some(({ source }) => source.kind === 'body');
  const rows = new Batch(hasBody ? batch.bodies : Slices.repeat(EMPTY, batch.count), undefined, new Map(table));
  if (reasons.size === 0) return rows;
  const sound: number[] = [];
  for (let i = 0; i < batch.count; i++) {
    const reason = reasons.get(i);
    if (reason === undefined) sound.push(i);
    else reject(batch, i, reason);
  }
  return rows.select(sound);
}
