import { crc32 } from 'node:zlib';

const NEWLINE = 0x0a;

/**
 * A fingerprint of a set of lines. It ignores their order, which no agent keeps across files,
 * but changes when a line is lost, doubled or altered.
 */
export class Tally {
  lines = 0;
  /** Newlines included. */
  bytes = 0;
  #checksum = 0;

  /** Adds one line, given without its newline. */
  add(line: string | Buffer): void {
    this.lines += 1;
    this.bytes += Buffer.byteLength(line) + 1;
    this.#checksum = (this.#checksum + crc32(line)) % 2 ** 48;
  }

  /** Adds every line of a file, a pipe or a socket. */
  async addStream(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    let rest: Buffer = Buffer.alloc(0);
    for await (const chunk of chunks) {
      const data = Buffer.concat([rest, chunk]);
      let start = 0;
      for (let end = data.indexOf(NEWLINE); end !== -1; end = data.indexOf(NEWLINE, start)) {
        this.add(data.subarray(start, end));
        start = end + 1;
      }
      rest = data.subarray(start);
    }
    if (rest.length > 0) throw new Error('the output ends in the middle of a line');
  }

  /** Throws unless these are the lines that were sent. */
  assertMatches(sent: Tally): void {
    if (this.lines !== sent.lines) {
      throw new Error(`${this.lines} lines arrived, but ${sent.lines} were sent`);
    }
    if (this.#checksum !== sent.#checksum) {
      throw new Error('the lines that arrived differ from those that were sent');
    }
  }
}
