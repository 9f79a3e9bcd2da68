// Below this length a loop beats the fixed cost of a native copy.
const SHORT_COPY = 32;

/** A buffer that grows as it is written. */
export class ByteWriter {
  buffer: Buffer;
  length = 0;

  constructor(expectedBytes = 256) {
    this.buffer = Buffer.allocUnsafe(expectedBytes);
  }

  /** Makes room for `count` more bytes. `buffer` may be another object afterwards. */
  reserve(count: number): void {
    if (this.length + count <= this.buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.length + count, this.buffer.length * 2));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
  }

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.length++] = value;
  }

  /** The low 32 bits, highest first. */
  int32(value: number): void {
    this.reserve(4);
    this.length = this.buffer.writeInt32BE(value | 0, this.length);
  }

  /** An unsigned integer of up to 53 bits, seven bits to a byte, lowest first. */
  varint(value: number): void {
    this.reserve(8);
    let rest = value;
    while (rest > 127) {
      this.buffer[this.length++] = (rest & 127) | 128;
      rest = rest <= 0x7fffffff ? rest >>> 7 : Math.floor(rest / 128);
    }
    this.buffer[this.length++] = rest;
  }

  bytes(source: Uint8Array, start = 0, end: number = source.length): void {
    const count = end - start;
    this.reserve(count);
    const { buffer } = this;
    if (count < SHORT_COPY) {
      for (let from = start, to = this.length; from < end; from++, to++) buffer[to] = source[from];
    } else {
      const whole = count === source.length;
      buffer.set(whole ? source : new Uint8Array(source.buffer, source.byteOffset + start, count), this.length);
    }
    this.length += count;
  }

  text(value: string): void {
    this.reserve(value.length < 1024 ? value.length * 3 : Buffer.byteLength(value));
    const isWritten = value.length < SHORT_COPY && this.#writesAsAscii(value);
    this.length += isWritten ? value.length : this.buffer.write(value, this.length);
  }

  #writesAsAscii(value: string): boolean {
    const { buffer, length } = this;
    for (let i = 0; i < value.length; i++) {
      const unit = value.charCodeAt(i);
      if (unit > 127) return false;
      buffer[length + i] = unit;
    }
    return true;
  }

  /** The decimal digits of a whole number that is not negative. */
  digits(value: number): void {
    let count = 1;
    for (let limit = 10; limit <= value; limit *= 10) count++;
    this.reserve(count);
    for (let at = this.length + count - 1, rest = value; at >= this.length; at--) {
      const higher = Math.floor(rest / 10);
      this.buffer[at] = 48 + (rest - higher * 10);
      rest = higher;
    }
    this.length += count;
  }

  /** What was written, without a copy. */
  finish(): Buffer {
    return this.buffer.subarray(0, this.length);
  }
}

/** Four bytes, highest first. */
export function int32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeInt32BE(value);
  return bytes;
}
