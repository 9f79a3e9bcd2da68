import { expect, test } from 'vitest';
import { describeAddress, matchAddress } from './address.ts';

test.each(['collector-1.example.com:4141', '10.0.0.1:1', '[::1]:65535'])('%s is read and written back', (text) => {
  expect(describeAddress(matchAddress(text))).toBe(text);
});

test('a port may be left out only where it has a default', () => {
  expect(matchAddress('[::1]', 2181)).toEqual({ host: '::1', port: 2181 });
  expect(matchAddress('[::1]')).toBeUndefined();
});

test.each(['', ':1', 'a:', 'a:0', 'a:65536', 'a:1:2', 'a b:1', 'http://a:1'])('"%s" is no address', (text) => {
  expect(matchAddress(text, 2181)).toBeUndefined();
});
