/**
 * The file channel's log, format 1.
 *
 * Events are numbered from 0. The log is a row of files `segment-<id>-<salt>.log` in the data directories, each a file
 * of frames (`formats/frame-file.ts`). A segment's first frame is a snapshot of the whole state, and each later frame is
 * one transaction: the events that it put, and a note of the ranges that it took and the marks that it changed.
 *
 * So recovery reads only the newest segment, and an older one can go once its events are taken: whatever else it said
 * is in a later snapshot. Only the newest segment is ever written, and only after its last frame. Zeros may lie there.
 */
import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type MarkChange, MarkTable } from '../../core/marks.ts';
import { type Range, RangeSet } from '../../core/ranges.ts';

export interface SegmentFile {
  readonly id: number;
  readonly salt: number;
  readonly path: string;
}

export interface Segment extends SegmentFile {
  /** The number of the first event that it could hold. */
  readonly first: number;
  /** Where its committed frames end. */
  length: number;
}

export interface Snapshot {
  readonly channelId: string;
  /** The older segments. */
  readonly segments: readonly (readonly [id: number, first: number, length: number])[];
  /** Whether this segment was a reserve: space written ahead of time, for takes alone. */
  readonly isReserve: boolean;
}

export interface Note {
  readonly takes?: readonly Range[];
  readonly marks?: readonly MarkChange[];
  readonly snapshot?: Snapshot;
}

const SEGMENT_NAME = /^segment-(\d{10})-([\da-f]{8})\.log$/;

export function parseSegmentName(directory: string, name: string): SegmentFile | undefined {
  const [, id, salt] = SEGMENT_NAME.exec(name) ?? [];
  return id ? { id: Number(id), salt: Number.parseInt(salt, 16), path: join(directory, name) } : undefined;
}

export function newSegmentFile(directory: string, id: number): SegmentFile {
  const name = `segment-${String(id).padStart(10, '0')}-${randomBytes(4).toString('hex')}.log`;
  return parseSegmentName(directory, name) as SegmentFile;
}

/** What the synced frames add up to. */
export class LogState {
  channelId: string = randomUUID();
  nextSequence = 0;
  segments: Segment[] = [];
  readonly consumed: RangeSet = new RangeSet();
  readonly marks: MarkTable = new MarkTable();

  get size(): number {
    return this.nextSequence - this.consumed.size;
  }

  apply(note: Note, nextSequence: number): void {
    this.nextSequence = Math.max(this.nextSequence, nextSequence);
    for (const range of note.takes ?? []) this.consumed.add(range);
    this.marks.apply(note.marks ?? []);
  }

  snapshot(isReserve: boolean): Note {
    const segments = this.segments.map(({ id, first, length }) => [id, first, length] as const);
    return {
      takes: this.consumed.toArray(),
      marks: this.marks.all(),
      snapshot: { channelId: this.channelId, segments, isReserve },
    };
  }

  isDrained(index: number): boolean {
    const end = this.segments[index + 1]?.first ?? this.nextSequence;
    return this.consumed.missing([this.segments[index].first, end]).length === 0;
  }
}
