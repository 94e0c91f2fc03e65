import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPuppet } from '../support/puppet.mjs';
import { startPushService } from '../support/push.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

const MARKUP = '<img src=x onerror=alert(1)>';
/** Markup, an escape sequence and a right-to-left override. */
const hostile = (field) => `${field}${MARKUP}\x1b[2J\u202etxt`;

describe('many machines', () => {
  let browser, push, phone, page, laptop, server, api, deploy;
  const step = steps(() => page);
  const cards = () => page.getByRole('article').allTextContents();
  const home = () => page.evaluate(() => (location.hash = '#/'));
  const row = (name) => page.getByRole('listitem').filter({ hasText: name });
  const replacedEverywhere = async (ended) => {
    await eventually(() => assert.notEqual(phone.subscription?.endpoint ?? ended, ended));
    for (const machine of [laptop, server]) await eventually(() => machine.st('devices', 'test'));
  };

  before(async () => {
    [browser, push, laptop, server] = await Promise.all([
      launchBrowser(),
      startPushService(),
      startMachine(),
      startMachine({ name: 'server' }),
    ]);
    phone = await openPhone(browser, { push });
    page = phone.page;
    for (const machine of [laptop, server]) {
      await phone.pairWith(machine);
      await eventually(() => machine.st('devices', 'test'));
    }
    await home();
  });

  after(async () => {
    push.stop();
    await Promise.all([phone.close().finally(() => browser.close()), laptop.stop(), server.stop()]);
  });

  step('one list holds all that is waiting, longest first, and each notification names its machine', async () => {
    await phone.sees('Nothing is waiting for you');
    [api, deploy] = await Promise.all([startPuppet(laptop, 'api'), startPuppet(server, 'deploy')]);
    await deploy.ask('kubectl apply -f prod.yaml');
    await phone.notified(/^deploy is waiting · server$/);
    await api.ask('cargo publish');
    await phone.notified(/^api is waiting · laptop$/);
    await phone.sees('cargo publish');
    assert.match((await cards()).join('\n'), /^deploy.*server.*kubectl.*\napi.*laptop.*cargo publish/);
    assert.equal(await page.title(), '(2) st');
    await phone.audit('machines');
  });

  step('a prompt whose dialog is not recognised offers only its terminal', async () => {
    const card = page.getByRole('article', { name: 'deploy is waiting' });
    assert.equal(await card.getByRole('button').count(), 0);
    await card.getByRole('link', { name: 'Open the terminal' }).tap();
    await phone.terminalShows('ready');
    await page.getByRole('link', { name: '1 waiting' }).tap();
  });

  step('a machine that is away says when it was seen, and the app it served opens without it', async () => {
    await laptop.st('agent', 'stop');
    await phone.sees('This may be out of date');
    await page.reload();
    await row('laptop')
      .getByText(/^Last seen \d+[sm] ago/)
      .waitFor();
    await row('laptop').getByText('Cannot reach laptop').waitFor();
    await row('server').getByText('Connected').waitFor();
    await phone.audit('machine-away');
    await laptop.st('agent', 'start');
    await phone.sees('2 of 2 connected');
  });

  step('a subscription that the push service has ended is replaced on every machine', async () => {
    const { endpoint } = phone.subscription;
    push.unsubscribe(endpoint);
    await api.nextTurn();
    await api.ask('git push');
    await replacedEverywhere(endpoint);
  });

  step('so is one that ends while the app is handing it over again', async () => {
    const { endpoint } = phone.subscription;
    await laptop.st('agent', 'stop');
    await phone.sees('1 of 2 connected');
    let sent;
    phone.whileSubscribing = async () => {
      if (!(await laptop.json('devices')).devices[0].connected) return;
      phone.whileSubscribing = undefined;
      push.unsubscribe(endpoint);
      sent = await laptop.st('devices', 'test').catch(String);
    };
    await laptop.st('agent', 'start');
    await replacedEverywhere(endpoint);
    assert.match(sent, /subscription has ended/);
  });

  step("one machine's push problem is shown under its own name, on All machines too", async () => {
    const problems = () => page.getByText(/are not arriving/).allTextContents();
    push.statuses.push(403);
    await server.run('st', 'devices', 'test');
    await eventually(async () => assert.deepEqual(await problems(), ['Notifications from server are not arriving.']));
    await phone.audit('push-problem');
    await server.st('devices', 'test');
    await eventually(async () => assert.deepEqual(await problems(), []));

    // Started like this, it does not know the stand-in push service and refuses the subscription.
    await server.st('agent', 'stop');
    await server.run('env', 'ST_PUSH_LOOPBACK=0', 'st', 'agent', 'start');
    await eventually(async () => assert.deepEqual(await problems(), ['Notifications from server are not arriving.']));
    await row('laptop').getByRole('link').tap();
    await page.getByRole('heading', { name: 'laptop', level: 1 }).waitFor();
    assert.deepEqual(await problems(), []);
    await home();
  });

  step('forgetting one machine leaves the other alone', async () => {
    await row('server').getByRole('link').tap();
    await phone.button('Machine menu').tap();
    await phone.button('Forget this machine').tap();
    await phone.audit('forget');
    await phone.button('Forget').tap();
    await page.getByRole('heading', { name: 'laptop', level: 1 }).waitFor();
    assert.deepEqual((await server.json('devices')).devices, []);
    await api.nextTurn();
    await api.hook('Stop');
    await phone.notified(/^api is done · laptop$/);
  });

  step('markup and control characters stay text in every field', async () => {
    const odd = await startMachine({ name: '<b>odd</b>\u202e' });
    try {
      await phone.pairWith(odd);
      const cwd = join(odd.project, hostile('dir'));
      mkdirSync(cwd);
      const [asking, busy, codex] = await Promise.all([
        startPuppet(odd, '<i>ask</i>', { cwd }),
        startPuppet(odd, 'busy'),
        startPuppet(odd, 'codex', { agent: 'codex' }),
        odd.terminal('plain', ['sh', '-c', 'cat', hostile('argument')]),
      ]);
      await eventually(() => odd.st('devices', 'test'));
      await asking.ask(`${hostile('command')}\nrm x ${'#'.repeat(5000)}`);
      await busy.hook('TaskCreated', { task_id: '1', task_subject: hostile('task') });
      await busy.hook('SubagentStart', { agent_id: 'a1', agent_type: hostile('subagent') });
      await codex.hook('Stop', { last_assistant_message: hostile('reply') });
      for (const field of ['command', 'dir', 'argument', 'task', 'subagent', 'reply']) await phone.sees(field + MARKUP);
      for (const text of ['<b>odd</b>', '<i>ask</i>', 'txt⏎ rm x', 'it was too long and was cut'])
        await phone.sees(text);
      const { title, body } = await phone.notified(/^<i>ask<\/i> is waiting · <b>odd<\/b>/);
      const shown = title + body + (await page.locator('body').textContent());
      assert.ok(!shown.includes('\x1b') && !shown.includes('\u202e'));
      assert.equal(await page.locator('#app :is(img, b, i)').count(), 0);
      await phone.audit('hostile');
    } finally {
      await odd.stop();
    }
  });

  step('an agent outside st is listed, and so are terminals that a restart closed', async () => {
    await home();
    await row('laptop').getByRole('link').tap();
    const outside = await startPuppet(laptop);
    await row('Read only').waitFor();
    await outside.ask('make install');
    await phone.sees('It runs outside st');

    // To st, a holder that dies without a word is what a reboot leaves.
    const { pid } = await (await laptop.shell('blog')).listed();
    await laptop.run('sh', '-c', `kill -9 $(cut -d' ' -f4 /proc/${pid}/stat)`);
    await row('blog').getByText('Closed').waitFor();
    await phone.sees('st restore');
    await phone.audit('elsewhere');
  });
});
