// Readers that take the lines back out of a sink's files. None shares code with the agent.
import { createReadStream, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import avro from 'avsc';
import type { Tally } from '../input/tally.ts';

export type Reader = (file: string, tally: Tally) => Promise<void>;

/** Counts the first group of each line that matches. */
export function matching(pattern: RegExp): Reader {
  return (file, tally) =>
    new Promise((resolve, reject) => {
      createInterface(createReadStream(file, { highWaterMark: 1 << 20 }))
        .on('line', (line) => {
          const match = pattern.exec(line);
          if (match) tally.add(match[1]);
        })
        .on('error', reject)
        .on('close', resolve);
    });
}

export const readGzip: Reader = (file, tally) =>
  tally.addStream(createReadStream(file).pipe(createGunzip({ chunkSize: 1 << 20 })));

export function avroReader<Record>(lineOf: (record: Record) => string | Buffer): Reader {
  return (file, tally) => finished(avro.createFileDecoder(file).on('data', (record) => tally.add(lineOf(record))));
}

const MARKER_BYTES = 16;
const LAST_CLASS = 'BytesWritable';
/** Two flags, and a count of no metadata. */
const AFTER_CLASSES = 6;

/** For a SequenceFile of BytesWritable values with no compression. */
export const readSequenceFile: Reader = async (file, tally) => {
  const bytes = readFileSync(file);
  for (let at = bytes.indexOf(LAST_CLASS) + LAST_CLASS.length + AFTER_CLASSES + MARKER_BYTES; at < bytes.length; ) {
    const length = bytes.readInt32BE(at);
    const end = at + (length < 0 ? 4 + MARKER_BYTES : 8 + length);
    if (length >= 0) tally.add(bytes.subarray(at + 8 + bytes.readInt32BE(at + 4) + 4, end));
    at = end;
  }
};
