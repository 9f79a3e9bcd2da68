import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Load, loadOf } from '../../core/batch.ts';
import { Channel, type ChannelLimits, countEvents } from '../../core/channel.ts';
import type { ComponentContext } from '../../core/component.ts';
import { IllegalStateError } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import type { Marks } from '../../core/marks.ts';
import { type Range, RangeSet, rangesOf } from '../../core/ranges.ts';
import { RunQueue } from '../../core/run-queue.ts';
import type { Run, Work } from '../../core/transaction.ts';
import { ignore } from '../../core/waiting.ts';
import { CatchUp } from './catch-up.ts';
import { Directories } from './directories.ts';
import { GroupCommit } from './group-commit.ts';
import { type Damage, LogReader, saveDamage } from './log-reader.ts';
import { LogState } from './log-state.ts';
import { recover } from './recovery.ts';
import { SegmentWriter } from './segment-writer.ts';
import { LOG_SETTINGS, type LogSettings } from './settings.ts';

const MAX_TRANSACTION_BYTES = 1 << 30;
const MAX_UNSYNCED_BYTES = 8 << 20;
/** Fresh events stay in memory while the sinks are no further behind than this. */
const MAX_QUEUED_BYTES = 24 << 20;
const READ_AHEAD_BYTES = 8 << 20;
// What an event and a run cost in memory beyond their bodies.
const BYTES_PER_EVENT = 16;
const BYTES_PER_RUN = 1024;
const HOUSEKEEPING_MS = 1000;
const SPACE_CHECK_BYTES = 256 << 10;
const SHED_ABOVE_BYTES = 256 << 10;

interface OpenLog {
  readonly writer: SegmentWriter;
  readonly commits: GroupCommit;
  readonly reader: LogReader;
  readonly housekeeping: NodeJS.Timeout;
}

/** A segmented log with group commit. `log-state.ts` describes its files. */
export class FileChannel extends Channel {
  readonly keepsMarks = true;
  readonly #directories: Directories;
  readonly #segmentBytes: number;
  readonly #log: Log;
  readonly #unsynced = { events: 0, bytes: 0 };
  readonly #catchUp = new CatchUp(() => this.room.notify());
  #state = new LogState();
  #waiting = new RunQueue();
  #open: OpenLog | undefined;
  #released = 0;
  #hasSpace = true;
  #bytesSinceSpaceCheck = 0;
  #sequenceAtLastLook = 0;

  constructor(context: ComponentContext, limits: ChannelLimits, settings: LogSettings) {
    super(context, limits);
    this.#directories = new Directories(settings);
    this.#segmentBytes = Math.min(settings.maxFileSize, LOG_SETTINGS.maxFileSize.default as number);
    this.#log = context.log;
    this.reportAge(
      () => this.#state.nextSequence - this.#state.consumed.firstMissing,
      () => this.#oldestSegmentTime(),
    );
  }

  get id(): string {
    return this.#state.channelId;
  }

  get size(): number {
    return this.#state.size;
  }

  get hasWaiting(): boolean {
    return this.#waiting.count > 0 || (this.#open?.reader.isBehind ?? false);
  }

  shortage(load: Load, replayable = false): string | undefined {
    const { capacity } = this.limits;
    if (this.size - this.#released + this.#unsynced.events + load.events > capacity)
      return `its capacity is ${capacity} events`;
    if (!this.#hasSpace)
      return `its disk has less than ${this.#directories.requiredSpace} bytes free (minimumRequiredSpace)`;
    if (this.#unsynced.bytes > MAX_UNSYNCED_BYTES) return 'its disk is not keeping up';
    const isCrowded = this.#open?.reader.isBehind || this.#queuedBytes() + this.#unsynced.bytes >= MAX_QUEUED_BYTES;
    return replayable && this.#catchUp.holdsBack(isCrowded) ? 'its sinks are catching up' : undefined;
  }

  override misfit(load: Load): string | undefined {
    return load.bytes > MAX_TRANSACTION_BYTES ? 'a transaction holds at most 1 GiB' : super.misfit(load);
  }

  marks(owner: string): Marks {
    return this.#state.marks.of(owner);
  }

  protected async takeRuns(maxEvents: number, maxBytes: number): Promise<Run[]> {
    const { reader } = this.#opened();
    while (this.#waiting.count === 0 && reader.isBehind) await reader.read();
    const runs = this.#waiting.take(maxEvents, maxBytes);
    // A failure here comes again, to a take that has to wait for it.
    if (reader.isBehind && this.#queuedBytes() < READ_AHEAD_BYTES) reader.read().catch(ignore);
    return runs;
  }

  protected async store({ puts, takes, marks, released }: Work, load: Load): Promise<void> {
    const { commits, reader } = this.#opened();
    const note = { takes: takes.length > 0 ? rangesOf(takes) : undefined, marks: marks.length > 0 ? marks : undefined };
    const bytes = load.bytes + load.events * BYTES_PER_EVENT + BYTES_PER_RUN;
    const countUnsynced = (sign: 1 | -1): void => {
      this.#unsynced.events += sign * load.events;
      this.#unsynced.bytes += sign * bytes;
    };
    countUnsynced(1);
    try {
      await commits.append(note, puts, (placement) => {
        countUnsynced(-1);
        this.#released -= countEvents(takes.slice(0, released));
        if (takes.length > 0) this.#catchUp.delivered(loadOf(takes.map((run) => run.batch)).bytes);
        if (load.events > 0 && this.#queuedBytes() < MAX_QUEUED_BYTES) reader.offer(placement, puts);
      });
    } catch (error) {
      countUnsynced(-1);
      this.counters.add(load.events > 0 ? 'EventPutErrorCount' : 'EventTakeErrorCount');
      throw error;
    } finally {
      if (load.events > 0) this.#checkSpaceSoon(load.bytes);
      this.room.notify();
    }
    if (load.events > 0) this.arrivals.notify();
  }

  protected restore(takes: readonly Run[], released: number): void {
    if (takes.length === 0) return;
    this.#released -= countEvents(takes.slice(0, released));
    this.#waiting.restore(takes);
    this.arrivals.notify();
  }

  protected override release(takes: readonly Run[]): void {
    this.#released += countEvents(takes);
    this.room.notify();
  }

  protected async onStart(): Promise<void> {
    const recovered = await recover(await this.#directories.open(), this.#log);
    const { state } = recovered;
    const writer = new SegmentWriter(recovered, this.#directories, this.#segmentBytes);
    await writer.open(recovered.endsInReserve);
    this.#state = state;
    this.#waiting = new RunQueue();
    this.#released = 0;
    this.#open = {
      writer,
      commits: new GroupCommit(state, writer, this.#log, () => this.#checkSpace()),
      reader: new LogReader(state, this.#waiting, (lost, damage) => this.#setAside(lost, damage)),
      housekeeping: setInterval(() => this.#keepHouse(), HOUSEKEEPING_MS).unref(),
    };
    this.#open.commits.deleteDrained();
    if (this.#directories.flumeLogs.length > 0) {
      const { importFlumeBacklog } = await import('./flume/import.ts');
      await importFlumeBacklog(this.#directories, state, this.#open.commits, {
        log: this.#log,
        counters: this.counters,
      });
    }
    this.#checkSpace();
    if (this.size > 0) this.#log.info(`Holds ${this.size} events from before`);
    this.arrivals.notify();
  }

  protected async onStop(): Promise<void> {
    const open = this.#open;
    try {
      if (!open) return;
      clearInterval(open.housekeeping);
      this.#catchUp.stop();
      await open.reader.settle();
      // An empty frame vouches for the one before it, so that later damage there is not taken for an unfinished write.
      const lastFrame = open.writer.usedBytes > 0 || this.#unsynced.bytes > 0 ? open.commits.append({}) : undefined;
      this.#open = undefined;
      await lastFrame?.catch(ignore);
      await open.commits.close();
    } finally {
      await this.#directories.close();
      this.room.notify();
    }
  }

  #opened(): OpenLog {
    if (!this.#open) throw new IllegalStateError(`Channel ${this.name} is not started`);
    return this.#open;
  }

  #oldestSegmentTime(): number | undefined {
    const { segments, consumed } = this.#state;
    const segment = segments.findLast(({ first }) => first <= consumed.firstMissing);
    return segment && statSync(segment.path, { throwIfNoEntry: false })?.mtimeMs;
  }

  #queuedBytes(): number {
    const { bytes, count, runs } = this.#waiting;
    return bytes + count * BYTES_PER_EVENT + runs * BYTES_PER_RUN;
  }

  #checkSpaceSoon(bytesPut: number): void {
    this.#bytesSinceSpaceCheck += bytesPut + BYTES_PER_RUN;
    if (this.#bytesSinceSpaceCheck > SPACE_CHECK_BYTES) this.#checkSpace();
  }

  #checkSpace(): void {
    this.#bytesSinceSpaceCheck = 0;
    const hadSpace = this.#hasSpace;
    this.#hasSpace = this.#directories.dataDirs.some((directory) => this.#directories.hasSpace(directory));
    if (hadSpace && !this.#hasSpace) this.#log.warn(`Puts must wait: ${this.shortage({ events: 0, bytes: 0 })}`);
    if (!hadSpace && this.#hasSpace) this.room.notify();
  }

  #keepHouse(): void {
    const { writer, commits } = this.#opened();
    this.#checkSpace();
    const wasQuiet = this.#sequenceAtLastLook === this.#state.nextSequence;
    this.#sequenceAtLastLook = this.#state.nextSequence;
    if (wasQuiet && this.size === 0 && writer.usedBytes > SHED_ABOVE_BYTES) commits.shed().catch(ignore);
  }

  async #setAside(lost: readonly Range[], damage: readonly Damage[]): Promise<void> {
    const directory = join(this.#directories.checkpointDir, 'damaged');
    await saveDamage(directory, damage);
    await this.#opened().commits.append({ takes: lost });
    const count = new RangeSet(lost).size;
    this.counters.drop('damaged on disk', count);
    const remains = damage.length > 0 ? `Their bytes are set aside in ${directory}` : 'Their segment is missing';
    this.#log.error(`${count} events cannot be read from the log, and are passed over. ${remains}`);
    this.room.notify();
  }
}
