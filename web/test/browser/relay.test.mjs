// The app through a relay, with the phone, the relay and each machine on a network of its own.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { findChromium, launchBrowser } from '../support/browser.mjs';
import { startMachine } from '../support/machine.mjs';
import { startHost } from '../support/network.mjs';
import { openPhone } from '../support/phone.mjs';
import { startPushService } from '../support/push.mjs';
import { listenFor, serveFiles } from '../support/site.mjs';
import { startTap } from '../support/tap.mjs';
import { eventually } from '../support/wait.mjs';

const [TAPPED, BARE, STATIC_HOST] = ['10.0.0.1', '10.0.0.2', '10.0.0.3'];
const SERVERS = '10.0.0.0/24';
/** Every name, command and prompt in these tests has it, and the relay must never see it. */
const MARKER = 'okapi';

const scratch = mkdtempSync(join(tmpdir(), 'st-relay-test-'));
const [certFile, keyFile] = ['cert.pem', 'key.pem'].map((name) => join(scratch, name));
const cleanups = [() => rmSync(scratch, { recursive: true })];
let internet, mobile, browser, push, tls, laptop, cloud;

function kept(thing, end = () => thing.stop()) {
  cleanups.unshift(end);
  return thing;
}

function makeCertificate() {
  const names = [TAPPED, BARE, STATIC_HOST].map((address) => `IP:${address}`);
  const line = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=st-test';
  const extensions = ['-addext', `subjectAltName=${names}`, '-addext', 'basicConstraints=CA:FALSE'];
  execFileSync('openssl', [...line.split(' '), ...extensions, '-out', certFile, '-keyout', keyFile], { stdio: 'pipe' });
  return { cert: readFileSync(certFile), key: readFileSync(keyFile) };
}

/** It can reach the servers and the push service, and the phone has no route to it. */
async function machineBehindNat(name, agents) {
  const host = kept(await startHost());
  const address = internet.plugIn(host, SERVERS);
  assert.throws(() => mobile.ip(`route get ${address}`), /unreachable/);
  const { port } = new URL(push.origin);
  await host.serve('127.0.0.1', Number(port), port);
  return kept(await startMachine({ name, agents, prefix: host.prefix, env: { ST_NOTIFY_HOLD: '0' } }));
}

/** Its home, working directory and temporary directory are all `home`. */
async function startRelay(t, ...flags) {
  const home = mkdtempSync(join(scratch, 'relay-'));
  const env = { PATH: laptop.env.PATH, HOME: home, ST_HOME: home, TMPDIR: home, ST_RELAY_TOKEN: 'sesame' };
  const child = internet.spawn(['st', 'relay', 'serve', '--verbose', ...flags], { env, cwd: home });
  const ended = once(child, 'exit');
  const relay = { home, log: '', kill: () => child.kill('SIGKILL') && ended };
  for (const output of [child.stdout, child.stderr]) output.on('data', (text) => (relay.log += text));
  t.after(relay.kill);
  t.after(() => assert.doesNotMatch(relay.log, /panicked/));
  await eventually(() => assert.match(relay.log, /listening on/));
  return relay;
}

const useRelay = (machine, address, ...flags) =>
  machine.st('relay', 'use', address, '--token=sesame', '--ca', certFile, ...flags);

async function newPhone(t) {
  const phone = await openPhone(browser, { push });
  t.after(() => phone.close());
  return phone;
}

async function type(phone, line) {
  await phone.page.getByLabel('Message').fill(line);
  await phone.button('Send').click();
}

const row = (phone, name) => phone.page.getByRole('link', { name: new RegExp(`^${name}`) });

let tap;
before(async () => {
  tls = makeCertificate();
  [internet, mobile, push] = (await Promise.all([startHost(), startHost(), startPushService()])).map((it) => kept(it));
  internet.ip(`address add ${SERVERS} dev lo`);
  internet.plugIn(mobile, SERVERS);
  laptop = await machineBehindNat(`${MARKER}-laptop`, ['claude:manual']);
  cloud = await machineBehindNat(`${MARKER}-cloud`, ['claude:manual']);

  const relayPort = 8080;
  tap = kept(await startTap({ ...tls, relayPort }));
  await Promise.all([internet.serve(TAPPED, 443, tap.port), internet.reach(relayPort)]);

  const executablePath = join(scratch, 'chromium');
  writeFileSync(executablePath, `#!/bin/sh\nexec ${mobile.prefix.join(' ')} '${findChromium()}' "$@"\n`, {
    mode: 0o755,
  });
  const key = new X509Certificate(tls.cert).publicKey.export({ type: 'spki', format: 'der' });
  const trusted = createHash('sha256').update(key).digest('base64');
  browser = await launchBrowser({ executablePath, args: [`--ignore-certificate-errors-spki-list=${trusted}`] });
  kept(browser, () => browser.close());
});

after(async () => {
  for (const cleanup of cleanups) await cleanup();
});

test('two machines share one list and both notify, through a relay that sees none of it', async (t) => {
  const relay = await startRelay(t, '--listen=127.0.0.1:8080');
  const phone = await newPhone(t);
  const secrets = [MARKER];
  for (const machine of [laptop, cloud]) {
    await useRelay(machine, TAPPED);
    const { url } = await machine.json('pair');
    secrets.push(new URLSearchParams(url.split('#')[1]).get('s'));
    await phone.pair(url, `${MARKER}-phone`);
    await machine.subscribed();
  }

  const ask = async (machine) => {
    await machine.st('hooks', 'install', 'claude');
    await machine.script(`${MARKER} prompt`, { shell: [`touch ${machine.name}.txt`] }, { text: `${MARKER} reply` });
    const agent = await machine.claude(`${MARKER}-agent`);
    await agent.submit(`${MARKER} prompt`);
    await phone.notified(new RegExp(`waiting.*${machine.name}`));
  };
  await Promise.all([laptop, cloud].map(ask));
  await phone.page.goto(`${phone.app}#/`);
  await phone.sees('2 of 2 connected');
  await phone.sees(`touch ${laptop.name}.txt`);
  await phone.page
    .getByRole('article')
    .filter({ hasText: cloud.name })
    .getByRole('button', { name: /^Allow/ })
    .click();
  await eventually(() => assert.ok(existsSync(join(cloud.project, `${cloud.name}.txt`))));
  assert.ok(!existsSync(join(laptop.project, `${laptop.name}.txt`)));

  const shell = await laptop.shell(`${MARKER}-shell`);
  // The rows move up when the answered card goes.
  await phone.page.getByRole('article').filter({ hasText: cloud.name }).waitFor({ state: 'detached' });
  await row(phone, laptop.name).click();
  await row(phone, `${MARKER}-shell`).click();
  await type(phone, `echo ${MARKER}-$((6 * 7))`);
  await Promise.all([shell.shows(`${MARKER}-42`), phone.sees(`${MARKER}-42`)]);

  const recording = tap.recording();
  // The first is masked on the wire, so finding it shows that the recording would show a marker too.
  for (const known of ['"type":"proof"', '"type":"ring"', 'Bearer sesame']) assert.ok(recording.includes(known), known);
  assert.match(relay.log, /reached machine/);
  for (const secret of secrets) {
    assert.ok(!recording.includes(secret), `the relay received ${secret}`);
    assert.ok(!relay.log.includes(secret), `the relay logged ${secret}`);
  }
  assert.deepEqual(readdirSync(relay.home), []);
  for (const machine of [laptop, cloud]) await machine.st('kill', `${MARKER}-agent`);
});

test('a relay that meddles causes a reconnect, and each line is typed once and in order', async (t) => {
  await startRelay(t, '--listen=127.0.0.1:8080');
  await useRelay(laptop, TAPPED);
  await laptop.terminal('lines', ['tee', 'lines.txt']);
  const phone = await newPhone(t);
  await phone.pair((await laptop.json('pair')).url);
  // The subscription is as long as a line, and must not be the frame that is meddled with.
  await laptop.subscribed();
  await row(phone, 'lines').click();

  const altered = (frame) => [Buffer.concat([frame.subarray(0, -1), Buffer.of(frame.at(-1) ^ 1)])];
  const tricks = { altered, repeated: (frame) => [frame, frame], dropped: () => [] };
  const calls = () => tap.connections.filter(({ path }) => path.endsWith('/answer')).length;
  const received = () => readFileSync(join(laptop.project, 'lines.txt'), 'utf8');
  let typed = '';
  for (const direction of ['up', 'down']) {
    for (const [name, trick] of Object.entries(tricks)) {
      const before = calls();
      tap.meddle = (frame, way) => {
        // Acknowledgements and pings are shorter than a line or its echo.
        if (way !== direction || frame.length < 200) return [frame];
        tap.meddle = (frame) => [frame];
        return trick(frame);
      };
      const line = `${name} ${direction} ${'.'.repeat(200)}`;
      await type(phone, line);
      await eventually(() => assert.ok(calls() > before, `no reconnect after ${name} ${direction}`));
      // The app never sends anything twice by itself. It shows the line as not sent. When what cuts
      // the link is the line's copy, or a listing on its way down, the line may have been typed or not.
      const mustComeBack = direction === 'up' && name !== 'repeated';
      const cameBack = await eventually(async () => {
        const isUnsent = (await phone.page.locator('.message.refused .message-text').allTextContents())[0] === line;
        assert.ok(isUnsent || (!mustComeBack && received() === `${typed}${line}\n`), `${name} ${direction} is lost`);
        return isUnsent;
      });
      if (cameBack) {
        assert.equal(received(), typed);
        await phone.button('Send again').click();
      }
      typed += `${line}\n`;
      await eventually(() => assert.equal(received(), typed));
      await phone.sees(`${name} ${direction}`);
    }
  }
});

test('with the app on a static host the relay serves no code, and the app says which leg is down', async (t) => {
  const site = join(scratch, 'site');
  mkdirSync(site);
  await cloud.st('relay', 'export-app', join(site, 'st'));
  const files = createServer(tls, serveFiles(site));
  await listenFor(t, files);
  await internet.serve(STATIC_HOST, 8443, files.address().port);

  const flags = [`--listen=${BARE}:443`, '--no-app', '--cert', certFile, '--key', keyFile];
  const relay = await startRelay(t, ...flags);
  await useRelay(cloud, BARE);
  const phone = await newPhone(t);
  const app = `https://${STATIC_HOST}:8443/st/`;
  await phone.pair((await cloud.json('pair', '--app', app)).url);
  assert.equal(phone.app, app);
  await cloud.subscribed();
  await cloud.st('devices', 'test', (await cloud.json('devices')).devices.at(-1).id);
  await phone.notified(new RegExp(cloud.name));

  await cloud.st('agent', 'stop');
  await phone.sees('The relay is up, but the machine is not connected to it');
  await cloud.shell('work');
  await phone.sees(/^Connected/);

  await relay.kill();
  await phone.sees('The relay is not answering');
  await eventually(async () => assert.equal((await cloud.json('agent', 'status')).relay.leg, 'relay'));
  await startRelay(t, ...flags);
  await phone.sees(/^Connected/);
  await row(phone, 'work').click();
  await type(phone, 'echo back-$((6 * 7))');
  await phone.sees('back-42');

  // No other device is paired from this app, so the machine has no other reason to let it call.
  await cloud.st('relay', 'off');
  await cloud.st('devices', 'revoke', (await cloud.json('devices')).devices.at(-1).id);
  await useRelay(cloud, BARE);
  await phone.sees('This device was revoked');
});
