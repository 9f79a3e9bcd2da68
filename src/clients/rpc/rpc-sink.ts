import { setImmediate } from 'node:timers/promises';
import type { ComponentContext } from '../../core/component.ts';
import type { Settings } from '../../core/setting.ts';
import type { Delivery, PendingWrite, Sink, SinkSession } from '../../core/sink.ts';
import { ignore } from '../../core/waiting.ts';
import { type Address, bareHost, describeAddress } from '../address.ts';
import { CallSize } from './call-size.ts';
import { type Connect, type Link, RefusedError } from './link.ts';
import { SenderIdentity } from './sender-identity.ts';
import type { SINK_SETTINGS } from './settings.ts';

type SinkSettings = Settings<typeof SINK_SETTINGS>;

const HOP_CALL_BYTES = 1 << 20;
const HOP_CALL_EVENTS = 32_768;

export function destinationOf(settings: SinkSettings): string {
  return describeAddress(addressOf(settings));
}

function addressOf({ hostname, port }: SinkSettings): Address {
  return { host: bareHost(hostname), port };
}

/**
 * Sends each take as one call, so that a refusal rolls back just the events that were not stored. Calls to a Millrace
 * agent overlap. Those to Flume do not: it would store the calls after a refused one, out of order and in the end twice.
 */
export class RpcSink implements Sink {
  readonly #settings: SinkSettings;
  readonly #connect: Connect;
  readonly #context: ComponentContext;
  readonly #size = new CallSize();
  readonly #identity = new SenderIdentity();
  #session!: SinkSession;
  #link: Link | undefined;
  #connectedAt = 0;
  /** Resolves when every call of this session has been confirmed. */
  #confirmed: Promise<unknown> = Promise.resolve();
  /** An event that the receiver can never take, to be made a dead letter when it is offered again. */
  #misfit: { channelId: string; sequence: number; reason: string } | undefined;
  #awaitsDeadLetter = false;

  constructor(settings: SinkSettings, connect: Connect, context: ComponentContext) {
    this.#settings = settings;
    this.#connect = connect;
    this.#context = context;
  }

  get batchSize(): number {
    return this.#size.within(this.#limit);
  }

  get gatherBytes(): number | undefined {
    return this.#link?.hop && Math.ceil(Math.min(HOP_CALL_BYTES, this.#link.hop.maxBytes / 2));
  }

  get #limit(): number {
    return this.#link?.hop ? Math.min(HOP_CALL_EVENTS, this.#link.hop.maxEvents) : this.#settings['batch-size'];
  }

  async open(session: SinkSession): Promise<void> {
    this.#session = session;
    this.#confirmed = Promise.resolve();
    session.signal.addEventListener('abort', () => this.#link?.close());
    await this.#reconnect();
  }

  async write(delivery: Delivery): Promise<PendingWrite | undefined> {
    if (await this.#setAsideMisfit(delivery)) return undefined;
    const link = await this.#usableLink();
    if (delivery.count > this.#limit) throw new Error(`${destinationOf(this.#settings)} now takes smaller batches`);
    const batches = delivery.runs.map((run) => run.batch);
    if (!link.hop || !link.appendPacked) {
      await this.#follow(link.append(batches), delivery);
      return undefined;
    }
    const stamp = await this.#identity.stamp(this.#session, delivery.runs);
    try {
      return { confirmed: this.#follow(link.appendPacked(batches, stamp), delivery) };
    } catch (error) {
      // The receiver has not seen this call, so it would not know to refuse the next.
      await this.#follow(Promise.reject(error), delivery);
    }
  }

  async close(): Promise<void> {
    if (this.#link) this.#context.counters.add('ConnectionClosedCount');
    this.#link?.close();
    this.#link = undefined;
  }

  async #setAsideMisfit({ runs: [{ sequence, batch }], count, reject }: Delivery): Promise<boolean> {
    // Once the receiver's position is past an event, only its dead letter keeps it, so that is synced first.
    if (this.#awaitsDeadLetter) await this.#session.checkpoint({});
    const misfit = this.#misfit;
    this.#awaitsDeadLetter =
      count === 1 && sequence === misfit?.sequence && misfit.channelId === this.#session.channelId;
    if (misfit && this.#awaitsDeadLetter) reject(batch, 0, misfit.reason);
    return this.#awaitsDeadLetter;
  }

  /** A receiver that closed an idle connection is no outage. */
  async #usableLink(): Promise<Link> {
    const lifeMs = this.#settings['reset-connection-interval'] * 1000 || Number.POSITIVE_INFINITY;
    if (this.#link?.isOpen && performance.now() - this.#connectedAt < lifeMs) return this.#link;
    // On a new connection, the receiver could not tell that a call before this one is missing.
    await this.#confirmed;
    return this.#reconnect();
  }

  async #reconnect(): Promise<Link> {
    const { counters } = this.#context;
    await this.close();
    try {
      this.#link = await this.#connect(addressOf(this.#settings), this.#session.signal);
    } catch (cause) {
      counters.add('ConnectionFailedCount');
      throw new Error(`Cannot connect to ${destinationOf(this.#settings)}`, { cause });
    }
    counters.add('ConnectionCreatedCount');
    this.#connectedAt = performance.now();
    return this.#link;
  }

  /** Learns from a call's outcome, in the order of the calls. */
  #follow(call: Promise<void>, delivery: Delivery): Promise<void> {
    call.catch(ignore);
    const confirmed = this.#confirmed.then(() =>
      call.then(
        () => {
          this.#size.succeeded(this.#limit);
          this.#identity.confirmed();
        },
        async (cause) => {
          this.#learnFrom(cause, delivery);
          // The takes of the calls before this one begin to commit, before the failure rolls back the rest.
          await setImmediate();
          throw new Error(`${destinationOf(this.#settings)} did not confirm ${delivery.count} events`, { cause });
        },
      ),
    );
    confirmed.catch(ignore);
    this.#confirmed = confirmed;
    return confirmed;
  }

  #learnFrom(error: unknown, { count, runs }: Delivery): void {
    const refusal = error instanceof RefusedError ? error : undefined;
    if (refusal?.fault === 'sender') this.#identity.taken();
    else this.#size.failed(count, this.#limit);
    if (refusal?.fault === 'size' && count === 1) {
      this.#misfit = { channelId: this.#session.channelId, sequence: runs[0].sequence, reason: refusal.message };
    }
  }
}
