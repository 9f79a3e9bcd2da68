import { backoffMs, ignore, Notifier, pause, Serial, sharedAbortController } from '../../../core/waiting.ts';
import { Cluster, type ClusterOptions } from '../cluster.ts';
import type { CommittedOffset } from '../coordinator.ts';
import { isKafkaError, isPassing } from '../errors.ts';
import { nameOf, type TopicPartition } from '../topic-partition.ts';
import { Topics } from '../topics.ts';
import { Claim } from './claim.ts';
import { type Chunk, Fetcher, type FetcherOptions } from './fetcher.ts';
import { reportLag } from './lag.ts';
import { isRebalance, Membership, type MembershipOptions } from './membership.ts';
import { Subscription, type WantedTopics } from './subscription.ts';

export interface ConsumerOptions extends MembershipOptions, FetcherOptions {
  readonly cluster: ClusterOptions;
  readonly topics: WantedTopics;
  readonly createsTopics: boolean;
  readonly heartbeatMs: number;
  /** Asked when the group has no offset for any of this member's partitions. */
  readonly olderOffsets: ((partitions: readonly TopicPartition[]) => Promise<Map<string, CommittedOffset>>) | undefined;
}

/** Whoever a consumer reads for. */
export interface Receiver {
  /** Takes as long as it needs: the consumer stays in its group meanwhile. Calls never overlap. */
  receive(chunk: Chunk): Promise<void>;
  /** For each partition, the offsets that the receiver has stored itself, by lineage. */
  stored?(partitions: readonly TopicPartition[]): readonly ReadonlyMap<string, number>[];
  /** A rebalance has begun, and no more chunks come for the present claims. */
  revoking?(): void;
  /** The group's offsets have moved. */
  committed?(): void;
  /** Whether nothing more will become safe soon, so that a rebalance need not wait. */
  isSettled(claims: readonly Claim[]): boolean;
  /** The consumer keeps trying by itself. */
  trouble(error: unknown): void;
}

const COMMIT_GAP_MS = 50;
const MAX_SETTLE_MS = 5000;
const MAX_FAREWELL_MS = 3000;
const QUIET_FAILURES = 4;
// A broker that creates a topic on request reports it as missing for a moment.
const CREATION_MS = 500;

/** A member of a consumer group. It commits an offset only when told that it is safe, and only while it owns it. */
export class Consumer {
  /** Notified when the claims change or move. */
  readonly progress: Notifier = new Notifier();
  /** This member's partitions, or nothing between generations. */
  claims: readonly Claim[] | undefined;
  readonly #options: ConsumerOptions;
  readonly #receiver: Receiver;
  readonly #cluster: Cluster;
  readonly #topics: Topics;
  readonly #subscription: Subscription;
  readonly #membership: Membership;
  readonly #fetcher: Fetcher;
  readonly #commits = new Serial();
  readonly #closing = sharedAbortController();
  readonly #readingEnds = sharedAbortController();
  #joinedShape = '';

  constructor(options: ConsumerOptions, receiver: Receiver) {
    const cluster = new Cluster(options.cluster);
    const topics = new Topics(cluster);
    const subscription = new Subscription(topics, options.topics, options.createsTopics);
    this.#options = options;
    this.#receiver = receiver;
    this.#cluster = cluster;
    this.#topics = topics;
    this.#subscription = subscription;
    this.#membership = new Membership(cluster, topics, options);
    const receive = (chunk: Chunk): Promise<void> => receiver.receive(chunk);
    const trouble = (error: unknown): void => receiver.trouble(error);
    const progress = (): void => this.progress.notify();
    this.#fetcher = new Fetcher({ cluster, topics, subscription, receive, trouble, progress }, options);
    reportLag(options.cluster.counters, () => this.claims ?? []);
  }

  /** Throws unless a broker answers and some wanted topic exists. */
  findTopics(): Promise<void> {
    const look = async (): Promise<void> => {
      await this.#subscription.refresh();
      if (this.#subscription.current.length === 0) throw this.#subscription.problems[0];
    };
    const mayBeCreated = (error: unknown): boolean => isPassing(error) && !isKafkaError(error, 'CONNECTION');
    return this.#cluster.retrying(CREATION_MS, look, mayBeCreated);
  }

  start(): void {
    void this.#stayInGroup();
    void this.#watchTopics();
    void this.#fetcher.run(this.#readingEnds.signal);
  }

  markSafe(claim: Claim, offset: number): void {
    claim.safe = Math.max(claim.safe, offset);
    this.progress.notify();
  }

  /** Hands over nothing more, but stays in the group to commit. Resolves when no `receive` is under way. */
  stopReading(): Promise<void> {
    this.#readingEnds.abort();
    for (const claim of this.claims ?? []) claim.reading = false;
    return this.#fetcher.idle();
  }

  /** Commits what is safe and leaves the group, if the brokers answer promptly. */
  async close(): Promise<void> {
    void this.stopReading();
    this.#closing.abort();
    const farewell = this.#commit()
      .catch(() => this.#options.log.warn('The last offsets were not committed, so the group may read some again'))
      .then(() => this.#membership.leave())
      .catch(ignore);
    await Promise.race([farewell, pause(MAX_FAREWELL_MS, this.#cluster.signal)]);
    this.#cluster.close();
    this.claims = undefined;
  }

  async #stayInGroup(): Promise<void> {
    const { signal } = this.#closing;
    for (let failures = 0; !signal.aborted; ) {
      try {
        await this.#join();
        failures = 0;
        await this.#hold();
        if (!signal.aborted) await this.#handBack();
      } catch (error) {
        if (signal.aborted) return;
        this.#drop();
        if (isRebalance(error)) continue;
        if (++failures > QUIET_FAILURES || !isPassing(error)) this.#receiver.trouble(error);
        await pause(backoffMs(failures, 2000), signal);
      }
    }
  }

  async #join(): Promise<void> {
    const subscription = this.#subscription;
    const { policy, groupId, log } = this.#options;
    await this.findTopics();
    const { current, shape } = subscription;
    const names = current.map(({ name }) => name);
    const partitions = await this.#membership.join(names, shape);
    let committed = partitions.length > 0 ? await this.#membership.committed(partitions) : undefined;
    if (committed?.size === 0) committed = await this.#options.olderOffsets?.(partitions);
    const stored = this.#receiver.stored?.(partitions);
    this.#closing.signal.throwIfAborted();
    this.#joinedShape = shape;
    this.claims = partitions.map((partition, index) => {
      const claim = new Claim(partition, {
        topicId: this.#topics.known(partition.topic)?.id ?? '',
        formerIds: subscription.formerIds(partition.topic),
        isNew: subscription.isNew(partition),
        committed: committed?.get(nameOf(partition)),
        stored: stored?.[index] ?? new Map(),
        policy,
      });
      claim.reading = !this.#readingEnds.signal.aborted;
      return claim;
    });
    log.info(`In group ${groupId}, with partitions: ${partitions.map(nameOf).sort().join(', ') || 'none'}`);
    this.#fetcher.claims = this.claims;
    this.#fetcher.wake.notify();
    this.progress.notify();
  }

  /** Commits and sends heartbeats until a rebalance is due. */
  async #hold(): Promise<void> {
    const { heartbeatMs, sessionTimeoutMs } = this.#options;
    const { signal } = this.#closing;
    let heardAt = performance.now();
    while (!signal.aborted && this.#subscription.shape === this.#joinedShape) {
      try {
        if (performance.now() >= heardAt + heartbeatMs) {
          await this.#membership.heartbeat();
          heardAt = performance.now();
        }
        const needsCommit = this.claims?.some((claim) => claim.needsCommit);
        if (needsCommit) await this.#commit().then(() => pause(COMMIT_GAP_MS, signal));
        else await this.progress.wait(signal, heardAt + heartbeatMs - performance.now());
      } catch (error) {
        if (isKafkaError(error, 'REBALANCE_IN_PROGRESS')) return;
        if (!isPassing(error) || performance.now() > heardAt + sessionTimeoutMs) throw error;
        await pause(backoffMs(2), signal);
      }
    }
  }

  /** Lets what is in flight become safe and commits it, so that the next owner repeats nothing. */
  async #handBack(): Promise<void> {
    const claims = this.claims ?? [];
    const deadline = performance.now() + Math.min(MAX_SETTLE_MS, this.#options.sessionTimeoutMs / 2);
    this.#revoke();
    while (!this.#receiver.isSettled(claims) && performance.now() < deadline && !this.#closing.signal.aborted) {
      await this.progress.wait(this.#closing.signal, COMMIT_GAP_MS);
    }
    await this.#commit();
    this.claims = undefined;
  }

  #revoke(): void {
    for (const claim of this.claims ?? []) claim.reading = false;
    this.#receiver.revoking?.();
  }

  #drop(): void {
    if (this.claims) this.#revoke();
    this.claims = undefined;
  }

  /** One at a time, so that a lower offset never lands after a higher one. */
  #commit(): Promise<void> {
    return this.#commits.run(async () => {
      const claims = (this.claims ?? []).filter((claim) => claim.needsCommit && !this.#isDeleted(claim));
      if (claims.length === 0) return;
      const began = performance.now();
      const offsets = claims.map(({ topic, partition, safe, lineage }) => ({
        topic,
        partition,
        offset: safe,
        metadata: lineage,
      }));
      await this.#membership.commit(offsets);
      for (const [index, claim] of claims.entries()) {
        if (claim.lineage === offsets[index].metadata) claim.committed = offsets[index].offset;
      }
      this.#options.cluster.counters.add('KafkaCommitTimer', Math.round(performance.now() - began));
      this.#fetcher.wake.notify();
      this.#receiver.committed?.();
    });
  }

  #isDeleted({ topic, topicId }: Claim): boolean {
    return this.#topics.known(topic)?.id !== topicId;
  }

  async #watchTopics(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      await pause(this.#options.cluster.metadataMaxAgeMs, signal);
      if (signal.aborted || !this.claims) continue;
      await this.#subscription.refresh().catch(ignore);
      for (const problem of this.#subscription.problems) this.#receiver.trouble(problem);
      this.progress.notify();
      await this.#fetcher.measureLag();
    }
  }
}
