export const [OUTSIDE, INSIDE, UNSURE] = [0, 1, 2];
/** A lazy step takes such a byte unless the steps that it awaits fit there. */
export const PASSABLE = 3;

/** Takes from `min` to `max` bytes, as many as it can. `verdicts` says what it makes of each of the 256. */
export interface ByteStep {
  readonly verdicts: readonly number[];
  readonly min: number;
  readonly max: number;
  /** For a lazy step: how many steps of one ASCII character follow it. */
  readonly awaits?: number;
  /** Whether `min` and `max` count characters, and it takes every valid one beyond ASCII. */
  readonly takesWide?: boolean;
}

/** Whether the steps fit from `start` on. If so, it has written the place of each edge from `spans[first]` on. */
export type RowMatcher = (
  bytes: Uint8Array,
  words: DataView,
  start: number,
  end: number,
  spans: Int32Array,
  first: number,
) => boolean;

const SPACE = 32;
const EACH_BYTE = 0x01010101;
/** With more visible characters than this to stop at, fields are too short to gain from being read by the word. */
const MAX_WORD_STOPS = 3;

/**
 * Writes the steps out as one function, which is three times as fast as a loop over them. Only numbers go into its
 * source. An edge is the number of steps before it. There is none if Node.js was told to make no code from strings.
 */
export function compileRow(
  steps: readonly ByteStep[],
  edges: readonly number[],
  toEnd: boolean,
): RowMatcher | undefined {
  const source = `return (bytes, words, at, end, spans, first) => {
    ${steps.map((step, index) => `const place${index} = at; ${stepCode(step, index)}`).join('\n')}
    const place${steps.length} = at;
    ${toEnd ? 'if (at < end) return false;' : ''}
    ${edges.map((edge, index) => `spans[first + ${index}] = place${edge};`).join('\n')}
    return true;
  };`;
  try {
    return new Function('verdicts', 'wideLength', source)(
      Uint8Array.from(steps.flatMap(({ verdicts }) => verdicts)),
      wideLength,
    );
  } catch (error) {
    if (error instanceof EvalError) return undefined;
    throw error;
  }
}

function stepCode(step: ByteStep, index: number): string {
  if (step.takesWide) return countingCode(step, index);
  if (!step.awaits) return runCode(step, index);
  const awaited = Array.from(
    { length: step.awaits },
    (_, i) => `verdicts[${256 * (index + 1 + i)} + bytes[at + ${i}]] === ${INSIDE}`,
  );
  return `for (;; at++) {
    ${runCode(step, index)}
    if (at + ${step.awaits} > end) return false;
    if (${awaited.join(' && ')}) break;
    if (verdicts[${256 * index} + bytes[at]] !== ${PASSABLE}) return false;
  }`;
}

function countingCode({ min, max }: ByteStep, index: number): string {
  return `let count${index} = 0;
    for (; at < end && count${index} < ${max}; count${index}++) {
      const verdict = verdicts[${256 * index} + bytes[at]];
      if (verdict === ${OUTSIDE}) break;
      const length = verdict === ${INSIDE} ? 1 : wideLength(bytes, at, end);
      if (length === 0) return false;
      at += length;
    }
    if (count${index} < ${min}) return false;`;
}

/** The length of the character beyond ASCII that begins here, or 0 if it is not valid UTF-8. */
function wideLength(bytes: Uint8Array, at: number, end: number): number {
  const lead = bytes[at];
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc2 || lead > 0xf4 || at + length > end) return 0;
  for (let i = 1; i < length; i++) if ((bytes[at + i] & 0xc0) !== 0x80) return 0;
  // These limits rule out overlong forms, surrogates and what lies past Unicode.
  const least = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  const most = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  return bytes[at + 1] >= least && bytes[at + 1] <= most ? length : 0;
}

function runCode({ verdicts, min, max }: ByteStep, index: number): string {
  const verdict = `verdicts[${256 * index} + bytes[at]]`;
  const only = verdicts.indexOf(INSIDE);
  const fits = only === verdicts.lastIndexOf(INSIDE) ? `bytes[at] === ${only}` : `${verdict} === ${INSIDE}`;
  if (min === 1 && max === 1) return `if (at < end && ${fits}) at++; else return false;`;
  const goesOn = Number.isFinite(max) ? `at < end && at - place${index} < ${max}` : 'at < end';
  return `${Number.isFinite(max) ? '' : wordLoop(verdicts)}
    while (${goesOn} && ${fits}) at++;
    ${verdicts.includes(UNSURE) ? `if (${goesOn} && ${verdict} === ${UNSURE}) return false;` : ''}
    ${min > 0 ? `if (at - place${index} < ${min}) return false;` : ''}`;
}

/**
 * Passes four bytes at a time while all are surely inside. Subtracting `n` from each byte sets a top bit if any is below
 * `n`, which finds blanks and control characters, and after an exclusive or, one given character.
 */
function wordLoop(verdicts: readonly number[]): string {
  const stops = verdicts.slice(0, 128).flatMap((verdict, byte) => (verdict === INSIDE ? [] : [byte]));
  const visible = stops.filter((byte) => byte > SPACE);
  if (visible.length > MAX_WORD_STOPS) return '';
  const floor = 1 + (stops.findLast((byte) => byte <= SPACE) ?? -1);
  const doubts = [
    'word',
    `(word - ${floor * EACH_BYTE})`,
    ...visible.map((byte) => `((word ^ ${byte * EACH_BYTE}) - ${EACH_BYTE})`),
  ];
  return `for (; at + 4 <= end; at += 4) {
    const word = words.getInt32(at, true);
    if ((${doubts.join(' | ')}) & ${0x80 * EACH_BYTE}) break;
  }`;
}
