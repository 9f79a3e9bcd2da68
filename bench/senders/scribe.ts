// Scribe's `Log` call, in Thrift's binary protocol.
import type { Input } from '../input/store.ts';
import { piecesOf, type Sender } from './sender.ts';
import { type Load, requestSender } from './tcp.ts';
import { isAnswered } from './thrift.ts';

const STOP = '\0';
const int32 = (value: number): string => String.fromCharCode(...[24, 16, 8, 0].map((shift) => (value >> shift) & 255));
const sized = (text: string): string => int32(text.length) + text;
const CALL = `\x80\x01\0\x01${sized('Log')}${int32(1)}\x0f\0\x01\x0c`;
/** The category, and the start of the message's field. */
const ENTRY_HEAD = `\x0b\0\x01${sized('shop')}\x0b\0\x02`;

export function scribeSender(input: Input, { connections, linesAtOnce }: Load): Sender {
  const requests = piecesOf(input, linesAtOnce).map((piece) => {
    const lines = piece.toString('latin1', 0, piece.length - 1).split('\n');
    const entries = lines.map((line) => ENTRY_HEAD + sized(line) + STOP).join('');
    return { bytes: Buffer.from(sized(CALL + int32(lines.length) + entries + STOP), 'latin1'), isAnswered };
  });
  return requestSender(requests, connections);
}
