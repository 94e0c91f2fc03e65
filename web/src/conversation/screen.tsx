// An agent's conversation, with its prompt and a message box under it.

import { useState } from 'preact/hooks';
import { LinkNotice } from '../parts/notices';
import { PromptCard } from '../parts/prompt-card';
import { agentLook, agentTitle, program, terminalLook } from '../parts/words';
import { ChangesLink } from '../review/link';
import type { Machine } from '../state/machine';
import { machines } from '../state/machines';
import { paths, replace } from '../state/route';
import { waitingOn } from '../state/waiting';
import { useUploads } from '../terminal/bars';
import { Docked } from '../terminal/screen';
import { Unsent } from '../terminal/unsent';
import { Empty, IconButton, Notice } from '../ui/controls';
import { Icon } from '../ui/icon';
import { Bar } from '../ui/page';
import { oneLine } from '../ui/text';
import { Spend } from '../usage/spend';
import { limitWords } from '../usage/words';
import { useItems } from './items';
import { ItemList } from './list';
import { MessageBox } from './message-box';

/** `of` is a terminal's id, or the session of an agent outside st. */
export function ConversationScreen({ machine, of }: { machine: Machine; of: string }) {
  const items = useItems(machine, of);
  const uploads = useUploads(machine, of);
  const [sent, setSent] = useState(0);
  const terminal = machine.terminal(of);
  const agent = (terminal ?? machine.listing?.elsewhere.find(({ agent }) => agent.session_id === of))?.agent;
  const everyone = waitingOn(machines());
  const waiting = everyone.find((one) => one.agent === agent);
  const others = everyone.filter((one) => one !== waiting && one.machine.live).length;
  const look = terminal ? terminalLook(machine, terminal) : agent && agentLook(machine, agent);
  const limit = limitWords(agent?.usage);
  const typable = terminal?.exit_code === null && !machine.readOnly;
  const showTerminal = () => replace(paths.terminal(machine.id, of, 'screen'));

  const facts = [look?.label, terminal ? program(terminal) : 'Outside st', machines().length > 1 && machine.name];
  const note = (
    <>
      <span class={`dot tone-${(machine.live && look?.tone) || 'quiet'}`} />
      <span class="clip">{facts.filter(Boolean).join(' · ')}</span>
      {others === 0 && <Spend usage={agent?.usage} />}
    </>
  );
  const actions = (
    <>
      {others > 0 && (
        <a class="button compact warning" href={paths.home}>
          {others} waiting
        </a>
      )}
      {terminal && <ChangesLink machine={machine} terminal={terminal} />}
      {terminal && <IconButton icon="shell" label="Terminal" onClick={showTerminal} />}
    </>
  );
  const toTerminal = terminal && (
    <button type="button" class="button" onClick={showTerminal}>
      Open the terminal
    </button>
  );
  const title = terminal ? oneLine(terminal.name) : agent ? agentTitle(agent.kind) : 'Conversation';
  return (
    <div class="screen terminal-screen conversation-screen">
      <Bar title={title} note={note} parent={paths.machine(machine.id)} actions={actions} />
      <LinkNotice machine={machine} />
      {uploads.bar}
      <ItemList items={items} sent={sent}>
        {items.problem ? (
          <Empty icon="warning" title="The conversation cannot be read" action={toTerminal}>
            {items.problem}
          </Empty>
        ) : (
          items.all?.length === 0 && <Empty icon="talk" title="Nothing has been said yet" action={toTerminal} />
        )}
        {agent?.state === 'working' && machine.live && (
          <p class="fact muted small">
            <Icon name="working" /> Working…
          </p>
        )}
      </ItemList>
      {waiting && terminal && (
        <Docked
          key={waiting.agent.prompt?.id}
          waiting={waiting}
          wantsKeys={() => replace(paths.terminal(machine.id, of, 'keys'))}
        />
      )}
      {waiting && !terminal && (
        <div class="docked">
          <PromptCard waiting={waiting} />
        </div>
      )}
      {limit && (
        <Notice tone="failed" icon="clock">
          {limit}
        </Notice>
      )}
      {terminal && <Unsent machine={machine} terminal={of} typable={typable} />}
      {terminal && typable && agent ? (
        <MessageBox machine={machine} terminal={terminal} onFiles={uploads.send} onSent={() => setSent(sent + 1)} />
      ) : (
        <Notice tone="quiet" icon={agent ? 'eye' : 'stop'}>
          {!agent
            ? 'The agent has ended.'
            : terminal
              ? 'This device is read-only: it can read, but not type.'
              : 'It runs outside st, so it can be read from here, but not written to.'}
        </Notice>
      )}
    </div>
  );
}
