// Who is waiting for the person, across machines.

import type { Agent, Terminal } from '../wire';
import type { Machine } from './machine';

export interface Waiting {
  key: string;
  machine: Machine;
  agent: Agent;
  cwd: string | null;
  /** Undefined for an agent that runs in no st terminal. */
  terminal?: Terminal;
}

export const isWaiting = ({ agent }: { agent: Agent | null }) => agent?.state === 'waiting';

/** Longest wait first, with those on machines that are out of reach last. */
export function waitingOn(machines: readonly Machine[]): Waiting[] {
  const all: Waiting[] = [];
  for (const machine of machines) {
    for (const terminal of machine.listing?.terminals.filter(isWaiting) ?? []) {
      const { id, agent, cwd } = terminal;
      if (agent) all.push({ key: `${machine.id}/${id}`, machine, agent, cwd, terminal });
    }
    for (const { pid, agent, cwd } of machine.listing?.elsewhere.filter(isWaiting) ?? []) {
      all.push({ key: `${machine.id}:${pid}:${agent.session_id}`, machine, agent, cwd });
    }
  }
  const began = ({ machine, agent }: Waiting) => machine.localTime(agent.since);
  return all.sort((a, b) => Number(b.machine.live) - Number(a.machine.live) || began(a) - began(b));
}
