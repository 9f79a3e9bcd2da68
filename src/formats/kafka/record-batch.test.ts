import { crc32c } from '@node-rs/crc32';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadCodec, MAX_OPENED_BYTES } from '../../clients/kafka/compression.ts';
import { MalformedError } from '../../core/errors.ts';
import { SlicesBuilder } from '../../core/slices-builder.ts';
import { decodeBatches } from './decode.ts';
import { encodeBatch, NO_STAMP, recordBounds } from './encode.ts';
import { partitionOfKey } from './murmur2.ts';
import { ATTRIBUTE, CODECS, FIELD, HEADER_BYTES } from './record-batch.ts';
import { scanBatches } from './scan.ts';

const HEADER_NAME = Buffer.from('h');

function column(values) {
  const builder = new SlicesBuilder({ expectedCount: values.length });
  for (const value of values) value === undefined ? builder.addAbsent() : builder.add(Buffer.from(value));
  return builder.finish();
}

async function encode(rows, { codec = 'none', offset = 0, stamp = NO_STAMP, indexes = [...rows.keys()] } = {}) {
  const records = {
    values: column(rows.map(({ value }) => value)),
    keys: column(rows.map(({ key }) => key)),
    timestamps: Float64Array.from(rows, ({ time = 0 }) => time),
    headers: [[HEADER_NAME, column(rows.map(({ header }) => header))]],
  };
  const bounds = recordBounds(records);
  const bound = indexes.reduce((sum, index) => sum + bounds[index], 0);
  const selection = { records, indexes: Int32Array.from(indexes) };
  const batch = encodeBatch([selection], Buffer.alloc(HEADER_BYTES + bound, 'stale'), stamp, await loadCodec(codec));
  expect(batch.readBigInt64BE(FIELD.baseOffset)).toBe(0n);
  batch.writeBigInt64BE(BigInt(offset), FIELD.baseOffset);
  return batch;
}

async function decode(bytes, fromOffset = 0, aborted = []) {
  const { batches } = scanBatches(bytes, fromOffset, aborted);
  const rows = [];
  const at = (values, index) => (values?.has(index) ? Buffer.from(values.at(index)) : undefined);
  for await (const records of decodeBatches(batches, { fromOffset, headerNames: [HEADER_NAME], codec: loadCodec })) {
    for (const [i, offset] of records.offsets.entries()) {
      const [value, key, header] = [records.values, records.keys, records.headers[0][1]].map((each) => at(each, i));
      rows.push({ offset, value, key, header, time: records.timestamps[i] });
    }
  }
  return rows;
}

/** Makes the length and the checksum right, so that damage reaches the decoder. */
function sealed(batch) {
  batch.writeInt32BE(batch.length - FIELD.leaderEpoch, FIELD.length);
  batch.writeUInt32BE(crc32c(batch.subarray(FIELD.attributes)), FIELD.crc);
  return batch;
}

const offsetsOf = async (...args) => (await decode(...args)).map(({ offset }) => offset);
const plainRows = (count) => Array.from({ length: count }, (_, n) => ({ value: `value ${n}` }));
const bytes = fc.uint8Array({ maxLength: 300, size: 'max' }).map((array) => Buffer.from(array));
const optional = fc.option(bytes, { nil: undefined });
const time = fc.integer({ min: 0, max: 2 ** 48 });
const someRows = fc.array(fc.record({ value: bytes, key: optional, header: optional, time }), { minLength: 1 });

describe.for(CODECS)('with codec %s', (codec) => {
  test('any choice of records comes back as it went in', async () => {
    const property = fc.asyncProperty(someRows, fc.nat(), fc.integer({ min: 1, max: 3 }), async (rows, base, step) => {
      const indexes = [...rows.keys()].filter((index) => index % step === 0);
      const offset = base * 1000;
      const expected = indexes.map((index, n) => ({ ...rows[index], offset: offset + n }));
      expect(await decode(await encode(rows, { codec, offset, indexes }))).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test('damage behind a good checksum gives records or a clear error, and spoils no later batch', async () => {
    const rows = plainRows(20).map((row) => ({ ...row, key: 'key', header: 'header' }));
    const whole = await encode(rows, { codec });
    const byte = fc.oneof(fc.constantFrom(0, 1, 127, 128, 255), fc.nat(255));
    const change = fc.tuple(fc.integer({ min: FIELD.attributes, max: whole.length - 1 }), byte, fc.nat(5));
    const length = fc.oneof(fc.constant(whole.length), fc.integer({ min: HEADER_BYTES, max: whole.length }));
    const outcomes = new Set();
    const property = fc.asyncProperty(fc.array(change, { maxLength: 3 }), length, async (changes, end) => {
      const batch = Buffer.from(whole);
      for (const [at, value, more] of changes) batch.fill(value, at, Math.min(at + 1 + more, batch.length));
      const outcome = await decode(sealed(batch.subarray(0, end))).catch((error) => error);
      outcomes.add(outcome.constructor);
      if (Array.isArray(outcome)) expect(outcome.length).toBeLessThanOrEqual(rows.length);
    });
    await fc.assert(property, { seed: 2, numRuns: 1500 });
    expect(outcomes).toEqual(new Set([Array, MalformedError]));
    expect(await offsetsOf(whole)).toEqual([...rows.keys()]);
  });
});

test('any bytes give records or a clear error', async () => {
  const lengthFirst = fc.tuple(fc.integer({ min: -20, max: 300 }), bytes).map(([length, rest]) => {
    const batch = Buffer.concat([Buffer.alloc(FIELD.leaderEpoch), rest]);
    batch.writeInt32BE(length, FIELD.length);
    return batch.fill(2, Math.min(FIELD.magic, batch.length), Math.min(FIELD.magic + 1, batch.length));
  });
  const property = fc.asyncProperty(fc.oneof(bytes, lengthFirst), async (input) => {
    await decode(input).catch((error) => expect(error).toBeInstanceOf(MalformedError));
  });
  await fc.assert(property, { seed: 3, numRuns: 2000 });
});

test.for(['gzip', 'zstd'])('a %s batch that swells past the limit is refused', async (codec) => {
  const header = (await encode(plainRows(1), { codec })).subarray(0, HEADER_BYTES);
  const piece = (await loadCodec(codec)).compress(Buffer.alloc(MAX_OPENED_BYTES / 64));
  const batch = sealed(Buffer.concat([header, ...Array(65).fill(piece)]));
  await expect(decode(batch)).rejects.toThrow(/too large when opened/);
});

test('a fetch may begin within a batch, and end within another', async () => {
  const batches = await Promise.all([0, 3, 6].map((offset) => encode(plainRows(3), { offset })));
  const fetched = Buffer.concat(batches).subarray(0, -1);
  expect(await offsetsOf(fetched, 2)).toEqual([2, 3, 4, 5]);
  expect(scanBatches(fetched, 2, []).nextOffset).toBe(6);
});

test('what comes before a damaged batch is delivered, and the next fetch names the fault', async () => {
  const [good, bad] = [await encode(plainRows(2)), await encode(plainRows(2), { offset: 2 })];
  bad[bad.length - 2] ^= 1;
  expect(await offsetsOf(Buffer.concat([good, bad]))).toEqual([0, 1]);
  await expect(decode(bad, 2)).rejects.toThrow('does not match its checksum');
  await expect(decode(good.fill(1, FIELD.magic, FIELD.magic + 1))).rejects.toThrow('message format 1');
});

test("an aborted transaction ends at its own producer's marker", async () => {
  const from = (producerId, offset) =>
    encode(plainRows(1), { offset, stamp: { ...NO_STAMP, producerId, transactional: true } });
  const marker = async (...args) => {
    const batch = await from(...args);
    batch[FIELD.attributes + 1] |= ATTRIBUTE.control;
    return sealed(batch);
  };
  const log = [from(1n, 0), from(2n, 1), marker(2n, 2), from(1n, 3), marker(1n, 4), from(1n, 5), marker(1n, 6)];
  const fetched = Buffer.concat(await Promise.all(log));
  expect(await offsetsOf(fetched, 0, [{ producerId: 1n, firstOffset: 0 }])).toEqual([1, 5]);
  expect(await offsetsOf(fetched)).toEqual([0, 1, 3, 5]);
});

test('a key is hashed wherever it lies in its buffer', () => {
  const key = Buffer.from('user-12345');
  const padded = Buffer.concat([Buffer.from('xyz'), key, Buffer.from('xyz')]);
  expect(partitionOfKey(padded, 3, 3 + key.length, 1000)).toBe(partitionOfKey(key, 0, key.length, 1000));
});
