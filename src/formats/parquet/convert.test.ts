import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toBatches } from '../../core/batch-builder.ts';
import { encodeWrite } from '../../core/serializer.ts';
import * as frames from '../frames.ts';
import { parseColumns } from './columns.ts';
import { spoolToParquet } from './convert.ts';
import { spoolEncoder } from './spool.ts';

test('the frames of a row group that has been written are not kept in memory', async () => {
  const directory = await mkdtemp(join(tmpdir(), 'millrace-'));
  onTestFinished(() => rm(directory, { recursive: true }));
  const encoder = spoolEncoder({ columns: parseColumns('body'), codec: 'SNAPPY' });
  const spool: Buffer[] = [];
  // Each frame fills a row group.
  const batches = toBatches({ body: Buffer.alloc(8 << 20, 'x') });
  for (let i = 0; i < 5; i++) spool.push(...(await encodeWrite(encoder, batches, () => expect.unreachable())));
  await writeFile(join(directory, 'spool'), spool);

  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const { decodeEvents } = frames;
  const decoded: WeakRef<object>[] = [];
  let mostKept = 0;
  const spy = vi.spyOn(frames, 'decodeEvents').mockImplementation(async (header, payload) => {
    // It would keep its results.
    spy.mockClear();
    await nextTurn();
    collect();
    mostKept = Math.max(mostKept, decoded.filter((memory) => memory.deref()).length);
    const rows = await decodeEvents(header, payload);
    decoded.push(new WeakRef(rows[0].bodies.bytes.buffer));
    return rows;
  });
  await spoolToParquet(join(directory, 'spool'), join(directory, 'out'), new AbortController().signal);
  expect(decoded).toHaveLength(5);
  expect(mostKept).toBeLessThan(3);
});
