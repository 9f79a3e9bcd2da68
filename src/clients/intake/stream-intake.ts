import type { Socket } from 'node:net';
import { ByteWriter } from '../../core/byte-writer.ts';
import type { ComponentContext } from '../../core/component.ts';
import type { Feed } from '../../core/source.ts';
import { afterPoll, Notifier, pause } from '../../core/waiting.ts';
import { type Decode, type Framer, Frames, type Sequel } from '../../formats/framing.ts';
import type { Connection } from '../listener/index.ts';
import { type Inbox, type Load, Pump } from './pump.ts';
import { Stream } from './stream.ts';

export interface StreamProtocol {
  newFramer(): Framer;
  readonly decode: Decode;
  /** Whether each message is answered with `OK` once it is stored. */
  readonly acknowledges: boolean;
  readonly maxMessageBytes: number;
}

const LOAD_BYTES = 1 << 20;
const MIN_HELD_BYTES = 64 << 20;
// At a halt, a sender is read until it has been quiet for a moment, within limits that exceed the system's buffers.
// The moment outlasts TCP's shortest wait to retransmit.
const QUIET_MS = 300;
const MAX_HALT_MS = 3000;
const MAX_HALT_BYTES = 16 << 20;

/** Turns the connections of one port into events. A socket is read only while the next load has room. */
export class StreamIntake implements Inbox {
  readonly #protocol: StreamProtocol;
  readonly #context: ComponentContext;
  readonly #pump: Pump;
  readonly #settled = new Notifier();
  /** Those with bytes or an ending for the next load. */
  #ready = new Set<Stream>();
  /** Those whose socket has bytes that found no room, longest waiting first. */
  readonly #stalled = new Set<Stream>();
  #readyBytes = 0;
  /** How much more all unfinished messages together may take. */
  #spareBytes: number;

  constructor(protocol: StreamProtocol, feed: Feed, context: ComponentContext) {
    this.#protocol = protocol;
    this.#context = context;
    this.#pump = new Pump(this, protocol.decode, feed, context);
    this.#spareBytes = Math.max(MIN_HELD_BYTES, 2 * protocol.maxMessageBytes);
  }

  get acknowledges(): boolean {
    return this.#protocol.acknowledges;
  }

  get isEmpty(): boolean {
    return this.#ready.size === 0;
  }

  get isFull(): boolean {
    return this.#readyBytes >= LOAD_BYTES;
  }

  accept(socket: Socket): Connection {
    const stream = new Stream(socket, this.#protocol.newFramer());
    socket.on('readable', () => (this.isFull ? this.#stalled.add(stream) : this.#pull(stream)));
    socket.once('end', () => this.#end(stream, 'done'));
    socket.once('close', () => this.#end(stream, 'broken'));
    return {
      busy: () => stream.unsettled > 0 || this.#ready.has(stream) || this.#stalled.has(stream),
      halt: () => this.#halt(stream),
    };
  }

  /** Resolves when all that was received has settled. */
  drained(): Promise<void> {
    return this.#pump.drained();
  }

  take(): Load {
    const hasRoom = this.#spareBytes > 0;
    const ready = [...this.#ready];
    for (const stream of ready) this.#spareBytes += stream.heldBytes;
    const streams = ready.filter((stream) => stream.prepare(hasRoom));
    const writer = new ByteWriter(streams.reduce((bytes, stream) => bytes + stream.unframedBytes + 1, 0));
    const frames = new Frames(streams.length + (writer.buffer.length >> 7));
    const senders = streams.map((stream) => stream.frameInto(writer, frames, hasRoom));
    for (const stream of ready) this.#spareBytes -= stream.heldBytes;
    for (const stream of streams) stream.unsettled++;

    this.#ready = new Set();
    this.#readyBytes = 0;
    for (const stream of this.#stalled) {
      if (this.isFull) break;
      this.#pull(stream);
    }
    const settled = (error: unknown): void => {
      for (const [index, stream] of streams.entries()) this.#answer(stream, senders[index].count, error);
      this.#settled.notify();
    };
    return { bytes: writer.finish(), frames, senders, settled };
  }

  #pull(stream: Stream): void {
    this.#stalled.delete(stream);
    const bytes = stream.pull();
    if (bytes === 0) return;
    this.#readyBytes += bytes;
    this.#ready.add(stream);
    this.#pump.wake();
  }

  #end(stream: Stream, sequel: Sequel): void {
    this.#pull(stream);
    if (stream.finished || stream.sequel !== 'more') return;
    stream.sequel = sequel;
    this.#ready.add(stream);
    this.#pump.wake();
  }

  #answer(stream: Stream, count: number, error: unknown): void {
    const { answers, framer } = stream;
    stream.unsettled--;
    if (this.acknowledges) {
      if (error === undefined) answers.accept(count, framer.charset);
      else answers.end(error);
    }
    if (stream.finished && stream.unsettled === 0) answers.end(framer.refusal);
  }

  async #halt(stream: Stream): Promise<void> {
    // A sender that gets answers knows what to send again. Any other takes what it has written for delivered.
    if (!this.acknowledges) await this.#readUntilQuiet(stream);
    this.#end(stream, 'broken');
    while (!stream.finished || stream.unsettled > 0) await this.#settled.wait();
  }

  async #readUntilQuiet(stream: Stream): Promise<void> {
    const { socket } = stream;
    const deadline = performance.now() + MAX_HALT_MS;
    const maxBytes = socket.bytesRead + MAX_HALT_BYTES;
    // A sender that watches for this, as rsyslog does, keeps its next messages for another connection.
    socket.end();
    for (let read = -1; stream.sequel === 'more' && (read < socket.bytesRead || socket.readableLength > 0); ) {
      if (performance.now() > deadline || socket.bytesRead > maxBytes) {
        this.#context.counters.add('ConnectionCutOffCount');
        this.#context.log.warn('A sender was still writing at the stop. What it had not yet delivered is lost');
        return;
      }
      read = socket.bytesRead;
      await pause(QUIET_MS);
      await afterPoll();
    }
  }
}
