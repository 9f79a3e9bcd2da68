import { posix } from 'node:path';
import { FatalError } from '../../core/errors.ts';
import { pause } from '../../core/waiting.ts';
import { type Address, matchAddress } from '../address.ts';
import { Refusal, ZooKeeperSession } from './session.ts';

/** Long enough for an ensemble to elect a leader. */
const PATIENCE_MS = 3000;
const RETRY_MS = 200;
const DEFAULT_PORT = 2181;

/** The servers of a connect string, such as `zk1:2181,zk2:2181/root`. */
export class Ensemble {
  /** The servers, as they were written. */
  readonly hosts: string;
  readonly #servers: readonly Address[];
  readonly #root: string;
  #turn: number;

  constructor(connectString: string) {
    const [hosts, ...root] = connectString.replace(/\s/g, '').split('/');
    this.hosts = hosts;
    this.#servers = hosts.split(',').map(parseServer);
    this.#root = root.join('/');
    this.#turn = Math.floor(Math.random() * this.#servers.length);
  }

  /** A path as the servers know it: below the root, if the connect string has one. */
  path(relative: string): string {
    return posix.join('/', this.#root, relative);
  }

  /** Runs `work` in a short session, and again with the next server if that one fails. */
  async read<T>(work: (session: ZooKeeperSession) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const deadline = performance.now() + PATIENCE_MS;
    for (let tried = 1; ; tried++) {
      const session = this.connect(signal);
      try {
        await session.open();
        return await work(session);
      } catch (cause) {
        if (cause instanceof Refusal || signal?.aborted) throw cause;
        if (tried >= this.#servers.length && performance.now() > deadline)
          throw new Error('no server answered', { cause });
      } finally {
        session.close();
      }
      await pause(RETRY_MS, signal);
    }
  }

  /** Each session goes to the next server in turn. */
  connect(signal?: AbortSignal): ZooKeeperSession {
    return new ZooKeeperSession(this.#servers[this.#turn++ % this.#servers.length], signal);
  }
}

function parseServer(text: string): Address {
  const address = matchAddress(text, DEFAULT_PORT);
  if (!address) throw new FatalError(`The ZooKeeper server "${text}" is not a host or host:port`);
  return address;
}
