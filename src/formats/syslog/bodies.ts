import { NEWLINE, Slices } from '../../core/slices.ts';
import { Field, type Fields } from './fields.ts';

export const KEPT_FIELDS = ['priority', 'version', 'timestamp', 'hostname'] as const;
export type KeepFields = 'all' | ReadonlySet<(typeof KEPT_FIELDS)[number]>;

const PLACES = [Field.PRIORITY, Field.VERSION, Field.STAMP, Field.HOST].map((field, place) => ({
  field,
  name: KEPT_FIELDS[place],
}));
// Looked up on a Buffer, it would be searched for at every call.
const { copyWithin } = Uint8Array.prototype;

/** Moves what is kept of each message together, as lines, within the messages' own buffer. */
export function gatherBodies(messages: Slices, fields: Fields, kept: KeepFields): Slices {
  const { bytes, count } = messages;
  const starts = new Int32Array(count);
  const ends = new Int32Array(count);
  const keepsAll = kept === 'all';
  const keepsSome = !keepsAll && kept.size > 0;
  // It never passes the start of the next message.
  let written = 0;
  for (let i = 0; i < count; i++) {
    starts[i] = written;
    const bodyStart = fields.start(i, Field.BODY);
    // As in Flume, a message with nothing after its header is kept whole.
    const isWhole = keepsAll || bodyStart === fields.end(i, Field.BODY);
    if (keepsSome && !isWhole) written = moveFields(bytes, written, fields, i, kept);
    written = move(bytes, written, isWhole ? messages.starts[i] : bodyStart, messages.ends[i]);
    ends[i] = written;
    bytes[written++] = NEWLINE;
  }
  return new Slices(bytes, starts, ends);
}

/** The priority goes with its brackets, and the others with the blank that follows them. */
function moveFields(
  bytes: Buffer,
  start: number,
  fields: Fields,
  index: number,
  kept: Exclude<KeepFields, 'all'>,
): number {
  let to = start;
  for (const { name, field } of PLACES) {
    const from = fields.start(index, field);
    const end = fields.end(index, field);
    if (end > from && kept.has(name)) to = move(bytes, to, field === Field.PRIORITY ? from - 1 : from, end + 1);
  }
  return to;
}

function move(bytes: Buffer, to: number, start: number, end: number): number {
  if (start !== to) copyWithin.call(bytes, to, start, end);
  return to + end - start;
}
