// A phone: one profile of real Chromium, with a touch screen of a phone's size.

import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';
import { replacePushManager } from './push.mjs';
import { DEADLINE_MS, eventually } from './wait.mjs';

const PHONE = {
  viewport: { width: 390, height: 844 },
  deviceScaleFactor: process.env.ST_SCREENSHOTS ? 2 : 1,
  isMobile: true,
  hasTouch: true,
  reducedMotion: 'reduce',
  userAgent:
    'Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140 Mobile Safari/537.36',
};

/** With `push`, a stand-in push service, it allows notifications. Other options are Playwright's. */
export async function openPhone(browser, { push, ...options } = {}) {
  const context = await browser.newContext({ ...PHONE, ...options });
  context.setDefaultTimeout(DEADLINE_MS);
  const phone = new Phone(await context.newPage());
  if (push) await phone.usePush(push);
  return phone;
}

/** Runs in the service worker, and makes `shown` settle once its next notification is up. */
function expectNotification() {
  const { showNotification } = ServiceWorkerRegistration.prototype;
  self.shown = new Promise((resolve) => {
    self.registration.showNotification = (...given) => showNotification.apply(self.registration, given).then(resolve);
  });
}

class Phone {
  /** Uncaught errors and breaches of the content security policy. `close` fails if there are any. */
  faults = [];
  /** The app's address, once a link has been opened. */
  app;
  subscription = null;
  /** Awaited while the browser is subscribing, so that a test can act at that moment. */
  whileSubscribing;
  #turn = Promise.resolve();

  constructor(page) {
    this.page = page;
    this.context = page.context();
    page.on('pageerror', (error) => this.faults.push(error.stack));
    page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && this.faults.push(message.text()));
  }

  button(name) {
    return this.page.getByRole('button', { name, exact: true });
  }

  /** Waits for a text or a pattern to be visible. */
  async sees(text) {
    try {
      await this.page.getByText(text).filter({ visible: true }).first().waitFor();
    } catch (cause) {
      throw new Error(`${text} is not on this page:\n${await this.page.locator('body').innerText()}`, { cause });
    }
  }

  /** An agent opens as a conversation once its hooks have named a session, which may be at any moment. */
  async showTerminal() {
    await this.page.locator('.terminal-screen').waitFor();
    if (await this.page.locator('.conversation-screen').count()) await this.button('Terminal').click();
  }

  /** Waits for the open terminal to be current and to show `text`. */
  terminalShows(text) {
    return eventually(async () => {
      const rows = await this.page.locator('.stage:not(.stale) .xterm-rows > div').allTextContents();
      const screen = rows.join('\n').replaceAll('\u00a0', ' ');
      assert.ok(screen.includes(text), `${text} is not in this terminal:\n${screen}`);
    });
  }

  /** Opens a link from `st pair --json` and accepts it. */
  async pair(link, name) {
    this.app ??= link.split('#')[0];
    await this.page.goto(link);
    if (name) await this.page.getByLabel('Name of this device').fill(name);
    await this.button('Pair').click();
    await this.sees(/^Connected/);
  }

  /** Pairs on loopback. Further machines are told to use the first one's app, so that one list has them all. */
  async pairWith(machine, ...flags) {
    const listen = flags.includes('--listen') ? [] : ['--listen', '127.0.0.1:0'];
    await this.pair((await machine.json('pair', ...listen, ...(this.app ? ['--app', this.app] : []), ...flags)).url);
    if (this.receivePush) await machine.subscribed();
  }

  async usePush(service) {
    await this.context.grantPermissions(['notifications']);
    await this.context.addInitScript(replacePushManager);
    const devtools = await this.context.newCDPSession(this.page);
    let registration;
    devtools.on('ServiceWorker.workerRegistrationUpdated', ({ registrations }) => {
      registration = registrations.find(({ isDeleted }) => !isDeleted) ?? registration;
    });
    await devtools.send('ServiceWorker.enable');
    const handOver = (data) => async (worker) => {
      const { scopeURL, registrationId } = registration;
      await worker.evaluate(expectNotification);
      await devtools.send('ServiceWorker.deliverPushMessage', {
        origin: new URL(scopeURL).origin,
        registrationId,
        data,
      });
      await worker.evaluate(() => self.shown);
    };
    /** Hands the service worker a push's plaintext, and waits until it has shown a notification. */
    this.receivePush = (data) => this.#inTurn(handOver(data));
    // A push can be on its way when the test ends.
    const deliver = (data) => this.receivePush(data).catch(() => undefined);
    await this.context.exposeFunction('pushService', async (action, serverKey) => {
      if (action === 'unsubscribe') {
        service.unsubscribe(this.subscription.endpoint);
        this.subscription = null;
      } else if (action === 'subscribe') {
        this.subscription ??= service.subscribe(serverKey, deliver);
        assert.deepEqual(serverKey, this.subscription.serverKey, 'a subscription is bound to one key');
        await this.whileSubscribing?.();
      }
      return this.subscription;
    });
  }

  /** One use of the service worker at a time: Chromium can lose a notification that is listed while being shown. */
  #inTurn(use) {
    const worker = () => this.context.serviceWorkers().at(-1) ?? this.context.waitForEvent('serviceworker');
    this.#turn = this.#turn.then(worker, worker).then(use);
    return this.#turn;
  }

  /** The notifications that the service worker is showing, as `{ title, body }`. */
  notifications() {
    const list = async () => (await self.registration.getNotifications()).map(({ title, body }) => ({ title, body }));
    return this.#inTurn((worker) => worker.evaluate(list));
  }

  /** Waits for a notification whose title matches, and gives it. */
  notified(title) {
    return eventually(async () => {
      const shown = await this.notifications();
      return shown.find((one) => title.test(one.title)) ?? assert.fail(`${title} is not in ${JSON.stringify(shown)}`);
    });
  }

  /** No tool can tap the system's tray, so the worker is handed the event that a tap makes. */
  async tapNotification(title) {
    const tap = async (title) => {
      const notification = (await self.registration.getNotifications()).find((one) => one.title === title);
      const event = new NotificationEvent('notificationclick', { notification });
      event.waitUntil = (work) => work.catch(() => undefined);
      self.dispatchEvent(event);
    };
    const shown = await this.notified(title);
    await this.#inTurn((worker) => worker.evaluate(tap, shown.title));
  }

  /** Checks the screen with axe in light and dark. With ST_SCREENSHOTS set, it saves both pictures there. */
  async audit(name) {
    const { page } = this;
    if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
    for (const colorScheme of ['dark', 'light']) {
      await page.emulateMedia({ colorScheme });
      if (process.env.ST_SCREENSHOTS) {
        mkdirSync(process.env.ST_SCREENSHOTS, { recursive: true });
        await page.screenshot({ path: join(process.env.ST_SCREENSHOTS, `${name}-${colorScheme}.png`) });
      }
      // Only colours differ between the schemes.
      const rules = colorScheme === 'dark' ? { runOnly: ['color-contrast'] } : {};
      const options = { ...rules, resultTypes: ['violations'], preload: false };
      const found = await page.evaluate(async (options) => (await window.axe.run(options)).violations, options);
      const violations = found.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      assert.deepEqual(violations, [], `${name}, ${colorScheme}`);
    }
    const overflowing = (all) => all.filter((one) => one.scrollWidth > one.clientWidth).length;
    assert.equal(await page.locator('.scroller, .frame, .sheet').evaluateAll(overflowing), 0, `${name} is too wide`);
  }

  async close() {
    await this.context.close();
    assert.deepEqual(this.faults, []);
  }
}
