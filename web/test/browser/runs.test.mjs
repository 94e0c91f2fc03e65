// A contained run of the real Claude Code, in a real sandbox, managed from the phone.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startMachine, testkit } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPushService } from '../support/push.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

const REPOSITORY = 'git init -q && git -c user.name=t -c user.email=t@example.test commit -q --allow-empty -m First';

describe('a contained run on the phone', () => {
  let browser, machine, push, phone, page, run, claude;
  const step = steps(() => page);
  const forwarded = async () => (await machine.json('run', 'report', run)).gate.forwarded;

  async function say(text) {
    await page.getByLabel('Message').fill(text);
    await phone.button('Send').tap();
  }

  before(async () => {
    [browser, machine, push] = await Promise.all([
      launchBrowser(),
      startMachine({ env: { ANTHROPIC_API_KEY: 'sk-ant-test-key', ST_NOTIFY_HOLD: '0' } }),
      startPushService(),
    ]);
    phone = await openPhone(browser, { push });
    page = phone.page;
    await phone.pairWith(machine);
    await machine.run('sh', '-c', REPOSITORY);
    claude = execFileSync(testkit, ['path', 'claude'], { encoding: 'utf8' }).trim();
    const flags = ['--claude', claude, '--upstream', machine.provider, '--workers', '1'];
    run = (await machine.json('run', 'plan', ...flags, '--max-requests', '0', '--max-usd', '5')).id;
    await machine.st('run', 'probe', run);
    await machine.st('run', 'start', run, '-d');
  });

  after(async () => {
    push.stop();
    await Promise.all([phone.close().finally(() => browser.close()), machine.stop()]);
  });

  step('a run at its limit notifies, and goes on once the limit is raised from its card', async () => {
    await page.getByRole('link', { name: new RegExp(`^${run}`) }).tap();
    await phone.showTerminal();
    await phone.terminalShows('❯');
    await say('Begin.');
    await phone.notified(/is waiting/);
    await phone.sees('Has reached a limit');
    await phone.button('Conversation').tap();
    await page.getByRole('log').getByText('Begin.').waitFor();
    await phone.button('Back').tap();
    await phone.audit('run-waiting');
    assert.deepEqual(await machine.requests(), []);

    await phone.button('Raise the limit').tap();
    await page.getByLabel('New limit').fill('1,000');
    await phone.button('Set the limit').tap();
    await phone.sees('Give a whole number');
    await page.getByLabel('New limit').fill('0');
    await phone.button('Set the limit').tap();
    await phone.sees('That is still too low: the run needs a limit of at least 1. Nothing was changed.');
    await phone.audit('run-limit');
    await page.getByLabel('New limit').fill('20');
    await phone.button('Set the limit').tap();
    await phone.sees('Now tell Claude Code to go on');
    const task = { subagent_type: 'worker', description: 'Count the files', prompt: 'Count them.' };
    await machine.script(
      'Go on.',
      { shell: ['echo made inside >made'] },
      { tools: [['Agent', task]] },
      { text: 'Handed over.' },
    );
    await phone.showTerminal();
    await phone.terminalShows('❯');
    await say('Go on.');
    await phone.terminalShows('Handed over.');
  });

  step("its screen shows the gate's spend against each limit, and its subagents", async () => {
    await phone.button('Terminal menu').tap();
    await phone.button('Spend and limits').tap();
    await page
      .getByRole('listitem')
      .filter({ hasText: /^worker Ran.*1 request · 15 tokens/ })
      .waitFor();
    const gauge = (name) => page.getByRole('button', { name }).innerText();
    await eventually(async () => assert.match(await gauge(/^Requests/), new RegExp(`\\b${await forwarded()} of 20`)));
    assert.match(await gauge(/^Dollars/), /\$0\.\d*[1-9]\d* of \$5\.00/);
    await phone.audit('run');
  });

  step('a limit can be removed, and one that is set below the spend says so', async () => {
    await page.getByRole('button', { name: /^Dollars/ }).tap();
    await phone.button('Remove this limit').tap();
    await phone.sees('The limit was removed');
    await eventually(async () => assert.equal((await machine.json('ls')).runs[0].budget.limits.max_usd, null));
    await page.getByRole('button', { name: /^Requests/ }).tap();
    await page.getByLabel('New limit').fill('1');
    await phone.button('Set the limit').tap();
    await phone.sees(/Requests is at \d+ of 1, so the next request will be refused/);
  });

  step('Stop shows the receipt', async () => {
    await phone.button('Stop').tap();
    await phone.button('Stop the run').tap();
    await phone.sees('Stopped, and checked');
    assert.equal((await machine.json('run', 'report', run)).stop.status, 'stopped');
    assert.equal(await phone.button('Stop').count(), 0);
    await phone.audit('run-stopped');
  });

  step('its work is reviewed, and applied as a branch', async () => {
    await page.getByRole('link', { name: 'Changes' }).tap();
    await phone.sees('made inside');
    assert.deepEqual(
      (await machine.json('diff', run)).files.map(({ path }) => path),
      ['made'],
    );
    await phone.button('Apply').tap();
    await phone.button('Make the branch').tap();
    await phone.sees(`It is on the branch st/${run}/root.`);
    assert.equal((await machine.run('git', 'show', `st/${run}/root:made`)).stdout, 'made inside\n');
  });

  step('another is started from a profile, after its plan has been shown', async () => {
    const key = join(machine.home, 'key');
    writeFileSync(key, 'sk-ant-test-key');
    const profile = { program: claude, upstream: machine.provider, workers: 1, 'max-usd': 3, 'credential-file': key };
    const lines = Object.entries(profile).map(([flag, value]) => `${flag} = ${JSON.stringify(value)}\n`);
    appendFileSync(join(machine.env.ST_HOME, 'config.toml'), `\n[profiles.night]\n${lines.join('')}`);
    await machine.script('Tidy up', { text: 'Tidied from afar.' });
    const names = async () => (await machine.json('run', 'ls')).runs.map(({ name }) => name);
    await page.evaluate(() => location.assign(`${location.hash.split('/', 3).join('/')}/new`));
    await page.getByLabel('Directory').fill(machine.project);
    const showPlan = async () => {
      await phone.button('night').tap();
      await page.getByLabel('First prompt').fill('Tidy up <b>now</b>');
      await phone.button('Show the plan').tap();
      await page.getByRole('definition').getByText('Tidy up <b>now</b>').waitFor();
    };
    await phone.button('night').scrollIntoViewIfNeeded();
    await phone.audit('run-profiles');
    await showPlan();
    await phone.audit('run-plan');
    await phone.button('Close').tap();
    await eventually(async () => assert.deepEqual(await names(), [run]));

    await showPlan();
    await phone.button('Start the run').tap();
    await phone.sees('Tidied from afar.');
    assert.deepEqual(await names(), [run, 'tidy-up-b-now']);
  });
});
