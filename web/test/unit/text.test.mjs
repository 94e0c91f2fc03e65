import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from '../support/source.mjs';

const text = await importSource('ui/text', 'terminal/keys');

test('characters that hide or reorder text are spelled out', () => {
  assert.equal(text.visible('a\x1b[2K\r\u202e\u200b\ud800b'), 'a\\u{1b}[2K\\u{d}\\u{202e}\\u{200b}\\u{d800}b');
  assert.equal(text.visible('é 日本\t👩‍💻\n'), 'é 日本\t👩‍💻\n');
  assert.equal(text.oneLine('ls\nrm x'), 'ls⏎rm x');
});

test('durations are short and never negative', () => {
  assert.deepEqual([-5, 59_999, 60_000, 3_600_000, 3_900_000, 2e8].map(text.duration), [
    '0s',
    '59s',
    '1m',
    '1h',
    '1h 5m',
    '2d',
  ]);
});

test('a message starts with a capital, unless it may start with a name', () => {
  assert.deepEqual(['the link was cut', 'cannot read it.'].map(text.sentence), [
    'The link was cut.',
    'Cannot read it.',
  ]);
  for (const name of ['laptop', 'opencode:', 'отчёт.pdf', 'api', 'st', 'a.txt']) {
    assert.equal(text.sentence(`${name} is gone`), `${name} is gone.`);
  }
});

test("a time in a message is shown on this device's clock, with a day only if it is another", () => {
  const [now, later, tomorrow] = [1, 5, 29].map((hour) => new Date(2030, 0, 1, hour, 7));
  assert.match(text.clockTime(later, now), /^0?5.07(\sAM)?$/);
  assert.match(text.clockTime(tomorrow, now), /^\D+0?5.07/);
  assert.equal(text.sentence(`closed until ${later.toISOString()}`), `closed until ${text.clockTime(later)}.`);
});

test('only the home directory itself becomes a tilde', () => {
  const paths = ['/home/a', '/home/a/b', '/home/ab'];
  assert.deepEqual(
    paths.map((path) => text.shortPath(path, '/home/a')),
    ['~', '~/b', '/home/ab'],
  );
  assert.equal(text.shortPath('C:\\Users\\a\\b', 'C:\\Users\\a'), '~\\b');
});

test("a keyboard's rewrite of a word becomes backspaces and new text", () => {
  assert.equal(text.editBytes('l', 'ls'), 's');
  assert.equal(text.editBytes('git stauts', 'git status '), '\x7f\x7f\x7ftus ');
  assert.equal(text.editBytes('a😀', 'a😁'), '\x7f😁');
});

test('keys follow the modes of the terminal', () => {
  const up = (control, applicationCursor) => text.keyBytes('up', { control, applicationCursor });
  assert.deepEqual([up(false, false), up(false, true), up(true, true)], ['\x1b[A', '\x1bOA', '\x1b[1;5A']);
  assert.deepEqual(['c', 'C', '[', ' ', '1', 'ab'].map(text.controlBytes), [
    '\x03',
    '\x03',
    '\x1b',
    '\0',
    undefined,
    undefined,
  ]);
});
