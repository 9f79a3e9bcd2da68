import { readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Input } from '../input/store.ts';
import { LOOPBACK, openSockets, piecesOf, type Sender } from './sender.ts';

/** How many connections there are, and how many lines each sends before it waits for an answer. */
export interface Load {
  readonly connections: number;
  readonly linesAtOnce: number;
}

interface Request {
  readonly bytes: Buffer;
  /** Whether this is the whole of a good answer. It throws at a bad one. */
  isAnswered(heard: string): boolean;
}

/** Writes a file to one connection, as fast as the agent reads. */
export function streamSender({ files: [file] }: Input): Sender {
  const bytes = readFileSync(file);
  return {
    isAcknowledged: false,
    async connect(trial, port) {
      const [socket] = await openSockets(trial, port, 1);
      return () => new Promise((resolve) => socket.write(bytes, resolve));
    },
  };
}

export function netcatSender(input: Input, { connections, linesAtOnce }: Load): Sender {
  const requests = piecesOf(input, linesAtOnce).map((bytes, index): Request => {
    const answer = 'OK\n'.repeat(Math.min(linesAtOnce, input.tally.lines - index * linesAtOnce));
    return {
      bytes,
      isAnswered(heard) {
        if (heard.includes('F')) throw new Error(`the agent answered ${heard.slice(heard.indexOf('F'))}`);
        return heard === answer;
      },
    };
  });
  return requestSender(requests, connections);
}

/** Posts JSON lists, with one header on each event. */
export function httpSender(input: Input, { connections, linesAtOnce }: Load): Sender {
  const isAnswered = (heard: string): boolean => {
    if (!heard.includes('\r\n\r\n')) return false;
    // Flume's empty answer is chunked, and its last chunk may come on its own.
    if (heard.startsWith('HTTP/1.1 200')) return !heard.includes('chunked') || heard.endsWith('\r\n0\r\n\r\n');
    throw new Error(`the agent answered ${heard.split('\r\n')[0]}`);
  };
  const requests = piecesOf(input, linesAtOnce).map((piece): Request => {
    const lines = piece.toString('latin1', 0, piece.length - 1).split('\n');
    const json = JSON.stringify(lines.map((body) => ({ headers: { app: 'shop' }, body })));
    const head = `POST / HTTP/1.1\r\nHost: ${LOOPBACK}\r\nContent-Type: application/json\r\nContent-Length: ${json.length}`;
    return { bytes: Buffer.from(`${head}\r\n\r\n${json}`), isAnswered };
  });
  return requestSender(requests, connections);
}

/** Each connection begins with the `greeting`, if there is one. */
export function requestSender(requests: readonly Request[], connections: number, greeting?: Request): Sender {
  let next = 0;
  const converse = (socket: Socket): Promise<void> =>
    new Promise((resolve, reject) => {
      let request: Request | undefined;
      let heard = '';
      const ask = (): void => {
        request = (!request && greeting) || requests[next++];
        heard = '';
        if (request) socket.write(request.bytes);
        else resolve();
      };
      socket.on('close', () => reject(new Error('the agent closed a connection')));
      socket.on('heard', (text: string) => {
        heard += text;
        try {
          if (request?.isAnswered(heard)) ask();
        } catch (error) {
          reject(error);
        }
      });
      ask();
    });
  return {
    isAcknowledged: true,
    async connect(trial, port) {
      const sockets = await openSockets(trial, port, connections);
      return () => Promise.all([...sockets.map(converse), trial.waitFor(() => next, requests.length, 20)]);
    },
  };
}
