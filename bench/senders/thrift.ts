// Flume's Thrift protocol, in its compact form.
import type { Input } from '../input/store.ts';
import { piecesOf, type Sender } from './sender.ts';
import { type Load, requestSender } from './tcp.ts';

const CALL = '\x82\x21\x01';
const APPEND = '\x06append\x1c';
const APPEND_BATCH = '\x0bappendBatch\x19\xfc';
/** A map with one header, and the start of the body's field. */
const EVENT_HEAD = '\x1b\x01\x88\x03app\x04shop\x18';
const STOP = '\0';

export function thriftSender(input: Input, { connections, linesAtOnce }: Load): Sender {
  const requests = piecesOf(input, linesAtOnce).map((piece) => {
    const lines = piece.toString('latin1', 0, piece.length - 1).split('\n');
    const events = lines.map((line) => EVENT_HEAD + varint(line.length) + line + STOP).join('');
    const method = linesAtOnce === 1 ? APPEND : APPEND_BATCH + varint(lines.length);
    const bytes = Buffer.from(`size${CALL}${method}${events}${STOP}`, 'latin1');
    bytes.writeUInt32BE(bytes.length - 4);
    return { bytes, isAnswered };
  });
  return requestSender(requests, connections);
}

/** An answer is short, and ends with its status and a stop. */
export function isAnswered(heard: string): boolean {
  if (heard.length !== 4 + heard.charCodeAt(3)) return false;
  if (heard.endsWith(`\0${STOP}`)) return true;
  throw new Error('the agent did not answer OK');
}

function varint(value: number): string {
  return value < 128 ? String.fromCharCode(value) : String.fromCharCode((value & 127) | 128) + varint(value >> 7);
}
