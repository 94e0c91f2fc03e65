// Cost, context and limits on the phone, from transcripts that the test writes.

import assert from 'node:assert/strict';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPuppet } from '../support/puppet.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

const DAY_MS = 86_400_000;
/** A zone in which it is about noon, so that the day does not change under the test. */
const hoursEast = 12 - new Date().getUTCHours();
const timezoneId = `Etc/GMT${hoursEast > 0 ? '-' : '+'}${Math.abs(hoursEast)}`;

describe('usage', () => {
  let browser, machine, phone, page, api, docs;
  let replies = 0;
  const step = steps(() => page);
  const chart = () => page.getByRole('slider', { name: 'Day' });
  const chosenDay = (pattern) =>
    eventually(async () => assert.match(await chart().getAttribute('aria-valuetext'), pattern));

  /** Claude Sonnet 5 takes $2 for a million tokens of input. */
  function spend(puppet, usd, { daysAgo = 0, model = 'claude-sonnet-5', cwd = machine.project } = {}) {
    const usage = { output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
    const timestamp = new Date(Date.now() - daysAgo * DAY_MS).toISOString();
    for (let quarter = 0; quarter < usd * 4; quarter++) {
      const message = { id: `msg_${++replies}`, model, usage: { ...usage, input_tokens: 125_000 } };
      puppet.say('assistant', 'Done.', { message, timestamp, cwd });
    }
  }

  function statusLine(puppet, percent) {
    const resets = (hours) => Math.floor(Date.now() / 1000) + hours * 3600;
    const input = JSON.stringify({
      session_id: puppet.session,
      context_window: { context_window_size: 200_000 },
      rate_limits: {
        five_hour: { used_percentage: percent, resets_at: resets(2) },
        seven_day: { used_percentage: 31, resets_at: resets(70) },
      },
    });
    return machine.run('sh', '-c', 'printf %s "$0" | st status-line', input);
  }

  before(async () => {
    [browser, machine] = await Promise.all([launchBrowser(), startMachine()]);
    phone = await openPhone(browser, { timezoneId });
    page = phone.page;
    await phone.pairWith(machine);
  });

  after(() => Promise.all([phone.close().finally(() => browser.close()), machine.stop()]));

  async function openUsage() {
    await phone.button('Machine menu').tap();
    await phone.button('Usage').tap();
  }

  step('with nothing spent the screen says so', async () => {
    await openUsage();
    await chosenDay(/No requests$/);
    await phone.button('Back').tap();
  });

  step('a row has the cost and the context as they change, and an unknown price is not zero', async () => {
    [api, docs] = [await startPuppet(machine, 'api'), await startPuppet(machine, 'docs')];
    for (const daysAgo of [40, 20, 19, 18, 15, 13, 12, 11, 8, 6, 5, 4, 1]) spend(api, 1 + (daysAgo % 7), { daysAgo });
    await statusLine(api, 42);
    await page.getByRole('link', { name: /^api.*\$66\.00.*context 63%/ }).waitFor();
    spend(api, 1.25);
    spend(docs, 0.25, { daysAgo: 4, model: '<b>local</b>', cwd: `${machine.home}/${'long-name/'.repeat(9)}docs` });
    await page.getByRole('link', { name: /^api.*\$67\.25/ }).waitFor();
    await page.getByRole('link', { name: /^docs.*\$\?.*125k/ }).waitFor();
    await phone.audit('usage-rows');
  });

  step('the chart has each day, by touch and by keys, beside the subscription', async () => {
    await openUsage();
    await page.getByRole('heading', { name: '$61.25+' }).waitFor();
    await chosenDay(/: \$1\.25$/);
    await phone.sees('42% used');
    await phone.sees('No price for model <b>local</b> (125,000 tokens)');
    await page.getByRole('list', { name: 'By agent' }).waitFor();
    await phone.audit('usage');
    const { width } = await chart().boundingBox();
    await chart().tap({ position: { x: (width * 25.5) / 30, y: 20 } });
    await chosenDay(/: \$5\.00\+$/);
    await chart().press('ArrowLeft');
    await chosenDay(/: \$6\.00$/);
    await page.getByLabel('90 days', { exact: true }).tap();
    await page.getByRole('heading', { name: '$67.25+' }).waitFor();
  });

  step('it splits by model, project and session', async () => {
    for (const [by, rows] of [
      ['Model', /^claude-sonnet-5 \$67\.25 .* <b>local<\/b> Unknown/],
      ['Session', /^api \$67\.25 .* docs Unknown/],
      ['Project', /^~\/project \$67\.25 .* ~\/long-name\S*docs Unknown/],
    ]) {
      await page.getByLabel(by, { exact: true }).tap();
      const list = page.getByRole('list', { name: `By ${by.toLowerCase()}` });
      assert.match((await list.innerText()).replace(/\s+/g, ' '), rows);
    }
    await page.locator('.scroller').evaluate((scroller) => scroller.scrollTo(0, 9999));
    await phone.audit('usage-split');
  });

  step('an agent at its limit says when that resets, in the time zone of the phone', async () => {
    await statusLine(api, 100);
    await phone.sees('Reached');
    await phone.button('Back').tap();
    await api.hook('StopFailure', { error: 'rate_limit' });
    await page.getByRole('link', { name: /^api Failed.*Limit reached, resets at [23]:\d\d/ }).waitFor();
    await phone.audit('usage-limit');
    await page.getByRole('link', { name: /^api/ }).tap();
    await page.getByRole('log').waitFor();
    await phone.sees('Limit reached, resets at');
    await phone.audit('usage-conversation');
  });
});
