import { type BigIntStats, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describeError, hasCode } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import { namesBeforeRotation } from './rotation-names.ts';

/** A regular file, at one moment. */
export interface Entry {
  /** With no symbolic link in it. */
  readonly path: string;
  readonly inode: string;
  /** Device and inode. Device numbers can change at a reboot, so this is never stored. */
  readonly id: string;
  readonly size: number;
  readonly modified: number;
  readonly changed: number;
  /** When it was created, or 0 where the file system does not tell. */
  readonly born: number;
}

/** The path no longer leads to the file that the scan saw there. */
export class MovedError extends Error {}

const SETTLE_ATTEMPTS = 5;

/** Whether a birth time is real. Where there is none, Node reports zero or the change time in its place. */
function provesBirthTimes({ birthtimeNs, ctimeNs }: BigIntStats): boolean {
  return birthtimeNs > 0n && birthtimeNs !== ctimeNs;
}

/** One directory, as one scan sees it. Files are looked at only when asked for, and once. */
export class Listing {
  readonly directory: string;
  inode = '';
  /** Links to directories are not among them. */
  subdirectories: readonly string[] = [];
  readonly #log: Log;
  #links = new Set<string>();
  #entries = new Map<string, Entry | undefined>();
  #names: string[] = [];
  /** Names that changed even between the last two passes of `settle`. */
  #moving: readonly string[] = [];
  #keepsBirthTimes = false;
  #byInode: Map<string, Entry> | undefined;
  #byLiveName: Map<string, string[]> | undefined;

  constructor(directory: string, log: Log) {
    this.directory = directory;
    this.#log = log;
    this.#read();
  }

  get names(): readonly string[] {
    return this.#names;
  }

  /** Follows a symbolic link. */
  entry(name: string): Entry | undefined {
    if (!this.#entries.has(name)) this.#entries.set(name, this.#look(name));
    return this.#entries.get(name);
  }

  /** Reading a directory is not atomic, so a file being renamed can be missed. This reads until two passes agree. */
  settle(): void {
    if (this.#byInode) return;
    let before = this.#lookAtAll();
    for (let pass = 0; pass < SETTLE_ATTEMPTS; pass++) {
      const namesBefore = new Set(this.#names);
      this.#read();
      const now = this.#lookAtAll();
      const moved = [...before.values()].filter(({ inode, path }) => now.get(inode)?.path !== path);
      const cameAndWent = this.#names.filter((name) => !namesBefore.has(name) && !this.entry(name));
      this.#moving = [...moved.map(({ path }) => basename(path)), ...cameAndWent];
      const agrees = this.#moving.length === 0;
      this.#byInode = agrees ? now : new Map([...before, ...now]);
      if (agrees) return;
      before = now;
    }
  }

  withInode(inode: string): Entry | undefined {
    this.settle();
    return this.#byInode?.get(inode);
  }

  /** The files whose names rotation could have made from `liveName`. Throws `MovedError` if they keep moving. */
  rotationsOf(liveName: string): Entry[] {
    if (this.#moving.some((name) => namesBeforeRotation(name).includes(liveName))) throw new MovedError(liveName);
    if (!this.#byLiveName) {
      this.#byLiveName = new Map();
      for (const name of this.#names) {
        for (const live of namesBeforeRotation(name)) {
          const names = this.#byLiveName.get(live) ?? [];
          if (names.push(name) === 1) this.#byLiveName.set(live, names);
        }
      }
    }
    return (this.#byLiveName.get(liveName) ?? []).flatMap((name) => this.entry(name) ?? []);
  }

  #read(): void {
    const found = attempt(this.#log, () => readdirSync(this.directory, { withFileTypes: true })) ?? [];
    const own = attempt(this.#log, () => statSync(this.directory, { bigint: true }));
    this.#keepsBirthTimes = own !== undefined && provesBirthTimes(own);
    this.inode = `${own?.ino}:${own?.birthtimeNs}`;
    this.#names = found.filter((each) => !each.isDirectory()).map(({ name }) => name);
    this.subdirectories = found.filter((each) => each.isDirectory()).map(({ name }) => name);
    this.#links = new Set(found.filter((each) => each.isSymbolicLink()).map(({ name }) => name));
    this.#entries = new Map();
    this.#byLiveName = undefined;
  }

  #lookAtAll(): Map<string, Entry> {
    const entries = this.#names.flatMap((name) => this.entry(name) ?? []);
    return new Map(entries.map((entry) => [entry.inode, entry]));
  }

  #look(name: string): Entry | undefined {
    const listed = join(this.directory, name);
    const path = this.#links.has(name) ? realPath(listed, this.#log) : listed;
    if (path === undefined) return undefined;
    const stats = attempt(this.#log, () => statSync(path, { bigint: true, throwIfNoEntry: false }));
    if (!stats && name.includes('\uFFFD')) this.#log.warn(`${listed} cannot be read, as its name is not UTF-8`);
    if (!stats?.isFile()) return undefined;
    const milliseconds = (nanoseconds: bigint): number => Number(nanoseconds / 1000n) / 1000;
    return {
      path,
      inode: `${stats.ino}`,
      id: `${stats.dev}:${stats.ino}`,
      size: Number(stats.size),
      modified: milliseconds(stats.mtimeNs),
      changed: milliseconds(stats.ctimeNs),
      born: this.#keepsBirthTimes || provesBirthTimes(stats) ? milliseconds(stats.birthtimeNs) : 0,
    };
  }
}

/** All the directories that one scan looks at. */
export class DirectoryView {
  readonly begunAt: number = Date.now();
  readonly #listings = new Map<string, Listing>();
  readonly #log: Log;

  constructor(log: Log) {
    this.#log = log;
  }

  /** The inode of each directory that was looked at, by its path. */
  get directories(): Map<string, string> {
    return new Map([...this.#listings].map(([path, { inode }]) => [path, inode]));
  }

  listing(directory: string): Listing {
    const listing = this.#listings.get(directory) ?? new Listing(directory, this.#log);
    this.#listings.set(directory, listing);
    return listing;
  }

  entry(path: string): Entry | undefined {
    return this.listing(dirname(path)).entry(basename(path));
  }

  rotationsOf(livePath: string): Entry[] {
    return this.listing(dirname(livePath)).rotationsOf(basename(livePath));
  }
}

export function realPath(path: string, log: Log): string | undefined {
  return attempt(log, () => realpathSync.native(path));
}

/** Files come and go while we look, and one that we may not see must not stop the others. */
function attempt<T>(log: Log, look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    // These say nothing about the file, and taking it for gone would forget its position.
    if (hasCode(error, 'EMFILE', 'ENFILE', 'ENOMEM', 'EIO', 'ESTALE')) throw error;
    if (!hasCode(error, 'ENOENT')) log.warn(describeError(error));
    return undefined;
  }
}
