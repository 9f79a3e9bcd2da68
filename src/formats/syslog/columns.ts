// Each header is made for a whole batch in a loop of its own, which does far less for a value than a `SlicesBuilder`.
import { ABSENT, Slices } from '../../core/slices.ts';
import { SECOND_MS } from '../time-zones.ts';
import { WORD_BYTES, wordsOf } from '../words.ts';
import type { Field, Fields } from './fields.ts';

/** The digits of each number below 1,000 as a little-endian word, with zeros before them to make three. */
const THREE_DIGITS = Int32Array.from(
  { length: 1000 },
  (_, n) => digit(n, 100) | (digit(n, 10) << 8) | (digit(n, 1) << 16),
);
const MAX_TIME_BYTES = String(Number.MIN_SAFE_INTEGER).length;

function digit(value: number, place: number): number {
  return 0x30 + (Math.floor(value / place) % 10);
}

/** A copy of one field of each message. */
export function fieldColumn(bytes: Buffer, fields: Fields, field: Field): Slices | undefined {
  const { count } = fields;
  const total = fields.byteLength(field);
  if (total === 0) return undefined;
  const { text, starts, ends } = room(count, total);
  const [source, target] = [wordsOf(bytes), wordsOf(text)];
  const lastWord = bytes.length - WORD_BYTES;
  let to = 0;
  for (let i = 0; i < count; i++) {
    const start = fields.start(i, field);
    const length = fields.end(i, field) - start;
    starts[i] = length > 0 ? to : ABSENT;
    ends[i] = length > 0 ? to + length : ABSENT;
    if (start + length > lastWord) bytes.copy(text, to, start, start + length);
    else
      for (let at = 0; at < length; at += WORD_BYTES) target.setInt32(to + at, source.getInt32(start + at, true), true);
    to += length;
  }
  return new Slices(text.subarray(0, to), starts, ends);
}

/** The digits of `(value >> shift) & mask`, which must be below 1,000. A negative value is absent. */
export function bitsColumn(values: Int16Array, shift: number, mask: number): Slices | undefined {
  const count = values.length;
  const { text, starts, ends } = room(count, count * 3);
  const target = wordsOf(text);
  let to = 0;
  for (let i = 0; i < count; i++) {
    if (values[i] < 0) {
      starts[i] = ends[i] = ABSENT;
      continue;
    }
    const value = (values[i] >> shift) & mask;
    const zeros = value < 10 ? 2 : value < 100 ? 1 : 0;
    target.setInt32(to, THREE_DIGITS[value] >> (8 * zeros), true);
    starts[i] = to;
    to += 3 - zeros;
    ends[i] = to;
  }
  return to === 0 ? undefined : new Slices(text.subarray(0, to), starts, ends);
}

/** The digits of times in milliseconds. NaN is absent. */
export function timeColumn(times: Float64Array): Slices | undefined {
  const count = times.length;
  const { text, starts, ends } = room(count, count * MAX_TIME_BYTES);
  const words = wordsOf(text);
  // The last second that was spelled out. The times within it differ from it only in their last three digits.
  let second = Number.NaN;
  let secondStart = 0;
  let secondDigits = 0;
  let to = 0;
  for (let i = 0; i < count; i++) {
    const time = times[i];
    const ms = time - second;
    starts[i] = to;
    if (ms >= 0 && ms < SECOND_MS) {
      for (let at = 0; at < secondDigits; at += WORD_BYTES)
        words.setInt32(to + at, words.getInt32(secondStart + at, true), true);
      words.setInt32(to + secondDigits, THREE_DIGITS[ms | 0], true);
      to += secondDigits + 3;
    } else if (Number.isNaN(time)) {
      starts[i] = ends[i] = ABSENT;
      continue;
    } else {
      second = time < SECOND_MS ? Number.NaN : time - (time % SECOND_MS);
      secondStart = to;
      to += text.write(String(time), to, 'latin1');
      secondDigits = to - secondStart - 3;
    }
    ends[i] = to;
  }
  return to === 0 ? undefined : new Slices(text.subarray(0, to), starts, ends);
}

/** The text has a word to spare, as whole words are written. */
function room(count: number, bytes: number): { text: Buffer; starts: Int32Array; ends: Int32Array } {
  return { text: Buffer.allocUnsafe(bytes + WORD_BYTES), starts: new Int32Array(count), ends: new Int32Array(count) };
}
