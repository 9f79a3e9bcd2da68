import { isAscii } from 'node:buffer';
import type { Batch } from '../core/batch.ts';
import { ByteWriter } from '../core/byte-writer.ts';
import { defineComponent } from '../core/component.ts';
import { setting } from '../core/setting.ts';
import { headerTextWriter } from '../formats/header-text.ts';

const HEX_DIGITS = Buffer.from('0123456789ABCDEF');
const HEAD = Buffer.from('Event: { headers:');
const BODY = Buffer.from(' body:');
const TAIL = Buffer.from(' }');
const [SPACE, DOT, TILDE] = Buffer.from(' .~');
const PADDED_BYTES = 16;
const USUAL_LINE_BYTES = 128;

export default defineComponent({
  kind: 'sink',
  aliases: ['logger'],
  classNames: ['org.apache.flume.sink.LoggerSink'],
  summary: "Writes each event to the agent's log: its headers, and the start of its body as hex and as text.",
  settings: {
    maxBytesToLog: setting.integer('How much of each body is shown.', { default: 16 }),
  },
  create: ({ maxBytesToLog }, { log }) => ({
    batchSize: 1000,
    write: ({ runs }) => log.print(runs.flatMap(({ batch }) => describeEvents(batch, maxBytesToLog))),
  }),
});

function describeEvents(batch: Batch, maxBytes: number): string[] {
  const { bytes, starts, ends } = batch.bodies;
  const writeHeaders = headerTextWriter(batch);
  const out = new ByteWriter(batch.count * USUAL_LINE_BYTES);
  const bounds = [0];
  for (let index = 0; index < batch.count; index++) {
    out.bytes(HEAD);
    writeHeaders(out, index);
    out.bytes(BODY);
    writeDump(out, bytes, starts[index], Math.min(ends[index], starts[index] + maxBytes));
    out.bytes(TAIL);
    bounds.push(out.length);
  }
  // Slices of one string cost far less than a decoding each, but only in ASCII is a byte a character.
  const all = out.finish();
  const text = isAscii(all) ? all.toString('latin1') : undefined;
  return bounds
    .slice(1)
    .map((end, index) => text?.slice(bounds[index], end) ?? all.toString('utf8', bounds[index], end));
}

/** The bytes as hex, and then as text. */
function writeDump(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  if (end === start) return;
  const paddedEnd = Math.max(end, start + PADDED_BYTES);
  out.reserve((paddedEnd - start) * 4 + 1);
  const { buffer } = out;
  let to = out.length;
  for (let at = start; at < paddedEnd; at++) {
    buffer[to++] = SPACE;
    buffer[to++] = at < end ? HEX_DIGITS[bytes[at] >> 4] : SPACE;
    buffer[to++] = at < end ? HEX_DIGITS[bytes[at] & 15] : SPACE;
  }
  buffer[to++] = SPACE;
  for (let at = start; at < end; at++) buffer[to++] = bytes[at] >= SPACE && bytes[at] <= TILDE ? bytes[at] : DOT;
  out.length = to;
}
