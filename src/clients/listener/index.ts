import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { TlsOptions } from 'node:tls';
import type { ComponentContext } from '../../core/component.ts';
import { describeError } from '../../core/errors.ts';
import { afterPoll, ignore, Notifier } from '../../core/waiting.ts';
import { bindAddress, bindFailure, plainAddress } from './address.ts';
import type { ListenerLimits } from './settings.ts';

export { plainAddress } from './address.ts';
export { LISTENER_SETTINGS, PORT } from './settings.ts';

/** What a protocol keeps for one socket. */
export interface Connection {
  /** Whether the peer is waiting for us, so that its silence is not idleness. A paused socket counts as that too. */
  busy?(): boolean;
  /** Send what has been received, and write the answers. The listener then ends the socket. */
  halt?(): Promise<void>;
}

export interface ListenerOptions {
  /** Unset, all interfaces. */
  readonly host: string | undefined;
  readonly port: number;
  readonly limits: ListenerLimits;
  readonly tls?: TlsOptions;
  /** Goes between the socket and TLS. With no TLS, `accept` gets the bare socket, and applies it itself. */
  layer?(socket: Socket): Duplex;
  /** Whether a peer may connect at all. It is asked before any handshake. */
  admits?(address: string): Promise<boolean>;
  /** For senders that would lose a message by writing to a closed connection: an idle one closes only to make room. */
  readonly keepsIdle?: boolean;
  /**
   * Gets each connection, after any TLS handshake. Errors are logged here, and end in the socket's `close` event. The
   * socket stays writable after the peer's `end`, so that answers can follow: end it once they are written.
   */
  accept(socket: Socket): Connection;
}

const BACKLOG = 4096;
const HANDSHAKE_TIMEOUT_MS = 30_000;
const KEEP_ALIVE_DELAY_MS = 60_000;
// How long a halt lets last answers reach a peer that is not reading.
const LINGER_MS = 1000;

/** A TCP port with limits on connections and idle time. It serves one `open`: make another for the next. */
export class Listener {
  readonly #options: ListenerOptions;
  readonly #context: Pick<ComponentContext, 'log' | 'counters'>;
  readonly #server: Server;
  /** Every TCP socket, from before its handshake. */
  readonly #sockets = new Set<Socket>();
  readonly #connections = new Map<Socket, Connection>();
  /** Kept connections past the idle time, oldest first, with how much each had read by then. */
  readonly #idle = new Map<Socket, number>();
  readonly #closed = new Notifier();
  #halted: Promise<void> | undefined;
  #accepted = 0;

  private constructor(options: ListenerOptions, context: Pick<ComponentContext, 'log' | 'counters'>) {
    this.#options = options;
    this.#context = context;
    this.#server = createServer({
      allowHalfOpen: true,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: KEEP_ALIVE_DELAY_MS,
    });
  }

  static async open(options: ListenerOptions, context: Pick<ComponentContext, 'log' | 'counters'>): Promise<Listener> {
    const listener = new Listener(options, context);
    await listener.#listen();
    return listener;
  }

  /** The bound port, which the system chose if the option was 0. */
  get port(): number {
    return (this.#server.address() as AddressInfo | null)?.port ?? this.#options.port;
  }

  /** Stops accepting, lets each connection finish, and closes them all. Further calls wait for the same halt. */
  halt(): Promise<void> {
    this.#halted ??= this.#halt();
    return this.#halted;
  }

  async #listen(): Promise<void> {
    const { host, port, tls } = this.#options;
    const { log, counters } = this.#context;
    const begin = tls ? await this.#handshaker(tls) : (socket: Socket) => this.#serve(socket);
    this.#server.on('connection', (socket) => {
      this.#accepted++;
      if (!this.#admit(socket)) return;
      if (this.#options.admits) void this.#filter(socket, begin);
      else begin(socket);
    });
    try {
      this.#server.listen({ host: host && (await bindAddress(host)).address, port, backlog: BACKLOG });
      await once(this.#server, 'listening');
    } catch (error) {
      throw bindFailure('TCP', host, port, error);
    }
    this.#server.on('error', (error) => log.error(`Cannot accept a connection: ${describeError(error)}`));
    counters.add('OpenConnectionCount', 0);
    log.info(`Listening on TCP port ${this.port} of ${host ?? 'all interfaces'}${tls ? ', with TLS' : ''}`);
  }

  async #handshaker(options: TlsOptions): Promise<(socket: Socket) => void> {
    const tls = await import('node:tls');
    const server = tls.createServer({ handshakeTimeout: HANDSHAKE_TIMEOUT_MS, ...options });
    server.on('secureConnection', (socket) => this.#serve(socket));
    server.on('tlsClientError', (error: Error & { reason?: string }, socket) => {
      const why = socket.authorizationError ?? error.reason ?? describeError(error);
      socket.destroy();
      if (this.#halted) return;
      this.#context.counters.add('TlsHandshakeFail');
      this.#context.log.warn(`A TLS handshake on port ${this.port} failed: ${why}`);
    });
    return (socket) => {
      // A peer that hangs up in the handshake is owed no answer, and must not keep its place.
      socket.allowHalfOpen = false;
      server.emit('connection', this.#options.layer?.(socket) ?? socket);
    };
  }

  #admit(socket: Socket): boolean {
    const { counters, log } = this.#context;
    const { maxConnections } = this.#options.limits;
    socket.on('error', ignore);
    if (this.#sockets.size >= maxConnections && !this.#closeOneIdle()) {
      counters.add('ConnectionRefusedCount');
      log.warn(`Refusing connections on port ${this.port}: all ${maxConnections} of maxConnections are in use`);
      socket.resetAndDestroy();
      return false;
    }
    this.#sockets.add(socket);
    counters.add('OpenConnectionCount');
    socket.once('close', () => {
      this.#sockets.delete(socket);
      counters.add('OpenConnectionCount', -1);
      this.#closed.notify();
    });
    return true;
  }

  async #filter(socket: Socket, begin: (socket: Socket) => void): Promise<void> {
    const peer = plainAddress(socket.remoteAddress);
    const admitted = await this.#options.admits?.(peer);
    if (admitted && socket.readable) return begin(socket);
    socket.destroy();
    if (admitted) return;
    this.#context.counters.add('ConnectionDeniedCount');
    this.#context.log.warn(`Refusing a connection from ${peer}, which ipFilterRules deny`);
  }

  #serve(socket: Socket): void {
    if (!this.#server.listening) return void socket.destroy();
    const peer = plainAddress(socket.remoteAddress);
    socket.allowHalfOpen = true;
    socket.on('error', (error) => this.#context.log.debug(`Connection from ${peer}: ${describeError(error)}`));
    socket.once('close', () => {
      this.#connections.delete(socket);
      this.#idle.delete(socket);
    });
    socket.setTimeout(this.#options.limits.idleTimeout * 1000);
    socket.on('timeout', () => this.#onSilence(socket));
    this.#connections.set(socket, this.#options.accept(socket));
  }

  #onSilence(socket: Socket): void {
    // A socket that is read on demand always calls itself paused.
    const paused = socket.isPaused() && socket.listenerCount('readable') === 0;
    const waitsForUs = paused || this.#connections.get(socket)?.busy?.();
    if (waitsForUs && !socket.writableNeedDrain) {
      socket.setTimeout(this.#options.limits.idleTimeout * 1000);
    } else if (this.#options.keepsIdle) {
      this.#idle.delete(socket);
      this.#idle.set(socket, socket.bytesRead);
    } else {
      this.#closeIdle(socket);
    }
  }

  #closeOneIdle(): boolean {
    for (const [socket, bytesRead] of this.#idle) {
      this.#idle.delete(socket);
      if (socket.bytesRead !== bytesRead) continue;
      this.#closeIdle(socket);
      return true;
    }
    return false;
  }

  #closeIdle(socket: Socket): void {
    this.#context.counters.add('ConnectionIdleClosedCount');
    socket.destroy();
  }

  /** A sender whose connection waits in the system's queue may already have written, and would never know of a reset. */
  async #acceptQueued(): Promise<void> {
    const deadline = performance.now() + LINGER_MS;
    for (let before = -1; before < this.#accepted && performance.now() < deadline; await afterPoll()) {
      before = this.#accepted;
    }
  }

  async #halt(): Promise<void> {
    await this.#acceptQueued();
    this.#server.close();
    const halts = await Promise.allSettled(
      [...this.#connections].map(async ([socket, connection]) => {
        await connection.halt?.();
        socket.destroySoon();
      }),
    );
    const deadline = performance.now() + LINGER_MS;
    while (this.#connections.size > 0 && performance.now() < deadline) {
      await this.#closed.wait(undefined, deadline - performance.now());
    }
    for (const socket of [...this.#connections.keys(), ...this.#sockets]) socket.destroy();
    while (this.#sockets.size > 0) await this.#closed.wait();
    for (const halt of halts) if (halt.status === 'rejected') throw halt.reason;
  }
}
