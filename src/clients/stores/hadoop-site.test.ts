import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';
import { MalformedError } from '../../core/errors.ts';
import { readHadoopSite } from './hadoop-site.ts';

const RUNS = { seed: 9, numRuns: Number(process.env.FUZZ_RUNS ?? 500) };
const textOf = (...parts) => fc.array(fc.constantFrom(...parts), { maxLength: 8 }).map((each) => each.join(''));
const property = (name, value) => `<property><name>${name}</name><value>${value}</value></property>`;

function readerIn(dir) {
  return (text) => {
    writeFileSync(dir.at('core-site.xml'), text);
    return readHadoopSite(new Map(), { HADOOP_CONF_DIR: dir.root });
  };
}

const NAMED = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '"': '&quot;', "'": '&apos;' };
const SPELLINGS = [
  (text) => text.replace(/[<>&"']/g, (char) => NAMED[char]),
  (text) => text.replace(/\W/gu, (char) => `&#${char.codePointAt(0)};`),
  (text) => text.replace(/\W/gu, (char) => `&#x${char.codePointAt(0).toString(16)};`),
  (text) => `<![CDATA[${text}]]>`,
];

test('a value reads back the same, however XML spells it', async () => {
  const read = readerIn(scratch());
  const values = textOf(...'<>&"\'/+=é😀07', '&amp;', '&#60;', 'true', 'a b').filter(Boolean);
  const names = fc.constantFrom('fs.s3a.secret.key', '__proto__', 'constructor', '1');
  const check = fc.asyncProperty(names, values, fc.constantFrom(...SPELLINGS), async (name, value, spell) => {
    const site = await read(`<configuration>${property(name, spell(value))}</configuration>`);
    expect(site.get(name)).toBe(value);
  });
  await fc.assert(check, RUNS);
});

test('any site file gives its properties, or an error that names the file', async () => {
  const read = readerIn(scratch());
  const scraps = textOf(
    ...['${a}', '${b}', '${env.X:-${a}}', '&e;', '&#0;', '&#x110000;', '<!-- c -->', '<?pi?>', '<![CDATA[', ']]>'],
    ...['<value/>', '<name>', '</name>', '<constructor/>', '<__proto__/>', '<x:property/>', '<property/>', 'a', '\0'],
  );
  const prologs = fc.constantFrom(
    ...['', '<?xml version="1.1"?>', '<!DOCTYPE configuration [<!ENTITY e "e">]>', '<!DOCTYPE c [<!ENTITY 1>]>'],
    '<!DOCTYPE configuration [<!ENTITY e SYSTEM "other.xml">]>',
  );
  const items = fc.array(
    fc.oneof(
      scraps,
      fc.tuple(fc.constantFrom('a', 'b'), scraps).map((pair) => property(...pair)),
    ),
    { maxLength: 3 },
  );
  const outcomes = new Set();
  const check = fc.asyncProperty(prologs, items, async (prolog, parts) => {
    const site = await read(`${prolog}<configuration>${parts.join('')}</configuration>`).catch((error) => {
      expect(error).toBeInstanceOf(MalformedError);
      expect(error.message).toContain('core-site.xml');
    });
    outcomes.add(site ? 'value' : 'error');
    for (const key of site?.keys() ?? []) expect(site.get(key) ?? '').toBeTypeOf('string');
  });
  await fc.assert(check, RUNS);
  expect(outcomes.size).toBe(2);
});
