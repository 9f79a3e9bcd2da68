import type { Channel } from '../core/channel.ts';
import type { ComponentContext } from '../core/component.ts';
import type { Counters } from '../core/counters.ts';
import { describeError, IllegalStateError } from '../core/errors.ts';
import { Lifecycle } from '../core/lifecycle.ts';
import type { Sink, SinkStatus } from '../core/sink.ts';
import { Serial, sharedAbortController } from '../core/waiting.ts';
import type { DeadLetters } from './dead-letters.ts';
import { openSinkMarks, type SinkMarks } from './sink-marks.ts';
import { OpenSink } from './sink-session.ts';

/** A sink joined to its channel. Drive it by hand with `process`, or give it to a `SinkRunner`. */
export class ChannelSink extends Lifecycle {
  readonly context: ComponentContext;
  readonly deadLetters: DeadLetters;
  readonly #sink: Sink;
  readonly #steps = new Serial();
  #channel: Channel | undefined;
  #soleSink = true;
  #marks: SinkMarks | undefined;
  #session: OpenSink | undefined;
  #deadline = sharedAbortController();
  /** Called after each take that commits. */
  onDelivered: (() => void) | undefined;

  constructor(sink: Sink, context: ComponentContext, deadLetters: DeadLetters) {
    super(context.name);
    this.#sink = sink;
    this.context = context;
    this.deadLetters = deadLetters;
  }

  get counters(): Counters {
    return this.context.counters;
  }

  /** Whether committed events may still be short of their destination. */
  get holdsBack(): boolean {
    return this.#sink.finish !== undefined;
  }

  get channel(): Channel {
    if (!this.#channel) throw new IllegalStateError(`Sink ${this.name} has no channel: call setChannel() first`);
    return this.#channel;
  }

  /** Pass `shared` if other sinks take from the channel too. */
  setChannel(channel: Channel, options: { shared?: boolean } = {}): void {
    if (this.state === 'START') throw new IllegalStateError(`Stop sink ${this.name} before changing its channel`);
    this.#channel = channel;
    this.#soleSink = !options.shared;
    this.#marks = undefined;
  }

  /**
   * Delivers one batch and commits its take: READY. With nothing to take: BACKOFF. In an outage it rolls the take back
   * and rejects, and the next call tries again.
   */
  process(): Promise<SinkStatus> {
    return this.#steps.run(async () => {
      if (this.state !== 'START') throw new IllegalStateError(`Sink ${this.name} is not started`);
      try {
        const session = await this.session();
        const wrote = await session.writeNext();
        await session.settle();
        return wrote ? 'READY' : 'BACKOFF';
      } catch (error) {
        await this.recover(error);
        throw error;
      }
    });
  }

  /** The open session, opening one if there is none. After a throw, call `recover`. */
  async session(): Promise<OpenSink> {
    if (this.#session) return this.#session;
    const { channel, context } = this;
    await this.#marks?.overrideFailed();
    this.#session = new OpenSink({
      sink: this.#sink,
      channel,
      context,
      marks: this.#marks as SinkMarks,
      deadLetters: this.deadLetters,
      soleSink: this.#soleSink,
      onDelivered: () => this.onDelivered?.(),
    });
    if (this.#deadline.signal.aborted) this.abandon();
    await this.#session.open();
    return this.#session;
  }

  /** Rolls back what is unconfirmed and closes the sink, so that the next session starts from what is committed. */
  async recover(error: unknown): Promise<void> {
    this.counters.add('EventWriteFail');
    this.#session?.fail(error);
    await this.#closeSession();
  }

  /** The shutdown deadline has passed: unconfirmed events go back to the channel, and nothing is waited for. */
  abandon(): void {
    this.#deadline.abort(new Error('The shutdown deadline has passed'));
    this.#session?.fail(this.#deadline.signal.reason);
  }

  protected override async onStart(): Promise<void> {
    this.#deadline = sharedAbortController();
    await this.channel.start();
    this.#marks ??= await openSinkMarks(this.channel, this.context, this.#sink.needsDurableMarks);
  }

  protected override onStop(): Promise<void> {
    return this.#steps.run(() => this.#closeSession());
  }

  async #closeSession(): Promise<void> {
    try {
      await this.#session?.close(this.#deadline.signal);
    } catch (error) {
      this.context.log.warn(`Not closed cleanly: ${describeError(error)}`);
    }
    this.#session = undefined;
  }
}
