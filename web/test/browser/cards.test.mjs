// Cards that take more than a tap, with the real Claude Code in a terminal as narrow as a phone.

import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

const PLAN = `# Move the orders

1. Copy \`orders\` in **batches**
2. Drop the old table

| Step | Risk |
|---|---|
| Drop | high |

<img src=x onerror="document.title='run'"> ![chart](/chart.png) [docs](javascript:alert(1))

${'Then check each row of the new table against the old one, and note any that differ.\n\n'.repeat(50)}Last, drop prod.
`;

describe('cards with text, boxes and plans', () => {
  let browser, machine, phone, page, claude;
  const step = steps(() => page);
  let turns = 0;
  const card = () => page.getByRole('article');
  const press = (name) => card().getByRole('button', { name, disabled: false }).tap();
  const conversation = async () =>
    JSON.stringify((await machine.requests()).findLast(({ body }) => body.tools?.length));
  const hears = (text) =>
    eventually(async () => assert.ok((await conversation()).includes(JSON.stringify(text).slice(1, -1)), text));

  async function turn(...replies) {
    const trigger = `Step ${++turns}.`;
    await machine.script(trigger, ...replies, { text: `Step ${turns} is over.` });
    await claude.submit(trigger);
  }

  async function over() {
    await claude.shows(`Step ${turns} is over.`);
    await claude.reaches('done');
  }

  before(async () => {
    [browser, machine] = await Promise.all([launchBrowser(), startMachine({ agents: ['claude:manual'] })]);
    await machine.st('hooks', 'install');
    phone = await openPhone(browser);
    page = phone.page;
    await phone.pairWith(machine, '--listen', '127.0.0.1:0');
    claude = await machine.claude('billing-api', { size: '52x35' });
  });

  after(() => Promise.all([phone.close().finally(() => browser.close()), machine.stop()]));

  step('an edit shows its change, and words on its card survive a reload and hold back Allow', async () => {
    const file_path = join(machine.project, 'limits.txt');
    writeFileSync(file_path, 'rows = 10\ndays = 30\n');
    const edit = { file_path, old_string: 'days = 30', new_string: 'days = 1' };
    await turn({ tools: [['Read', { file_path }]] }, { tools: [['Edit', edit]] });
    await card().getByText('+days = 1').waitFor();
    await card()
      .getByRole('button', { name: /^Allow/, disabled: false })
      .waitFor();
    await phone.audit('card-edit');
    await card().getByRole('textbox').fill('1. Keep 30 days\n2. Ask again');
    await page.reload();
    await card()
      .getByRole('button', { name: /^Send answer/, disabled: false })
      .waitFor();
    await card()
      .getByRole('button', { name: /^Allow/, disabled: true })
      .waitFor();
    await phone.audit('card-words');
    await press(/^Send answer/);
    await hears('1. Keep 30 days\n2. Ask again');
    await over();
  });

  step('a tall new file says that it is not all shown, and words outlive their prompt in the message box', async () => {
    const content = Array.from({ length: 60 }, (_, row) => `row ${row}\n`).join('');
    // With the transcript, the card would have all of it.
    const settings = join(machine.env.ST_HOME, 'config.toml');
    writeFileSync(settings, 'conversations.read = false');
    await turn({ tools: [['Write', { file_path: join(machine.project, 'tall.txt'), content }]] });
    await phone.sees('Part of this is not shown');
    await card().getByRole('textbox').fill('careful words');
    await phone.audit('card-cut');
    await claude.key('1');
    await phone.sees('Your words are in the message box of billing-api');
    await over();
    rmSync(settings);
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify(sessionStorage)), /careful/);
    await page.getByRole('link', { name: /billing-api/ }).tap();
    const box = page.locator('.compose textarea');
    await eventually(async () => assert.equal(await box.inputValue(), 'careful words'));
    await box.fill('');
    await page.goBack();
  });

  step('a question shows the part that is asked, takes several answers, and sums them up', async () => {
    const ask = (question, header, labels, multiSelect) => {
      const options = labels.map((label) => ({ label, description: `About ${label}` }));
      return { question, header, multiSelect, options };
    };
    const questions = [
      ask('Drop it?', 'Drop', ['Yes', 'No'], false),
      ask('Which extras?', 'Extras', ['Index', 'Backup'], true),
    ];
    await turn({ tools: [['AskUserQuestion', { questions }]] });
    await phone.sees('Question 1 of 2');
    assert.doesNotMatch(await card().innerText(), /Which extras/);
    await press(/^No/);
    await phone.sees('Question 2 of 2');
    await card()
      .getByRole('checkbox', { name: /Backup/ })
      .check();
    await card().getByRole('textbox').fill('12 months');
    await phone.audit('card-boxes');
    await press(/^(Next|Submit)$/);
    await phone.sees('Answered: Backup, 12 months');
    await card().getByText('Backup, 12 months').waitFor();
    await phone.audit('card-review');
    await press('Submit answers');
    await hears('Backup, 12 months');
    await over();
  });

  step('a plan is drawn as Markdown that can run and fetch nothing, and feedback does not approve it', async () => {
    for (const mode of ['accept edits on', 'plan mode on']) {
      await claude.key('S-Tab');
      await claude.shows(mode);
    }
    await turn();
    await over();
    const [path] = /[\w/.-]+\/plans\/[\w-]+\.md/.exec(await conversation());
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, PLAN);
    await turn({ tools: [['ExitPlanMode', {}]] });
    assert.equal(await card().locator('li strong').innerText(), 'batches');
    await card().getByRole('cell', { name: 'high' }).waitFor();
    await card().getByText('<img src=x').waitFor();
    assert.equal(await card().locator('.markdown :is(img, a)').count(), 0);
    await card()
      .getByRole('button', { name: /manually/, disabled: false })
      .waitFor();
    await phone.audit('card-plan');
    await card().getByRole('link').tap();
    await phone.button('Terminal').tap();
    await phone.terminalShows('Would you like to proceed?');
    await phone.button('Fold the card').tap();
    await card().waitFor({ state: 'detached' });
    await phone.audit('card-folded');
    await page.locator('.viewport').hover();
    await eventually(async () => {
      for (let turns = 0; turns < 10; turns++) await page.mouse.wheel(0, 200);
      assert.match(await page.locator('.xterm-rows').innerText(), /Last,.drop.prod/);
    });
    await phone.button('Show the card').tap();
    await card().getByRole('textbox').fill('1. Do not drop the table');
    await phone.audit('card-plan-terminal');
    await press(/^Send answer/);
    await hears('the user said:\n1. Do not drop the table');
    await over();
    await claude.shows('plan mode on');
  });
});
