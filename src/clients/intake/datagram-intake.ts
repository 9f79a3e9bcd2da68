import type { RemoteInfo } from 'node:dgram';
import { ByteWriter } from '../../core/byte-writer.ts';
import type { ComponentContext } from '../../core/component.ts';
import { NEWLINE } from '../../core/slices.ts';
import type { Feed } from '../../core/source.ts';
import { type Decode, Frames, type SenderRun } from '../../formats/framing.ts';
import { plainAddress } from '../listener/index.ts';
import { type Inbox, type Load, Pump } from './pump.ts';

export interface DatagramProtocol {
  /** Adds the message of the datagram `bytes[start..end)` to `frames`, if it has one. */
  frame(bytes: Buffer, start: number, end: number, frames: Frames): void;
  readonly decode: Decode;
}

interface OpenLoad {
  readonly writer: ByteWriter;
  readonly frames: Frames;
  readonly senders: SenderRun[];
  weight: number;
}

const LOAD_BYTES = 1 << 20;
const MAX_WAITING_LOADS = 32;
// For its bounds and its sender, so that empty datagrams meet the limit too.
const BYTES_PER_DATAGRAM = 64;

/** Turns datagrams into events. Their senders cannot be paused, so a queue rides out a full channel for a while. */
export class DatagramIntake implements Inbox {
  readonly acknowledges = false;
  received = 0;
  readonly #protocol: DatagramProtocol;
  readonly #context: ComponentContext;
  readonly #pump: Pump;
  readonly #loads: OpenLoad[] = [];

  constructor(protocol: DatagramProtocol, feed: Feed, context: ComponentContext) {
    this.#protocol = protocol;
    this.#context = context;
    this.#pump = new Pump(this, protocol.decode, feed, context);
  }

  get isEmpty(): boolean {
    return this.#loads.length === 0;
  }

  get isFull(): boolean {
    return this.#loads.length > 1;
  }

  receive(datagram: Buffer, from: RemoteInfo): void {
    this.received++;
    const load = this.#loadWithRoom();
    if (!load) {
      this.#context.counters.drop('the channel and the queue for datagrams are full');
      this.#context.log.warn('Dropping datagrams, as the channel has no room and their senders cannot be paused');
      return;
    }
    const { writer, frames, senders } = load;
    const start = writer.length;
    const before = frames.bounds.count;
    writer.bytes(datagram);
    writer.byte(NEWLINE);
    load.weight += datagram.length + BYTES_PER_DATAGRAM;
    this.#protocol.frame(writer.buffer, start, writer.length - 1, frames);
    const address = from.family === 'IPv4' ? from.address : plainAddress(from.address);
    const count = frames.bounds.count - before;
    const last = senders.at(-1);
    if (last?.port === from.port && last.address === address) last.count += count;
    else senders.push({ address, port: from.port, count });
    this.#pump.wake();
  }

  take(): Load {
    const { writer, frames, senders } = this.#loads.shift() as OpenLoad;
    return { bytes: writer.finish(), frames, senders };
  }

  drained(): Promise<void> {
    return this.#pump.drained();
  }

  #loadWithRoom(): OpenLoad | undefined {
    const last = this.#loads.at(-1);
    if (last && last.weight < LOAD_BYTES) return last;
    if (this.#loads.length === MAX_WAITING_LOADS) return undefined;
    const load = { writer: new ByteWriter(), frames: new Frames(16), senders: [], weight: 0 };
    this.#loads.push(load);
    return load;
  }
}
