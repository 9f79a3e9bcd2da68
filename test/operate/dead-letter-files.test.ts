import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deadLetterFiles, newestLetters, readLetters } from '../../src/admin/dead-letters/files.ts';
import { purge } from '../../src/admin/dead-letters/remove.ts';
import { eventLine } from '../../src/cli/operate/output.ts';
import { toBatches } from '../../src/index.ts';
import { DeadLetters, eventFromJson } from '../../src/runtime/dead-letters.ts';
import { scratch } from '../support/scratch.ts';

const RUNS = { seed: 4, numRuns: Number(process.env.FUZZ_RUNS ?? 150) };
const CONTEXT = { name: 'k1', counters: { drop() {} }, log: { warn() {} } };
const SOUND = { time: '2025-02-03T00:00:00.000Z', component: 'sink.k1', reason: 'sound', headers: {}, body: 'b' };

const text = fc.string({ unit: 'binary', maxLength: 8 });
const bodies = fc.oneof(text, fc.uint8Array()).map((body) => Buffer.from(body));
const events = fc.array(fc.record({ body: bodies, headers: fc.dictionary(text, text) }), {
  minLength: 1,
  maxLength: 4,
});

async function lettersIn(stateDir) {
  const found = { letters: [], unreadable: 0 };
  for await (const letter of readLetters(stateDir, {}, () => found.unreadable++)) found.letters.push(letter);
  return found;
}

test('any event is read back as it was kept, and a file that is cut short loses only its last letter', async () => {
  const { root } = scratch();
  const property = fc.asyncProperty(events, text, async (sent, reason) => {
    const rejections = toBatches(sent).flatMap((batch) =>
      Array.from({ length: batch.count }, (_, index) => ({ batch, index, reason })),
    );
    await new DeadLetters(root, 'sink', CONTEXT).keep(rejections);
    const { letters } = await lettersIn(root);
    expect(letters.map(eventFromJson)).toEqual(sent);
    expect(letters.map((letter) => letter.reason)).toEqual(sent.map(() => reason));

    const [path] = (await deadLetterFiles(root)).get('sink.k1');
    writeFileSync(path, readFileSync(path).subarray(0, -2));
    expect(await lettersIn(root)).toEqual({ letters: letters.slice(0, -1), unreadable: 1 });
    await purge(root, {});
  });
  await fc.assert(property, RUNS);
});

test('any line is a letter that can be shown and replayed, or is passed over, and its neighbours are kept', async () => {
  const dir = scratch();
  const fields = fc.constantFrom(...Object.keys(SOUND), 'bodyBase64', 'omittedBytes');
  const values = fc.oneof(fc.constantFrom(undefined, null, 7, true, 'text', ['text']), fc.jsonValue({ maxDepth: 1 }));
  const edited = fc.dictionary(fields, values, { maxKeys: 2 }).map((edits) => JSON.stringify({ ...SOUND, ...edits }));
  const lines = fc.oneof(
    { arbitrary: edited, weight: 4 },
    fc.json(),
    fc.uint8Array().filter((bytes) => !bytes.includes(10)),
  );
  const sound = JSON.stringify(SOUND);
  const outcomes = new Set();
  const property = fc.asyncProperty(lines, async (line) => {
    const parts = [`${sound}\n`, line, `\n${sound}\n`].map((part) => Buffer.from(part));
    writeFileSync(dir.at('dead-letters/sink.k1/1.jsonl'), Buffer.concat(parts));
    const { letters, unreadable } = await lettersIn(dir.root);
    outcomes.add(unreadable);
    expect([letters[0], letters.at(-1), letters.length + unreadable]).toEqual([SOUND, SOUND, 3]);
    expect(await newestLetters(dir.root, 3, (letter) => letter)).toHaveLength(letters.length);
    for (const letter of letters) {
      expect(eventLine(letter)).not.toMatch(/\p{Cc}/u);
      const event = eventFromJson(letter);
      expect(toBatches([event])[0].event(0)).toEqual(event);
    }
  });
  await fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 4 });
  expect(outcomes.size).toBe(2);
});
