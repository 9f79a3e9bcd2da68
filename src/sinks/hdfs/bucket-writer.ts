import type { Destination, FileSystem } from '../../clients/stores/store.ts';
import type { ComponentContext } from '../../core/component.ts';
import { hasCode } from '../../core/errors.ts';
import type { Delivery, PendingWrite, SinkSession } from '../../core/sink.ts';
import { ignore } from '../../core/waiting.ts';
import type { Resolver } from '../../formats/path-escapes/index.ts';
import type { BucketFile, Share } from './bucket-file.ts';
import { Buckets, type RollRules } from './buckets.ts';
import type { FileFormat } from './file-formats.ts';
import { type Naming, newNames, nextNumber } from './file-names.ts';
import { Ledger } from './ledger.ts';
import { type FileMark, keyOf, MARKS_VERSION, PROGRESS, type Progress, readMarks } from './marks.ts';
import { changesFor, recover } from './recovery.ts';
import { type Pile, Sorter } from './sorter.ts';

export interface WriterOptions {
  readonly context: ComponentContext;
  readonly destination: Destination;
  readonly resolver: Resolver;
  readonly format: FileFormat;
  readonly naming: Naming;
  readonly rules: RollRules;
  /** Differs between two configs that would not write the same files. */
  readonly style: string;
}

/** What one session of a sink leaves for the next. */
export interface Legacy {
  /** Whether the marks have been kept in this process, and so are current whatever the channel. */
  marksAreCurrent: boolean;
  readonly foreignPaths: Set<string>;
  /** Reserved files that an old request may still make, empty. */
  readonly unmade: FileMark[];
}

/** Events that come again do so at once. If none has for this long, something else has taken them. */
const RESUME_PATIENCE_MS = 5000;
const LATE_REQUEST_MS = 10_000;
/** Each look at the clock goes through all open files, so those that fall due this close together share one. */
const ROLL_GRAIN_MS = 100;

/** One session of the sink: it recovers what the last one left, and then writes each take into its buckets' files. */
export class BucketWriter {
  /** How many files the latest take went to. */
  lastFileCount = 0;
  readonly #options: WriterOptions;
  readonly #session: SinkSession;
  readonly #legacy: Legacy;
  readonly #ledger: Ledger;
  readonly #buckets: Buckets;
  readonly #sorter: Sorter;
  #progress: Progress;
  #period: string | undefined;
  #cancelRoll: (() => void) | undefined;
  #cancelPatience: (() => void) | undefined;

  constructor(options: WriterOptions, session: SinkSession, legacy: Legacy) {
    const { context, destination, resolver, format, rules, style } = options;
    this.#options = options;
    this.#session = session;
    this.#legacy = legacy;
    this.#ledger = new Ledger(session, context, destination);
    this.#buckets = new Buckets(rules, (file, reason) => this.#ledger.retire(file, reason));
    this.#sorter = new Sorter(resolver, format, this.#ledger, destination.directory);
    this.#progress = { version: MARKS_VERSION, channelId: session.channelId, style, sequence: 0, clock: 0, number: 0 };
    context.counters.gauge('OpenFileCount', () => this.#buckets.openCount);
  }

  async recover(): Promise<void> {
    const { format, naming, style, destination } = this.#options;
    const { soleSink, channelId, keepsMarks, marks } = this.#session;
    const legacy = this.#legacy;
    const { progress, files } = readMarks(marks);
    const comeAgain = soleSink && (keepsMarks || legacy.marksAreCurrent) && progress?.channelId === channelId;
    this.#progress = { ...(progress ?? this.#progress), channelId, style, number: nextNumber(progress?.number) };
    const unmade = await recover(files, {
      ...this.#options,
      ledger: this.#ledger,
      buckets: this.#buckets,
      canResume: comeAgain && progress?.style === style && format.perEvent && !naming.stagingDir,
      foreignPaths: legacy.foreignPaths,
      actsLate: destination.traits.actsLate,
    });
    legacy.marksAreCurrent = true;
    legacy.foreignPaths.clear();
    for (const mark of unmade) legacy.unmade.push(mark);
    if (legacy.unmade.length > 0) this.#session.schedule(LATE_REQUEST_MS, () => this.#removeLateFiles());
    this.#waitForRepeats();
  }

  async write(delivery: Delivery): Promise<PendingWrite> {
    const { runs } = delivery;
    const buckets = this.#buckets;
    await this.#ledger.whenRoom();
    if (runs[0].sequence !== this.#progress.sequence) buckets.endResuming('all');
    const { isResuming } = buckets;
    const clock = isResuming ? this.#progress.clock : Date.now();

    const fresh: BucketFile[] = [];
    const shares = (await this.#sorter.sort(delivery, clock)).flatMap((pile) =>
      buckets.assign(pile.key, pile.batches, () => fresh[fresh.push(this.#newFile(pile)) - 1]),
    );
    this.lastFileCount = shares.length;
    await this.#reserve(fresh, clock, runs[0].sequence);
    const last = runs[runs.length - 1];
    this.#progress = { ...this.#progress, sequence: last.sequence + last.batch.count };
    delivery.mark(PROGRESS, this.#progress);
    const confirmed = Promise.all(shares.map((share) => this.#append(share, delivery)));
    // The runtime does not look at it if the session has failed meanwhile.
    confirmed.catch(ignore);
    buckets.rollExcess();
    this.#ledger.closeRetired();
    if (!this.#cancelRoll) this.#rollWhenDue();
    if (isResuming) {
      await confirmed;
      buckets.endResuming('caught up');
      this.#ledger.closeRetired();
      this.#waitForRepeats();
    }
    return { confirmed };
  }

  /** Resolves once every open file is in the destination, under its final name. */
  finish(): Promise<void> {
    this.#buckets.rollAll();
    return this.#ledger.finishRetired();
  }

  close(): Promise<void> {
    return this.#ledger.close(async () => {
      await this.finish();
      await this.#removeLateFiles();
    });
  }

  #newFile({ bucket, variant }: Pile): BucketFile {
    const { naming, format } = this.#options;
    const names = newNames(naming, bucket);
    const terminator = naming.stagingDir ? undefined : format.terminator;
    const mark = { ...names, id: names.number, isSpool: format.isSpool, terminator, length: 0, events: 0, bytes: 0 };
    return this.#ledger.track(mark, format.newFile(variant));
  }

  /** Syncs all that recovery would need to make this write again: the names of its new files, and the clock. */
  async #reserve(fresh: readonly BucketFile[], clock: number, sequence: number): Promise<void> {
    const { naming, resolver } = this.#options;
    const period = resolver.periodOf(clock);
    if (fresh.length === 0 && period === this.#period) return;
    const { store, limit } = this.#ledger;
    if (store.kind === 'files' && !naming.stagingDir) {
      await limit.map(fresh, async (file) => {
        while (await store.kindOf(file.path)) file.mark = { ...file.mark, ...newNames(naming, file.mark.bucket) };
      });
    }
    const number = fresh.reduce((highest, { mark }) => Math.max(highest, mark.number), this.#progress.number);
    this.#progress = { ...this.#progress, sequence, clock, number };
    this.#period = period;
    await this.#ledger.checkpoint({ ...changesFor(fresh.map((file) => file.mark)), [PROGRESS]: this.#progress });
  }

  async #append(share: Share, delivery: Delivery): Promise<void> {
    try {
      await share.file.append(share, delivery.reject, (mark) => delivery.mark(keyOf(mark), mark));
      this.#options.context.counters.add('FileWriteCount');
    } catch (error) {
      const { path } = share.file;
      // An empty file of our own may have turned up late. Any other is not ours to mend.
      const isOwn = this.#legacy.unmade.some((mark) => mark.inUsePath === path);
      if (hasCode(error, 'EEXIST') && !isOwn) this.#legacy.foreignPaths.add(path);
      throw error;
    }
  }

  /** One timer serves all files: a newer file is never due before the time for which it is set. */
  #rollWhenDue(): void {
    const { intervalMs, idleMs } = this.#options.rules;
    const waitMs = Math.min(
      Math.max(this.#buckets.rollDue(), ROLL_GRAIN_MS),
      intervalMs || Number.POSITIVE_INFINITY,
      idleMs || Number.POSITIVE_INFINITY,
    );
    this.#ledger.closeRetired();
    const isNeeded = this.#buckets.openCount > 0 && Number.isFinite(waitMs);
    this.#cancelRoll = isNeeded ? this.#session.schedule(waitMs, async () => this.#rollWhenDue()) : undefined;
  }

  #waitForRepeats(): void {
    this.#cancelPatience?.();
    if (!this.#buckets.isResuming) return;
    this.#cancelPatience = this.#session.schedule(RESUME_PATIENCE_MS, async () => {
      this.#buckets.endResuming('all');
      this.#ledger.closeRetired();
    });
  }

  async #removeLateFiles(): Promise<void> {
    const store = this.#ledger.store as FileSystem;
    for (const mark of [...this.#legacy.unmade]) {
      const isInUse = this.#session.marks.has(keyOf(mark));
      if (!isInUse && (await store.readSmall(mark.inUsePath, 0))) await store.remove(mark.inUsePath);
      this.#legacy.unmade.shift();
    }
  }
}
