import type { Batch } from '../core/batch.ts';
import type { Event, EventHeaders } from '../core/event.ts';

/** What `subarray` makes its views with. Called directly, it saves looking up the memory for each event. */
const View: new (memory: ArrayBufferLike, offset: number, length: number) => Buffer = Reflect.get(
  Buffer,
  Symbol.species,
);

/** As `batch.event`, for a caller that goes through all the events. */
export function eventViews(batch: Batch): (index: number) => Event {
  // Assigning to this name would not make a property.
  if (batch.column('__proto__')) return (index) => batch.event(index);
  const { bytes, starts, ends } = batch.bodies;
  const { buffer, byteOffset } = bytes;
  const shared = Array.from(batch.shared, ([name, value]) => ({ name, value }));
  const columns = Array.from(batch.columns, ([name, values]) => ({ name, values }));
  return (index) => {
    const headers: EventHeaders = {};
    for (const { name, value } of shared) headers[name] = value;
    for (const { name, values } of columns) if (values.has(index)) headers[name] = values.text(index) as string;
    return { body: new View(buffer, byteOffset + starts[index], ends[index] - starts[index]), headers };
  };
}
