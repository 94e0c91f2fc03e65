// Redraws the pictures in docs/images from the real app, st and Claude Code. Only the model's words are scripted.
// It needs pngquant, and looks best with the fonts Inter and Symbola.

import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchBrowser } from '../test/support/browser.mjs';
import { startMachine } from '../test/support/machine.mjs';
import { openPhone } from '../test/support/phone.mjs';
import { startPushService } from '../test/support/push.mjs';

const images = join(import.meta.dirname, '../../docs/images');
const [browser, machine, push] = await Promise.all([
  launchBrowser(),
  startMachine({ agents: ['claude'] }),
  startPushService(),
]);

async function claude(name, prompt, ...replies) {
  const cwd = join(machine.project, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'Cargo.toml'), '[package]\nname = "api"\nversion = "1.3.2"\n');
  await machine.script(prompt, ...replies.map((reply) => (typeof reply === 'function' ? reply(cwd) : reply)));
  const terminal = await machine.claude(name, { cwd, size: '52x33' });
  await terminal.submit(prompt);
  return terminal;
}

async function save(page, name) {
  writeFileSync(join(images, name), execFileSync('pngquant', ['--strip', '-'], { input: await page.screenshot() }));
}

try {
  await machine.st('hooks', 'install');
  const docs = await claude('docs', 'Fix the broken links', { text: 'All links now resolve.' });
  await claude('web', 'Port the tests', { text: 'Starting with the router.', hold: 'for ever' });
  await machine.terminal('shell', ['bash']);
  await claude(
    'api',
    'Release the new version',
    (cwd) => ({ text: 'Checking the version first.', tools: [['Read', { file_path: join(cwd, 'Cargo.toml') }]] }),
    {
      text: 'Version 1.3.2 is ready to go out.',
      tools: [['Bash', { command: 'cargo publish --locked', description: 'Publish api 1.3.2' }]],
    },
  );
  await docs.reaches('done');

  const phone = await openPhone(browser, { push, viewport: { width: 390, height: 760 }, deviceScaleFactor: 2 });
  const { page } = phone;
  const allow = page.getByRole('button', { name: /^Allow/, disabled: false });
  await phone.pairWith(machine);
  await page.getByText('Paired.').waitFor({ state: 'detached' });
  await allow.waitFor();
  await save(page, 'waiting.png');
  await page.getByRole('link', { name: /^api/ }).tap();
  await phone.button('Terminal').tap();
  await phone.terminalShows('Do you want to proceed?');
  await allow.waitFor();
  await save(page, 'terminal.png');
} finally {
  push.stop();
  await Promise.all([browser.close(), machine.stop()]);
}
