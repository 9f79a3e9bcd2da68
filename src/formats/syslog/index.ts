import { isAscii } from 'node:buffer';
import type { Batch } from '../../core/batch.ts';
import { batchOf } from '../../core/batch-builder.ts';
import type { Slices } from '../../core/slices.ts';
import { SlicesBuilder } from '../../core/slices-builder.ts';
import type { Charset } from '../charsets.ts';
import type { Messages } from '../framing.ts';
import type { TimeZone } from '../time-zones.ts';
import { gatherBodies, type KeepFields } from './bodies.ts';
import { digitsAt, MINUS, priorityEnd } from './bytes.ts';
import { bitsColumn, fieldColumn, timeColumn } from './columns.ts';
import { Field, Fields, readFields } from './fields.ts';
import { StampReader } from './stamp-reader.ts';

export { KEPT_FIELDS, type KeepFields } from './bodies.ts';

export interface SyslogOptions {
  /** Flume's multiport source has a parser of its own, with other header names and other ways with what is missing. */
  readonly multiport: boolean;
  readonly keepFields: KeepFields;
  readonly timeZone: TimeZone;
  readonly charset: Charset;
}

const STATUS_HEADER = 'flume.syslog.status';
const INVALID = Buffer.from('Invalid');
const INCOMPLETE = Buffer.from('Incomplete');
const NO_PRIORITY = -1;

/** Makes an event of each message. Bodies are moved together within the messages' own buffer. */
export function parseSyslog(
  { bodies: messages, cut }: Pick<Messages, 'bodies' | 'cut'>,
  options: SyslogOptions,
  now: number = Date.now(),
): { batch: Batch; invalid: number } {
  const { multiport, keepFields } = options;
  const { bytes } = messages;
  const { fields, priorities, invalid } = readHeads(messages, options, now);
  const columns = Object.entries({
    Facility: bitsColumn(priorities, 3, 0x7f),
    Severity: bitsColumn(priorities, 0, 7),
    [multiport ? 'Priority' : 'priority']: fieldColumn(bytes, fields, Field.PRIORITY),
    [multiport ? 'Version' : 'version']: fieldColumn(bytes, fields, Field.VERSION),
    timestamp: timeColumn(fields.times),
    host: hostColumn(fieldColumn(bytes, fields, Field.HOST), options),
    [STATUS_HEADER]: statusColumn(messages.count, invalid, cut),
  }).map(([name, column]) => [name, { finish: () => column }] as const);
  // Last, as it writes over the heads.
  const bodies = gatherBodies(messages, fields, keepFields);
  return { batch: batchOf(bodies, columns), invalid: invalid.length };
}

function readHeads(
  { bytes, starts, ends, count }: Slices,
  { multiport, timeZone }: SyslogOptions,
  now: number,
): { fields: Fields; priorities: Int16Array; invalid: number[] } {
  const stamps = new StampReader(bytes, timeZone, now);
  const fields = new Fields(count);
  const priorities = new Int16Array(count);
  const invalid: number[] = [];
  for (let index = 0; index < count; index++) {
    const start = starts[index];
    const end = ends[index];
    const afterPriority = priorityEnd(bytes, start, end);
    const parsed = afterPriority !== -1 && readFields(bytes, afterPriority, end, stamps, multiport, fields, index);
    if (parsed) fields.set(index, Field.PRIORITY, start + 1, afterPriority - 1);
    if (parsed && multiport && Number.isNaN(fields.times[index])) fields.times[index] = now;
    if (multiport ? parsed : afterPriority !== -1) {
      priorities[index] = digitsAt(bytes, start + 1, afterPriority - start - 2);
    } else {
      priorities[index] = multiport ? NO_PRIORITY : 0;
      invalid.push(index);
    }
  }
  return { fields, priorities, invalid };
}

/** The hosts in UTF-8. Only the multiport source keeps the `-` that stands for none. */
function hostColumn(hosts: Slices | undefined, { multiport, charset }: SyslogOptions): Slices | undefined {
  if (!hosts) return undefined;
  const { bytes, starts, ends, count } = hosts;
  const isNil = (index: number): boolean =>
    !multiport && ends[index] === starts[index] + 1 && bytes[starts[index]] === MINUS;
  let plain = 0;
  while (plain < count && !isNil(plain)) plain++;
  const allAscii = isAscii(bytes);
  if (plain === count && allAscii) return hosts;
  const column = new SlicesBuilder({ expectedCount: count, expectedBytes: bytes.length });
  for (let index = 0; index < count; index++) {
    if (!hosts.has(index) || isNil(index)) column.addAbsent();
    else if (allAscii || isAscii(hosts.at(index))) column.add(bytes, starts[index], ends[index]);
    else column.addText(charset.decode(hosts.at(index)));
  }
  return column.writer.length > 0 ? column.finish() : undefined;
}

/** Both lists of indexes rise. */
function statusColumn(count: number, invalid: readonly number[], cut: readonly number[]): Slices | undefined {
  if (invalid.length + cut.length === 0) return undefined;
  const column = new SlicesBuilder({ expectedCount: count });
  for (let index = 0, invalids = 0, cuts = 0; index < count; index++) {
    const isInvalid = invalid.at(invalids) === index;
    const isCut = cut.at(cuts) === index;
    if (isInvalid) invalids++;
    if (isCut) cuts++;
    if (isCut || isInvalid) column.add(isCut ? INCOMPLETE : INVALID);
    else column.addAbsent();
  }
  return column.finish();
}
