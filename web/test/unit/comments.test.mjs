import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { importSource } from '../support/source.mjs';

const { asMessage, commentsOn } = await importSource('review/comments');

test('version 1 of stored comments becomes one message', () => {
  const sample = JSON.parse(readFileSync(new URL('../samples/comments-1.json', import.meta.url)));
  globalThis.localStorage = { getItem: (key) => JSON.stringify(sample[key]) };
  const message = asMessage(commentsOn('MACHINE/worktree/task'));
  assert.ok(message.endsWith('\n\nsrc/a.js, removed line 3\n> return 1;\nWhy?'), message);
});

test("a file's name and lines cannot type a control character", () => {
  const message = asMessage([{ path: 'a\x1b[201~\n', number: 1, removed: false, line: 'b\x1b[201~\rc', text: 'No.' }]);
  assert.doesNotMatch(message.replaceAll('\n', ''), /\p{Cc}/u);
});
