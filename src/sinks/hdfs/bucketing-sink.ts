import { LOCAL_TRAITS } from '../../clients/stores/local.ts';
import type { Delivery, PendingWrite, Sink, SinkSession } from '../../core/sink.ts';
import { BucketWriter, type Legacy, type WriterOptions } from './bucket-writer.ts';
import { countStaged } from './marks.ts';

/** A small write is over before the collector has kept its buffers. But each file costs a sync, so it needs a share. */
const LEAST_LOCAL_BYTES = 2 << 20;
const LOCAL_BYTES_PER_FILE = 64 << 10;

export class BucketingSink implements Sink {
  readonly batchSize: number | undefined;
  /** Small takes queue up behind a slow store, and go out together. Their bytes are limited in any case. */
  readonly maxPendingWrites = 4096;
  readonly needsDurableMarks: boolean;
  readonly #options: WriterOptions;
  readonly #mostBytes: number;
  readonly #writesLocally: boolean;
  readonly #legacy: Legacy = { marksAreCurrent: false, foreignPaths: new Set(), unmade: [] };
  #writer: BucketWriter | undefined;

  constructor(options: WriterOptions) {
    const { destination, naming, rules, format } = options;
    const traits = naming.stagingDir ? LOCAL_TRAITS : destination.traits;
    const { gatherBytes, filesPerWrite } = traits;
    this.#options = options;
    this.#writesLocally = traits === LOCAL_TRAITS;
    this.#mostBytes = Math.min(gatherBytes, rules.bytes * filesPerWrite || gatherBytes);
    this.batchSize = rules.count > 0 ? Math.min(rules.count * filesPerWrite, gatherBytes >> 4) : undefined;
    // Lines show where a torn end begins. In any other file, only the committed length does.
    this.needsDurableMarks = format.terminator === undefined || naming.stagingDir !== undefined;
  }

  get gatherBytes(): number {
    if (!this.#writesLocally) return this.#mostBytes;
    const fileCount = this.#writer?.lastFileCount ?? 0;
    return Math.min(this.#mostBytes, Math.max(LEAST_LOCAL_BYTES, fileCount * LOCAL_BYTES_PER_FILE));
  }

  async open(session: SinkSession): Promise<void> {
    const { counters } = this.#options.context;
    if (!this.#writer) counters.add('EventStagedEarlierCount', countStaged(session.marks));
    counters.gauge('StagedEventCount', () => countStaged(session.marks));
    this.#writer = new BucketWriter(this.#options, session, this.#legacy);
    await this.#writer.recover();
  }

  write(delivery: Delivery): Promise<PendingWrite> {
    return (this.#writer as BucketWriter).write(delivery);
  }

  finish(): Promise<void> {
    return (this.#writer as BucketWriter).finish();
  }

  async close(): Promise<void> {
    await this.#writer?.close();
  }
}
