// Redraws docs/images/top.png from the real st top, with real agents on two machines. Only the model's words are scripted.
// It needs tmux, pngquant and the font DejaVu Sans Mono.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchBrowser } from '../test/support/browser.mjs';
import { startMachine } from '../test/support/machine.mjs';
import { eventually } from '../test/support/wait.mjs';

const [cols, rows] = [100, 20];
const xterm = join(import.meta.dirname, '../node_modules/@xterm/xterm');
const [browser, desk, lab] = await Promise.all([
  launchBrowser(),
  startMachine({ agents: ['claude'] }),
  startMachine({ name: 'lab', agents: ['claude'] }),
]);
const tmux = async (...words) => (await desk.run('tmux', '-u', '-S', join(desk.home, 'tmux'), ...words)).stdout;

async function task(machine, name, state, reply) {
  const cwd = join(machine.project, name);
  mkdirSync(cwd);
  await machine.script(`Work on ${name}`, reply);
  const terminal = await machine.claude(name, { cwd });
  await terminal.submit(`Work on ${name}`);
  await terminal.reaches(state);
}

const asking = (command, description) => ({ tools: [['Bash', { command, description }]] });

try {
  await Promise.all([desk.st('hooks', 'install'), lab.st('hooks', 'install')]);
  await desk.st('machines', 'add', (await lab.json('pair', '--listen', '127.0.0.1:7823')).url);
  await task(desk, 'api', 'waiting', asking('cargo publish --locked', 'Publish api 1.3.2'));
  await task(lab, 'billing', 'waiting', asking('npm run migrate -- --env staging', 'Migrate staging'));
  await task(desk, 'docs', 'done', { text: 'All links now resolve.' });
  await task(lab, 'web', 'working', { text: 'Starting with the router.', hold: 'for ever' });
  await desk.terminal('shell', ['bash']);

  await tmux('new', '-d', '-x', `${cols}`, '-y', `${rows}`, 'st top');
  await eventually(async () => assert.match(await tmux('capture-pane', '-p'), /lab:web.*y n answer/s));
  const screen = (await tmux('capture-pane', '-peN')).replace(/\n$/, '').replaceAll('\n', '\r\n');

  const page = await browser.newPage({ deviceScaleFactor: 2 });
  await page.setContent('<main style="display: inline-block; padding: 14px; background: #16181d"></main>');
  await page.addStyleTag({ path: join(xterm, 'css/xterm.css') });
  await page.addScriptTag({ path: join(xterm, 'lib/xterm.js') });
  const theme = { background: '#16181d', foreground: '#d8dce4', green: '#7ec16e', cyan: '#56b6c2' };
  const options = {
    cols,
    rows,
    theme,
    fontFamily: 'DejaVu Sans Mono',
    fontSize: 14,
    drawBoldTextInBrightColors: false,
  };
  await page.evaluate(
    ([options, screen]) => {
      const terminal = new globalThis.Terminal(options);
      terminal.open(document.querySelector('main'));
      return new Promise((written) => terminal.write(screen, written));
    },
    [options, screen],
  );
  await page.getByText('attach').waitFor();
  const picture = execFileSync('pngquant', ['--strip', '-'], { input: await page.locator('main').screenshot() });
  writeFileSync(join(import.meta.dirname, '../../docs/images/top.png'), picture);
} finally {
  await tmux('kill-server');
  await Promise.all([browser.close(), desk.stop(), lab.stop()]);
}
