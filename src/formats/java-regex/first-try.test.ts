import fc from 'fast-check';
import { expect, test } from 'vitest';
import { firstTryOf } from './first-try.ts';
import { JavaRegex } from './java-regex.ts';

test('fuzz: a first try that succeeds has found what the engine finds', () => {
  const parts = fc.array(
    fc.constantFrom(...'a b ab [ab] é [^a] [^a]{2} [^b]{1,3} [^a]{0,2}? [^a]*? [^é]*? a*? [^b]+ a+?'.split(' ')),
    { maxLength: 3 },
  );
  const pattern = fc.tuple(parts, parts, parts).map(([a, b, c]) => `${a.join('')}(${b.join('')})${c.join('')}`);
  const pieces = [
    ...Array.from('aaabbbcé城😀', (text) => Buffer.from(text)),
    Buffer.of(0xe5),
    Buffer.of(0xed, 0xa0, 0x80),
  ];
  const body = fc.array(fc.constantFrom(...pieces), { maxLength: 10 }).map((all) => Buffer.concat(all));
  let found = 0;
  const agrees = (source: string, bodies: Buffer[]) => {
    const firstTry = firstTryOf(new JavaRegex(source).tree.root, [0, 1]);
    for (const own of bodies) {
      const bytes = Buffer.concat([own, Buffer.from('abab')]);
      const spans = new Int32Array(4);
      if (!firstTry?.(bytes, new DataView(bytes.buffer, bytes.byteOffset, bytes.length), 0, own.length, spans, 0))
        continue;
      found++;
      const indices = new RegExp(source, 'du').exec(`${own}`)?.indices ?? [];
      expect(Array.from(spans, (at) => own.toString('utf8', 0, at).length)).toEqual([...indices].flat());
    }
  };
  fc.assert(fc.property(pattern, fc.array(body, { minLength: 20, maxLength: 20 }), agrees), { seed: 1, numRuns: 2000 });
  expect(found).toBeGreaterThan(1000);
});
