import { DAY_MS, HOUR_MS, MINUTE_MS, MONTH_NAMES, SECOND_MS, type TimeZone, wallTime } from '../time-zones.ts';
import { wordsOf } from '../words.ts';
import { COLON, DOT, digitsAt, isDigit, MINUS, PLUS, SPACE, ZERO } from './bytes.ts';

const LOWER_CASE = 0x20;
const [LETTER_T, LETTER_Z] = Buffer.from('tz');
const monthKey = (bytes: Uint8Array, at: number): number =>
  (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2] | 0x202020;
const MONTHS = new Map(MONTH_NAMES.map((name, index) => [monthKey(Buffer.from(name), 0), index + 1]));
/** `Oct 11 22:14:15` and its blank. */
const BSD_BYTES = 16;
const NO_YEAR = -1;
// Far enough to find a 29 February.
const YEARS_AROUND = 4;

/** Reads the times of RFC 3164, `Oct 11 22:14:15`, and of RFC 5424, `2003-10-11T22:14:15.003Z`. */
export class StampReader {
  /** The result of the last `read`, in milliseconds since 1970. */
  time = 0;
  readonly #bytes: Buffer;
  readonly #words: DataView;
  readonly #zone: TimeZone;
  readonly #now: number;
  readonly #thisYear: number;
  // Messages in a row nearly always share their minute.
  #minuteKey = Number.NaN;
  #minuteTime = 0;
  // They mostly share their second too.
  #bsdStart = -1;
  #bsdTime = Number.NaN;

  /** `zone` is for times that have no offset. Where such a time is ambiguous, the reading nearest to `now` wins. */
  constructor(bytes: Buffer, zone: TimeZone, now: number) {
    this.#bytes = bytes;
    this.#words = wordsOf(bytes);
    this.#zone = zone;
    this.#now = now;
    this.#thisYear = new Date(now).getUTCFullYear();
  }

  /** Returns where the time that begins at `start` ends, or -1 if there is none. The caller checks that against its end. */
  read(start: number): number {
    const bytes = this.#bytes;
    if (this.#repeatsBsd(start)) {
      this.time = this.#bsdTime;
      return start + BSD_BYTES - 1;
    }
    const end = isDigit(bytes[start]) ? this.#readIso(bytes, start) : this.#readBsd(bytes, start);
    if (Number.isNaN(this.time)) return -1;
    if (end === start + BSD_BYTES - 1 && bytes[end] === SPACE) {
      this.#bsdStart = start;
      this.#bsdTime = this.time;
    }
    return end;
  }

  #repeatsBsd(start: number): boolean {
    const last = this.#bsdStart;
    if (last < 0 || start + BSD_BYTES > this.#bytes.length) return false;
    const words = this.#words;
    // As doubles, eight bytes are compared at once. Those of a time are never a zero, which has two forms, or NaN.
    return (
      words.getFloat64(start, true) === words.getFloat64(last, true) &&
      words.getFloat64(start + 8, true) === words.getFloat64(last + 8, true)
    );
  }

  #readBsd(bytes: Buffer, start: number): number {
    const month = MONTHS.get(monthKey(bytes, start));
    if (month === undefined || bytes[start + 3] !== SPACE) return -1;
    let at = start + (bytes[start + 4] === SPACE ? 5 : 4);
    const dayDigits = isDigit(bytes[at + 1]) ? 2 : 1;
    const day = digitsAt(bytes, at, dayDigits);
    at += dayDigits;
    if (bytes[at] !== SPACE) return -1;
    const end = this.#readClock(bytes, at + 1);
    if (end !== -1) this.time += this.#minuteStart(NO_YEAR, month, day, bytes, at + 1, true);
    return end;
  }

  #readIso(bytes: Buffer, start: number): number {
    if (bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return -1;
    let end = (bytes[start + 10] | LOWER_CASE) === LETTER_T ? this.#readClock(bytes, start + 11) : -1;
    if (end === -1) return -1;
    const sign = bytes[end];
    let isLocal = false;
    if (sign === PLUS || sign === MINUS) {
      const minutesAt = end + (bytes[end + 3] === COLON ? 4 : 3);
      const hours = digitsAt(bytes, end + 1, 2);
      const minutes = digitsAt(bytes, minutesAt, 2);
      if (hours > 23 || minutes > 59) return -1;
      this.time += (sign === MINUS ? 1 : -1) * (hours * HOUR_MS + minutes * MINUTE_MS);
      end = minutesAt + 2;
    } else if ((sign | LOWER_CASE) === LETTER_Z) end++;
    else isLocal = true;
    const year = digitsAt(bytes, start, 4);
    const month = digitsAt(bytes, start + 5, 2);
    this.time += this.#minuteStart(year, month, digitsAt(bytes, start + 8, 2), bytes, start + 11, isLocal);
    return end;
  }

  /** Reads `HH:mm:ss` and any fraction, and sets `time` to what has passed of the minute. */
  #readClock(bytes: Buffer, start: number): number {
    const second = digitsAt(bytes, start + 6, 2);
    if (bytes[start + 2] !== COLON || bytes[start + 5] !== COLON || !(second <= 60)) return -1;
    let ms = second * SECOND_MS;
    let at = start + 8;
    if (bytes[at] === DOT && isDigit(bytes[at + 1])) {
      for (let scale = 100; isDigit(bytes[++at]); scale = (scale / 10) | 0) ms += (bytes[at] - ZERO) * scale;
    }
    this.time = ms;
    return at;
  }

  #minuteStart(year: number, month: number, day: number, bytes: Buffer, clockAt: number, isLocal: boolean): number {
    const hour = digitsAt(bytes, clockAt, 2);
    const minute = digitsAt(bytes, clockAt + 3, 2);
    if (!(hour < 24 && minute < 60 && month >= 1 && month <= 12 && day >= 1 && day <= 31)) return Number.NaN;
    const key = ((((year * 13 + month) * 32 + day) * 24 + hour) * 60 + minute) * 2 + Number(isLocal);
    if (key !== this.#minuteKey) {
      const sinceMidnight = hour * HOUR_MS + minute * MINUTE_MS;
      const wall =
        year === NO_YEAR ? this.#inNearestYear(month, day, sinceMidnight) : dayStart(year, month, day) + sinceMidnight;
      this.#minuteKey = key;
      this.#minuteTime = isLocal && !Number.isNaN(wall) ? this.#nearestInstant(wall) : wall;
    }
    return this.#minuteTime;
  }

  #inNearestYear(month: number, day: number, sinceMidnight: number): number {
    const wallNow = this.#now + this.#zone.offsetAt(this.#now);
    const around = month === 2 && day === 29 ? YEARS_AROUND : 1;
    let nearest = Number.POSITIVE_INFINITY;
    for (let year = this.#thisYear - around; year <= this.#thisYear + around; year++) {
      const wall = dayStart(year, month, day) + sinceMidnight;
      if (Math.abs(wall - wallNow) < Math.abs(nearest - wallNow)) nearest = wall;
    }
    return Number.isFinite(nearest) ? nearest : Number.NaN;
  }

  /** Of the two instants in an hour that clocks repeat, a live sender means the one that has just been. */
  #nearestInstant(wall: number): number {
    const zone = this.#zone;
    const first = zone.toInstant(wall);
    const laterOffset = zone.offsetAt(first + DAY_MS);
    const second = wall - laterOffset;
    const repeats = second > first && zone.offsetAt(second) === laterOffset;
    return repeats && Math.abs(second - this.#now) < Math.abs(first - this.#now) ? second : first;
  }
}

/** NaN for a day that its month does not have. */
function dayStart(year: number, month: number, day: number): number {
  const wall = wallTime(year, month, day);
  return day <= 28 || wall < wallTime(year, month + 1, 1) ? wall : Number.NaN;
}
