import { describeError } from '../core/errors.ts';
import type { Event } from '../core/event.ts';
import type { Selector } from '../core/selector.ts';
import { eventViews } from './event-views.ts';

/** A selector that asks a function for each event's channels. */
export function selectEach(each: (event: Event) => string | readonly string[], channels: readonly string[]): Selector {
  const choose = (event: Event): Set<string> => {
    const chosen = new Set([each(event)].flat());
    // What it answered may be event data, so it is not quoted.
    if ([...chosen].every((channel) => channels.includes(channel))) return chosen;
    throw new TypeError(`The answer must be one or more of ${channels.join(', ')}, or [] to drop the event`);
  };
  return {
    required: channels,
    select(batch) {
      const indexes = new Map(channels.map((channel) => [channel, [] as number[]]));
      const rejected: { index: number; reason: string }[] = [];
      let unrouted = 0;
      const eventAt = eventViews(batch);
      for (let index = 0; index < batch.count; index++) {
        try {
          const chosen = choose(eventAt(index));
          if (chosen.size === 0) unrouted++;
          for (const channel of chosen) indexes.get(channel)?.push(index);
        } catch (error) {
          rejected.push({ index, reason: `Selector: ${describeError(error)}` });
        }
      }
      const used = [...indexes].filter(([, own]) => own.length > 0);
      const routes = used.map(([channel, own]) => ({ channel, batch: batch.select(own), optional: false }));
      return { routes, unrouted, rejected };
    },
  };
}
