// A conversation on the phone: the real Claude Code, and a long transcript that the test writes.

import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPuppet } from '../support/puppet.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

const CODE = 'for order in orders:\n    total += order.price * order.quantity  # in cents, never as a float';
const REPLY = `## The total was wrong

It was summed as a **float**, in \`billing.py\`:

\`\`\`python
${CODE}
\`\`\`

1. Keep cents as integers
2. Round once, as [the guide](https://example.com/money) says

<img src=x onerror="document.title='run'"> ![chart](https://example.com/chart.png) [run](javascript:alert(1))
`;

describe('a conversation', () => {
  let browser, machine, phone, page, claude;
  const step = steps(() => page);
  const log = () => page.getByRole('log');
  const card = () => page.getByRole('article');
  const allow = () =>
    card()
      .getByRole('button', { name: /^Allow/, disabled: false })
      .first();
  const home = () => page.evaluate(() => (location.hash = '#/'));

  async function say(text, ...replies) {
    await machine.script(text, ...replies);
    await page.getByLabel('Message').fill(text);
    await phone.button('Send').tap();
  }

  before(async () => {
    [browser, machine] = await Promise.all([launchBrowser(), startMachine({ agents: ['claude:manual'] })]);
    await machine.st('hooks', 'install');
    phone = await openPhone(browser, { permissions: ['clipboard-read', 'clipboard-write'] });
    page = phone.page;
    await phone.pairWith(machine);
    claude = await machine.claude('billing');
    await eventually(async () => assert.ok((await claude.listed()).agent.session_id));
  });

  after(() => Promise.all([phone.close().finally(() => browser.close()), machine.stop()]));

  step('an agent opens as one, and its reply comes as Markdown in which text stays text', async () => {
    const fetched = [];
    page.on('request', (request) => request.url().startsWith(phone.app) || fetched.push(request.url()));
    await page.getByRole('link', { name: /^billing/ }).tap();
    await phone.sees('Nothing has been said yet');
    await say('Why is the total wrong?', { shell: ['echo looked-$((6 * 7)) | tee notes'] }, { text: REPLY });
    await allow().tap();
    await log().getByText('Keep cents as integers').waitFor();
    assert.equal(await log().getByText('looked-42').count(), 0);
    await log()
      .getByRole('button', { name: /^Bash echo looked/ })
      .tap();
    await log().getByText('looked-42').waitFor();

    await log().getByText('<img src=x').waitFor();
    const links = await log()
      .getByRole('link')
      .evaluateAll((all) => all.map(({ href, rel }) => `${href} ${rel}`));
    const expected = ['money', 'chart.png'].map((name) => `https://example.com/${name} noopener noreferrer`);
    assert.deepEqual([links, await log().locator('img').count(), fetched], [expected, 0, []]);
    assert.equal(await log().locator('.hljs-keyword').first().innerText(), 'for');
    await phone.audit('conversation');
    await log().locator('.markdown').getByRole('button', { name: 'Copy' }).tap();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), CODE);
  });

  step('its terminal is one tap away and shares its draft, and its row shows the start of the reply', async () => {
    await page.getByLabel('Message').fill('half a thought');
    await phone.button('Terminal').tap();
    await phone.terminalShows('Keep cents as integers');
    assert.equal(await page.getByLabel('Message').inputValue(), 'half a thought');
    await phone.button('Conversation').tap();
    await log().getByText('Keep cents as integers').waitFor();
    await phone.button('Back').tap();
    await page.getByRole('link', { name: /^billing.*The total was wrong/ }).waitFor();
    await phone.audit('conversation-row');
    await page.getByRole('link', { name: /^billing/ }).tap();
  });

  step('a card has the whole of an edit and of a command that the screen and the hook cut short', async () => {
    const file_path = join(machine.project, 'prices.txt');
    const content = Array.from({ length: 200 }, (_, row) => `price ${row}\n`).join('');
    const command = `echo ${'long '.repeat(1000)}> /dev/null; touch the-very-end`;
    await say('Write the prices.', { tools: [['Write', { file_path, content }]] }, { shell: [command] });
    await card()
      .getByText(/\+price 0\n.*\+price 199/s)
      .waitFor();
    await allow().waitFor();
    await phone.audit('conversation-edit');
    await allow().tap();
    await card().locator('pre').getByText(command).waitFor();
    assert.equal(await card().getByText('was cut').count(), 0);
    assert.equal(readFileSync(file_path, 'utf8'), content);
    await claude.key('Esc');
    await claude.reaches('idle');
    assert.ok(!existsSync(join(machine.project, 'the-very-end')));
  });

  step('Stop ends a turn', async () => {
    await say('Think it over.', { text: 'Thinking.\n', hold: 'thought' });
    await claude.shows('Thinking.');
    await phone.button('Stop').tap();
    await claude.reaches('idle');
    await machine.release('thought');
    await phone.button('Stop').waitFor({ state: 'detached' });
  });

  step('outside st it is read too; older items load above, and nothing moves what is being read', async () => {
    const outside = await startPuppet(machine);
    for (let number = 0; number < 150; number++) outside.say('assistant', `Item ${number}.`);
    await home();
    await page.getByRole('link', { name: /Read only/ }).tap();
    const item = (number) => log().getByText(`Item ${number}.`, { exact: true });
    await item(149).waitFor();
    assert.equal(await item(0).count(), 0);
    const shifted = await log().evaluate(async (scroller) => {
      scroller.scrollTop = 0;
      const first = scroller.querySelector('li');
      const before = first.getBoundingClientRect().top;
      while (scroller.querySelector('li') === first) await new Promise(requestAnimationFrame);
      return first.getBoundingClientRect().top - before;
    });
    assert.ok(Math.abs(shifted) < 2, `it moved by ${shifted}`);
    await eventually(async () => {
      await log().evaluate((scroller) => scroller.scrollTo(0, 0));
      assert.equal(await item(0).count(), 1);
    });
    const top = async () => (await item(0).boundingBox()).y;
    const before = await top();
    outside.say('assistant', 'Item 150.');
    await item(150).waitFor();
    assert.deepEqual([await top(), await log().getByRole('listitem').count()], [before, 151]);
    await phone.button('Latest').tap();
    assert.ok((await item(150).boundingBox()).y < page.viewportSize().height);
  });

  step('a scroll away from the end stands, even if the list changes before the scroll is announced', async () => {
    const top = await log().evaluate(async (scroller) => {
      const frame = () => new Promise(requestAnimationFrame);
      await frame();
      // Within a frame, sizes are observed after this, and the scroll event waits for the next one.
      scroller.scrollTop = 100;
      scroller.style.marginBottom = '50px';
      await frame();
      await frame();
      return scroller.scrollTop;
    });
    assert.equal(top, 100);
    await phone.button('Latest').waitFor();
  });

  step('a read-only device gets the terminal, unless it was paired for conversations', async () => {
    for (const flags of [[], ['--conversations']]) {
      const watcher = await openPhone(browser);
      await watcher.pairWith(machine, '--read-only', ...flags);
      await watcher.page.getByRole('link', { name: /^billing/ }).tap();
      if (flags.length > 0) await watcher.sees('Keep cents as integers');
      else await watcher.terminalShows('Thinking.');
      await watcher.sees(flags.length > 0 ? 'it can read, but not type' : 'it can watch, but not type');
      assert.equal(await watcher.button('Conversation').count(), 0);
      await watcher.close();
    }
  });
});
