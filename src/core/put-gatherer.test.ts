import { expect, test } from 'vitest';
import { toBatches } from './batch-builder.ts';
import { PutGatherer } from './put-gatherer.ts';

async function gather(requests, transactionCapacity) {
  const puts = [];
  const put = async (batches) => void puts.push(batches.flatMap((batch) => [...batch]));
  const gatherer = new PutGatherer({ transactionCapacity, put });
  await Promise.all(requests.map((events) => gatherer.put(toBatches(events))));
  return puts;
}

const event = (body, headers = {}) => ({ body: Buffer.from(body), headers });

test('joins the puts of one turn in order, each event with its own headers', async () => {
  const requests = [
    [event('a', { app: 'shop' })],
    [event('b', { app: 'é', id: '1' }), event('', { app: 'é' }), event('c', { app: 'é', id: '' })],
    [event('d')],
  ];
  expect(await gather(requests, 100)).toEqual([requests.flat()]);
});

test('keeps a group within half of the transaction capacity', async () => {
  const requests = Array.from({ length: 7 }, (_, index) => [event(`${index}`)]);
  expect((await gather(requests, 6)).map((events) => events.length)).toEqual([3, 3, 1]);
});
