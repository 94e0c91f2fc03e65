// A machine for a phone to talk to: the real st in a temporary home, with real agents and a scripted provider.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { eventually } from './wait.mjs';

const target = resolve(import.meta.dirname, '../../..', process.env.CARGO_TARGET_DIR ?? 'target');
export const builtSt = process.env.ST_TEST_BINARY ?? join(target, 'debug/st');
export const testkit = process.env.ST_TESTKIT ?? join(target, 'debug/st-testkit');

/**
 * `agents` are put on its PATH, `env` is added to every command's environment, and `prefix` is a command
 * such as `nsenter …` that everything runs under. `binary` is another st than this build. `stop` ends all that was started and removes the home.
 */
export async function startMachine({ name = 'laptop', agents = [], env = {}, prefix = [], binary } = {}) {
  const [program, ...words] = [...prefix, testkit, 'serve', ...agents];
  const kit = spawn(program, words, {
    stdio: ['pipe', 'pipe', 'inherit'],
    env: { ...process.env, ...(binary && { ST_TEST_BINARY: binary }) },
  });
  const lines = createInterface({ input: kit.stdout })[Symbol.asyncIterator]();
  const read = async () => JSON.parse((await lines.next()).value ?? assert.fail('st-testkit has ended'));
  return new Machine(kit, read, await read(), { ST_MACHINE_NAME: name, ST_PUSH_LOOPBACK: '1', ...env });
}

class Machine {
  #kit;
  #read;

  constructor(kit, read, { env, cwd, provider }, moreEnv) {
    this.#kit = kit;
    this.#read = read;
    this.env = { ...env, ...moreEnv };
    this.name = moreEnv.ST_MACHINE_NAME;
    this.home = env.HOME;
    /** Where commands start. */
    this.project = cwd;
    this.provider = provider;
  }

  async #order(order) {
    this.#kit.stdin.write(`${JSON.stringify(order)}\n`);
    const answer = await this.#read();
    assert.ok(!answer.error, answer.error);
    return answer;
  }

  /** Runs any command to its end, and gives `{ code, stdout, stderr }`. */
  run(...command) {
    return this.#order({ run: ['env', ...Object.entries(this.env).map((pair) => pair.join('=')), ...command] });
  }

  /** The output of an st command, which must succeed. */
  async st(...words) {
    const { code, stdout, stderr } = await this.run('st', ...words);
    assert.equal(code, 0, `st ${words.join(' ')}: ${stdout}${stderr}`);
    return stdout;
  }

  async json(...words) {
    return JSON.parse(await this.st(...words, '--json'));
  }

  /** Waits for the push subscription of the device that paired last. It comes a moment after "Connected". */
  subscribed() {
    return eventually(async () => {
      const { devices } = await this.json('devices');
      const newest = devices.toSorted((one, other) => Date.parse(one.paired) - Date.parse(other.paired)).at(-1);
      assert.ok(newest.notifications, `${newest.name} has not subscribed`);
    });
  }

  /** Once the agent is told `trigger`, the model answers with `replies`. Run st-testkit for their form. */
  script(trigger, ...replies) {
    return this.#order({ on: trigger, replies });
  }

  release(hold) {
    return this.#order({ release: hold });
  }

  /** What the provider has been sent. */
  requests() {
    return this.#order({ requests: true });
  }

  async terminal(name, command, { size = '80x24', cwd = this.project } = {}) {
    const id = await this.st('new', '-d', '--name', name, '--size', size, '--cwd', cwd, '--', ...command);
    return new Terminal(this, id.trim());
  }

  async shell(name, options) {
    const terminal = await this.terminal(name, ['env', 'PS1=$ ', 'bash', '--norc'], options);
    await terminal.shows('$');
    return terminal;
  }

  /** Claude Code at its prompt. Install hooks first if it is to have them. */
  async claude(name, options) {
    const terminal = await this.terminal(name, ['claude'], { size: '80x40', ...options });
    await terminal.shows('❯');
    return terminal;
  }

  async stop() {
    this.#kit.stdin.end();
    if (this.#kit.exitCode === null && this.#kit.signalCode === null) await once(this.#kit, 'exit');
    assert.equal(this.#kit.exitCode, 0, 'st-testkit failed, and has printed why');
  }
}

class Terminal {
  constructor(machine, id) {
    this.machine = machine;
    this.id = id;
  }

  screen() {
    return this.machine.st('read', this.id);
  }

  /** Waits for a text or a pattern on the screen. */
  shows(wanted) {
    return eventually(async () => {
      const screen = await this.screen();
      assert.ok(wanted.test?.(screen) ?? screen.includes(wanted), `${wanted} is not on this screen:\n${screen}`);
      return screen;
    });
  }

  submit(text) {
    return this.machine.st('send', this.id, '--enter', '--', text);
  }

  key(key) {
    return this.machine.st('send', this.id, '--key', key);
  }

  /** Its row of `st ls --json`. */
  async listed() {
    return (await this.machine.json('ls')).terminals.find(({ id }) => id === this.id);
  }

  /** Waits for its agent to be in `state`, and gives the agent. */
  reaches(state) {
    return eventually(async () => {
      const { agent } = await this.listed();
      assert.equal(agent?.state, state);
      return agent;
    });
  }
}
