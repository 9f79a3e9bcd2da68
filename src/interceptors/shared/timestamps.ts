import { setting } from '../../core/setting.ts';
import type { Slices } from '../../core/slices.ts';
import { SlicesBuilder } from '../../core/slices-builder.ts';
import { DatePattern } from '../../formats/date-pattern.ts';
import { parseTimeZone, type TimeZone } from '../../formats/time-zones.ts';

/** Gives milliseconds since 1970, or NaN. */
export type TimeReader = (text: string, zone: TimeZone) => number;

/** The power of ten that turns a number of this size into milliseconds. */
type Scale = (size: number) => number;

export interface TimeFormat {
  readonly read: TimeReader;
  /** Set if the format reads numbers. */
  readonly scale?: Scale;
}

export const TIME_ZONE = setting.custom(
  "The zone of dates that name none. The default is the process's.",
  'time zone',
  parseTimeZone,
  { form: 'word' },
);

export const IGNORES_MONTH = 'has D, the day of the year, which overrides its month. For the day of the month, write d';

/** The power of ten that turns each unit into milliseconds. */
const UNITS = new Map(Object.entries({ seconds: 3, millis: 0, micros: -3, nanos: -6 }));
const DECIMAL = /^(-?\d+)(?:\.(\d+))?(?:[eE]([+-]?\d{1,2}))?$/;
const EXACT_INTEGER = /^\d{1,15}$/;
const LATEST_MS = 8.64e15;
/** Any number of milliseconds with this many digits is a time. */
const SAFE_DIGITS = 15;
const ZERO = 0x30;

/** Each unit is taken for the sizes that put it between 1973 and the year 5138. */
const bySize: Scale = (size) => (size < 1e11 ? 3 : size < 1e14 ? 0 : size < 1e17 ? -3 : -6);

/** Reads `auto`, the name of a unit, or a date pattern. */
export function parseTimeFormat(format: string): TimeFormat {
  const power = UNITS.get(format.toLowerCase());
  if (power !== undefined) return { read: (text) => scaled(text, power), scale: () => power };
  if (format.toLowerCase() === 'auto') return { read: automaticReader(), scale: bySize };
  const pattern = new DatePattern(format);
  if (pattern.ignoresMonth) throw new Error(IGNORES_MONTH);
  return { read: (text, zone) => pattern.parse(text, zone) };
}

function scaled(text: string, power: number): number {
  const value = power >= 0 && EXACT_INTEGER.test(text) ? Number(text) * 10 ** power : withPointMoved(text, power);
  return Math.abs(value) <= LATEST_MS ? value : Number.NaN;
}

/** Moves the decimal point in the text, as multiplying would round: 1.001 seconds are not 1000 ms. */
function withPointMoved(text: string, power: number): number {
  const [, whole, fraction = '', exponent = 0] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return Number.NaN;
  const point = whole.length + power + Number(exponent);
  return Number((whole + fraction).padEnd(point, '0').slice(0, Math.max(0, point)));
}

function automaticReader(): TimeReader {
  const times = ["'T'", ' '].flatMap((gap) =>
    ['', ':ss', ':ss.SSSSSSSSS', ':ss,SSSSSSSSS'].map((s) => `${gap}HH:mm${s}`),
  );
  const sources = ['', ...times.flatMap((time) => [time, `${time}Z`, `${time} Z`])].map((rest) => `yyyy-MM-dd${rest}`);
  const patterns = sources.map((source) => new DatePattern(source));
  let latest = patterns[0];
  return (text, zone) => {
    if (text[4] !== '-') return scaled(text, bySize(Math.abs(Number(text))));
    const instant = latest.parse(text, zone);
    if (!Number.isNaN(instant)) return instant;
    latest = patterns.find((pattern) => !Number.isNaN(pattern.parse(text, zone))) ?? latest;
    return latest.parse(text, zone);
  };
}

/** A column of times as milliseconds. `unreadable` hears of each value that is no time. */
export function toMillis(
  times: Slices,
  read: (text: string) => number,
  unreadable: (index: number) => void,
  scale?: Scale,
): Slices {
  if (scale && areMillis(times, scale)) return times;
  const column = new SlicesBuilder({ expectedCount: times.count, expectedBytes: 13 * times.count });
  let [previous, instant] = [-1, Number.NaN];
  for (let i = 0; i < times.count; i++) {
    if (!times.has(i)) {
      column.addAbsent();
      continue;
    }
    const length = scale ? scaledLength(times, i, scale) : -1;
    if (length > 0) {
      addResized(column, times, i, length);
      continue;
    }
    // Neighbouring events often have the same time.
    if (previous < 0 || !areEqual(times, previous, i)) instant = read(times.text(i) ?? '');
    previous = i;
    if (Number.isNaN(instant)) unreadable(i);
    if (instant >= 0) column.addDigits(instant);
    else column.addText(String(instant));
  }
  return column.finish();
}

/** Plain digits become milliseconds by gaining zeros or losing their end. Gives how many there are then, or else -1. */
function scaledLength({ bytes, starts, ends }: Slices, index: number, scale: Scale): number {
  const start = starts[index];
  const end = ends[index];
  let size = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return -1;
    size = size * 10 + digit;
  }
  const length = end - start + scale(size);
  return size === 0 || bytes[start] === ZERO || length < 1 || length > SAFE_DIGITS ? -1 : length;
}

function areMillis(times: Slices, scale: Scale): boolean {
  const { starts, ends } = times;
  for (let i = 0; i < starts.length; i++) {
    if (times.has(i) && scaledLength(times, i, scale) !== ends[i] - starts[i]) return false;
  }
  return true;
}

function addResized(column: SlicesBuilder, { bytes, starts, ends }: Slices, index: number, length: number): void {
  column.writer.bytes(bytes, starts[index], Math.min(ends[index], starts[index] + length));
  for (let count = ends[index] - starts[index]; count < length; count++) column.writer.byte(ZERO);
  column.endValue();
}

function areEqual({ bytes, starts, ends }: Slices, a: number, b: number): boolean {
  let length = ends[a] - starts[a];
  if (length !== ends[b] - starts[b]) return false;
  while (length > 0 && bytes[starts[a] + length - 1] === bytes[starts[b] + length - 1]) length--;
  return length === 0;
}
