// What rows and cards ask of a conversation: the start of a reply, and the call that a prompt is about.

import { changed } from '../state/changes';
import type { Machine } from '../state/machine';
import { AGENT_TITLES, type Agent, type Item, type Prompt } from '../wire';

/** Beyond this many, the oldest answer is forgotten. */
const MAX_ANSWERS = 200;
const MAY_EDIT = /edit|write|patch|replace|create/i;

export function isReadable(machine: Machine, agent: Agent | null | undefined): boolean {
  return machine.reads && !!agent?.session_id && Object.hasOwn(AGENT_TITLES, agent.kind);
}

/** Asks one question at a time, so that a long list leaves the machine free for a tap. */
class Answers<Value> {
  private readonly known = new Map<string, { version: string; value: Value | undefined }>();
  private queue = Promise.resolve();

  /** Asks again for each new `version` and connection, and gives the last answer meanwhile. */
  get(machine: Machine, key: string, version: string, ask: () => Promise<Value>): Value | undefined {
    const name = `${machine.id}/${key}`;
    const before = this.known.get(name);
    const entry = { version: `${machine.epoch} ${version}`, value: before?.value };
    if (before?.version === entry.version || !machine.live || document.hidden) return before?.value;
    this.known.set(name, entry);
    for (const old of [...this.known.keys()].slice(0, -MAX_ANSWERS)) this.known.delete(old);
    this.queue = this.queue.then(async () => {
      if (this.known.get(name) !== entry) return;
      entry.value = await ask().catch(() => undefined);
      if (entry.value !== before?.value) changed();
    });
    return entry.value;
  }

  forget(machine: Machine, key: string): void {
    this.known.delete(`${machine.id}/${key}`);
  }
}

const replies = new Answers<string | undefined>();
const calls = new Answers<Item | undefined>();

/** `of` is the agent's terminal, or else its session. */
export function startOfReply(machine: Machine, of: string, agent: Agent): string | undefined {
  const key = `${of}/${agent.session_id}`;
  if (!isReadable(machine, agent) || (agent.state !== 'done' && agent.state !== 'idle')) {
    replies.forget(machine, key);
    return undefined;
  }
  const ask = async () => (await machine.connection.call<'last_reply'>({ type: 'last_reply', of })).text ?? undefined;
  return replies.get(machine, key, agent.since, ask);
}

export function waitingCall(machine: Machine, of: string, agent: Agent, prompt: Prompt): Item | undefined {
  const maySayMore = prompt.cut || !prompt.tool || MAY_EDIT.test(prompt.tool);
  if (!isReadable(machine, agent) || prompt.kind !== 'permission' || !prompt.detail || !maySayMore) return undefined;
  const request = { type: 'waiting_call', of, prompt: prompt.id } as const;
  const ask = async () => (await machine.connection.call<'item'>(request)).item ?? undefined;
  return calls.get(machine, `${of}/${prompt.id}`, String(agent.prompts.length), ask);
}
