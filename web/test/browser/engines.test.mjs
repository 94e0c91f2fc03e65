// The main path in Safari's engine and in Firefox, against the real Claude Code. The other files use Chromium.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { ENGINES } from '../support/engines.mjs';
import { startMachine } from '../support/machine.mjs';
import { skips, whyLacking } from '../support/needs.mjs';
import { Tab } from '../support/tab.mjs';

/** WebDriver's name for the key. */
const ENTER = '\ue007';

describe('other engines', () => {
  let machine, claude;
  const made = (file) => existsSync(join(machine.project, file));

  before(async () => {
    machine = await startMachine({ agents: ['claude'] });
    await machine.st('hooks', 'install', 'claude');
    claude = await machine.claude('agent');
  });

  after(() => machine.stop());

  for (const { name, needs, start } of ENGINES) {
    test(`${name} pairs, answers and types`, async (t) => {
      if (skips(t, whyLacking(needs))) return;
      const engine = await start();
      t.after(engine.stop);
      const tab = new Tab(engine);
      const word = name.toLowerCase();

      await tab.open((await machine.json('pair', '--listen', '127.0.0.1:0')).url);
      await tab.sees('Pair with laptop');
      assert.equal(await tab.evaluate(() => document.querySelector('input').getAttribute('autocorrect')), 'off');
      await tab.click('Pair');
      await tab.sees('Connected');
      await tab.reload();
      await tab.sees('Connected');

      const replies = [{ shell: [`touch ${word}-yes`] }, { shell: [`touch ${word}-no`] }];
      await machine.script(`go ${word}`, ...replies);
      await tab.click('agent');
      await tab.click('Terminal');
      await tab.terminalShows('❯');
      await tab.click('Message');
      await tab.type(`go ${word}`);
      await tab.click('Send');
      await tab.sees(`touch ${word}-yes`, 'article');
      await tab.audit(`${word}-terminal`);
      await tab.click('Allow');
      await tab.sees(`touch ${word}-no`, 'article');
      await tab.click('Back');
      await tab.sees('Waiting for you');
      await tab.audit(`${word}-waiting`);
      await tab.click('Deny');
      await claude.reaches('idle');
      assert.deepEqual([made(`${word}-yes`), made(`${word}-no`)], [true, false]);

      const cat = await machine.terminal(word, ['sh', '-c', 'echo ready; while read -r line; do echo "<$line>"; done']);
      await tab.click(word);
      await tab.terminalShows('ready');
      await tab.click('Live keys');
      await tab.type(`key by key 42${ENTER}`);
      await tab.terminalShows('<key by key 42>');
      await machine.st('kill', cat.id);

      await machine.st('devices', 'revoke', (await machine.json('devices')).devices[0].id);
      await tab.sees('No longer paired');
      assert.deepEqual(await tab.faults(), []);
    });
  }
});
