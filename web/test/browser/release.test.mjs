// The last release and this build, each with the other's app. An installed app outlives an upgrade of its machine,
// and one app serves machines of several ages.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { builtSt, startMachine, testkit } from '../support/machine.mjs';
import { skips } from '../support/needs.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPushService } from '../support/push.mjs';
import { listenFor, serveFiles } from '../support/site.mjs';
import { eventually } from '../support/wait.mjs';

/** The test kit's exit code for what it cannot get on this machine. */
const CANNOT_RUN = 77;
const script = (phone) => phone.page.locator('script').getAttribute('src');

/** Sends Claude Code a message, allows one command and denies another, then types in a shell key by key. */
async function listsAnswersAndTypes(phone, machine, claude, word) {
  const { page } = phone;
  const open = async (terminal) => {
    await page.evaluate(() => (location.hash = '#/'));
    await page.locator(`a[href$="/t/${terminal.id}"]`).click();
  };
  const answer = (file, name) =>
    page
      .getByRole('article')
      .filter({ hasText: `touch ${file}` })
      .getByRole('button', { name })
      .click();
  const [allowed, denied] = [`${word}-allowed`, `${word}-denied`];
  await machine.script(`Go ${word}.`, { shell: [`touch ${allowed}`] }, { shell: [`touch ${denied}`] });
  await open(claude);
  await phone.showTerminal();
  await phone.terminalShows('❯');
  await page.getByLabel('Message').fill(`Go ${word}.`);
  await phone.button('Send').click();
  await phone.notified(/is waiting/);
  await answer(allowed, /^Allow/);
  await answer(denied, /^Deny/);
  await claude.reaches('idle');
  const made = [allowed, denied].map((file) => existsSync(join(machine.project, file)));
  assert.deepEqual(made, [true, false]);

  await open(await machine.shell(word));
  await phone.terminalShows('$');
  await page.getByLabel('Message').fill('x=6');
  await phone.button('Send').click();
  await phone.terminalShows('x=6');
  await phone.button('Live keys').click();
  await page.keyboard.type('echo $((x * 7))');
  await phone.terminalShows('7))');
  await phone.button('Enter').click();
  await phone.terminalShows('42');
}

test("this app works with the release, and the release's app with this build", async (t) => {
  const released = spawnSync(testkit, ['path', 'released-st'], { encoding: 'utf8' });
  if (skips(t, released.status === CANNOT_RUN && released.stderr.trim())) return;
  assert.equal(released.status, 0, released.stderr);
  const [browser, push, machine] = await Promise.all([
    launchBrowser(),
    startPushService(),
    startMachine({ agents: ['claude'], binary: released.stdout.trim(), env: { ST_NOTIFY_HOLD: '0' } }),
  ]);
  const [oldApp, newApp] = [await openPhone(browser, { push }), await openPhone(browser, { push })];
  t.after(async () => {
    push.stop();
    await Promise.all([Promise.all([oldApp.close(), newApp.close()]).finally(() => browser.close()), machine.stop()]);
  });
  const subscribed = () =>
    eventually(async () => assert.ok((await machine.json('devices')).devices.every((one) => one.notifications)));

  const site = join(machine.home, 'site');
  await machine.run(builtSt, 'relay', 'export-app', site);
  newApp.app = await listenFor(t, createServer(serveFiles(site)));
  await newApp.pairWith(machine);
  await oldApp.pairWith(machine);
  const cached = await script(oldApp);
  assert.notEqual(cached, await script(newApp));
  await subscribed();
  await machine.st('hooks', 'install', 'claude');
  const before = await machine.claude('before');
  await listsAnswersAndTypes(newApp, machine, before, 'one');

  await machine.st('agent', 'stop');
  await machine.run('sh', '-c', 'ln -sf "$0" "$(command -v st)"', builtSt);
  await machine.st('agent', 'start');
  await listsAnswersAndTypes(newApp, machine, before, 'two');
  await machine.st('kill', before.id);

  await oldApp.pairWith(machine);
  await subscribed();
  await listsAnswersAndTypes(oldApp, machine, await machine.claude('after'), 'three');
  assert.equal(await script(oldApp), cached);
  const toOldApp = push.posts.filter(({ path }) => oldApp.subscription.endpoint.endsWith(path));
  assert.equal(JSON.parse(toOldApp.at(-1).text).mutable, false, 'its worker cannot take a declarative push');

  await oldApp.page.goto(`${oldApp.app}#/`);
  await oldApp.page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  await oldApp.button('Reload').click();
  await eventually(async () => assert.equal(await script(oldApp), await script(newApp)));
  await oldApp.sees(/^Connected/);
});
