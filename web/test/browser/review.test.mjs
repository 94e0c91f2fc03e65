// On the phone alone: one task to three real agents, then compare, comment, merge one and discard two.

import assert from 'node:assert/strict';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

const REPOSITORY = `git config --global user.name Owner; git config --global user.email owner@example.test
  printf 'export function greet(name) {\\n  return "Hi";\\n}\\n' >greet.js; seq 30 >old; echo .env >.gitignore
  printf '[worktree]\\nsetup = "echo KEY=1 >.env"\\n' >.st.toml
  git init -q -b main; git add .; git commit -qm First`;
const EDIT = `sed -i 's|"Hi"|"Hello, <img src=x> " + name + ", and a very warm welcome to you from all of us"|' greet.js`;
const AGENTS = { claude: 'Claude Code', codex: 'Codex', pi: 'Pi' };

describe('a task from the phone', () => {
  let browser, machine, phone, page, list;
  const step = steps(() => page);
  const link = (name) => page.getByRole('link', { name });

  async function shell(script) {
    const { code, stdout, stderr } = await machine.run('sh', '-ec', script);
    assert.equal(code, 0, stderr);
    return stdout.trim();
  }

  const rests = (agent) =>
    eventually(async () => {
      const { terminals } = await machine.json('ls');
      assert.match(terminals.find(({ name }) => name === `greet-${agent}`).agent?.state ?? '', /done|idle/);
    });

  const hears = (text) =>
    eventually(async () =>
      assert.ok(JSON.stringify(await machine.requests()).includes(JSON.stringify(text).slice(1, -1))),
    );

  const allow = (card) =>
    card
      .getByRole('button', { name: /^Allow/, disabled: false })
      .first()
      .tap();

  async function review(agent) {
    await page.goto(list);
    await link(new RegExp(`^greet-${agent}`)).tap();
    await link(/^Changes/).tap();
    await phone.sees(`Changes in greet-${agent}`);
  }

  before(async () => {
    const agents = ['claude:manual', 'codex', 'pi'];
    [browser, machine] = await Promise.all([launchBrowser(), startMachine({ agents })]);
    await shell('rm ~/.pi/agent/extensions/ask-first.js');
    await shell(REPOSITORY);
    await machine.st('hooks', 'install', ...Object.keys(AGENTS));
    phone = await openPhone(browser);
    page = phone.page;
    await phone.pairWith(machine);
    list = page.url();
  });

  after(() => Promise.all([phone.close().finally(() => browser.close()), machine.stop()]));

  step('three agents get it, each in a worktree that is set up once that is approved', async () => {
    await machine.script('Greet by name', { shell: [EDIT] }, { text: 'It greets by name.' });
    await phone.button('New terminal').tap();
    await page.getByRole('switch', { name: 'In a new worktree' }).tap();
    await phone.sees('is not in a git repository');
    for (const name of Object.values(AGENTS)) await page.getByRole('checkbox', { name, exact: true }).tap();
    await page.getByLabel('Task').fill('Greet by name');
    await page.getByLabel('Directory').fill('~/project');
    await page.getByLabel('Name', { exact: true }).fill('greet');
    await phone.sees('echo KEY=1 >.env');
    await page.getByRole('switch', { name: 'Run this set-up command' }).tap();
    await phone.audit('task-new');
    await phone.button('Start 3 agents').tap();
    for (const agent of ['claude', 'codex'])
      await allow(page.getByRole('article').filter({ hasText: `greet-${agent}` }));
    for (const agent of Object.keys(AGENTS)) {
      await link(new RegExp(`st/greet-${agent} \\+1 −1`)).waitFor();
      await rests(agent);
    }
    assert.equal(await shell('cat .st/worktrees/*/.env; git status -s'), 'KEY=1\nKEY=1\nKEY=1');
    await phone.audit('task-list');
  });

  step('comments on lines outlast a reload, and reach the agent as one message', async () => {
    await link(/^greet-claude/).tap();
    await phone.sees('It greets by name.');
    await phone.audit('task-reply');
    await review('claude');
    await phone.sees('<img src=x>');
    // A line has no rendered text until the frame after it comes into view.
    await eventually(async () => assert.equal(await page.locator('.line.added .hljs-keyword').innerText(), 'return'));
    for (const [line, text] of [
      ['.line.added', 'Too long.'],
      ['.line.removed', 'Keep this as the default.'],
    ]) {
      await page.locator(line).tap();
      await page.getByLabel('Comment', { exact: true }).fill(text);
      await phone.button('Done').tap();
    }
    await page.reload();
    await phone.sees('Too long.');
    await phone.audit('review');
    await machine.script('Too long.', { shell: ['echo "// Greets." >>greet.js'] }, { text: 'Addressed.' });
    await phone.button('2 comments').tap();
    await phone.audit('review-comments');
    await phone.button('Send to the agent').tap();
    await hears('Too long.\n\ngreet.js, removed line 2\n> return "Hi";\nKeep this as the default.');
    await eventually(async () =>
      assert.match(await page.locator('.said').last().textContent(), /^You: I reviewed.*as the default\.$/s),
    );
    await allow(page.getByRole('article'));
    await link('Changes +2 −1').tap();
    await phone.sees('1 new since you looked');
    await eventually(async () => assert.match(await page.locator('.line.new').innerText(), /Greets/));
    await rests('claude');
  });

  step('a merge refuses what was not seen, and then takes it', async () => {
    await shell('echo late >.st/worktrees/greet-claude/late');
    await phone.button('Merge').tap();
    await phone.button('Merge now').tap();
    await phone.sees('changed since it was reviewed');
    await phone.audit('review-merge');
    await phone.button('Close').tap();
    await phone.button('Refresh').tap();
    await phone.sees('2 files');
    await phone.button('Merge').tap();
    await phone.button('Merge now').tap();
    await phone.sees('Nothing was pushed');
    assert.equal(await shell('git log --format=%s; cat late; git status -s'), 'Greet by name\nFirst\nlate');
  });

  step('one tap asks an agent to resolve a conflict', async () => {
    await shell('echo "// Other." >>.st/worktrees/greet-codex/greet.js');
    await review('codex');
    await phone.button('Merge').tap();
    await phone.button('Merge now').tap();
    await phone.button('Ask the agent to resolve it').tap();
    await hears('Your work conflicts with the branch main, in: greet.js.');
  });

  step('a rename, a binary file and 100,000 lines are listed, and the lines come in pages', async () => {
    await shell("cd .st/worktrees/greet-pi; git mv old new; printf '\\0' >image; seq 100000 >long");
    await review('pi');
    for (const text of ['Renamed from old', 'Added · untracked · binary']) await phone.sees(text);
    await phone.audit('review-files');
    await page.getByRole('button', { name: /^long/ }).tap();
    await phone.button('Show more (99601 lines left)').tap();
    await phone.sees('99201 lines left');
    assert.equal(await page.locator('.line').count(), 799);
  });

  step('the other two are discarded, after saying what is lost, even with no terminal', async () => {
    await machine.st('kill', 'greet-pi');
    for (const name of ['greet-pi', 'greet-codex']) {
      await page.goto(list);
      await phone.button('Machine menu').tap();
      await phone.button('Worktrees').tap();
      await link(new RegExp(`^${name} (Done|Idle|No terminal|Working).* · ~/project( |$)`)).tap();
      await phone.button('Discard').tap();
      await phone.sees('.env (ignored by git)');
      await shell(`git init -q .st/worktrees/${name}/nested`);
      await phone.button('Discard it').tap();
      await phone.sees('nested/ (a repository of its own)');
      if (name === 'greet-pi') await phone.audit('review-discard');
      await phone.button('Discard it').tap();
      await shell(await page.getByText(/^git branch /).innerText());
      assert.match(await shell(`git show ${name}:greet.js`), /warm welcome/);
      await phone.button('Done').tap();
    }
    assert.deepEqual(
      (await machine.json('worktrees')).worktrees.map(({ name }) => name),
      ['greet-claude'],
    );
  });

  step('a read-only device sees a diff only if it was paired for that, and can do nothing with it', async () => {
    await shell('echo more >.st/worktrees/greet-claude/unmerged');
    const terminal = await link(/^greet-claude/).getAttribute('href');
    for (const [flags, shown] of [
      [[], /may only watch|not paired/],
      [['--conversations'], 'unmerged'],
    ]) {
      const watcher = await openPhone(browser);
      await watcher.pairWith(machine, '--read-only', ...flags);
      await watcher.page.goto(watcher.app + terminal.replace(/\/t\/\w+$/, '/changes/worktree?name=greet-claude'));
      await watcher.sees(shown);
      assert.equal(await watcher.button('Merge').count(), 0);
      await watcher.close();
    }
    assert.match((await machine.run('st', 'merge', 'greet-claude')).stderr, /changed since it was reviewed/);
  });
});
