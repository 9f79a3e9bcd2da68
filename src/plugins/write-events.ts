import type { Batch } from '../core/batch.ts';
import type { Event } from '../core/event.ts';
import type { Sink } from '../core/sink.ts';
import { unlessAborted } from '../core/waiting.ts';
import { eventViews } from './event-views.ts';
import type { WriteFunction } from './functions.ts';

/** A sink that calls a function with up to `batchSize` events at a time. */
export function writeEvents(write: WriteFunction<unknown>, { batchSize }: { readonly batchSize: number }): Sink {
  let signal: AbortSignal;
  return {
    batchSize,
    async open(session) {
      signal = session.signal;
    },
    async write(delivery) {
      const places = new Map<Event, [Batch, number]>();
      for (const { batch } of delivery.runs) {
        const eventAt = eventViews(batch);
        for (let index = 0; index < batch.count; index++) places.set(eventAt(index), [batch, index]);
      }
      const reject = (event: Event, reason: string): void => {
        const place = places.get(event);
        if (!place) throw new TypeError('reject takes one of the events of this write, once');
        places.delete(event);
        delivery.reject(...place, reason);
      };
      await unlessAborted((async () => write([...places.keys()], { signal, reject }))(), signal);
    },
  };
}
