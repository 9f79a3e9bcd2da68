import { crc32c } from '@node-rs/crc32';
import {
  ATTRIBUTE,
  CODECS,
  type Codec,
  FIELD,
  HEADER_BYTES,
  MAGIC,
  type Records,
  type Selection,
} from './record-batch.ts';
import { SliceCopier } from './slice-copier.ts';

// The most that the lengths, deltas and attributes of a record can take, and the two lengths of a header.
const RECORD_OVERHEAD = 32;
const HEADER_OVERHEAD = 10;

type Header = readonly [name: Buffer, values: SliceCopier];

/** Who writes a batch, so that a broker can tell a retry from a new one. */
export interface Stamp {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly baseSequence: number;
  readonly transactional: boolean;
}

export const NO_STAMP: Stamp = { producerId: -1n, producerEpoch: -1, baseSequence: -1, transactional: false };

/** The most bytes that each record takes in a batch. */
export function recordBounds({ prefixes, values, keys, headers }: Records): Int32Array {
  const overhead = headers.reduce((sum, [name]) => sum + HEADER_OVERHEAD + name.length, RECORD_OVERHEAD);
  const bounds = new Int32Array(values.count).fill(overhead);
  for (const column of [values, prefixes, keys, ...headers.map(([, each]) => each)]) {
    if (column) addLengths(bounds, column.starts, column.ends);
  }
  return bounds;
}

function addLengths(sums: Int32Array, starts: Int32Array, ends: Int32Array): void {
  for (let i = 0; i < sums.length; i++) sums[i] += ends[i] - starts[i];
}

/** One record batch, which may be a view of `room`. That needs a header's bytes and the `recordBounds`. */
export function encodeBatch(selections: readonly Selection[], room: Buffer, stamp: Stamp, codec: Codec): Buffer {
  const writer = new RecordWriter(room);
  for (const selection of selections) writer.write(selection);
  const header = room.subarray(0, HEADER_BYTES).fill(0);
  const batch =
    codec.name === 'none'
      ? room.subarray(0, writer.end)
      : Buffer.concat([header, codec.compress(room.subarray(HEADER_BYTES, writer.end))]);
  batch.writeInt32BE(batch.length - FIELD.leaderEpoch, FIELD.length);
  batch.writeInt32BE(-1, FIELD.leaderEpoch);
  batch[FIELD.magic] = MAGIC;
  batch.writeInt16BE(
    CODECS.indexOf(codec.name) | (stamp.transactional ? ATTRIBUTE.transactional : 0),
    FIELD.attributes,
  );
  batch.writeInt32BE(writer.count - 1, FIELD.lastOffsetDelta);
  batch.writeBigInt64BE(BigInt(writer.baseTimestamp), FIELD.baseTimestamp);
  batch.writeBigInt64BE(BigInt(writer.maxTimestamp), FIELD.maxTimestamp);
  batch.writeBigInt64BE(stamp.producerId, FIELD.producerId);
  batch.writeInt16BE(stamp.producerEpoch, FIELD.producerEpoch);
  batch.writeInt32BE(stamp.baseSequence, FIELD.baseSequence);
  batch.writeInt32BE(writer.count, FIELD.count);
  batch.writeUInt32BE(crc32c(batch.subarray(FIELD.attributes)), FIELD.crc);
  return batch;
}

/** Writes records behind the room for a batch's header. */
class RecordWriter {
  count = 0;
  baseTimestamp = 0;
  maxTimestamp = 0;
  end = HEADER_BYTES;
  readonly #now = Date.now();
  readonly #out: Buffer;

  constructor(out: Buffer) {
    this.#out = out;
  }

  write({ records, indexes }: Selection): void {
    const out = this.#out;
    const values = new SliceCopier(records.values, out);
    const prefixes = records.prefixes && new SliceCopier(records.prefixes, out);
    const keys = records.keys && new SliceCopier(records.keys, out);
    const headers = records.headers.map(([name, column]): Header => [name, new SliceCopier(column, out)]);
    this.end = this.#writeEach(indexes, records.timestamps, keys, prefixes, values, headers);
  }

  /** Nothing follows the loop: V8 compiles it while it runs, and would throw that away at a step it has not seen. */
  #writeEach(
    indexes: Int32Array,
    timestamps: Float64Array | undefined,
    keys: SliceCopier | undefined,
    prefixes: SliceCopier | undefined,
    values: SliceCopier,
    headers: readonly Header[],
  ): number {
    const out = this.#out;
    const deltaOfNow = timestamps ? 0 : this.#timeDelta(this.#now);
    let at = this.end;
    for (let n = 0; n < indexes.length; n++) {
      const i = indexes[n];
      const timeDelta = timestamps ? this.#timeDelta(timestamps[i]) : deltaOfNow;
      const offsetDelta = 2 * this.count++;
      const valueLength = values.lengthAt(i) + (prefixes ? prefixes.lengthAt(i) : 0);
      let length = 1 + varintBytes(timeDelta) + varintBytes(offsetDelta) + fieldBytes(valueLength);
      length += keys ? fieldBytes(keys.lengthAt(i)) : 1;
      length += headers.length > 0 ? headersBytes(headers, i) : 1;

      at = writeVarint(out, at, 2 * length);
      out[at++] = 0;
      at = writeVarint(out, at, timeDelta);
      at = writeVarint(out, at, offsetDelta);
      if (keys?.has(i)) at = keys.copy(i, writeVarint(out, at, 2 * keys.lengthAt(i)));
      else out[at++] = 1;
      at = writeVarint(out, at, 2 * valueLength);
      if (prefixes) at = prefixes.copy(i, at);
      at = values.copy(i, at);
      if (headers.length > 0) at = writeHeaders(out, at, headers, i);
      else out[at++] = 0;
    }
    return at;
  }

  /** Zigzag-encoded. */
  #timeDelta(given: number): number {
    const time = Number.isNaN(given) ? this.#now : given;
    if (this.count === 0) this.baseTimestamp = time;
    if (time > this.maxTimestamp) this.maxTimestamp = time;
    const delta = time - this.baseTimestamp;
    return delta === 0 ? 0 : delta > 0 ? 2 * delta : -2 * delta - 1;
  }
}

function varintBytes(value: number): number {
  if (value < 0x80) return 1;
  if (value < 0x4000) return 2;
  let bytes = 3;
  for (let limit = 0x200000; value >= limit; limit *= 128) bytes++;
  return bytes;
}

function writeVarint(out: Buffer, position: number, value: number): number {
  let at = position;
  let rest = value;
  while (rest > 127) {
    out[at++] = (rest & 127) | 128;
    rest = rest <= 0x7fffffff ? rest >>> 7 : Math.floor(rest / 128);
  }
  out[at] = rest;
  return at + 1;
}

function fieldBytes(length: number): number {
  return varintBytes(2 * length) + length;
}

function headersBytes(headers: readonly Header[], index: number): number {
  let bytes = 0;
  let count = 0;
  for (const [name, column] of headers) {
    if (!column.has(index)) continue;
    count++;
    bytes += fieldBytes(name.length) + fieldBytes(column.lengthAt(index));
  }
  return varintBytes(2 * count) + bytes;
}

function writeHeaders(out: Buffer, position: number, headers: readonly Header[], index: number): number {
  let count = 0;
  for (const [, column] of headers) if (column.has(index)) count++;
  let at = writeVarint(out, position, 2 * count);
  for (const [name, column] of headers) {
    if (!column.has(index)) continue;
    at = writeVarint(out, at, 2 * name.length);
    out.set(name, at);
    at = column.copy(index, writeVarint(out, at + name.length, 2 * column.lengthAt(index)));
  }
  return at;
}
