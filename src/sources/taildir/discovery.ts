import { basename, dirname, join } from 'node:path';
import { type ContentPrint, EMPTY_PRINT, sharePrefix, withHead } from './content-print.ts';
import { peekIfAllowed, unpacksTo } from './copies.ts';
import type { DirectoryView, Entry } from './directory-view.ts';
import { MovedError } from './directory-view.ts';
import type { FileTable } from './file-table.ts';
import type { Follower } from './follower.ts';
import type { Sighting } from './matcher.ts';
import type { OpenFiles } from './open-files.ts';
import type { TaildirOptions } from './options.ts';
import { beforePacking, readHead } from './packing.ts';
import { namesBeforeRotation, namesBeforeSuffix, shapeOf } from './rotation-names.ts';
import type { TailedFile } from './tailed-file.ts';

interface Newcomer extends Sighting {
  readonly live: string;
}

// logrotate syncs its copy before it truncates, which can take a while.
const COPY_GRACE_MS = 10_000;
// The clock that stamps files runs a tick behind the one that we read.
const CLOCK_TICK_MS = 10;

/** Finds files to follow: those that match, and those that were rotated away before we could see them. */
export class Discovery {
  /** Whether a file is held back, as it may be a copy of one that is about to be truncated or deleted. */
  awaitsCopy = false;
  readonly #table: FileTable;
  readonly #follower: Follower;
  readonly #open: OpenFiles;
  readonly #options: TaildirOptions;

  constructor(table: FileTable, follower: Follower, open: OpenFiles, options: TaildirOptions) {
    this.#table = table;
    this.#follower = follower;
    this.#open = open;
    this.#options = options;
  }

  /** Returns the new files, in the order in which to read them. */
  discover(view: DirectoryView, matches: ReadonlyMap<string, Sighting>, skipsToEnd: boolean): TailedFile[] {
    const table = this.#table;
    for (const file of table.all) table.update(file, matches.get(file.id)?.naming ?? { matches: false });
    const livePaths = new Set([...matches.values()].map(({ entry }) => entry.path));
    const unknown = [...matches.values()]
      .filter(({ entry }) => !table.withId(entry.id))
      .map((sighting) => ({ ...sighting, live: this.#livePathOf(sighting.entry, livePaths) }));
    const missed = this.#findMissed(view).filter(({ entry }) => !matches.has(entry.id));
    this.awaitsCopy = false;
    const arriving = new Set([...unknown, ...missed].map(({ entry }) => entry.id));
    const newcomers = [...unknown, ...missed].filter((newcomer) =>
      beforePacking(newcomer.entry.path)
        ? !this.#isHeldAsPacked(newcomer, view, arriving)
        : !this.#isHeldAsCopy(newcomer),
    );

    const isHistory = ({ live }: Newcomer): boolean =>
      skipsToEnd && table.lineAt(live).length === 0 && !this.#follower.rotations.has(live);
    const skipped = new Set(newcomers.filter(isHistory));
    // Prints are taken before any file is added, as a rename may yet cut this scan short.
    const added = this.#inReadingOrder(newcomers)
      .map((newcomer) => ({ newcomer, print: skipped.has(newcomer) ? undefined : this.#firstPrint(newcomer) }))
      .map(({ newcomer, print }) => this.#add(newcomer, print, view.begunAt));
    this.#follower.rotations.clear();
    this.#follower.truncated.clear();
    return added;
  }

  #livePathOf({ path }: Entry, matchingPaths: ReadonlySet<string>): string {
    const candidates = namesBeforeSuffix(basename(path)).map((name) => join(dirname(path), name));
    return candidates.find((live) => matchingPaths.has(live) || this.#table.lineAt(live).length > 0) ?? path;
  }

  #findMissed(view: DirectoryView): Newcomer[] {
    const missed = new Map<string, Newcomer>();
    for (const [live, { since, like, shape }] of this.#follower.rotations) {
      const followsScheme = (name: string): boolean =>
        shape === undefined ? namesBeforeSuffix(name).includes(basename(live)) : shapeOf(name) === shape;
      const naming = { group: like.record.group, path: like.record.path, matches: false };
      for (const entry of view.rotationsOf(live)) {
        const isMissed =
          !this.#table.withId(entry.id) && entry.modified >= since && followsScheme(basename(entry.path));
        if (isMissed) missed.set(entry.id, { entry, naming, live });
      }
    }
    return [...missed.values()];
  }

  /** Reading the copy that copytruncate has just made would send everything again. */
  #isHeldAsCopy({ entry, naming }: Newcomer): boolean {
    if (naming.matches && Date.now() - entry.changed > COPY_GRACE_MS) return false;
    const originals = this.#relativesOf(entry).filter((file) => !file.isRotated && file.checkedAt !== 0);
    for (const original of originals) {
      const fd = this.#open.open(original);
      if (peekIfAllowed(entry, (copy) => sharePrefix(copy, fd, entry.size)) ?? naming.matches) {
        this.awaitsCopy ||= naming.matches;
        return true;
      }
      if (!original.checkContent(fd, false)) throw new MovedError(original.record.at);
    }
    return false;
  }

  /** While the file that gzip read is still at hand, that one is followed. It moves to the copy when it is gone. */
  #isHeldAsPacked({ entry, naming }: Newcomer, view: DirectoryView, arriving: ReadonlySet<string>): boolean {
    const isFresh = Date.now() - entry.changed <= COPY_GRACE_MS;
    const plain = view.entry(beforePacking(entry.path) as string);
    const isFollowed = plain && (arriving.has(plain.id) || this.#table.withId(plain.id));
    // Some tools keep the time of the last write in whole seconds.
    const mayBeOriginal = isFollowed && (isFresh || entry.modified + 1000 >= plain.modified);
    if (mayBeOriginal && unpacksTo(entry, peekIfAllowed(plain, readHead))) return true;
    const awaitsTruncation = (file: TailedFile): boolean =>
      isFresh && naming.matches && !file.isRotated && file.checkedAt !== 0;
    const original = this.#relativesOf(entry)
      .filter((file) => !file.packing && (file.isOrphan || awaitsTruncation(file)))
      .find((file) => unpacksTo(entry, readHead(this.#open.open(file))));
    this.awaitsCopy ||= original !== undefined && naming.matches;
    return original !== undefined;
  }

  /** The files of each line in which rotation could have made this name. */
  #relativesOf({ path }: Entry): TailedFile[] {
    return namesBeforeRotation(basename(path)).flatMap((name) => this.#table.lineAt(join(dirname(path), name)));
  }

  /** As in Flume, group by group and oldest first. Within one line, rotated files go before the live one. */
  #inReadingOrder(newcomers: readonly Newcomer[]): Newcomer[] {
    const groups = this.#options.groups.map(({ name }) => name);
    const byGroupAndAge = (a: Newcomer, b: Newcomer): number =>
      groups.indexOf(a.naming.group) - groups.indexOf(b.naming.group) ||
      a.entry.modified - b.entry.modified ||
      (a.live === b.live ? sameMomentOrder(a.entry, b.entry) : a.entry.path < b.entry.path ? -1 : 1);
    const sorted = newcomers.toSorted(byGroupAndAge);
    const withRotated = new Set(sorted.filter(({ entry, live }) => entry.path !== live).map(({ live }) => live));
    const goesLast = ({ entry, live }: Newcomer): boolean => entry.path === live && withRotated.has(live);
    return [...sorted.filter((newcomer) => !goesLast(newcomer)), ...sorted.filter(goesLast)];
  }

  /** A file that is being rotated may be compressed before its turn, and can then be found only by its print. */
  #firstPrint({ entry, live }: Newcomer): ContentPrint {
    const rotates = entry.path !== live || this.#follower.rotations.has(live);
    const head = rotates ? peekIfAllowed(entry, readHead) : undefined;
    return head ? withHead(EMPTY_PRINT, head.bytes) : EMPTY_PRINT;
  }

  /** With no print, the file is read from its present end. */
  #add({ entry, naming, live }: Newcomer, print: ContentPrint | undefined, seenAt: number): TailedFile {
    const file = this.#table.add(print ? 0 : entry.size, {
      ...naming,
      inode: entry.inode,
      born: entry.born,
      at: entry.path,
      live,
      since: Math.max(entry.changed, seenAt - CLOCK_TICK_MS),
      print,
      mayHaveHole: this.#follower.truncated.has(entry.id) || undefined,
    });
    this.#table.identify(file, entry.id);
    file.diskSize = entry.size;
    return file;
  }
}

/** Of files stamped in the same tick, `.2` is older than `.1`, and an earlier date is older than a later one. */
function sameMomentOrder(a: Entry, b: Entry): number {
  const order = a.path.localeCompare(b.path, 'en', { numeric: true });
  return /\.\d{1,3}(\.gz)?$/.test(a.path) ? -order : order;
}
