import assert from 'node:assert/strict';
import { existsSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, describe } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { startLine } from '../support/line.mjs';
import { startMachine } from '../support/machine.mjs';
import { openPhone } from '../support/phone.mjs';
import { importSource } from '../support/source.mjs';
import { steps } from '../support/steps.mjs';
import { eventually } from '../support/wait.mjs';

const { MAX_INPUT_AGE_MS, MAX_UPLOAD } = await importSource('wire');

describe('typing on the phone', () => {
  let browser, machine, line, phone, page, machinePath;
  const step = steps(() => page);
  let opened = 0;
  const box = () => page.locator('.compose textarea');

  async function open(terminal, text) {
    await page.evaluate((hash) => (location.hash = hash), `${machinePath}/t/${terminal.id}/screen`);
    await phone.terminalShows(text);
    return terminal;
  }

  /** Opens a program that records its raw input. `received` types a mark, and checks that only `bytes` came before. */
  async function openRecorder() {
    const file = join(machine.project, `keys-${++opened}`);
    const script = `stty raw -echo; printf recording; exec cat > ${file}`;
    const terminal = await open(await machine.terminal(`recorder-${opened}`, ['sh', '-c', script]), 'recording');
    const keys = () => readFileSync(file, 'utf8');
    const received = async (bytes) => {
      await eventually(() => assert.equal(keys().replaceAll('|', ''), bytes));
      await machine.st('send', terminal.id, '|');
      await eventually(() => assert.match(keys(), /\|$/));
      assert.equal(keys().replaceAll('|', ''), bytes);
    };
    return { terminal, keys, received };
  }

  async function send(text) {
    await box().fill(text);
    await phone.button('Send').tap();
  }

  before(async () => {
    [browser, machine, line] = await Promise.all([launchBrowser(), startMachine({ agents: ['claude'] }), startLine()]);
    await machine.st('hooks', 'install', 'claude');
    phone = await openPhone(browser, { permissions: ['clipboard-read', 'clipboard-write'] });
    page = phone.page;
    await phone.pairWith(machine, ...line.flags);
    machinePath = (await page.getByRole('link', { name: 'Start one' }).getAttribute('href')).replace('/new', '');
  });

  afterEach(() => page.setViewportSize({ width: 390, height: 844 }));

  after(async () => {
    line.stop();
    await Promise.all([phone.close().finally(() => browser.close()), machine.stop()]);
  });

  step('Enter on a stalled link never approves the dialog that opened meanwhile', async () => {
    await machine.script('make it', { text: 'Soon.', shell: ['touch approved'], hold: 'asking' });
    const claude = await open(await machine.claude('stalled'), '❯');
    await send('make it');
    await phone.terminalShows('make it');
    await eventually(async () => assert.equal(await page.locator('.message').count(), 0));
    const resumes = [line.stall('up'), line.stall('down')];
    await phone.button('Enter').tap();
    await machine.release('asking');
    await claude.shows('Do you want to proceed?');
    for (const resume of resumes) resume();
    await phone.sees(/your key was not typed|held up on the way|input was not typed/);
    await phone.terminalShows('Do you want to proceed?');
    assert.ok(!existsSync(join(machine.project, 'approved')));

    await eventually(async () => {
      if ((await claude.listed()).agent.state === 'waiting') await phone.button('Enter').tap();
      assert.ok(existsSync(join(machine.project, 'approved')));
    });
    await claude.shows('Done');
    await send('/help');
    await phone.terminalShows('esc to close');
    await send('into the menu');
    await phone.sees('so nothing was typed');
    await phone.audit('message-refused');
    await phone.button('Esc').tap();
    await phone.button('Send again').tap();
    await claude.shows('into the menu');
    await eventually(async () => assert.equal(await page.locator('.message').count(), 0));
    await machine.st('kill', claude.id);
  });

  step('an Allow that is held up says so, and is refused by the machine', async () => {
    await machine.script('make another', { shell: ['touch late'] }, { text: 'Made.' });
    const claude = await open(await machine.claude('late'), '❯');
    await send('make another');
    const allow = page.getByRole('button', { name: /^Allow/, disabled: false });
    await allow.waitFor();
    const resume = line.stall('up');
    await allow.tap();
    const sentAt = Date.now();
    await page.getByRole('article').getByText('Sending…').waitFor();
    await eventually(() => assert.ok(Date.now() > sentAt + MAX_INPUT_AGE_MS + 500));
    resume();
    await phone.sees('held up on the way');
    assert.ok(!existsSync(join(machine.project, 'late')));
    await allow.tap();
    await claude.shows('Made.');
    await machine.st('kill', claude.id);
  });

  step('a message that is held up is pending, then refused by the machine, and can be sent again', async () => {
    const { received } = await openRecorder();
    const [resume, sentAt] = [line.stall('up'), Date.now()];
    await send('deploy');
    await phone.sees('Sending…');
    await phone.audit('message-pending');
    await eventually(() => assert.ok(Date.now() > sentAt + MAX_INPUT_AGE_MS + 1000));
    resume();
    await phone.sees('Not sent.');
    await received('');
    await phone.button('Send again').dblclick();
    await received('deploy\r');
  });

  step('after a reload, a message that was typed is dropped and one that was not is shown', async () => {
    const { terminal, received } = await openRecorder();
    let resume = line.stall('down');
    await send('arrived');
    await received('arrived\r');
    const reloading = async () => {
      line.cut();
      line.down = true;
      resume();
      await page.goto('about:blank');
      line.down = false;
      await page.goto(`${phone.app}${machinePath}`);
    };
    await reloading();
    await open(terminal, 'recording');
    await eventually(async () => assert.deepEqual(await page.locator('.message').allTextContents(), []));

    resume = line.stall('up');
    await send('lost on the way');
    line.down = true;
    line.cut();
    await page.reload();
    await phone.sees('has not said whether it arrived');
    await reloading();
    await phone.sees('1 message to recorder');
    await page.getByRole('link', { name: 'Show' }).tap();
    await phone.sees('It never arrived');
    await phone.button('Edit').tap();
    await eventually(async () => assert.equal(await box().inputValue(), 'lost on the way'));
    await received('arrived\r');
    assert.ok(!(await page.evaluate(() => JSON.stringify(localStorage))).includes('on the way'));
  });

  step('a double tap on Send, or a doubled Enter, answers nothing that follows', async () => {
    const { received } = await openRecorder();
    await box().fill('upgrade');
    await phone.button('Send').dblclick();
    await received('upgrade\r');
    await box().fill('again');
    await box().evaluate((element) => {
      for (const _ of [1, 2])
        element.dispatchEvent(new InputEvent('beforeinput', { inputType: 'insertLineBreak', cancelable: true }));
    });
    await received('upgrade\ragain\r');
  });

  step('live keys run no pasted block, and rub out nothing for text typed offline', async () => {
    const { received } = await openRecorder();
    await phone.button('Live keys').tap();
    await page.keyboard.insertText('ls ');
    await page.keyboard.insertText('one\ntwo\n');
    await phone.sees('Live keys are off');
    await eventually(async () => assert.equal(await box().inputValue(), 'one\ntwo\n'));
    await box().fill('');
    await phone.button('Live keys').tap();
    line.down = true;
    line.cut();
    await phone.sees('What you see is stale');
    await page.keyboard.insertText('abc');
    line.down = false;
    await phone.terminalShows('recording');
    await page.keyboard.press('Backspace');
    assert.equal(await box().inputValue(), 'ab');
    await received('ls ');
  });

  step('live keys that are refused come back in the order typed', async () => {
    const { received } = await openRecorder();
    await phone.button('Live keys').tap();
    const resume = line.stall('up');
    await page.keyboard.type('rm -rf ');
    const sentAt = Date.now();
    await eventually(() => assert.ok(Date.now() > sentAt + MAX_INPUT_AGE_MS + 500));
    await page.keyboard.type('build');
    resume();
    await eventually(async () => assert.equal(await box().inputValue(), 'rm -rf build'));
    await received('');
  });

  step('paths stand apart, and a file that is too large stops no other', async () => {
    const { keys } = await openRecorder();
    const files = ['one.txt', 'huge.bin', 'two.txt'].map((name) => join(machine.env.TMPDIR, name));
    for (const file of files) writeFileSync(file, 'text');
    truncateSync(files[1], MAX_UPLOAD + 1);
    await page.locator('input[type=file]').setInputFiles(files);
    await phone.sees('huge.bin is over the limit');
    await send('summarise');
    await eventually(() => assert.match(keys(), /^ \/\S+one\.txt +\/\S+two\.txt summarise\r$/));
  });

  step('a small screen has every key and a second line, and a draft outlives its program', async () => {
    await page.setViewportSize({ width: 320, height: 568 });
    const terminal = await open(await machine.terminal('brief', ['sh', '-c', 'echo ready; read x']), 'ready');
    const { x, width } = await phone.button('Enter').boundingBox();
    assert.ok(x + width <= 320, `Enter ends at ${x + width}`);
    assert.equal(await box().getAttribute('autocorrect'), 'off');
    await box().fill('first');
    await phone.button('New line').tap();
    await page.keyboard.insertText('second');
    await phone.audit('message-small');
    await terminal.key('Enter');
    await phone.sees('The program ended while you were writing');
    await phone.button('Copy').tap();
    await eventually(async () =>
      assert.equal(await page.evaluate(() => navigator.clipboard.readText()), 'first\nsecond'),
    );
  });
});
