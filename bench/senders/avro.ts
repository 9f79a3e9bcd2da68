// Avro RPC as a Flume agent speaks it: each event encoded by itself, and one call at a time on a connection.
import { toBatches } from '../../src/core/batch-builder.ts';
import { ByteWriter } from '../../src/core/byte-writer.ts';
import { writeLong } from '../../src/formats/avro-binary.ts';
import { encodeAvroEvents } from '../../src/formats/avro-event.ts';
import { encodeFrame } from '../../src/formats/avro-rpc/frames.ts';
import { encodeCallHead, encodeHandshakeRequest } from '../../src/formats/avro-rpc/messages.ts';
import type { Input } from '../input/store.ts';
import { piecesOf, type Sender } from './sender.ts';
import { type Load, requestSender } from './tcp.ts';

const framed = (...parts: Buffer[]): Buffer =>
  Buffer.concat(encodeFrame({ serial: 1, buffers: [Buffer.concat(parts)] }));

export function avroSender(input: Input, { connections, linesAtOnce }: Load): Sender {
  const requests = piecesOf(input, linesAtOnce).map((piece) => {
    const lines = piece.toString('latin1', 0, piece.length - 1).split('\n');
    const [batch] = toBatches(lines.map((body) => ({ headers: { app: 'shop' }, body })));
    const call = new ByteWriter(piece.length);
    writeLong(call, batch.count);
    call.bytes(encodeAvroEvents(batch).bytes);
    writeLong(call, 0);
    return { bytes: framed(encodeCallHead('appendBatch'), call.finish()), isAnswered };
  });
  const handshake = { bytes: framed(encodeHandshakeRequest({}), encodeCallHead('')), isAnswered: isWholeFrame };
  return requestSender(requests, connections, handshake);
}

function isWholeFrame(heard: string): boolean {
  const bytes = Buffer.from(heard, 'latin1');
  let end = 8;
  for (let left = bytes.length < end ? 0 : bytes.readUInt32BE(4); left > 0; left--) {
    end += 4 + (bytes.length < end + 4 ? 0 : bytes.readUInt32BE(end));
  }
  return bytes.length === end;
}

/** A good answer ends with "no error" and the first status. */
function isAnswered(heard: string): boolean {
  if (!isWholeFrame(heard)) return false;
  if (heard.endsWith('\0\0')) return true;
  throw new Error('the agent did not answer OK');
}
