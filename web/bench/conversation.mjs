// Measures a conversation in real Chromium against the real st, and prints one JSON object.
//
//   ST_TEST_BINARY=$PWD/target/release/st node web/test/run.mjs --script web/bench/conversation.mjs [--quick]

import { setTimeout as pause } from 'node:timers/promises';
import { launchBrowser } from '../test/support/browser.mjs';
import { startMachine } from '../test/support/machine.mjs';
import { openPhone } from '../test/support/phone.mjs';
import { startPuppet } from '../test/support/puppet.mjs';

const quick = process.argv.includes('--quick');
const TURNS = quick ? 100 : 1000;
const NEW_ITEMS = quick ? 10 : 100;
const REPLY = `## A step\n\n${'Some **words** and `code`. '.repeat(12)}\n\n- one\n- two\n\n\`\`\`js\n${'let a = 1;\n'.repeat(6)}\`\`\``;

/** Runs in the page. Gives the time at which the frame that ends with `text` is drawn. */
async function whenDrawn(scroller, text) {
  const blocks = scroller.querySelector('ol').parentElement;
  while (blocks.lastElementChild.lastElementChild.textContent !== text) await new Promise(requestAnimationFrame);
  return Date.now();
}

/** Runs in the page. Scrolls to the top, half a screen a frame, and gives the longest time between two frames. */
async function scrollBack(scroller) {
  let [longest, last] = [0, await new Promise(requestAnimationFrame)];
  while (scroller.scrollTop > 0 || scroller.querySelector('.earlier')) {
    scroller.scrollTop -= scroller.clientHeight / 2;
    const now = await new Promise(requestAnimationFrame);
    [longest, last] = [Math.max(longest, now - last), now];
  }
  return longest;
}

const [browser, machine] = await Promise.all([launchBrowser(), startMachine()]);
try {
  const puppet = await startPuppet(machine, 'long');
  for (let turn = 0; turn < TURNS; turn++) {
    puppet.say('user', `Turn ${turn}`);
    puppet.say('assistant', REPLY);
  }
  const phone = await openPhone(browser);
  await phone.pairWith(machine);
  await phone.page.getByRole('link', { name: /^long/ }).tap();
  await phone.sees(`Turn ${TURNS - 1}`);
  const log = phone.page.getByRole('log');
  const lags = [];
  for (let round = 0; round < NEW_ITEMS; round++) {
    const drawn = log.evaluate(whenDrawn, `New ${round}`);
    // The pauses differ, so that the writes do not keep step with the machine's looks.
    await pause(150 + ((round * 17) % 50));
    const written = Date.now();
    puppet.say('assistant', `New ${round}`);
    lags.push((await drawn) - written);
  }
  lags.sort((a, b) => a - b);
  const longest_stall_ms = await log.evaluate(scrollBack);
  console.log(JSON.stringify({ item_p50_ms: lags[lags.length >> 1], item_max_ms: lags.at(-1), longest_stall_ms }));
  await phone.close();
} finally {
  await Promise.all([browser.close(), machine.stop()]);
}
