import { createReadStream } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { unlessMissing } from '../../core/errors.ts';
import { NEWLINE } from '../../core/slices.ts';
import { Serial } from '../../core/waiting.ts';
import { type DeadLetter, deadLettersRoot } from '../../runtime/dead-letters.ts';
import { resolveId } from '../components.ts';

/** Which letters a command is about. With neither field, all. */
export interface Selection {
  readonly component?: string;
  /** Text that the reason must contain. */
  readonly reason?: string;
}

export interface Line {
  /** With its newline, if it has one. */
  readonly bytes: Buffer;
  /** Missing for a line that a crash cut short. The event of such a line had not left its channel or source. */
  readonly letter: DeadLetter | undefined;
}

/** The paths of each component's files, oldest first, by its id. */
export async function deadLetterFiles(stateDir: string, component?: string): Promise<Map<string, string[]>> {
  const root = deadLettersRoot(stateDir);
  const list = async (directory: string, pattern: RegExp): Promise<string[]> =>
    ((await readdir(directory).catch(unlessMissing)) ?? []).filter((name) => pattern.test(name)).sort();
  const files = new Map<string, string[]>();
  for (const directory of await list(root, /^(source|channel|sink)\.[^.]+$/)) {
    const paths = (await list(join(root, directory), /\.jsonl$/)).map((name) => join(root, directory, name));
    files.set(decodeURIComponent(directory), paths);
  }
  if (component === undefined) return files;
  const id = resolveId(component, [...files.keys()]);
  return new Map([[id, files.get(id) ?? []]]);
}

/** A file's lines. Each is parsed only when it is reached. */
export async function readLines(path: string, order: 'oldest first' | 'newest first'): Promise<Iterable<Line>> {
  const content = (await readFile(path).catch(unlessMissing)) ?? Buffer.alloc(0);
  const starts: number[] = [];
  for (let at = 0; at < content.length; at = content.indexOf(NEWLINE, at) + 1 || content.length) starts.push(at);
  return (function* () {
    for (let step = 0; step < starts.length; step++) {
      const index = order === 'oldest first' ? step : starts.length - 1 - step;
      const bytes = content.subarray(starts[index], starts[index + 1]);
      yield { bytes, letter: parseLetter(bytes) };
    }
  })();
}

export function isSelected(letter: DeadLetter | undefined, { reason = '' }: Selection): letter is DeadLetter {
  return letter?.reason.includes(reason) ?? false;
}

/** The selected letters, one component after another. */
export async function* readLetters(
  stateDir: string,
  selection: Selection,
  onUnreadable: (path: string, line: number) => void,
): AsyncGenerator<DeadLetter> {
  for (const path of [...(await deadLetterFiles(stateDir, selection.component)).values()].flat()) {
    let line = 0;
    for (const { letter } of await readLines(path, 'oldest first')) {
      line++;
      if (!letter) onUnreadable(path, line);
      if (isSelected(letter, selection)) yield letter;
    }
  }
}

/** The newest letters of all components, newest first, each passed through `shorten`. */
export async function newestLetters<T extends { time: string }>(
  stateDir: string,
  count: number,
  shorten: (letter: DeadLetter) => T,
): Promise<T[]> {
  const newest: T[] = [];
  for (const paths of (await deadLetterFiles(stateDir)).values()) {
    const enough = newest.length + count;
    for (const path of paths.toReversed()) {
      if (newest.length === enough) break;
      for (const { letter } of await readLines(path, 'newest first')) {
        if (letter && newest.push(shorten(letter)) === enough) break;
      }
    }
  }
  return newest.sort((a, b) => b.time.localeCompare(a.time)).slice(0, count);
}

function parseLetter(line: Buffer): DeadLetter | undefined {
  try {
    const { time, component, reason, headers, body, bodyBase64 }: DeadLetter = JSON.parse(line.toString());
    const content = body === undefined ? { bodyBase64 } : { body };
    const texts = [time, component, reason, ...Object.values(content), ...Object.values(headers)];
    const isWhole =
      typeof headers === 'object' && !Array.isArray(headers) && texts.every((text) => typeof text === 'string');
    return isWhole ? { time, component, reason, headers, ...content } : undefined;
  } catch {
    return undefined;
  }
}

interface Counted {
  readonly inode: number;
  readonly bytes: number;
  readonly lines: number;
}

/** By state directory and path. A file only grows or is replaced, so each byte is counted once. */
const counted = new Map<string, ReadonlyMap<string, Counted>>();
const counting = new Serial();

/** How many letters each component has on disk, by its id. */
export function countDeadLetters(stateDir: string): Promise<Map<string, number>> {
  return counting.run(async () => {
    const counts = new Map<string, number>();
    const now = new Map<string, Counted>();
    for (const [id, paths] of await deadLetterFiles(stateDir)) {
      for (const path of paths) {
        const count = await countLines(path, counted.get(stateDir)?.get(path)).catch(unlessMissing);
        if (count) now.set(path, count);
        counts.set(id, (counts.get(id) ?? 0) + (count?.lines ?? 0));
      }
    }
    counted.set(stateDir, now);
    return counts;
  });
}

async function countLines(path: string, before: Counted | undefined): Promise<Counted> {
  const { ino: inode, size } = await stat(path);
  let { bytes, lines } = before?.inode === inode && before.bytes <= size ? before : { bytes: 0, lines: 0 };
  if (bytes === size) return { inode, bytes, lines };
  for await (const chunk of createReadStream(path, { start: bytes }) as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, at + 1)) lines++;
    bytes += chunk.length;
  }
  return { inode, bytes, lines };
}
