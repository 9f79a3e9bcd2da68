import type { Events } from '../core/batch-builder.ts';
import type { ComponentContext } from '../core/component.ts';
import { ChannelFullError, describeError, IllegalStateError } from '../core/errors.ts';
import { Lifecycle } from '../core/lifecycle.ts';
import { PutGatherer } from '../core/put-gatherer.ts';
import type { Source } from '../core/source.ts';
import { type Deferred, deferred, sharedAbortController } from '../core/waiting.ts';
import { ChannelProcessor, type Pipeline } from './channel-processor.ts';
import type { DeadLetters } from './dead-letters.ts';

interface Attempt {
  readonly feed: ChannelProcessor;
  readonly puts: PutGatherer;
  readonly stopping: AbortController;
  running?: Promise<void>;
  halted?: Promise<void>;
}

/** Runs a source against its channels. */
export class SourceRunner extends Lifecycle {
  readonly context: ComponentContext;
  readonly deadLetters: DeadLetters;
  readonly #source: Source;
  readonly #pipeline: Pipeline;
  readonly #once: boolean;
  readonly #finished: Deferred<void> = deferred();
  #attempt: Attempt | undefined;
  #disposed = false;

  constructor(source: Source, pipeline: Pipeline, once = false) {
    super(pipeline.context.name);
    this.context = pipeline.context;
    this.deadLetters = pipeline.deadLetters;
    this.#source = source;
    this.#pipeline = pipeline;
    this.#once = once;
  }

  /** Resolves when the source has nothing more to read, and its channels have all that it read. */
  get finished(): Promise<void> {
    return this.#finished.promise;
  }

  /** Puts events as if the source had received them. */
  async put(events: Events): Promise<void> {
    const attempt = this.#attempt;
    if (!attempt || attempt.feed.signal.aborted) throw new IllegalStateError(`Source ${this.name} is not running`);
    await attempt.puts.put(events);
  }

  /** Tells the source to stop at once, even if it is still opening. `halt` waits for that. */
  interrupt(): void {
    this.#attempt?.stopping.abort();
  }

  /** Stops the reading, but leaves the source open, to hear of positions that become safe while the sinks drain. */
  async halt(): Promise<void> {
    const attempt = this.#attempt;
    if (!attempt) return;
    attempt.halted ??= (async () => {
      attempt.puts.flush();
      attempt.stopping.abort();
      await this.#source.halt?.().catch((error) => this.#logStopFailure(error));
      await attempt.running;
      await attempt.feed.settle();
    })();
    await attempt.halted;
  }

  /** Releases the interceptors. The runner cannot start again afterwards. */
  async dispose(): Promise<void> {
    if (this.#disposed) return;
    this.#disposed = true;
    for (const { interceptor } of this.#pipeline.interceptors) await interceptor.close?.();
  }

  protected override async onStart(): Promise<void> {
    for (const channel of this.#pipeline.channels) await channel.start();
    const stopping = sharedAbortController();
    const fail = (error: unknown): void => {
      if (!stopping.signal.aborted) this.die(error);
      else if (!(error instanceof ChannelFullError)) this.#logStopFailure(error);
    };
    const feed = new ChannelProcessor(this.#source, this.#pipeline, {
      signal: stopping.signal,
      once: this.#once,
      fail,
    });
    const attempt: Attempt = { feed, puts: new PutGatherer(feed), stopping };
    this.#attempt = attempt;
    await this.#source.open?.(feed);
    attempt.running = this.#run(feed).catch(fail);
  }

  protected override async onStop(): Promise<void> {
    await this.halt();
    const feed = this.#attempt?.feed;
    this.#attempt = undefined;
    feed?.end();
    await this.#source.close?.();
  }

  async #run(feed: ChannelProcessor): Promise<void> {
    await this.#source.run?.(feed);
    await feed.settle();
    if (!feed.signal.aborted) this.#finished.resolve();
  }

  #logStopFailure(error: unknown): void {
    this.context.log.error(`While stopping: ${describeError(error)}`);
  }
}
