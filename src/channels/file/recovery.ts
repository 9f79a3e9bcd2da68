import { type FileHandle, open, rm } from 'node:fs/promises';
import { readRange, withFile, writeFully } from '../../core/durable-files.ts';
import { hasCode } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import { FILE_HEADER, FrameScanner, refuseNewerFormat } from '../../formats/frame-file.ts';
import { decodeNote, type FrameHeader } from '../../formats/frames.ts';
import { LogState, type Note, type SegmentFile } from './log-state.ts';

export interface Recovered {
  readonly state: LogState;
  /** The id of the newest segment with a sound snapshot, or 0. Only older ones may be deleted. */
  readonly snapshotId: number;
  readonly endsInReserve: boolean;
}

type Mode = 'mend' | 'look';

interface Commit {
  readonly header: FrameHeader;
  readonly note: Note;
  readonly start: number;
  readonly end: number;
}

/**
 * Rebuilds the state from the newest snapshot and the frames after it, and cuts off what a crash left unfinished.
 * To `look` is to come to the same state and change no file.
 */
export async function recover(files: readonly SegmentFile[], log: Log, mode: Mode = 'mend'): Promise<Recovered> {
  const tail: { file: SegmentFile; commits: Commit[] }[] = [];
  for (const file of files.toReversed()) {
    const opening = open(file.path, mode === 'mend' ? 'r+' : 'r');
    const commits = await withFile(opening, (handle) => readCommits(handle, file, log, mode));
    if (commits.length > 0) tail.unshift({ file, commits });
    else if (mode === 'mend') await rm(file.path);
    if (commits[0]?.note.snapshot) break;
  }

  const state = new LogState();
  const base = tail[0]?.commits[0];
  const snapshot = base?.note.snapshot;
  if (snapshot) {
    state.channelId = snapshot.channelId;
    const listed = new Map(snapshot.segments.map(([id, first, length]) => [id, { first, length }]));
    for (const file of files.filter(({ id }) => id < tail[0].file.id)) {
      const bounds = listed.get(file.id);
      if (bounds) state.segments.push({ ...file, ...bounds });
      else if (mode === 'mend') await rm(file.path);
    }
  } else if (base) {
    log.warn('No snapshot is sound. The state is rebuilt from the frames that remain, and some events may be repeated');
    state.consumed.add([0, base.header.sequence]);
  }
  for (const { file, commits } of tail) {
    state.segments.push({ ...file, first: commits[0].header.sequence, length: commits[commits.length - 1].end });
    for (const { header, note } of commits) state.apply(note, header.sequence + header.count);
  }
  return { state, snapshotId: snapshot ? tail[0].file.id : 0, endsInReserve: snapshot?.isReserve ?? false };
}

async function readCommits(handle: FileHandle, file: SegmentFile, log: Log, mode: Mode): Promise<Commit[]> {
  await refuseNewerFormat(handle, file.path);
  const { size } = await handle.stat();
  const scanner = new FrameScanner(handle, file.salt);
  const sound: Commit[] = [];
  const damageStarts: number[] = [];
  for (let stretch = await scanner.next(size); stretch; stretch = await scanner.next(size)) {
    const { frame, start, end } = stretch;
    const note = frame && (await decodeNote(frame.payload).catch(() => undefined));
    if (frame && note) sound.push({ header: frame.header, note: note as Note, start, end });
    else damageStarts.push(start);
  }

  // Damage that a later frame saw synced came afterwards, and the reader steps over it. Any other is a write that was
  // cut short. Frames behind it were never acknowledged, and keeping them would move positions past missing events.
  const provenSynced = sound.at(-1)?.header.syncedTo ?? 0;
  const tornAt = damageStarts.find((start) => start >= provenSynced) ?? size;
  const commits = sound.filter(({ start }) => start < tornAt);
  if (mode === 'look') return commits;
  const end = commits.at(-1)?.end ?? FILE_HEADER.length;
  if (end < size && commits[0]?.note.snapshot?.isReserve) {
    await writeFully(handle, [Buffer.alloc(size - end)], end);
  } else if (end < size) {
    const unfinished = (await readRange(handle, end, size - end)).findLastIndex((byte) => byte !== 0) + 1;
    if (unfinished > 0) log.info(`Cut ${unfinished} bytes of an unfinished write from the end of ${file.path}`);
    await handle.truncate(end);
  }
  await secure(handle, commits.at(-1)?.header.syncedTo ?? end, end);
  return commits;
}

/**
 * After a kill, the last frames may be only in the page cache, and nothing may build on them before they are on the
 * disk. If their sync failed, the kernel takes their pages for written, so they are written again.
 */
async function secure(handle: FileHandle, start: number, end: number): Promise<void> {
  await writeFully(handle, [await readRange(handle, start, end - start)], start).catch((error) => {
    // A full copy-on-write volume must not keep the channel from draining.
    if (!hasCode(error, 'ENOSPC')) throw error;
  });
  await handle.datasync();
}
