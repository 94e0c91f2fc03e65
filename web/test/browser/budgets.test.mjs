// A budget with no sandbox, managed from the phone. The test makes the agent's requests itself.

import assert from 'node:assert/strict';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPushService } from '../support/push.mjs';
import { steps } from '../support/steps.mjs';

const AGENT = `printf '#!/bin/sh\\necho "$ANTHROPIC_BASE_URL"; cat\\n' >claude && chmod +x claude`;

describe('a budget with no sandbox on the phone', () => {
  let browser, machine, push, phone, page, gate;
  const step = steps(() => page);

  async function ask() {
    const body = JSON.stringify({ model: 'claude-sonnet-5-6', max_tokens: 9, messages: [] });
    const reply = await fetch(`${gate}/v1/messages`, { method: 'POST', body });
    await reply.text();
    return reply.status;
  }

  before(async () => {
    [browser, machine, push] = await Promise.all([launchBrowser(), startMachine(), startPushService()]);
    phone = await openPhone(browser, { push });
    page = phone.page;
    await phone.pairWith(machine);
    await machine.run('sh', '-c', AGENT);
    await machine.st('new', '-d', '--name', 'api', '--max-requests', '5', '--upstream', machine.provider, './claude');
    await machine.st('wait', 'api', '--text', 'http');
    gate = (await machine.st('read', 'api')).trim();
  });

  after(async () => {
    push.stop();
    await Promise.all([phone.close().finally(() => browser.close()), machine.stop()]);
  });

  step('it warns at four fifths, before anything is refused', async () => {
    for (let count = 0; count < 4; count++) assert.equal(await ask(), 200);
    await phone.notified(/api is near a limit/);
    await phone.sees('Near a limit');
    await phone.audit('budget-warning');
    await page.getByRole('link', { name: /^Budget of api/ }).tap();
    await phone.sees('4 of 5');
    assert.equal(await phone.button('Stop').count(), 0);
    await phone.audit('budget');
    await phone.button('Back').tap();
  });

  step('at the limit it waits, and is raised from its card', async () => {
    assert.deepEqual([await ask(), await ask()], [200, 402]);
    await phone.notified(/api is waiting/);
    await phone.button('Raise the limit').tap();
    await page.getByLabel('New limit').fill('20');
    await phone.button('Set the limit').tap();
    await phone.sees('Now tell Claude Code to go on');
    assert.equal(await ask(), 200);
  });
});
