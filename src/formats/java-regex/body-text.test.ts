import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BodyDecoder } from './body-text.ts';

test('fuzz: bodies decoded together have the text that each has alone, wherever they are cut', () => {
  const valid = fc.string({ unit: fc.constantFrom(...'a\né城\ufeff\ufffd😀'), minLength: 40, maxLength: 80 });
  const bytes = fc.oneof(
    valid.map((text) => Buffer.from(text)),
    fc.tuple(valid, valid).map(([a, b]) => Buffer.concat([Buffer.from(a), Buffer.of(0xe5), Buffer.from(b)])),
  );
  const agrees = (window: Buffer, places: number[]) => {
    const cuts = places.map((place) => place % (window.length + 1)).sort((a, b) => a - b);
    const words = new DataView(window.buffer, window.byteOffset, window.length);
    const decoder = new BodyDecoder(window, words, cuts[cuts.length - 1]);
    for (let i = 1; i < cuts.length; i += 1 + (cuts[i] % 2)) {
      expect(decoder.text(cuts[i - 1], cuts[i])).toBe(window.toString('utf8', cuts[i - 1], cuts[i]));
    }
  };
  fc.assert(fc.property(bytes, fc.array(fc.nat(), { minLength: 12, maxLength: 20 }), agrees), {
    seed: 1,
    numRuns: 2000,
  });
});
