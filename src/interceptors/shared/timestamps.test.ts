import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toBatches } from '../../core/batch-builder.ts';
import { parseTimeZone } from '../../formats/time-zones.ts';
import { parseTimeFormat, toMillis } from './timestamps.ts';

test.each(['auto', 'seconds', 'millis', 'micros', 'nanos'])(
  'fuzz: %s reads digits in place as it does text',
  (name) => {
    const { read, scale } = parseTimeFormat(name);
    const inUtc = (text: string) => read(text, parseTimeZone('UTC'));
    const agrees = (body: string) => {
      const [{ bodies }] = toBatches({ body });
      expect(toMillis(bodies, inUtc, () => {}, scale).text(0)).toBe(`${inUtc(body)}`);
    };
    const digits = fc.string({ unit: fc.constantFrom(...'00123456789'), maxLength: 22, size: 'max' });
    fc.assert(fc.property(digits, agrees), { seed: 1, numRuns: 500 });
  },
);
