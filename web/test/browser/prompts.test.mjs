// The real Claude Code asks, and the phone answers. The tests share one conversation, and each leaves it at rest.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startLine } from '../support/line.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPushService } from '../support/push.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

describe('Claude Code on the phone', () => {
  let browser, machine, push, line, phone, page, claude;
  const step = steps(() => page);
  let turns = 0;
  const made = (file) => existsSync(join(machine.project, file));
  const allow = (on = phone) => on.page.getByRole('button', { name: /^Allow/ });
  const card = (text, on = phone) => on.page.getByRole('article').filter({ hasText: text });
  const pushed = () => push.posts.map(({ text, error }) => JSON.parse(text ?? assert.fail(error)).kind);

  /** Starts a turn at the desk, in which the model answers with `replies`. */
  async function turn(...replies) {
    const trigger = `Step ${++turns}.`;
    await machine.script(trigger, ...replies);
    await claude.submit(trigger);
  }

  /** Waits until the card for `command` offers Allow. */
  const offered = (command, on) =>
    card(command, on)
      .getByRole('button', { name: /^Allow/, disabled: false })
      .waitFor();

  async function deny() {
    await page.getByRole('button', { name: /^Deny/ }).tap();
    await claude.reaches('idle');
  }

  before(async () => {
    [browser, machine, push, line] = await Promise.all([
      launchBrowser(),
      startMachine({ agents: ['claude:manual'], env: { ST_NOTIFY_HOLD: '0' } }),
      startPushService(),
      startLine(),
    ]);
    phone = await openPhone(browser, { push });
    page = phone.page;
    await phone.pairWith(machine, ...line.flags);
  });

  after(async () => {
    push.stop();
    line.stop();
    await Promise.all([phone.close().finally(() => browser.close()), machine.stop()]);
  });

  step('missing hooks are pointed out, and the switch is the setting of st hooks auto', async () => {
    await page.getByRole('link', { name: /Hooks/ }).tap();
    await page.getByRole('heading', { name: 'st and agent hooks' }).waitFor();
    await phone.sees('Not installed');
    await phone.audit('hooks');
    const toggle = page.getByRole('switch', { name: 'Keep agent hooks up to date' });
    for (const on of [false, true]) {
      await toggle.tap();
      await eventually(async () => assert.equal(await toggle.isChecked(), on));
      assert.equal((await machine.json('hooks', 'status')).auto, on);
    }
    await phone.button('Install hooks').tap();
    await phone.sees(/^Up to date/);
    assert.match(readFileSync(join(machine.home, '.claude/settings.json'), 'utf8'), /hook claude/);
    await phone.button('Back').tap();
    await phone.sees('No terminals yet');
    assert.equal(await page.getByRole('link', { name: /Hooks/ }).count(), 0);
  });

  step('an agent started from the phone without hooks offers to install them', async () => {
    await machine.st('hooks', 'uninstall');
    await phone.button('New terminal').tap();
    await page.getByLabel('Claude Code').check();
    await phone.button('~/project').tap();
    await phone.audit('new-terminal');
    await phone.button('Start Claude Code').tap();
    await phone.sees('Claude Code runs without hooks');
    await phone.audit('hooks-bar');
    await phone.button('Install').tap();
    await phone.sees('Claude Code must be restarted');
    const [started] = (await machine.json('ls')).terminals;
    assert.equal(started.cwd, machine.project);
    await machine.st('kill', started.id);
    await phone.sees('This terminal is gone');
    await phone.button('Back').tap();
  });

  step('a permission request is pushed unreadably, shown, opened with a tap, and allowed with another', async () => {
    claude = await machine.claude('billing-api');
    await turn({ shell: ['touch release-notes.md'] }, { text: 'The notes are there.' });
    assert.deepEqual(await phone.notified(/waiting/), {
      title: 'billing-api is waiting · laptop',
      body: 'Bash: touch release-notes.md',
    });
    const [{ headers, body }] = push.posts;
    assert.doesNotMatch(JSON.stringify(headers) + body.toString('latin1'), /release-notes|billing|laptop|waiting|Bash/);
    await offered('touch release-notes.md');
    await phone.audit('waiting');

    await phone.tapNotification(/waiting/);
    await phone.button('Terminal').tap();
    await phone.terminalShows('Do you want to proceed?');
    await phone.audit('waiting-terminal');
    assert.ok(!made('release-notes.md'));
    await allow().tap();
    await phone.terminalShows('The notes are there.');
    assert.ok(made('release-notes.md'));
    await phone.notified(/billing-api is done/);
    assert.deepEqual(pushed(), ['waiting', 'done']);
    await phone.button('Back').tap();
  });

  step('the text "no" approves nothing and is kept, and Deny denies', async () => {
    push.posts.length = 0;
    await turn({ shell: ['touch unwanted'] });
    await offered('touch unwanted');
    await card('touch unwanted').getByRole('link').tap();
    await phone.button('Terminal').tap();
    await phone.terminalShows('Do you want to proceed?');
    const box = page.getByLabel('Message');
    await box.fill('no');
    await box.press('Enter');
    await phone.sees('A dialog is open');
    assert.equal(await page.locator('.message.refused .message-text').textContent(), 'no');
    await phone.button('Discard').tap();
    await deny();
    assert.ok(!made('unwanted'));
    assert.deepEqual(pushed(), ['waiting']);
    await eventually(async () => assert.deepEqual(await phone.notifications(), []));
    await phone.button('Back').tap();
  });

  step(
    'with a draft in the prompt box there is no Allow, and neither the box nor the draft is typed into',
    async () => {
      await turn({ text: 'Thinking.', hold: 'draft', shell: ['touch drafted'] });
      await claude.reaches('working');
      await machine.st('send', claude.id, 'half a thought');
      await claude.shows('half a thought');
      await machine.release('draft');
      await claude.shows('Send or clear your message');
      await card('touch drafted').getByRole('link', { name: 'Open the terminal' }).tap();
      await phone.terminalShows('half a thought');
      await page.getByLabel('Message').fill('yes');
      await phone.button('Send').tap();
      await phone.sees('Not sent.');
      assert.equal(await page.locator('.message.refused .message-text').textContent(), 'yes');
      await phone.button('Discard').tap();
      assert.equal(await allow().count(), 0);
      await claude.shows(/half a thought\s*$/m);
      await claude.key('C-u');
      await deny();
      assert.ok(!made('drafted'));
      await phone.button('Back').tap();
    },
  );

  step('a tap that arrives after the desk has answered does not answer the next prompt', async () => {
    await turn({ shell: ['touch first'] }, { shell: ['touch second'] });
    await offered('touch first');
    const resume = line.stall('up');
    await allow().tap();
    await claude.key('1');
    await card('touch second').waitFor();
    await claude.shows(/touch second[\s\S]*Do you want to proceed/);
    resume();
    await phone.sees('Nothing was typed');
    await deny();
    assert.deepEqual([made('first'), made('second')], [true, false]);
  });

  step('a double tap on each of two phones answers one prompt', async () => {
    const other = await openPhone(browser);
    await other.pairWith(machine, ...line.flags);
    await turn({ shell: ['touch third'] }, { shell: ['touch fourth'] });
    await Promise.all([phone, other].map((on) => offered('touch third', on)));
    const resume = line.stall('up');
    await Promise.all([phone, other].map((on) => allow(on).dblclick()));
    resume();
    await offered('touch fourth');
    await other.close();
    await deny();
    assert.deepEqual([made('third'), made('fourth')], [true, false]);
  });

  step("a question offers the dialog's own answers", async () => {
    const options = ['Postgres', 'SQLite'].map((label) => ({ label, description: `Use ${label}` }));
    const question = { question: 'Which database?', header: 'Storage', multiSelect: false, options };
    await turn({ tools: [['AskUserQuestion', { questions: [question] }]] }, { text: 'Noted.' });
    const answer = card('Which database?').getByRole('button', { name: /SQLite/, disabled: false });
    await answer.waitFor();
    await phone.audit('question');
    await answer.tap();
    await claude.shows('Noted.');
    const { body } = (await machine.requests()).findLast(({ body }) => body.tools?.length);
    assert.match(JSON.stringify(body.messages.slice(-2)), /Which database\?\W+SQLite/);
  });

  step('each kind of notification can be switched off, and a failed turn says what kind of error it was', async () => {
    await claude.reaches('done');
    await phone.button('Machine menu').tap();
    await phone.audit('machine-menu');
    await phone.button('Notifications').tap();
    await page.getByRole('switch', { name: /^Done/ }).tap();
    await page.getByRole('switch', { name: /^Done/, checked: false }).waitFor();
    await phone.audit('notifications');
    await phone.button('Back').tap();
    push.posts.length = 0;
    await turn({ text: 'Quietly finished.' });
    await claude.shows('Quietly finished.');
    await claude.reaches('done');
    await turn({ error: 400 });
    await phone.notified(/billing-api failed/);
    await phone.sees(/^Failed/);
    await phone.sees('Invalid request');
    assert.deepEqual(pushed(), ['failed']);
  });

  step('a malformed push still shows a notification', async () => {
    const vague = async () => (await phone.notifications()).filter(({ body }) => /^Something happened/.test(body));
    for (const [earlier, data] of ['not JSON', '{"notification":', 'null'].entries()) {
      await phone.receivePush(data);
      await eventually(async () => assert.equal((await vague()).length, earlier + 1, data));
    }
  });
});
