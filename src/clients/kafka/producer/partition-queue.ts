import { HEADER_BYTES, type Selection } from '../../../formats/kafka/record-batch.ts';
import type { KafkaError } from '../errors.ts';
import type { TopicPartition } from '../topic-partition.ts';

const SEQUENCE_SPAN = 2 ** 31;
// A broker that does not know a producer accepts any sequence number, so a second batch could overtake a failed first.
// Batches therefore overlap only soon after an acknowledgement.
const KNOWN_FOR_MS = 30_000;

/** Records of one `send` that go to one partition. */
export interface Part extends Selection {
  /** The records' `recordBounds`. */
  readonly bounds: Int32Array;
  /** Called with each number of records that are stored or rejected. */
  settle(count: number): void;
  reject(index: number, reason: string): void;
}

/** One record batch. Its records and sequence number stay the same in a retry, so that the broker can drop a repeat. */
export interface Piece {
  readonly parts: readonly Part[];
  readonly count: number;
  readonly bound: number;
  readonly sequence: number;
  state: 'waiting' | 'sent' | 'stored' | 'refused';
  /** Whether all before it were stored when it was sent. */
  wasFirst: boolean;
  refusal?: KafkaError;
}

/** What is waiting for one partition, and the batches that are on their way to it, in order. */
export class PartitionQueue implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  /** Set from a failure until `resume`. Nothing is sent meanwhile. */
  halted = false;
  /** The failure that keeps the first batch from being stored, and since when. */
  trouble: { error: KafkaError; since: number; failures: number } | undefined;
  readonly #window: number;
  #maxBytes: number;
  #maxCount = Number.POSITIVE_INFINITY;
  #parts: Part[] = [];
  #pieces: Piece[] = [];
  #nextSequence = 0;
  #storedAt = Number.NEGATIVE_INFINITY;

  constructor({ topic, partition }: TopicPartition, maxBytes: number, window: number) {
    this.topic = topic;
    this.partition = partition;
    this.#maxBytes = maxBytes - HEADER_BYTES;
    this.#window = window;
  }

  get isEmpty(): boolean {
    return this.#parts.length === 0 && this.#pieces.length === 0;
  }

  get isInFlight(): boolean {
    return this.#pieces.some(({ state }) => state === 'sent');
  }

  add(part: Part): void {
    this.#parts.push(part);
  }

  /** The batch to send next, if one may go now. It holds all that has gathered, up to the size limit. */
  peek(): Piece | undefined {
    if (this.halted) return undefined;
    const window = performance.now() - this.#storedAt < KNOWN_FOR_MS ? this.#window : 1;
    const waiting = this.#pieces.findIndex(({ state }) => state === 'waiting');
    if (waiting !== -1) return waiting < window ? this.#pieces[waiting] : undefined;
    return this.#pieces.length < window && this.#parts.length > 0 ? this.#cut() : undefined;
  }

  sent(piece: Piece): void {
    piece.state = 'sent';
    piece.wasFirst = piece === this.#pieces[0];
  }

  stored(piece: Piece): void {
    piece.state = 'stored';
    this.#storedAt = performance.now();
    this.#maxCount *= 2;
    this.trouble = undefined;
    while (this.#pieces[0]?.state === 'stored') this.#pieces.shift();
    for (const part of piece.parts) part.settle(part.indexes.length);
  }

  /** The batch may or may not be stored, and must be sent again as it is. */
  failed(piece: Piece): void {
    piece.state = 'waiting';
    this.halted = true;
  }

  /** The broker will never take this batch as it is. */
  refused(piece: Piece, refusal: KafkaError): void {
    piece.state = 'refused';
    piece.refusal = refusal;
    this.halted = true;
  }

  /** Call it once nothing is in flight. A refused batch is halved until the record at fault stands alone. */
  resume(): void {
    this.halted = false;
    const at = this.#pieces.findIndex(({ state }) => state === 'refused');
    if (at === -1) return;
    const undone = this.#pieces.splice(at).filter(({ state }) => state !== 'stored');
    const [{ parts, count, bound, sequence, refusal }] = undone;
    this.#nextSequence = sequence;
    if (count === 1) {
      undone.shift();
      parts[0].reject(parts[0].indexes[0], (refusal as KafkaError).message);
      parts[0].settle(1);
    } else if (refusal?.id === 'MESSAGE_TOO_LARGE' || refusal?.id === 'RECORD_LIST_TOO_LARGE') {
      // Whatever is refused is over the broker's limit, so this never falls below half of that.
      this.#maxBytes = Math.min(this.#maxBytes, bound >> 1);
    } else this.#maxCount = count >> 1;
    this.#parts = [...undone.flatMap((piece) => piece.parts), ...this.#parts];
  }

  #cut(): Piece {
    let count = 0;
    let bound = 0;
    let whole = 0;
    let head: Part | undefined;
    for (const part of this.#parts) {
      const { bounds, indexes } = part;
      const fitting = countFitting(bounds, indexes, this.#maxBytes - bound);
      const taken = Math.max(count === 0 ? 1 : 0, Math.min(fitting, this.#maxCount - count));
      count += taken;
      bound += sumOf(bounds, indexes, taken);
      if (taken < indexes.length) {
        if (taken > 0) head = { ...part, indexes: indexes.subarray(0, taken) };
        this.#parts[whole] = { ...part, indexes: indexes.subarray(taken) };
        break;
      }
      whole++;
    }
    const parts = this.#parts.splice(0, whole);
    if (head) parts.push(head);
    const piece: Piece = { parts, count, bound, sequence: this.#nextSequence, state: 'waiting', wasFirst: false };
    this.#nextSequence = (this.#nextSequence + count) % SEQUENCE_SPAN;
    this.#pieces.push(piece);
    return piece;
  }
}

function countFitting(bounds: Int32Array, indexes: Int32Array, room: number): number {
  let count = 0;
  for (let left = room; count < indexes.length && left >= bounds[indexes[count]]; ) left -= bounds[indexes[count++]];
  return count;
}

function sumOf(bounds: Int32Array, indexes: Int32Array, count: number): number {
  let sum = 0;
  for (let n = 0; n < count; n++) sum += bounds[indexes[n]];
  return sum;
}
