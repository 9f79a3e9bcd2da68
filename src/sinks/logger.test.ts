import { expect, test } from 'vitest';
import { toBatches } from '../index.ts';
import logger from './logger.ts';

test.each(['plain', 'é😀'])('each event is one whole line, with the header %s', async (value) => {
  const lines = [];
  const sink = logger.create({ maxBytesToLog: 17 }, { log: { print: async (some) => lines.push(...some) } });
  const bodies = [Buffer.of(0x41, 0xff), '', '0123456789abcdefgh'];
  await sink.write({
    runs: toBatches(bodies.map((body) => ({ headers: { h: value }, body }))).map((batch) => ({ batch })),
  });
  expect(lines).toEqual([
    `Event: { headers:{h=${value}} body: 41 FF${' '.repeat(42)} A. }`,
    `Event: { headers:{h=${value}} body: }`,
    `Event: { headers:{h=${value}} body: 30 31 32 33 34 35 36 37 38 39 61 62 63 64 65 66 67 0123456789abcdefg }`,
  ]);
});
