// What an agent is asking, in full, and the ways to answer it.

import { isReadable, waitingCall } from '../conversation/ask';
import { HoldChoices } from '../runs/limit';
import { draftKey, isSending } from '../state/cards';
import type { Machine } from '../state/machine';
import { paths } from '../state/route';
import type { Waiting } from '../state/waiting';
import { oneLine, plural, visible } from '../ui/text';
import type { Agent, Prompt, TerminalCard } from '../wire';
import { Asked } from './asked';
import { Choices } from './choices';
import { Summary } from './rows';
import { agentLook, agentTitle, directory } from './words';

interface PromptCardProps {
  waiting: Waiting;
  /** In a list of several machines, each card names its own. */
  named?: boolean;
  /** Set when the card sits under its own terminal: it then needs no heading, and calls this for keys. */
  wantsKeys?: () => void;
}

export function PromptCard({ waiting: { machine, agent, terminal, cwd }, named, wantsKeys }: PromptCardProps) {
  const card = machine.cards.find((card) => card.terminal === terminal?.id);
  const prompt = shownPrompt(agent, card);
  // Choices are only ever shown under the prompt that they answer, which need not be the first.
  const answerable = card && card.controls.length > 0 && (prompt || !card.prompt) && !machine.readOnly;
  const session = isReadable(machine, agent) ? agent.session_id : null;
  const path = terminal ? paths.terminal(machine.id, terminal.id) : session && paths.elsewhere(machine.id, session);
  const of = terminal?.id ?? session;
  const call = prompt && of ? waitingCall(machine, of, agent, prompt) : undefined;
  const title = terminal ? oneLine(terminal.name) : agentTitle(agent.kind);
  const note = [named && machine.name, terminal && agentTitle(agent.kind), directory(machine, cwd)];
  const summary = (
    <Summary
      title={title}
      look={agentLook(machine, agent)}
      note={note.filter(Boolean).join(' · ')}
      usage={agent.usage}
    />
  );
  const heldRun = prompt?.kind === 'limit' && machine.run(terminal?.run_id ?? terminal?.budget_id);
  const others = agent.prompts.length - 1;
  const sending = isSending(machine, terminal?.id);
  const why = terminal && !heldRun && (card || !sending) && reason(machine, card);
  const isLacking = !answerable || why || card.controls.some(({ effect }) => effect === 'terminal');
  const needsTerminal = !heldRun && !sending && isLacking;

  const style = ['prompt', wantsKeys && 'headless', !machine.live && 'stale'].filter(Boolean).join(' ');

  return (
    <article class={style} aria-label={`${title} is waiting`}>
      {!wantsKeys &&
        (path ? (
          <a class="row" href={path}>
            {summary}
          </a>
        ) : (
          <div class="row">{summary}</div>
        ))}
      <Asked prompt={prompt ?? null} card={card} call={call} cwd={cwd} home={machine.info?.home} />
      {why && <p class="prompt-reason">{visible(why)}</p>}
      {answerable && terminal && (
        <Choices
          key={draftKey(machine, card)}
          machine={machine}
          card={card}
          permission={(prompt ?? agent.prompt)?.kind === 'permission'}
        />
      )}
      {sending && (
        <p class="prompt-reason" role="status">
          Sending…
        </p>
      )}
      {heldRun && <HoldChoices machine={machine} run={heldRun} />}
      {needsTerminal && terminal && !wantsKeys && (
        <a class="button" href={paths.terminal(machine.id, terminal.id, 'screen')}>
          {machine.readOnly ? 'Watch the terminal' : 'Open the terminal'}
        </a>
      )}
      {needsTerminal && wantsKeys && card && !machine.readOnly && (
        <button type="button" class="button" onClick={wantsKeys}>
          Answer with the keys
        </button>
      )}
      {!terminal && <p class="muted small">It runs outside st, so it cannot be answered from here.</p>}
      {others > 0 && <p class="muted small">{plural(others, 'more prompt')} after this one.</p>}
      {(agent.stale || !machine.live) && <p class="muted small">This may be out of date.</p>}
    </article>
  );
}

/** Why a card has no buttons, or fewer than its dialog. */
function reason(machine: Machine, card: TerminalCard | undefined): string | null {
  if (machine.readOnly) return 'This device is read-only, so it cannot answer.';
  if (card) return card.reason;
  if (!machine.live) return 'The machine is out of reach, so this cannot be answered now.';
  return machine.has('cards')
    ? 'Looking at its screen…'
    : 'This machine’s st offers no buttons for this. A newer st answers more kinds of dialog.';
}

/** The prompt whose detail belongs on the card. None if buttons answer a dialog that may be another's. */
function shownPrompt(agent: Agent, card: TerminalCard | undefined): Prompt | null | undefined {
  if (!card?.controls.length) return agent.prompts.find(({ id }) => id === card?.prompt) ?? agent.prompt;
  const prompt = agent.prompts.find(({ id }) => id === card.prompt);
  // Nothing tells apart two prompts that have no detail.
  const isAmbiguous = agent.prompts.filter(({ detail }) => !detail).length > 1 && !prompt?.detail;
  return prompt && isAmbiguous ? { ...prompt, tool: null } : prompt;
}
