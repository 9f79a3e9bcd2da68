export const SPACE = 0x20;
export const PLUS = 0x2b;
export const MINUS = 0x2d;
export const DOT = 0x2e;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const LESS_THAN = 0x3c;
const GREATER_THAN = 0x3e;

export function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

/** The number that exactly `count` digits spell, or NaN. */
export function digitsAt(bytes: Buffer, start: number, count: number): number {
  let value = 0;
  for (let at = start; at < start + count; at++) {
    if (!isDigit(bytes[at])) return Number.NaN;
    value = value * 10 + bytes[at] - ZERO;
  }
  return value;
}

/** Where a priority such as `<34>` ends, or -1 if `bytes[start..end)` does not begin with one. */
export function priorityEnd(bytes: Buffer, start: number, end: number): number {
  if (bytes[start] !== LESS_THAN) return -1;
  let at = start + 1;
  while (at < start + 4 && isDigit(bytes[at])) at++;
  return at > start + 1 && at < end && bytes[at] === GREATER_THAN ? at + 1 : -1;
}
