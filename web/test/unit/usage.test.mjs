import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from '../support/source.mjs';

const { cost, contextShare, datesFrom, limitWords } = await importSource('usage/words');

test('no cost that is unknown or small reads as nothing', () => {
  const costs = [cost(0, true), cost(0, false), cost(0.001, true), cost(1234.5, false)];
  assert.deepEqual(costs, ['$0.00', 'Unknown', '<$0.01', '$1,234.50+']);
});

test('a context with no known window is a count of tokens', () => {
  const share = (window) => contextShare({ tokens: 84_200, window });
  assert.deepEqual([share(200_000), share(null)], ['42%', '84.2k']);
});

test('days follow the calendar', () => {
  assert.deepEqual(datesFrom('2028-02-28', 3), ['2028-02-28', '2028-02-29', '2028-03-01']);
});

test('a limit is not shown once it has reset, even if the machine has not been heard from', () => {
  const usage = { limit: { resets: new Date(2027, 0, 1, 14).toISOString() } };
  assert.match(limitWords(usage, new Date(2027, 0, 1, 9)), /^Limit reached, resets at (2|14):00/);
  assert.equal(limitWords(usage, new Date(2027, 0, 1, 15)), undefined);
  assert.equal(limitWords(undefined), undefined);
});
