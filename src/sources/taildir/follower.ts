import { basename, dirname } from 'node:path';
import type { ComponentContext } from '../../core/component.ts';
import { describeError, hasCode } from '../../core/errors.ts';
import { PRINT_BYTES } from './content-print.ts';
import { findPackedCopy, isShortCopy, isWholeCopy, peek } from './copies.ts';
import { DirectoryView, type Entry } from './directory-view.ts';
import type { FileTable } from './file-table.ts';
import type { Matcher } from './matcher.ts';
import type { OpenFiles } from './open-files.ts';
import { beforePacking, statesSize } from './packing.ts';
import { shapeOf } from './rotation-names.ts';
import type { TailedFile } from './tailed-file.ts';

/** A sign that files were rotated at some path, and so that there may be some that we never saw there. */
export interface Rotation {
  readonly since: number;
  /** The file of that line that we knew, for its group and path. */
  readonly like: TailedFile;
  /** The shape of the name that rotation gave it, if it was found. */
  readonly shape: string | undefined;
}

/** Finds out what has become of the files that we know: grown, renamed, truncated, compressed or deleted. */
export class Follower {
  /** By live path. They stay until a scan has dealt with them. */
  readonly rotations: Map<string, Rotation> = new Map();
  /** The ids of files whose old content is gone. */
  readonly truncated: Set<string> = new Set();
  readonly #table: FileTable;
  readonly #open: OpenFiles;
  readonly #matcher: Matcher;
  readonly #context: ComponentContext;

  constructor(table: FileTable, open: OpenFiles, matcher: Matcher, context: ComponentContext) {
    this.#table = table;
    this.#open = open;
    this.#matcher = matcher;
    this.#context = context;
  }

  follow(view: DirectoryView): void {
    const troubled = [...this.#table.all].filter((file) => !this.#isInPlace(file, view));
    this.#noteNewLiveFiles(view);
    // A file that a listing misses in mid-rename would be found only after the newer ones.
    const astir = [...troubled.flatMap(({ record }) => [record.at, record.live]), ...this.rotations.keys()];
    if (astir.length === 0) return;
    for (const path of astir) view.listing(dirname(path)).settle();
    // Newest first: where two records name one inode, the older one's content has gone elsewhere.
    const files = [...this.#table.all].sort((a, b) => Number(b.stream) - Number(a.stream));
    let matches: Map<string, Entry> | undefined;
    const amongMatches = (inode: string): Entry | undefined => {
      matches ??= this.#matchesByInode();
      return matches.get(inode);
    };
    const lost = files.filter((file) => !this.#isInPlace(file, view) && !this.#isElsewhere(file, view, amongMatches));
    for (const file of lost.reverse()) this.#seekCopy(file, view);
  }

  /** While a line had no live file, one may have come and been rotated, with no trace in the files that we know. */
  #noteNewLiveFiles(view: DirectoryView): void {
    for (const file of this.#table.all) {
      const { at, live } = file.record;
      const entry = file.isRotated && file === this.#table.lineAt(live).at(-1) && view.entry(live);
      if (entry && !this.#table.withId(entry.id)) this.#noteRotation(file, at === live ? undefined : view.entry(at));
    }
  }

  /** With a new view, as a file may have moved to a directory that this scan has listed already. */
  #matchesByInode(): Map<string, Entry> {
    const sightings = this.#matcher.find(new DirectoryView(this.#context.log)).values();
    return new Map([...sightings].map(({ entry }) => [entry.inode, entry]));
  }

  #isInPlace(file: TailedFile, view: DirectoryView): boolean {
    const entry = view.entry(file.record.at);
    if (file.isOrphan) return file.fd !== undefined && file.notIn.at(-1) !== file.id && entry?.id !== file.id;
    if (entry?.inode !== file.record.inode) return false;
    if (entry.id === file.id && entry.changed === file.checkedAt && entry.size === file.diskSize) return true;
    // A file that was empty can have been filled, copied and truncated without a trace in itself.
    if (file.record.print?.head[0] === 0 && entry.modified > file.record.since) this.#noteRotation(file);
    return this.#holdsOurContent(file, entry);
  }

  #isElsewhere(file: TailedFile, view: DirectoryView, amongMatches: (inode: string) => Entry | undefined): boolean {
    if (file.isOrphan && file.fd === undefined) return false;
    const entry = this.#findInode(file, view);
    const moved = entry ?? amongMatches(file.record.inode);
    if (moved && moved.path !== file.record.at && this.#holdsOurContent(file, moved)) {
      this.#noteRotation(file, moved);
      return true;
    }
    if (entry || file.fd === undefined || !file.checkContent(file.fd, true)) return false;
    this.#noteRotation(file);
    file.measure(file.fd);
    file.isOrphan = true;
    file.activeAt = Date.now();
    this.#table.update(file, { matches: false, mayBeShort: true });
    return true;
  }

  #findInode({ record }: TailedFile, view: DirectoryView): Entry | undefined {
    const inDirectoryOf = (path: string): Entry | undefined => view.listing(dirname(path)).withInode(record.inode);
    return inDirectoryOf(record.at) ?? inDirectoryOf(record.live);
  }

  /** If `entry` is the file, with what we have read of it, the record now points there. */
  #holdsOurContent(file: TailedFile, entry: Entry): boolean {
    const { at, born } = file.record;
    const owner = this.#table.withId(entry.id);
    if (owner && owner !== file && Number(owner.stream) > Number(file.stream)) return false;
    if (file.fd === undefined && born !== 0 && entry.born !== 0 && born !== entry.born) return false;
    const wasMoved = at !== entry.path;
    const check = (fd: number): boolean => {
      const isIntact = file.checkContent(fd, wasMoved);
      if (isIntact) file.measure(fd);
      return isIntact;
    };
    try {
      if (!(file.fd === undefined ? peek(entry, check) : check(file.fd))) return false;
      file.checkedAt = entry.changed;
    } catch (error) {
      // Its position is kept for when it can be read again.
      if (!hasCode(error, 'EACCES', 'EPERM')) throw error;
      this.#context.log.warn(describeError(error));
    }
    this.#moveTo(file, entry);
    return true;
  }

  #moveTo(file: TailedFile, entry: Entry): void {
    if (file.record.at === file.record.live && entry.path !== file.record.at) file.activeAt = Date.now();
    file.isOrphan = false;
    this.#table.identify(file, entry.id);
    this.#table.update(file, { at: entry.path, inode: entry.inode, born: entry.born });
  }

  /** The file's content is gone from its inode. After copytruncate or gzip it lives on in a copy. */
  #seekCopy(file: TailedFile, view: DirectoryView): void {
    const { since, live, at } = file.record;
    const sameInode = file.isOrphan ? undefined : this.#findInode(file, view);
    const isFromBeforeStart = file.id === '' && !file.isOrphan;
    const mayHaveUnread = isFromBeforeStart ? at === live && !file.record.unpacked : file.size > file.offset;
    if (sameInode) this.truncated.add(sameInode.id);
    const candidates = [...new Set([...view.rotationsOf(live), ...view.rotationsOf(at)])]
      .filter((entry) => !this.#table.withId(entry.id) && entry.id !== sameInode?.id && entry.changed >= since)
      .sort((a, b) => a.modified - b.modified);
    const copy =
      candidates.find((entry) => (sameInode || file.offset > PRINT_BYTES) && isWholeCopy(file, entry)) ??
      candidates.find((entry) => sameInode && isShortCopy(file, entry));
    const packed = copy ? undefined : findPackedCopy(file, candidates);
    // A file that was empty has no print to be known by. What gzip made of it is read as a rotation that we never saw.
    const wasEmpty = at === live && file.record.print?.head[0] === 0;
    const unseen = candidates.find(({ path, modified }) => wasEmpty && beforePacking(path) && modified >= since);
    this.#open.close(file);
    if (at === live || copy || packed || file.notIn.length > 0) this.#noteRotation(file, copy ?? packed ?? unseen);
    if (packed) {
      this.#moveToPacked(file, packed, sameInode !== undefined && sameInode.born === file.record.born);
      return;
    }
    if (copy && isWholeCopy(file, copy)) {
      this.#moveTo(file, copy);
      file.readTo = file.offset;
      file.diskSize = copy.size;
      file.packing = undefined;
      return;
    }
    this.#table.remove(file);
    if (copy) {
      // We read on between the copy and the truncation. Offsets cannot go back, so the copy becomes a file of its own.
      const record = { ...file.record, at: copy.path, born: 0, print: undefined };
      this.#holdsOurContent(this.#table.add(Math.min(copy.size, file.offset), record), copy);
    } else if (mayHaveUnread && !unseen) {
      this.#context.counters.add('GapCount');
      const what = sameInode ? 'was truncated or replaced' : 'is gone';
      this.#context.log.warn(`${at} ${what}. Anything that it held after byte ${file.offset} was not read`);
    }
  }

  #moveToPacked(file: TailedFile, entry: Entry, wasTruncated: boolean): void {
    // A file that was read to its end, as most are, need not be unpacked to learn that.
    const isDone = peek(entry, (fd) => statesSize(fd, entry.size, file.offset));
    const mayBeShort = file.record.mayBeShort || (wasTruncated && !file.packing) || undefined;
    this.#moveTo(file, entry);
    this.#table.update(file, { mayBeShort, unpacked: isDone ? [entry.size, file.offset] : undefined });
    file.readTo = file.offset;
    file.diskSize = entry.size;
    file.packing = 'gzip';
  }

  #noteRotation(file: TailedFile, foundAt?: Entry): void {
    const known = this.rotations.get(file.record.live);
    this.rotations.set(file.record.live, {
      since: Math.min(file.record.since, known?.since ?? Infinity),
      like: file,
      shape: foundAt ? shapeOf(basename(foundAt.path)) : known?.shape,
    });
  }
}
