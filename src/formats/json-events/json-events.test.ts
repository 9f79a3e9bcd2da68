import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MalformedError, TooLargeError } from '../../core/errors.ts';
import { readJsonEvents } from './index.ts';

const FUZZ = { seed: 8259, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) };

function read(input, delimited) {
  const events = readJsonEvents(Buffer.from(input), delimited).flatMap((batch) => [...batch]);
  return events.map(({ headers, body }) => ({ headers: { ...headers }, body: body.toString() }));
}

test.for([
  ["[{headers:{a:b},'body'=>'it\\'s'}]", { a: 'b' }, "it's"],
  [
    '\uFEFF/* note */ [{"body":12345678901234567890.0; "headers":{"n":1e3,"t":true}}] # end',
    { n: '1e3', t: 'true' },
    '12345678901234567890.0',
  ],
  ['[{"headers":null,"body":null}]', {}, ''],
  ['[{"headers":[],"body":"a"}]', {}, 'a'],
  ['[{"headers":[["a","1"],["b",null],["c",2]],"body":"a"}]', { a: '1', c: '2' }, 'a'],
  ['[{"headers":{"a":"1","b":null,"a":"2"},"other":[{"x":[]}]}]', { a: '2' }, ''],
  ['[{"\\u0062ody":"\\ud83d\\ude00\\n"}]', {}, '😀\n'],
])('reads %s as Gson does', ([text, headers, body]) => {
  expect(read(text)).toEqual([{ headers, body }]);
});

test.for(
  [
    ['', 'a list of events at the end'],
    ['{"body":"a"}', 'a list of events at byte 0'],
    ['[{"body":"a"}', '"," or "]" at the end'],
    ['[{"body":"a"}] x', 'nothing after the list'],
    ['[{"body":{"a":1}}]', 'a string as the body'],
    ['[{"headers":{"a":[]}}]', 'a string as the value of a header'],
    ['[{"headers":["a","b"]}]', 'a pair of a name and a value'],
    ['[{"headers":[["a"]]}]', 'a pair of a name and a value'],
    ['[{"headers":[["a","b","c"]]}]', 'a pair of a name and a value'],
    ['[{"body":"\\q"}]', 'a known escape'],
    ['[{"body":"a"},{"message":"b"}]', 'Event 2 has neither "body" nor "headers"'],
    [`[{"body":"","x":${'['.repeat(100_000)}`, 'at most 255 levels'],
  ].map(([text, message]) => [message, text]),
)('refuses with: %s', ([message, text]) => {
  expect(() => read(text)).toThrow(MalformedError);
  expect(() => read(text)).toThrow(message);
});

test('keeps bytes that are not UTF-8', () => {
  const [batch] = readJsonEvents(Buffer.from('[{"body":"\xff"},{"body":"\\t\xfe"}]', 'latin1'));
  expect([...batch].map(({ body }) => [...body])).toEqual([[0xff], [9, 0xfe]]);
});

test('reads bodies of every length around the size of its buffer, with an escape at any place', () => {
  const bodies = Array.from(
    { length: 1100 },
    (_, length) => `${'é'.repeat(length >> 1)}${'"\\\n\x01'[length % 4]}${'a'.repeat(length % 7)}`,
  );
  expect(read(JSON.stringify(bodies.map((body) => ({ body })))).map(({ body }) => body)).toEqual(bodies);
  for (const body of bodies) expect(read(JSON.stringify({ body }), true)).toEqual([{ headers: {}, body }]);
});

test('refuses too many header names, and too many events', () => {
  const named = Array.from({ length: 10_001 }, (_, index) => ({ headers: { [`h${index}`]: '' } }));
  expect(read(JSON.stringify(named.slice(1)))).toHaveLength(10_000);
  expect(() => read(JSON.stringify(named))).toThrow(TooLargeError);
  expect(() => readJsonEvents(Buffer.from('{}'.repeat(1_000_001)), true)).toThrow('more than 1000000 events');
});

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom(...'"\\/u0a \n'), maxLength: 40 }),
);
const name = fc.oneof(fc.constantFrom('a', 'b', 'body', '__proto__'), text);
const events = fc.array(fc.record({ headers: fc.dictionary(name, text, { maxKeys: 3 }), body: text }), {
  maxLength: 5,
});

test('fuzz: reads what JSON.stringify writes, as a list or line by line', () => {
  fc.assert(
    fc.property(events, fc.constantFrom(0, 2), (sent, indent) => {
      const entries = (list) => list.map(({ headers, body }) => [new Map(Object.entries(headers)), body]);
      const list = JSON.stringify(sent, null, indent);
      const escaped = list.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
      expect(entries(read(list))).toEqual(entries(sent));
      expect(entries(read(escaped))).toEqual(entries(sent));
      expect(entries(read(sent.map((event) => JSON.stringify(event)).join('\n'), true))).toEqual(entries(sent));
    }),
    FUZZ,
  );
});

test('fuzz: damaged input gives events or a MalformedError', () => {
  const damage = fc.tuple(
    fc.nat(),
    fc.nat(3),
    fc.string({ unit: fc.constantFrom(...'[]{}"\'\\,:=>;/*#u\n'), maxLength: 3 }),
  );
  fc.assert(
    fc.property(events, fc.array(damage, { minLength: 1, maxLength: 3 }), fc.boolean(), (sent, edits, delimited) => {
      let input = JSON.stringify(sent);
      for (const [place, length, insert] of edits) {
        const at = place % (input.length + 1);
        input = input.slice(0, at) + insert + input.slice(at + length);
      }
      try {
        expect(read(input, delimited).length).toBeLessThanOrEqual(input.length / 2);
      } catch (error) {
        expect(error).toBeInstanceOf(MalformedError);
      }
    }),
    FUZZ,
  );
});
