import { type FileHandle, open, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { PRIVATE_FILE, syncDirectory, writeFully } from '../../core/durable-files.ts';
import { hasCode } from '../../core/errors.ts';
import { ignore } from '../../core/waiting.ts';
import { FILE_HEADER } from '../../formats/frame-file.ts';
import { encodeFrame, encodePayload, type Payload } from '../../formats/frames.ts';
import type { Directories } from './directories.ts';
import { type LogState, newSegmentFile, type Segment, type SegmentFile } from './log-state.ts';
import type { Recovered } from './recovery.ts';
import { RESERVE_SPENT_BYTES, Reserves } from './reserves.ts';

export interface FrameToWrite {
  readonly payload: Payload;
  readonly count: number;
}

interface Active {
  readonly segment: Segment;
  readonly file: FileHandle;
  readonly snapshotBytes: number;
  readonly isReserve: boolean;
  /** Where the zeros that lie ahead of the frames end, or 0. */
  paddedTo: number;
}

// A sync that need not record a new file size is up to twice as fast, so small puts write zeros for those after them.
const PADDING = Buffer.alloc(64 << 10);
const MAX_PADDED_WRITE_BYTES = 16 << 10;

/**
 * Owns the end of the log. A segment whose write or sync has failed is never written again: the kernel may have dropped
 * its pages, and a second sync would report success for them. On a full disk, takes go on in the reserves.
 */
export class SegmentWriter {
  readonly #state: LogState;
  readonly #directories: Directories;
  readonly #maxBytes: number;
  readonly #reserves: Reserves;
  #active: Active | undefined;
  #snapshotId: number;
  #lastId: number;
  #ranOutOfSpace = false;

  constructor({ state, snapshotId }: Recovered, directories: Directories, maxBytes: number) {
    this.#state = state;
    this.#directories = directories;
    this.#maxBytes = maxBytes;
    this.#reserves = new Reserves(directories.dataDirs[0]);
    this.#snapshotId = snapshotId;
    this.#lastId = state.segments.at(-1)?.id ?? 0;
  }

  /** Bytes of transactions in the segment being written. */
  get usedBytes(): number {
    return this.#active ? this.#active.segment.length - this.#active.snapshotBytes : 0;
  }

  /** How much the next write may hold. */
  get roomBytes(): number {
    return this.#isFull() ? this.#maxBytes : this.#maxBytes - this.usedBytes;
  }

  /** Carries on in the newest segment, which needs no free space. */
  async open(isReserve: boolean): Promise<void> {
    const segment = this.#state.segments.at(-1);
    if (segment?.id !== this.#snapshotId) return;
    this.#active = { segment, file: await open(segment.path, 'r+'), snapshotBytes: 0, isReserve, paddedTo: 0 };
    await syncDirectory(dirname(segment.path));
  }

  /** Writes and syncs frames. Returns where each ends. If it throws, none of them counts. */
  async write(frames: readonly FrameToWrite[]): Promise<{ segment: Segment; ends: number[] }> {
    const hasPuts = frames.some((frame) => frame.count > 0);
    const active = await this.#activeFor(hasPuts);
    const { segment, file } = active;
    const buffers: Buffer[] = [];
    const ends: number[] = [];
    let sequence = this.#state.nextSequence;
    let end = segment.length;
    for (const { payload, count } of frames) {
      const frame = encodeFrame(payload, { sequence, count, syncedTo: segment.length }, segment.salt);
      buffers.push(...frame);
      sequence += count;
      end += frame[0].length + payload.length;
      ends.push(end);
    }
    if (hasPuts && end > active.paddedTo && end - segment.length < MAX_PADDED_WRITE_BYTES) {
      const padding = PADDING.subarray(0, this.roomBytes);
      buffers.push(padding);
      active.paddedTo = end + padding.length;
    }
    try {
      await writeFully(file, buffers, segment.length);
      await file.datasync();
    } catch (error) {
      this.#ranOutOfSpace = hasCode(error, 'ENOSPC');
      await file.truncate(segment.length).catch(ignore);
      await this.close().catch(ignore);
      throw error;
    }
    segment.length = end;
    return { segment, ends };
  }

  /** Begins a new segment, so that the present one can be deleted. */
  async roll(): Promise<Active> {
    await this.#reserves.replenish(this.#active?.snapshotBytes ?? 0);
    const target = newSegmentFile(this.#directories.forSegment(this.#lastId + 1), ++this.#lastId);
    return this.#begin(target, open(target.path, 'wx', PRIVATE_FILE), false);
  }

  /** Takes drained segments off the list, and returns for each the step that disposes of its file. */
  retireDrained(): (() => Promise<void>)[] {
    const state = this.#state;
    const drained = state.segments.filter(({ id }, index) => id < this.#snapshotId && state.isDrained(index));
    const disposals = drained.map((segment) => {
      const heldEvents = segment.first < state.segments[state.segments.indexOf(segment) + 1].first;
      return async () => {
        if (heldEvents || !(await this.#reserves.reclaim(segment.path))) await rm(segment.path, { force: true });
      };
    });
    if (drained.length > 0) state.segments = state.segments.filter((segment) => !drained.includes(segment));
    return disposals;
  }

  async close(): Promise<void> {
    const active = this.#active;
    this.#active = undefined;
    if (active && active.paddedTo > active.segment.length)
      await active.file.truncate(active.segment.length).catch(ignore);
    await active?.file.close();
  }

  #isFull(): boolean {
    // With very many marks, small segments would be mostly snapshots.
    return this.usedBytes >= Math.max(this.#maxBytes, 2 * (this.#active?.snapshotBytes ?? 0));
  }

  async #activeFor(hasPuts: boolean): Promise<Active> {
    const active = this.#active;
    if (hasPuts) {
      const directories = this.#directories;
      const crowded = active && directories.dataDirs.length > 1 && !directories.hasSpace(dirname(active.segment.path));
      const betterElsewhere = crowded && directories.dataDirs.some((directory) => directories.hasSpace(directory));
      return active && !active.isReserve && !betterElsewhere && !this.#isFull() ? active : this.roll();
    }
    const isSpent = active?.isReserve && this.usedBytes >= RESERVE_SPENT_BYTES;
    if (active && !isSpent && !this.#isFull()) return active;
    // What is left of a full disk may do for a new segment's snapshot, and not for the takes after it.
    const reserve = !active && this.#ranOutOfSpace ? await this.#beginReserve() : undefined;
    if (reserve) return reserve;
    return this.roll().catch(async (error) => {
      const fallback = ((isSpent || !this.#active) && (await this.#beginReserve())) || this.#active;
      if (!fallback) throw error;
      return fallback;
    });
  }

  async #beginReserve(): Promise<Active | undefined> {
    const reserve = await this.#reserves.claim(++this.#lastId);
    return reserve && this.#begin(reserve, open(reserve.path, 'r+'), true);
  }

  async #begin(target: SegmentFile, opening: Promise<FileHandle>, isReserve: boolean): Promise<Active> {
    const file = await opening;
    const first = this.#state.nextSequence;
    let length: number;
    try {
      const snapshot = await encodePayload(this.#state.snapshot(isReserve));
      const frame = encodeFrame(snapshot, { sequence: first, count: 0, syncedTo: 0 }, target.salt);
      length = await writeFully(file, [FILE_HEADER, ...frame], 0);
      await file.datasync();
      await syncDirectory(dirname(target.path));
    } catch (error) {
      await file.close().catch(ignore);
      // If the stillborn segment came back after a crash, its snapshot would hide what is written to the old one later.
      await rm(target.path)
        .then(() => syncDirectory(dirname(target.path)))
        .catch(() => this.close());
      throw error;
    }
    await this.close().catch(ignore);
    const segment = { ...target, first, length };
    this.#state.segments.push(segment);
    this.#snapshotId = target.id;
    this.#active = { segment, file, snapshotBytes: length, isReserve, paddedTo: 0 };
    return this.#active;
  }
}
