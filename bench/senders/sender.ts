import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import type { Trial } from '../harness/trial.ts';
import type { Input } from '../input/store.ts';

export const LOOPBACK = '127.0.0.1';

/** Brings lines to an agent's port. It shares the CPUs with the agent, so it does what it can beforehand. */
export interface Sender {
  /** Whether `send` ends with the agent's word that it has every line. */
  readonly isAcknowledged: boolean;
  /** Waits for the port to open, and gives a function that sends the whole input. */
  connect(trial: Trial, port: number): Promise<() => Promise<unknown>>;
}

/** An input in pieces of `count` lines, line feeds included. */
export function piecesOf({ files }: Input, count: number): Buffer[] {
  return files.flatMap((file) => {
    const bytes = readFileSync(file);
    const pieces: Buffer[] = [];
    for (let start = 0, end = 0; start < bytes.length; start = end) {
      for (let left = count; left > 0 && end < bytes.length; left--) end = bytes.indexOf(10, end) + 1;
      pieces.push(bytes.subarray(start, end));
    }
    return pieces;
  });
}

/**
 * Connects one by one, as a burst would overflow Flume's short queue of connections. What a socket reads comes as text,
 * in a `heard` event, which costs less than a stream's `data`.
 */
export async function openSockets(trial: Trial, port: number, count: number): Promise<Socket[]> {
  const sockets: Socket[] = [];
  const buffer = Buffer.alloc(64 << 10);
  const tryToConnect = async (): Promise<number> => {
    try {
      while (sockets.length < count) {
        const callback = (length: number): boolean => {
          socket.emit('heard', buffer.toString('latin1', 0, length));
          return true;
        };
        const socket = connect({ port, host: LOOPBACK, noDelay: true, onread: { buffer, callback } });
        await once(socket, 'connect');
        // An agent that is killed at the end of its trial resets its connections.
        sockets.push(socket.on('error', () => {}));
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ECONNREFUSED') throw error;
    }
    return sockets.length;
  };
  await trial.waitFor(tryToConnect, count);
  return sockets;
}
