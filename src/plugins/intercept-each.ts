import type { Batch } from '../core/batch.ts';
import { BatchBuilder } from '../core/batch-builder.ts';
import { describeError } from '../core/errors.ts';
import type { EventInput } from '../core/event.ts';
import type { Interceptor } from '../core/interceptor.ts';
import type { Slices } from '../core/slices.ts';
import { eventViews } from './event-views.ts';
import type { InterceptFunction } from './functions.ts';
import { HeaderTable } from './header-table.ts';

/** An interceptor that calls a function once for each event, in order. */
export function interceptEach(each: InterceptFunction<undefined>): Interceptor {
  return {
    async intercept(batch, reject) {
      const eventAt = eventViews(batch);
      const output = new Output(batch.bodies);
      for (let index = 0; index < batch.count; index++) {
        const event = eventAt(index);
        const { body } = event;
        try {
          const pending = each(event, undefined);
          const result = pending instanceof Promise ? await pending : pending;
          if (Array.isArray(result)) for (const one of result) output.add(one, index, body);
          else if (result !== null) output.add((result ?? event) as EventInput, index, body);
        } catch (error) {
          reject(batch, index, describeError(error));
        }
      }
      return output.finish();
    },
  };
}

/** The events that go on. Bodies are copied only from the first that is new, or whose headers are unusual. */
class Output {
  readonly #bodies: Slices;
  readonly #headers = new HeaderTable();
  /** For each event in `#headers`, the index of its body. */
  readonly #indexes: number[] = [];
  #rest: BatchBuilder | undefined;

  constructor(bodies: Slices) {
    this.#bodies = bodies;
  }

  /** `event` was made from the input's event at `index`, whose body was `given`. */
  add(event: EventInput, index: number, given: Buffer): void {
    const { body, headers } = event;
    if (body === given && !this.#rest && this.#headers.add(headers)) {
      this.#indexes.push(index);
    } else {
      const { count, byteLength } = this.#bodies;
      this.#rest ??= new BatchBuilder({ expectedCount: count, expectedBytes: byteLength + count });
      this.#rest.add(event);
    }
  }

  finish(): Batch[] {
    const unchanged = this.#indexes.length > 0 ? [this.#headers.finish(this.#bodies.select(this.#indexes))] : [];
    return unchanged.concat(this.#rest?.finish() ?? []);
  }
}
