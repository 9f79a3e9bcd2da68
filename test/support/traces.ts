import { ledgerLine } from './ledger.ts';

export const JOINED = { 'multiline.continuePattern': '^\\s' };

/** A ledger line with frames below it, as one event. */
function trace(number, frames = number % 5) {
  return [ledgerLine(number), ...Array.from({ length: frames }, (_, frame) => `\tat ${number}.${frame}`)].join('\n');
}

export function traces(from, to, frames) {
  return Array.from({ length: to - from }, (_, index) => trace(from + index, frames));
}

export function traceText(from, to, frames) {
  return `${traces(from, to, frames).join('\n')}\n`;
}

/** For `audit`: the ledger line of each whole trace that `header_and_text` wrote. Any other event stays as it is. */
export function ledgerOfTraces(output) {
  const events = `\n${output}`.slice(0, -1).split('\n{} ').slice(1);
  return events.map((event) => (event === trace(Number(event.split(' ')[1])) ? event.split('\n')[0] : `${event}?`));
}
