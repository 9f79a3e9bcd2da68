import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Counters } from '../../core/counters.ts';
import { ignore } from '../../core/waiting.ts';
import { Charset } from '../../formats/charsets.ts';
import { Frames } from '../../formats/framing.ts';
import { LineFramer, maxLineBytes } from './line-framer.ts';

const FUZZ = { seed: 44444, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) };

/** Gives a framer the bytes as a connection would: cut at these places, and behind those of another sender. */
function frame(input, places, rules, ending) {
  const counters = new Counters();
  const framer = new LineFramer(rules, { counters, log: { warn: ignore } });
  const cuts = [0, ...places.map((place) => place % (input.length + 1)).sort((a, b) => a - b), input.length];
  const others = Buffer.from('a\nb');
  const lines = [];
  let held = Buffer.alloc(0);
  let mostHeld = 0;
  for (const [index, cut] of cuts.entries()) {
    const bytes = Buffer.concat([others, held, input.subarray(cut, cuts[index + 1] ?? cut)]);
    const frames = new Frames(0);
    held = bytes.subarray(framer.frame(bytes, others.length, index + 1 < cuts.length ? 'more' : ending, frames));
    mostHeld = Math.max(mostHeld, held.length);
    const found = frames.bounds.over(bytes);
    for (let i = 0; i < found.count; i++) lines.push(found.at(i));
  }
  const drops = Object.keys(counters.snapshot().drops);
  return { lines, charset: framer.charset, isRefused: framer.refusal !== undefined, drops, mostHeld };
}

const places = fc.array(fc.nat(), { maxLength: 12 });
const ending = fc.constantFrom('done', 'broken');
const rules = (...charsets) =>
  fc.record({
    charset: fc.constantFrom(...charsets).map((name) => new Charset(name)),
    maxLength: fc.option(fc.integer({ min: 2, max: 12 }), { nil: undefined }),
    acknowledges: fc.boolean(),
  });

test('fuzz: finds the lines of a text, up to the first that is too long, however the bytes arrive', () => {
  // In UTF-16 and UTF-32, the last three hold the bytes of a line feed, alone or side by side.
  const text = fc.string({ unit: fc.constantFrom(...'aa\n\n\ré中\u0a0a\u0100\u0a00'), maxLength: 40 });
  const anyRules = rules('UTF-8', 'UTF-16', 'UTF-16LE', 'UTF-16BE', 'UTF-32LE', 'GB18030');
  const property = fc.property(text, places, anyRules, ending, (text, places, rules, ending) => {
    const lines = text.split('\n');
    const last = lines.pop();
    const keepsLast = ending === 'done' || !rules.acknowledges;
    if (last && keepsLast) lines.push(last);
    const isTooLong = (line) => line.length >= (rules.maxLength ?? Number.POSITIVE_INFINITY);
    const tooLong = lines.findIndex(isTooLong);

    const found = frame(rules.charset.encode(text), places, rules, ending);
    expect(found.lines.map((line) => found.charset.decode(line))).toEqual(
      tooLong < 0 ? lines : lines.slice(0, tooLong),
    );
    // An unfinished line that is too long is dropped for either reason.
    if (keepsLast || !isTooLong(last)) expect(found.isRefused).toBe(tooLong >= 0);
    if (found.isRefused) expect(found.drops).toEqual(['line too long, and its connection ended']);
    else expect(found.drops).toEqual(last && !keepsLast ? ['unfinished line, not acknowledged'] : []);
  });
  fc.assert(property, FUZZ);
});

test('fuzz: any bytes give the same lines in pieces as in one, and little is held', () => {
  const byte = fc.oneof(fc.constantFrom(0, 10, 10, 0x80, 0xe4, 0xf0, 0xfe, 0xff), fc.nat(255));
  const input = fc.array(byte, { maxLength: 120, size: 'max' }).map((bytes) => Buffer.from(bytes));
  const anyRules = rules('UTF-8', 'ISO-8859-1', 'UTF-16', 'UTF-32', 'Shift_JIS');
  const property = fc.property(input, places, anyRules, (input, places, rules) => {
    const whole = frame(input, [], rules, 'done');
    const pieces = frame(input, places, rules, 'done');
    expect(pieces.lines).toEqual(whole.lines);
    expect(pieces.isRefused).toBe(whole.isRefused);
    expect(pieces.mostHeld).toBeLessThanOrEqual(maxLineBytes(rules) + 4);
  });
  fc.assert(property, FUZZ);
});
