import { partitionOfKey } from '../../../formats/kafka/murmur2.ts';
import { HEADER_BYTES, type Selection } from '../../../formats/kafka/record-batch.ts';
import type { Topic } from '../topics.ts';

/** In `Parcel.partitions`: the key decides, or any partition will do. */
export const ANY_PARTITION = -1;
/** In `Parcel.partitions`: what the event asks for is not a number. */
export const NOT_A_PARTITION = -2;
// Records with no key stay together for this long, so that batches are large and the load is still even.
const STICKY_BYTES = 128 << 10;

/** Records for one topic. */
export interface Parcel extends Selection {
  readonly topic: string;
  /** The records' `recordBounds`. */
  readonly bounds: Int32Array;
  /** The partition that each record asks for, by its index. */
  readonly partitions?: Float64Array;
  reject(index: number, reason: string): void;
}

export interface PartitionerOptions {
  readonly defaultPartition: number | undefined;
  readonly ignoresKeys: boolean;
  readonly maxRequestBytes: number;
}

/** Picks partitions as Kafka's Java client does, and rejects records that no request could hold. */
export class Partitioner {
  readonly #options: PartitionerOptions;
  readonly #turns = new Map<string, number>();

  constructor(options: PartitionerOptions) {
    this.#options = options;
  }

  /** The indexes of the parcel's records, by partition. */
  split(parcel: Parcel, topic: Topic): Map<number, Int32Array> {
    const { records, bounds, indexes, partitions } = parcel;
    const { defaultPartition = ANY_PARTITION, ignoresKeys, maxRequestBytes } = this.#options;
    const count = topic.leaders.length;
    if (defaultPartition >= count) {
      throw new Error(`defaultPartitionId is ${defaultPartition}, but topic ${topic.name} has ${count} partitions`);
    }
    const fits = HEADER_BYTES + largest(bounds, indexes) <= maxRequestBytes;
    if (fits && !partitions && (count === 1 || defaultPartition !== ANY_PARTITION)) {
      return new Map([[Math.max(0, defaultPartition), indexes]]);
    }
    const keys = ignoresKeys ? undefined : records.keys;
    const chosen = new Int32Array(indexes.length);
    const sizes = new Int32Array(count);
    let sticky = ANY_PARTITION;
    let stickyLeft = 0;
    for (let n = 0; n < indexes.length; n++) {
      const i = indexes[n];
      const bytes = bounds[i];
      let partition = partitions && partitions[i] !== ANY_PARTITION ? partitions[i] : defaultPartition;
      if (HEADER_BYTES + bytes > maxRequestBytes) {
        parcel.reject(i, `The record needs ${HEADER_BYTES + bytes} bytes, and max.request.size is ${maxRequestBytes}`);
        partition = count;
      } else if (partition === NOT_A_PARTITION) {
        parcel.reject(i, 'The header that partitionIdHeader names does not hold a partition number');
        partition = count;
      } else if (partition >= count) {
        parcel.reject(i, `The event asks for partition ${partition}, but topic ${topic.name} has ${count} partitions`);
      } else if (partition === ANY_PARTITION && keys?.has(i)) {
        partition = partitionOfKey(keys.bytes, keys.starts[i], keys.ends[i], count);
      } else if (partition === ANY_PARTITION) {
        if (stickyLeft <= 0) [sticky, stickyLeft] = [this.#nextTurn(topic), STICKY_BYTES];
        stickyLeft -= bytes;
        partition = sticky;
      }
      chosen[n] = Math.min(partition, count);
      if (partition < count) sizes[partition]++;
    }
    return distribute(indexes, chosen, sizes);
  }

  /** The next partition that has a leader, or just the next if none has. */
  #nextTurn({ name, leaders }: Topic): number {
    let turn = this.#turns.get(name) ?? Math.floor(Math.random() * leaders.length);
    for (let tries = 0; tries < leaders.length; tries++) {
      turn = (turn + 1) % leaders.length;
      if (leaders[turn]) break;
    }
    this.#turns.set(name, turn);
    return turn;
  }
}

function largest(bounds: Int32Array, indexes: Int32Array): number {
  let most = 0;
  for (let n = 0; n < indexes.length; n++) most = Math.max(most, bounds[indexes[n]]);
  return most;
}

function distribute(indexes: Int32Array, chosen: Int32Array, sizes: Int32Array): Map<number, Int32Array> {
  if (sizes[chosen[0]] === indexes.length) return new Map([[chosen[0], indexes]]);
  const sorted = new Int32Array(indexes.length);
  const next = new Int32Array(sizes.length);
  const groups = new Map<number, Int32Array>();
  for (let partition = 0, at = 0; partition < sizes.length; at += sizes[partition++]) {
    next[partition] = at;
    if (sizes[partition] > 0) groups.set(partition, sorted.subarray(at, at + sizes[partition]));
  }
  for (let n = 0; n < indexes.length; n++) if (chosen[n] < sizes.length) sorted[next[chosen[n]]++] = indexes[n];
  return groups;
}
