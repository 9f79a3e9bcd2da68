import type { Batch } from '../../core/batch.ts';
import type { Log } from '../../core/log.ts';
import { encodeAvroHeads } from '../../formats/avro-event.ts';
import { recordBounds } from '../../formats/kafka/encode.ts';
import type { Records } from '../../formats/kafka/record-batch.ts';
import { timestampAt } from '../../formats/path-escapes/timestamps.ts';
import { ANY_PARTITION, NOT_A_PARTITION, type Parcel } from './producer/partitioner.ts';

export const KEY_HEADER = 'key';

export interface RecordStyle {
  /** Whether the value is the whole event in Flume's Avro format, or only its body. */
  readonly avro: boolean;
  readonly partitionHeader: string | undefined;
  readonly timestampHeader?: string | undefined;
  /** The record header that each event header becomes. */
  readonly headers?: ReadonlyMap<string, string>;
}

let ascending = new Int32Array(0);

/** The numbers from `from` up to `to`. The array is shared, and must not be changed. */
export function indexesBetween(from: number, to: number): Int32Array {
  if (to > ascending.length) {
    ascending = new Int32Array(2 * to);
    for (let i = 0; i < ascending.length; i++) ascending[i] = i;
  }
  return ascending.subarray(from, to);
}

/** The records of some events, by the events' indexes. */
export function toRecords(
  batch: Batch,
  style: RecordStyle,
  log: Log,
): Pick<Parcel, 'records' | 'bounds' | 'partitions'> {
  const headers = [...(style.headers ?? [])].flatMap(([eventName, recordName]): Records['headers'] => {
    const column = batch.column(eventName);
    return column ? [[Buffer.from(recordName), column]] : [];
  });
  const timestamps = numbersIn(batch, style.timestampHeader, Number.NaN, () => {
    log.warn(`Header ${style.timestampHeader} is not a time in milliseconds, so the record gets the present time`);
    return Number.NaN;
  });
  const partitions = numbersIn(batch, style.partitionHeader, ANY_PARTITION, () => NOT_A_PARTITION);
  const prefixes = style.avro ? encodeAvroHeads(batch) : undefined;
  const records = { prefixes, values: batch.bodies, keys: batch.column(KEY_HEADER), timestamps, headers };
  return { records, bounds: recordBounds(records), partitions };
}

function numbersIn(
  batch: Batch,
  header: string | undefined,
  absent: number,
  invalid: () => number,
): Float64Array | undefined {
  const column = header === undefined ? undefined : batch.column(header);
  if (!column) return undefined;
  const numbers = new Float64Array(batch.count);
  for (let i = 0; i < numbers.length; i++) {
    const value = timestampAt(column, i);
    numbers[i] = value >= 0 ? value : column.has(i) ? invalid() : absent;
  }
  return numbers;
}
