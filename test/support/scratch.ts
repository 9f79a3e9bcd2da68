import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A directory that lasts for one test. `at('in/a.log')` is a path in it, whose parent exists. */
export function scratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'millrace-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  const at = (relative) => {
    mkdirSync(join(root, relative, '..'), { recursive: true });
    return join(root, relative);
  };
  return { root, at };
}

/** The files of an output directory, joined in the order they were written. */
export function outputOf(directory) {
  mkdirSync(directory, { recursive: true });
  const names = readdirSync(directory).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  return Buffer.concat(names.map((name) => readUnlessGone(join(directory, name))));
}

function readUnlessGone(path) {
  try {
    return readFileSync(path);
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
    return Buffer.alloc(0);
  }
}

/** The whole lines of an output directory. */
export function linesOf(directory) {
  return outputOf(directory).toString().split('\n').slice(0, -1);
}

export function freePort() {
  return new Promise((resolve) => {
    const server = createServer().listen(0, '127.0.0.1', () => {
      const { port } = server.address();
      server.close(() => resolve(port));
    });
  });
}

/** The dead letters of a component, such as `sink.k1`, of an agent whose state is in `dir`. */
export function deadLettersOf(dir, component) {
  const directory = join(dir.root, 'state/dead-letters', component);
  return existsSync(directory) ? linesOf(directory).map((line) => JSON.parse(line)) : [];
}
