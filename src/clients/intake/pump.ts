import { setImmediate as nextTurn } from 'node:timers/promises';
import { Batch } from '../../core/batch.ts';
import type { ComponentContext } from '../../core/component.ts';
import { describeError } from '../../core/errors.ts';
import type { Feed } from '../../core/source.ts';
import { ignore, Notifier } from '../../core/waiting.ts';
import type { Decode, Frames, SenderRun } from '../../formats/framing.ts';

/** What has been received since the last send. */
export interface Load {
  readonly bytes: Buffer;
  readonly frames: Frames;
  readonly senders: readonly SenderRun[];
  /** Called in the order of the loads, with the error if the events were not stored. */
  settled?(error?: unknown): void;
}

export interface Inbox {
  readonly isEmpty: boolean;
  /** Whether waiting would make the next load no larger. */
  readonly isFull: boolean;
  /** Whether senders wait to hear that their messages are stored. */
  readonly acknowledges: boolean;
  take(): Load;
}

// One send is being synced and one is ready to follow. A third would be stored no sooner than a larger one after them.
const SMALL_SENDS_AT_ONCE = 2;
// A send, and the write and sync that follow it, cost as much as a hundred messages.
const GATHER_MS = 4;

/** Moves what many connections or datagrams bring into the channels, in few and large sends. */
export class Pump {
  readonly #inbox: Inbox;
  readonly #decode: Decode;
  readonly #feed: Feed;
  readonly #context: ComponentContext;
  readonly #changed = new Notifier();
  readonly #filled = new Notifier();
  #running: Promise<void> | undefined;
  #lastSettled: Promise<void> = Promise.resolve();
  #unstored = 0;

  constructor(inbox: Inbox, decode: Decode, feed: Feed, context: ComponentContext) {
    this.#inbox = inbox;
    this.#decode = decode;
    this.#feed = feed;
    this.#context = context;
  }

  /** Says that the inbox has something new. */
  wake(): void {
    if (!this.#running) this.#running = this.#run();
    else if (this.#inbox.isFull) {
      this.#changed.notify();
      this.#filled.notify();
    }
  }

  /** Resolves when the inbox is empty, and every load has settled. */
  async drained(): Promise<void> {
    while (this.#running || this.#unstored > 0) await Promise.all([this.#running, this.#lastSettled]);
  }

  async #run(): Promise<void> {
    for (await nextTurn(); !this.#inbox.isEmpty; await nextTurn()) {
      while (this.#unstored >= SMALL_SENDS_AT_ONCE && !this.#inbox.isFull) await this.#changed.wait();
      const load = this.#inbox.take();
      const sending = this.#send(load);
      this.#track(
        load,
        sending.then(({ stored }) => stored),
      );
      await sending.catch((error) => {
        this.#context.counters.drop('source failed', load.frames.bounds.count);
        this.#feed.fail(error);
      });
      if (!this.#inbox.acknowledges && !this.#inbox.isFull) await this.#filled.wait(this.#feed.signal, GATHER_MS);
    }
    this.#running = undefined;
  }

  async #send({ bytes, frames, senders }: Load): Promise<{ stored?: Promise<void> }> {
    const { counters, log } = this.#context;
    const { bounds, cut, excess } = frames;
    if (cut.length > 0) counters.add('EventCutCount', cut.length);
    if (excess.count > 0) {
      log.warn('Messages over the size limit are cut. The rest of each is kept as a dead letter');
      await this.#feed
        .reject(new Batch(excess.over(bytes).packed()), 'The rest of a message that was over the size limit')
        .catch((error) => {
          counters.drop('the rest of a cut message could not be kept', excess.count);
          log.error(describeError(error));
        });
    }
    if (bounds.count === 0) return {};
    return this.#feed.send(await this.#decode({ bodies: bounds.over(bytes), cut, senders }));
  }

  #track({ settled = ignore }: Load, stored: Promise<void>): void {
    stored.catch(ignore);
    this.#unstored++;
    this.#lastSettled = this.#lastSettled
      .then(() => stored)
      .then(() => settled(), settled)
      .then(() => {
        this.#unstored--;
        this.#changed.notify();
      });
  }
}
