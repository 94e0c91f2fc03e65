// What agents and their states are called on screen.

import type { Machine } from '../state/machine';
import type { Tone } from '../ui/controls';
import type { IconName } from '../ui/icon';
import { duration, oneLine, separator, shortPath } from '../ui/text';
import { AGENT_TITLES, type Agent, type AgentKind, type State, type Terminal } from '../wire';

export function agentTitle(kind: string): string {
  return Object.hasOwn(AGENT_TITLES, kind) ? AGENT_TITLES[kind as AgentKind] : oneLine(kind);
}

export interface Look {
  label: string;
  tone: Tone;
  icon: IconName;
}

const STATES: Record<State, Look> = {
  waiting: { label: 'Waiting', tone: 'waiting', icon: 'bell' },
  working: { label: 'Working', tone: 'working', icon: 'working' },
  done: { label: 'Done', tone: 'done', icon: 'check' },
  failed: { label: 'Failed', tone: 'failed', icon: 'warning' },
  idle: { label: 'Idle', tone: 'quiet', icon: 'idle' },
  unknown: { label: 'Unknown', tone: 'quiet', icon: 'unknown' },
};

export function agentLook(machine: Machine, agent: Agent): Look {
  const look = STATES[agent.state] ?? STATES.unknown;
  return { ...look, label: `${look.label} ${duration(machine.age(agent.since))}` };
}

export function terminalLook(machine: Machine, { agent, exit_code, started }: Terminal): Look {
  if (exit_code === 0) return { label: 'Ended', tone: 'quiet', icon: 'stop' };
  if (exit_code !== null) return { label: `Ended with ${exit_code}`, tone: 'failed', icon: 'stop' };
  if (agent) return agentLook(machine, agent);
  return { label: `Open ${duration(machine.age(started))}`, tone: 'quiet', icon: 'shell' };
}

/** With its program's directory left off. */
export function commandLine([first = '', ...rest]: string[]): string {
  return oneLine([first.slice(first.lastIndexOf(separator(first)) + 1), ...rest].join(' '));
}

/** What runs in a terminal. */
export function program({ agent, command }: Terminal): string {
  return agent ? agentTitle(agent.kind) : commandLine(command);
}

export function directory(machine: Machine, cwd: string | null): string {
  return cwd === null ? 'directory unknown' : shortPath(cwd, machine.info?.home);
}
