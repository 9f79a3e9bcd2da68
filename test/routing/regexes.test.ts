import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toBatches } from '../../src/core/batch-builder.ts';
import { JavaRegex } from '../../src/formats/java-regex/java-regex.ts';
import { indexingProgram } from '../../src/formats/java-regex/program.ts';
import { Searcher } from '../../src/formats/java-regex/searcher.ts';
import { startAgent } from '../support/agents.ts';
import { seededRandom } from '../support/ledger.ts';
import { generator } from '../support/regexes.ts';
import { deadLettersOf } from '../support/scratch.ts';
import { tailing } from '../taildir/setup.ts';
import { intercepted, pipeline } from './setup.ts';

const CLEAR_ERROR = /^(must be a valid Java regex: |uses .* cannot be matched as Java matches it: )/s;
const ENDLESS = `${'a'.repeat(60)}!`;
const bodiesOf = (bodies) => toBatches(bodies.map((body) => ({ body })))[0].bodies;

function translated(pattern) {
  try {
    return new JavaRegex(pattern);
  } catch (error) {
    expect(error.message).toMatch(CLEAR_ERROR);
    return undefined;
  }
}

test('fuzz: any text is a regex that runs, or a clear error', async () => {
  const syntax = [
    ...'()[]{}^$.|*+?\\-&,:<>=!#0129abcikpuxBEPQRU \né😀\ud800',
    '(?',
    '\\p{',
    '[^',
    '&&',
    '{2147483647}',
  ];
  const pattern = fc.string({ unit: fc.constantFrom(...syntax), maxLength: 12, size: 'max' });
  const bodies = bodiesOf(['', 'abc 012', 'é😀']);
  let ran = 0;
  const runs = async (text) => {
    const regex = translated(text);
    if (!regex) return;
    const groups = regex.problemWith([0]) ? [] : [0];
    expect((await new Searcher(regex, { groups, timeoutMs: 10_000 }).search(bodies)).failures.size).toBe(0);
    ran++;
  };
  await fc.assert(fc.asyncProperty(pattern, runs), { seed: 1, numRuns: 3000 });
  expect(ran).toBeGreaterThan(300);
});

test('fuzz: the searches of raw bytes find what the engine finds in decoded text, invalid UTF-8 included', async () => {
  const generate = generator(seededRandom(7));
  const pieces = [...'aabbc \né日😀\u2028', 'ccccc', 'A-0.k'].map((text) => Buffer.from(text));
  const broken = ['ff', '80', 'c3', 'e697', 'f09f98', 'eda080'].map((hex) => Buffer.from(hex, 'hex'));
  const body = fc
    .array(fc.constantFrom(...pieces, ...broken), { maxLength: 9, size: 'max' })
    .map((parts) => Buffer.concat(parts));
  const bodies = bodiesOf(fc.sample(body, { seed: 1, numRuns: 30 }));
  const indexes = Array.from({ length: bodies.count }, (_, index) => index);
  for (let round = 0; round < 400; round++) {
    const pattern = generate.row();
    const regex = translated(pattern);
    const groups = Array.from({ length: 1 + (regex?.tree.groupCount ?? 0) }, (_, group) => group);
    if (!regex || regex.problemWith(groups)) continue;
    const { regex: native, slots } = indexingProgram(regex.tree.root, groups, false);
    const expected = indexes.map((i) => {
      const [match] = bodies.text(i).matchAll(native);
      return match && slots.map((slot) => match[slot]);
    });
    const tested = await new Searcher(regex, { timeoutMs: 10_000 }).search(bodies);
    const located = await new Searcher(regex, { groups, timeoutMs: 10_000 }).search(bodies);
    const found = indexes.map((i) => {
      expect(tested.has(i), pattern).toBe(located.has(i));
      const spans = located.spans.subarray(located.firstMatch[i] * located.width);
      return located.has(i)
        ? groups.map((n) => bodies.bytes.toString('utf8', spans[2 * n], spans[2 * n + 1]))
        : undefined;
    });
    expect(found, pattern).toEqual(expected);
  }
});

test('a filter finds every match in a batch of many windows, with a body longer than one', async () => {
  const input = Array.from({ length: 5000 }, (_, i) => 'x'.repeat(i === 99 ? 70_000 : i % 90) + (i % 3 ? 'ab' : 'abc'));
  const { bodies } = await intercepted({ type: 'regex_filter', regex: 'abc' }, input);
  expect(bodies).toEqual(input.filter((_, i) => i % 3 === 0));
});

test.each([
  { type: 'regex_filter', regex: '^(a+)+$' },
  { type: 'regex_filter', regex: '(?iu)^(?=a)(a|a)+(?-i:\\1)$' },
  { type: 'regex_extractor', regex: '^((?:a+)+)$', serializers: 's', 'serializers.s.name': 'h' },
  { type: 'search_replace', searchPattern: '^(?:a+)+$', replaceString: '$0' },
  { type: 'body_match', header: 'h', values: 'v', 'regex.v': '^(a+)+$' },
])('an event on which $type would never end is a dead letter, and its neighbours go on', async (properties) => {
  expect(await intercepted({ ...properties, matchTimeout: 50 }, ['aa', ENDLESS, 'aaa'])).toMatchObject({
    bodies: ['aa', 'aaa'],
    deadLetters: [{ body: ENDLESS, reason: 'Interceptor i1: The regex did not finish within 50 ms' }],
  });
});

test('an event with a header name on which remove_header would never end is a dead letter', async () => {
  const input = ['aa', ENDLESS, 'b'].map((name) => ({ body: name, headers: { [name]: 'v' } }));
  expect(await intercepted({ type: 'remove_header', matching: '(a+)+', matchTimeout: 50 }, input)).toEqual(
    expect.objectContaining({ headers: [{}, { b: 'v' }], deadLetters: [expect.objectContaining({ body: ENDLESS })] }),
  );
});

test('other events are stored while one is being searched', async () => {
  const filter = { type: 'regex_filter', regex: '^(a+)+$', matchTimeout: 300 };
  const { put, take, deadLetters } = await pipeline({ interceptors: [filter] });
  const slow = put([ENDLESS]);
  // Puts of one turn would be joined.
  await new Promise(setImmediate);
  await put(['aa']);
  expect([(await take()).length, deadLetters().length]).toEqual([1, 0]);
  await slow;
  expect(deadLetters()).toHaveLength(1);
});

test('a search that is slow but ends in time gives its result', async () => {
  const body = `é${'a'.repeat(24)}!b`;
  const replacing = { type: 'search_replace', searchPattern: '(?:a+)+$|b', replaceString: 'c', matchTimeout: 100_000 };
  expect((await intercepted(replacing, [body])).bodies).toEqual([body.replace('b', 'c')]);
});

test('a stop does not wait for slow searches, and the next start reads those lines again', async () => {
  const source = { interceptors: 'i1', 'interceptors.i1.type': 'regex_filter', 'interceptors.i1.regex': '^(a+)+$' };
  const t = tailing({ source: { ...source, 'interceptors.i1.matchTimeout': 1_000_000 } });
  writeFileSync(t.log, `${ENDLESS}\naa\n`);
  const agent = await t.start({ shutdownTimeoutMs: 300 });
  await expect.poll(() => agent.status().sources[0].values.EventReceivedCount).toBe(2);
  await agent.stop();
  expect(deadLettersOf(t.dir, 'source.r1')).toEqual([]);
  await startAgent(t.dir, { ...t.properties, 'sources.r1.interceptors.i1.regex': 'a' });
  await expect.poll(t.output).toEqual([ENDLESS, 'aa']);
});
