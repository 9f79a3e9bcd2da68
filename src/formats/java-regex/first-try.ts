import {
  ANY,
  ASCII,
  type CodePoints,
  complement,
  covers,
  includes,
  intersection,
  MAX_CODE_POINT,
  range,
} from './code-points.ts';
import { compileRow, INSIDE, OUTSIDE, PASSABLE, type RowMatcher, UNSURE } from './row-code.ts';
import type { Node, Repeat } from './tree.ts';

/** V8 does not optimize a very long function, and the real engine is then faster. */
const MAX_STEPS = 200;
const REPLACEMENT = 0xfffd;
const LEAD_IN: Node = {
  type: 'repeat',
  min: 0,
  max: Number.POSITIVE_INFINITY,
  lazy: true,
  body: { type: 'set', members: ANY },
};

/** Takes as many of some characters as it can. */
interface Step {
  readonly members: CodePoints;
  readonly min: number;
  readonly max: number;
  /** For a lazy part before a run of ASCII sets: how long that is, and what it may pass where the run does not fit. */
  readonly awaits?: number;
  readonly passes?: CodePoints;
}

/**
 * The first thing that a backtracking engine tries: from the first place where the pattern's opening ASCII characters
 * fit, each part takes its first choice. If that succeeds it is the match, and for most patterns that describe a log
 * line it does. Run on the bytes, it needs no string and leaves no garbage. If it fails, nothing is known, and the real
 * engine must decide.
 * There is none unless the pattern is a plain row of sets and repeated sets.
 */
export function firstTryOf(root: Node, groups: readonly number[]): RowMatcher | undefined {
  const parts: Node[] = [];
  const spans = new Map<number, number[]>();
  const flatten = (node: Node): void => {
    const before = parts.length;
    if (node.type === 'sequence') node.parts.forEach(flatten);
    else if (node.type === 'group') flatten(node.body);
    else parts.push(node);
    if (node.type === 'group') spans.set(node.group, [before, parts.length]);
  };
  flatten({ type: 'group', group: 0, body: root });
  const leadIn = asciiRun(parts) > 0 ? [LEAD_IN] : [];
  parts.unshift(...leadIn);
  const steps = parts.map((part, i) => stepFor(part, i === 0, parts.slice(i + 1, i + MAX_STEPS)));
  if (steps.length > MAX_STEPS || !steps.every((step) => step !== undefined)) return undefined;
  const last = parts.at(-1);
  return compileRow(
    steps.map((step) => ({
      ...step,
      takesWide: takesWide(step),
      verdicts: Array.from({ length: 256 }, (_, byte) => verdict(step, byte)),
    })),
    groups.flatMap((group) => spans.get(group) ?? []).map((edge) => edge + leadIn.length),
    last?.type === 'anchor' && last.edge === 'end',
  );
}

function stepFor(node: Node, isFirst: boolean, rest: readonly Node[]): Step | undefined {
  if (node.type === 'set') return { members: node.members, min: 1, max: 1 };
  if (node.type === 'anchor') {
    const isAtItsEdge = node.edge === 'start' ? isFirst : node.edge === 'end' && rest.length === 0;
    return isAtItsEdge ? { members: [], min: 0, max: 0 } : undefined;
  }
  return node.type === 'repeat' ? stepForRepeat(node, rest) : undefined;
}

function stepForRepeat({ body, min, max, lazy }: Repeat, rest: readonly Node[]): Step | undefined {
  if (body.type !== 'set') return undefined;
  if (!lazy) return { members: body.members, min, max };
  // A lazy part goes on until the next character fits what follows it.
  const [next] = rest;
  if (next?.type !== 'set') return undefined;
  const step = { members: intersection(body.members, complement(next.members)), min, max };
  const awaits = min === 0 && !Number.isFinite(max) ? asciiRun(rest) : 0;
  return awaits > 0 ? { ...step, awaits, passes: body.members } : step;
}

/** How many of the first parts are each one ASCII character. */
function asciiRun(parts: readonly Node[]): number {
  const other = parts.findIndex((part) => part.type !== 'set' || !covers(ASCII, part.members));
  return other === -1 ? parts.length : other;
}

function takesWide({ members, max }: Step): boolean {
  return Number.isFinite(max) && covers(members, complement(ASCII));
}

/** A byte beyond ASCII can be passed only if characters need no counting, and all that it may be part of are members. */
function verdict({ members, min, max, passes = [] }: Step, byte: number): number {
  if (byte < 0x80) return includes(members, byte) ? INSIDE : includes(passes, byte) ? PASSABLE : OUTSIDE;
  if (covers(ASCII, members)) return OUTSIDE;
  if (min > 1 || Number.isFinite(max) || !includes(members, REPLACEMENT)) return UNSURE;
  return covers(members, begunBy(byte)) ? INSIDE : UNSURE;
}

/** The characters whose UTF-8 can begin with a byte that is not ASCII. */
function begunBy(byte: number): CodePoints {
  if (byte < 0xc2) return [];
  if (byte >= 0xf0) return range(0x10000, MAX_CODE_POINT);
  const [first, count] = byte < 0xe0 ? [(byte & 0x1f) << 6, 64] : [(byte & 0x0f) << 12, 4096];
  return range(first, first + count - 1);
}
