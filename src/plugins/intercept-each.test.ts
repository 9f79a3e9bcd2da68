import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Batch } from '../core/batch.ts';
import { toBatches } from '../core/batch-builder.ts';
import type { EventHeaders, EventInput } from '../core/event.ts';
import type { InterceptFunction } from './functions.ts';
import { interceptEach } from './intercept-each.ts';

const eventsOf = (batches: readonly Batch[]) =>
  batches.flatMap((batch) => [...batch]).map(({ body, headers }) => [`${body}`, Object.entries(headers).sort()]);

async function run(input: readonly EventInput[], each: InterceptFunction<undefined>) {
  const rejected: [number, string][] = [];
  const [batch] = toBatches(input);
  const output = await interceptEach(each).intercept(batch, (_, index, reason) => rejected.push([index, reason]));
  return { batch, output: output as Batch[], rejected };
}

test('fuzz: the events that go on are those that the function gave, in order', async () => {
  const names = fc.constantFrom('a', 'b', '7', '__proto__');
  const headers = fc.array(fc.tuple(names, fc.constantFrom('', 'x', 'yz', 'é', '\ud83d', '\ude00')), { maxLength: 3 });
  const step = fc.record({
    own: headers,
    added: headers,
    action: fc.constantFrom('keep', 'keep', 'keep', 'drop', 'double', 'rewrite'),
  });
  const agrees = async (steps: (typeof step extends fc.Arbitrary<infer Step> ? Step : never)[]) => {
    const input = steps.map(({ own }, index) => ({ body: `${index}`, headers: Object.fromEntries(own) }));
    const change = (event: EventInput): EventInput[] => {
      const { added, action } = steps[Number(event.body)];
      const body = action === 'rewrite' ? 'new' : event.body;
      const changed = { body, headers: { ...event.headers, ...Object.fromEntries(added) } };
      return action === 'drop' ? [] : action === 'double' ? [event, changed] : [changed];
    };
    const { output, rejected } = await run(input, change);
    expect(rejected).toEqual([]);
    expect(eventsOf(output)).toEqual(eventsOf(toBatches(input.flatMap(change))));
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 1 }), agrees), { seed: 1, numRuns: 500 });
});

test('bodies that stay as they are are not copied', async () => {
  const { batch, output } = await run([{ body: 'a' }, { body: 'b' }], ({ body, headers }) => {
    headers.copy = `${body}`;
  });
  expect(output.map(({ bodies }) => bodies.bytes === batch.bodies.bytes)).toEqual([true]);
});

test('a header that is no string makes that event alone a dead letter, and leaves nothing on the others', async () => {
  const { output, rejected } = await run([{ body: 'a' }, { body: 'b' }, { body: 'c' }], ({ body, headers }) => {
    if (`${body}` === 'b') Object.assign(headers, { good: 'x', bad: 1 });
  });
  expect(rejected).toEqual([[1, 'The value of header "bad" must be a string']]);
  expect(eventsOf(output)).toEqual([
    ['a', []],
    ['c', []],
  ]);
});

test('each event may have a header name of its own', async () => {
  const input = Array.from({ length: 100 }, (_, index) => ({ body: `${index}` }));
  const headersFor = (body: unknown): EventHeaders => ({ [`h${body}`]: 'x' });
  const { output } = await run(input, ({ body }) => ({ body, headers: headersFor(body) }));
  expect(eventsOf(output)).toEqual(input.map(({ body }) => [body, Object.entries(headersFor(body))]));
});
