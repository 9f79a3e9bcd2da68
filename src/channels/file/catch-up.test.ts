import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { CatchUp } from './catch-up.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** For how many of 5,000 milliseconds a source is held back, behind sinks that deliver at this rate. */
function heldMs(catchUp, megabytesPerSecond) {
  let held = 0;
  for (let ms = 0; ms < 5000; ms++) {
    if (ms % 20 === 0) catchUp.delivered(megabytesPerSecond * 20_000);
    if (catchUp.holdsBack(true)) held++;
    vi.advanceTimersByTime(1);
  }
  return held;
}

test.for([
  [0, 0],
  [1, 0],
  [5, 100],
  [300, 1000],
])('sinks that stay behind at %d MB/s hold a source back for %d ms', ([rate, expected]) => {
  expect(heldMs(new CatchUp(() => {}), rate)).toBe(expected);
});

test('sinks that have caught up hold nobody back, and are helped again the next time', () => {
  const catchUp = new CatchUp(() => {});
  heldMs(catchUp, 300);
  expect(catchUp.holdsBack(false)).toBe(false);
  expect(heldMs(catchUp, 300)).toBe(1000);
});

test('the source is woken when fast sinks stall', () => {
  const onOver = vi.fn();
  const catchUp = new CatchUp(onOver);
  catchUp.delivered(1e9);
  expect(catchUp.holdsBack(true)).toBe(true);
  vi.advanceTimersByTime(250);
  expect(onOver).toHaveBeenCalledOnce();
  expect(catchUp.holdsBack(true)).toBe(false);
});
