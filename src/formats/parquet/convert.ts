import { open } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import { fileWriter, ParquetWriter } from 'hyparquet-writer';
import { compressSync } from 'snappy';
import type { Batch } from '../../core/batch.ts';
import { withFile } from '../../core/durable-files.ts';
import { MalformedError } from '../../core/errors.ts';
import type { Slices } from '../../core/slices.ts';
import { Serial } from '../../core/waiting.ts';
import { FrameScanner, refuseNewerFormat } from '../frame-file.ts';
import { decodeEvents, decodeNote } from '../frames.ts';
import { COLUMN_TYPES, isNull } from './columns.ts';
import { type Layout, SPOOL_SALT } from './spool.ts';

// A row group is built in memory as JavaScript values, and nothing else runs meanwhile.
const GROUP_CELLS = 400_000;
const GROUP_BYTES = 8 << 20;

/** One at a time, which bounds the memory. It is all on one thread in any case. */
const conversions = new Serial();

/** Writes the Parquet file that a spool describes. `target` is replaced, and is not synced. */
export function spoolToParquet(spoolPath: string, target: string, signal: AbortSignal): Promise<void> {
  return conversions.run(() =>
    withFile(open(spoolPath, 'r'), async (spool) => {
      await refuseNewerFormat(spool, spoolPath);
      const { size } = await spool.stat();
      const scanner = new FrameScanner(spool, SPOOL_SALT);
      let table: TableWriter | undefined;
      for (let stretch = await scanner.next(size); stretch; stretch = await scanner.next(size)) {
        signal.throwIfAborted();
        const { frame, start } = stretch;
        if (!frame) throw new MalformedError(`${spoolPath} is damaged at byte ${start}. Move it away to go on`);
        table ??= new TableWriter((await decodeNote(frame.payload)) as Layout, target);
        for (const rows of await decodeEvents(frame.header, frame.payload)) table.add(rows);
      }
      if (!table) throw new MalformedError(`${spoolPath} has lost its rows. Move it away to go on`);
      table.finish();
    }),
  );
}

class TableWriter {
  readonly #columns: Layout['columns'];
  readonly #writer: ParquetWriter;
  #group: unknown[][];
  #bytes = 0;

  constructor({ columns, codec }: Layout, path: string) {
    const fields = columns.map(({ name, type }) => ({
      name,
      repetition_type: 'OPTIONAL' as const,
      ...COLUMN_TYPES[type].element,
    }));
    this.#columns = columns;
    this.#group = columns.map(() => []);
    this.#writer = new ParquetWriter({
      writer: fileWriter(path),
      schema: [{ name: 'event', num_children: columns.length }, ...fields],
      codec,
      compressors: {
        SNAPPY: (bytes) =>
          compressSync(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), { copyOutputData: true }),
        GZIP: (bytes) => gzipSync(bytes),
      },
    });
  }

  add(rows: Batch): void {
    const table = this.#columns.map((_, place) => rows.columns.get(String(place)) as Slices);
    const types = this.#columns.map(({ type }) => type);
    // Strings are quick to put in a dictionary and slow to encode again. Bodies seldom repeat, so they stay bytes.
    const readers = this.#columns.map(
      ({ type, source }) => COLUMN_TYPES[type === 'string' && source.kind === 'body' ? 'binary' : type].read,
    );
    for (let i = 0; i < rows.count; i++) {
      for (let place = 0; place < table.length; place++) {
        const values = table[place];
        this.#group[place].push(isNull(types[place], values, i) ? null : readers[place](values, i));
        this.#bytes += values.ends[i] - values.starts[i];
      }
      if (this.#bytes >= GROUP_BYTES || this.#group[0].length * table.length >= GROUP_CELLS) this.#endGroup();
    }
  }

  finish(): void {
    this.#endGroup();
    this.#writer.finish();
  }

  #endGroup(): void {
    const rowGroupSize = this.#group[0].length;
    if (rowGroupSize === 0) return;
    const columnData = this.#columns.map(({ name }, place) => ({ name, data: this.#group[place] }));
    this.#writer.write({ columnData, rowGroupSize });
    this.#detachStatistics();
    this.#group = this.#columns.map(() => []);
    this.#bytes = 0;
  }

  /** The writer keeps each group's least and greatest value until the end. As views, they would keep their frames too. */
  #detachStatistics(): void {
    for (const { meta_data } of this.#writer.row_groups.at(-1)?.columns ?? []) {
      const statistics = meta_data?.statistics ?? {};
      for (const bound of ['min_value', 'max_value'] as const) {
        const value = statistics[bound];
        if (value instanceof Uint8Array) statistics[bound] = new Uint8Array(value);
      }
    }
  }
}
