import { ByteWriter } from '../core/byte-writer.ts';
import { describeError } from '../core/errors.ts';
import type { Event } from '../core/event.ts';
import type { Encoder, Serializer } from '../core/serializer.ts';
import { eventViews } from './event-views.ts';

/** A serializer that asks a function for each event's bytes. */
export function serializeEach(each: (event: Event) => string | Uint8Array): Serializer {
  const encode: Encoder['encode'] = (batch, reject) => {
    const writer = new ByteWriter(batch.bodies.byteLength);
    const eventAt = eventViews(batch);
    for (let index = 0; index < batch.count; index++) {
      try {
        const record = each(eventAt(index));
        if (typeof record === 'string') writer.text(record);
        else if (record instanceof Uint8Array) writer.bytes(record);
        else throw new TypeError('The result must be a string, a Buffer or a Uint8Array');
      } catch (error) {
        reject(batch, index, `Serializer: ${describeError(error)}`);
      }
    }
    return [writer.finish()];
  };
  // The function may count events or read the clock, so a file that a crash left cannot be compared with its output.
  return { perEvent: false, newFile: () => ({ encode }) };
}
