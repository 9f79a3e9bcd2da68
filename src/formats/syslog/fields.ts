import { isIPv6 } from 'node:net';
import { COLON, isDigit, MINUS, SPACE } from './bytes.ts';
import type { StampReader } from './stamp-reader.ts';

export const Field = { PRIORITY: 0, VERSION: 2, STAMP: 4, HOST: 6, BODY: 8 } as const;
export type Field = (typeof Field)[keyof typeof Field];
const BOUNDS_PER_MESSAGE = 10;

/** Where the parts of each message of a batch lie. A part that is missing is empty. */
export class Fields {
  readonly count: number;
  /** NaN for a message that has none. */
  readonly times: Float64Array;
  readonly #bounds: Int32Array;
  readonly #totals = new Int32Array(BOUNDS_PER_MESSAGE);

  constructor(count: number) {
    this.count = count;
    this.times = new Float64Array(count).fill(Number.NaN);
    this.#bounds = new Int32Array(count * BOUNDS_PER_MESSAGE);
  }

  start(index: number, field: Field): number {
    return this.#bounds[index * BOUNDS_PER_MESSAGE + field];
  }

  end(index: number, field: Field): number {
    return this.#bounds[index * BOUNDS_PER_MESSAGE + field + 1];
  }

  /** The lengths of one part of all messages, added up. */
  byteLength(field: Field): number {
    return this.#totals[field];
  }

  /** At most once for each part of a message. */
  set(index: number, field: Field, start: number, end: number): void {
    this.#bounds[index * BOUNDS_PER_MESSAGE + field] = start;
    this.#bounds[index * BOUNDS_PER_MESSAGE + field + 1] = end;
    this.#totals[field] += end - start;
  }
}

const IN_HOST_NAME = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w.@-]/.test(String.fromCharCode(byte))));

/**
 * Reads `[VERSION] TIME HOST BODY`, which follows the priority in both RFCs, and says whether it is there. Without
 * `anyHost`, the host of a message that has no version must look like one, as many senders leave it out.
 */
export function readFields(
  bytes: Buffer,
  from: number,
  end: number,
  stamps: StampReader,
  anyHost: boolean,
  fields: Fields,
  index: number,
): boolean {
  const hasVersion = isDigit(bytes[from]) && bytes[from + 1] === SPACE;
  const stampStart = hasVersion ? from + 2 : bytes[from] === SPACE ? from + 1 : from;
  const isNil = bytes[stampStart] === MINUS;
  const stampEnd = isNil ? stampStart + 1 : stamps.read(stampStart);
  if (stampEnd === -1 || stampEnd >= end || bytes[stampEnd] !== SPACE) return false;

  const hostStart = stampEnd + 1;
  let hostEnd = hostStart;
  let isName = 1;
  for (; hostEnd < end && bytes[hostEnd] !== SPACE; hostEnd++) isName &= IN_HOST_NAME[bytes[hostEnd]];
  if (hostEnd === hostStart || hostEnd === end) return false;
  if (!isName && !anyHost && !hasVersion && !isAddress(bytes, hostStart, hostEnd)) return false;

  if (!isNil) fields.times[index] = stamps.time;
  if (hasVersion) fields.set(index, Field.VERSION, from, from + 1);
  fields.set(index, Field.STAMP, stampStart, stampEnd);
  fields.set(index, Field.HOST, hostStart, hostEnd);
  fields.set(index, Field.BODY, hostEnd + 1, end);
  return true;
}

/** A tag such as `sshd[42]:` ends in a colon, and is told apart without making a string of it. */
function isAddress(bytes: Buffer, start: number, end: number): boolean {
  return (bytes[end - 1] !== COLON || bytes[end - 2] === COLON) && isIPv6(bytes.toString('latin1', start, end));
}
