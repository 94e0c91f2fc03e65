// Terminals and agents as rows of a list.

import type { ComponentChildren } from 'preact';
import { isReadable, startOfReply } from '../conversation/ask';
import { Counts } from '../review/counts';
import type { Machine } from '../state/machine';
import { paths } from '../state/route';
import { Badge } from '../ui/controls';
import { Icon, type IconName } from '../ui/icon';
import { Markdown } from '../ui/markdown';
import { capitalised, oneLine, plural, visible } from '../ui/text';
import { Spend } from '../usage/spend';
import { contextWords, costWords, limitWords } from '../usage/words';
import type { Agent, AgentUsage, Checkout, Elsewhere, Restorable, Subagent, Terminal } from '../wire';
import { agentLook, agentTitle, commandLine, directory, type Look, terminalLook } from './words';

/** A row names this many subagents and counts the rest. The terminal's menu lists them all. */
const SUBAGENTS_NAMED = 3;

interface SummaryProps {
  title: string;
  look: Look;
  note: string;
  agent?: Agent | null;
  usage?: AgentUsage | null | undefined;
  git?: Checkout | null;
  /** The start of its last reply, where that is not in `agent`. */
  reply?: string | undefined;
}

export function Summary({ title, look, note, agent, usage = agent?.usage, git, reply }: SummaryProps) {
  return (
    <>
      <Badge icon={look.icon} tone={look.tone} />
      <div class="row-body">
        <div class="row-line">
          <span class="row-title clip">{title}</span> <span class={`row-state tone-${look.tone}`}>{look.label}</span>
        </div>
        <div class="row-line row-note">
          <span class="clip">{note}</span> <Spend usage={usage} />
        </div>
        {git && (
          <div class="row-line row-note">
            <span class="clip">{oneLine(git.branch ?? 'No branch')}</span>
            {git.files > 0 && <Counts added={git.added} removed={git.removed} />}
          </div>
        )}
        {agent && <Facts agent={agent} reply={agent.last_reply ?? reply} />}
      </div>
    </>
  );
}

/** A command can be long, so it goes last, where it is clipped. */
function whatAndWhere(machine: Machine, agent: string | null | undefined, { cwd, command }: Terminal | Restorable) {
  const where = directory(machine, cwd);
  return agent ? `${agentTitle(agent)} · ${where}` : `${where} · ${commandLine(command)}`;
}

export function TerminalRow({ machine, terminal }: { machine: Machine; terminal: Terminal }) {
  const path = paths.terminal(machine.id, terminal.id);
  return (
    <li>
      <a class="row top" href={path} aria-current={`${location.hash}/`.startsWith(`${path}/`) ? 'page' : undefined}>
        <Summary
          title={oneLine(terminal.name)}
          look={terminalLook(machine, terminal)}
          note={whatAndWhere(machine, terminal.agent?.kind, terminal)}
          agent={terminal.agent}
          reply={terminal.agent ? startOfReply(machine, terminal.id, terminal.agent) : undefined}
          git={terminal.git}
        />
      </a>
    </li>
  );
}

export function ElsewhereRow({ machine, elsewhere: { agent, cwd } }: { machine: Machine; elsewhere: Elsewhere }) {
  const session = isReadable(machine, agent) ? agent.session_id : null;
  const summary = (
    <Summary
      title={agentTitle(agent.kind)}
      look={agentLook(machine, agent)}
      note={`${session ? 'Read only' : 'Cannot be opened'} · ${directory(machine, cwd)}`}
      agent={agent}
      reply={session ? startOfReply(machine, session, agent) : undefined}
    />
  );
  if (!session) return <li class="row top">{summary}</li>;
  return (
    <li>
      <a class="row top" href={paths.elsewhere(machine.id, session)}>
        {summary}
      </a>
    </li>
  );
}

export function RestorableRow({ machine, lost }: { machine: Machine; lost: Restorable }) {
  const note = whatAndWhere(machine, lost.agent, lost);
  return (
    <li class="row top">
      <Summary title={oneLine(lost.name)} look={{ label: 'Closed', tone: 'quiet', icon: 'restore' }} note={note} />
    </li>
  );
}

function Fact({ icon, text }: { icon: IconName; text: string }) {
  return (
    <p class="fact">
      <Icon name={icon} />
      <span class="clip">{text}</span>
    </p>
  );
}

export function subagentLine({ kind, description }: Pick<Subagent, 'kind' | 'description'>): string {
  return oneLine([kind, description].filter(Boolean).join(': ') || 'Subagent');
}

function Facts({ agent, reply }: { agent: Agent; reply: string | undefined }) {
  const { subagents, tasks, error } = agent;
  const next = tasks.find((task) => !task.done);
  const progress = `${tasks.filter((task) => task.done).length} of ${plural(tasks.length, 'task')}`;
  const limit = limitWords(agent.usage);
  const unnamed = subagents.length - SUBAGENTS_NAMED;
  return (
    <div class="facts">
      {(limit || agent.state === 'failed') && <p class="tone-failed toned">{limit ?? errorKind(error)}</p>}
      {agent.error_message && <p class="reply">{visible(agent.error_message)}</p>}
      {agent.background > 0 && <Fact icon="info" text={`${plural(agent.background, 'command')} in the background`} />}
      {tasks.length > 0 && <Fact icon="tasks" text={next ? `${progress} · ${oneLine(next.subject)}` : progress} />}
      {subagents.slice(0, SUBAGENTS_NAMED).map((subagent) => (
        <Fact key={subagent.id} icon="branch" text={subagentLine(subagent)} />
      ))}
      {unnamed > 0 && <Fact icon="branch" text={`and ${plural(unnamed, 'more subagent')}`} />}
      {reply && agent.state !== 'working' && (
        <div class="reply">
          <Markdown text={reply} />
        </div>
      )}
      {agent.stale && <Fact icon="info" text="This may be out of date" />}
    </div>
  );
}

function errorKind(error: string | null): string {
  return error && error !== 'unknown' ? capitalised(oneLine(error).replaceAll('_', ' ')) : 'Unknown error';
}

/** An agent's cost and context, all its tasks and subagents, and its whole last reply. */
export function AgentDetails({ agent: { tasks, subagents, last_reply: reply, usage } }: { agent: Agent }) {
  if (tasks.length + subagents.length === 0 && !reply && !usage) return null;
  const line = (key: string, icon: IconName, kind: string, text: ComponentChildren) => (
    <li key={key} class="row small">
      <Icon name={icon} />
      <span class="unseen">{kind}: </span>
      {text}
    </li>
  );
  return (
    <ul class="list" aria-label="What the agent is doing">
      {usage && line('cost', 'chart', 'Cost', costWords(usage))}
      {usage?.context && line('context', 'talk', 'Context', contextWords(usage.context))}
      {tasks.map(({ id, done, subject }) =>
        line(`task ${id}`, done ? 'check' : 'circle', done ? 'Done' : 'To do', oneLine(subject)),
      )}
      {subagents.map((subagent) => line(`subagent ${subagent.id}`, 'branch', 'Subagent', subagentLine(subagent)))}
      {reply && line('reply', 'info', 'Last reply', <Markdown text={reply} />)}
    </ul>
  );
}
