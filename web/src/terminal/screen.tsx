// One terminal, with its prompt and the means to type under it.

import { useEffect, useRef, useState } from 'preact/hooks';
import { isReadable } from '../conversation/ask';
import { LinkNotice } from '../parts/notices';
import { PromptCard } from '../parts/prompt-card';
import { program, terminalLook } from '../parts/words';
import { ChangesLink } from '../review/link';
import type { Machine } from '../state/machine';
import { machines } from '../state/machines';
import { paths, replace } from '../state/route';
import { type Waiting, waitingOn } from '../state/waiting';
import { Empty, IconButton, Notice, Problem } from '../ui/controls';
import { Icon } from '../ui/icon';
import { Bar, Page } from '../ui/page';
import { oneLine } from '../ui/text';
import type { Terminal } from '../wire';
import { HooksBar, useUploads } from './bars';
import { Compose } from './compose';
import { type SheetName, TerminalSheets } from './sheets';
import { Unsent } from './unsent';
import { useView } from './view';

/** With `keys`, it opens with live keys on. */
export function TerminalScreen({ machine, id, keys }: { machine: Machine; id: string; keys: boolean }) {
  const terminal = machine.terminal(id);
  if (terminal) return <OpenTerminal machine={machine} terminal={terminal} keys={keys} />;
  const gone = machine.live && machine.startedHere !== id;
  return (
    <Page title="Terminal" parent={paths.machine(machine.id)}>
      <LinkNotice machine={machine} />
      {gone && (
        <Empty icon="stop" title="This terminal is gone">
          It has ended, or was removed on {machine.name}.
        </Empty>
      )}
      {!gone && !machine.connection.trouble && <Empty icon="working" title="Connecting…" />}
      <Unsent machine={machine} terminal={id} typable={false} />
    </Page>
  );
}

function OpenTerminal({ machine, terminal, keys }: { machine: Machine; terminal: Terminal; keys: boolean }) {
  const key = `${machine.id}/${terminal.id}`;
  const element = useRef<HTMLDivElement>(null);
  const [sheet, setSheet] = useState<SheetName>();
  const [liveKeys, setLiveKeys] = useState(keys);
  const view = useView(machine, terminal.id, element, () => setSheet('text'));
  const uploads = useUploads(machine, terminal.id);
  const { viewport } = view;
  // A sheet hands the keys back to the button that opened it, where Enter would open it again.
  useEffect(() => {
    if (!sheet) viewport?.takeKeys();
  }, [sheet]);
  const showLatest = () => {
    viewport?.showLatest();
    viewport?.takeKeys();
  };

  const everyone = waitingOn(machines());
  const waiting = everyone.find((one) => one.key === key);
  const others = everyone.filter((one) => one !== waiting && one.machine.live).length;
  const look = terminalLook(machine, terminal);
  const running = terminal.exit_code === null;
  const typable = running && !machine.readOnly;

  const note = (
    <>
      <span class={`dot tone-${machine.live ? look.tone : 'quiet'}`} />
      <span class="clip">
        {[look.label, program(terminal), machines().length > 1 && machine.name].filter(Boolean).join(' · ')}
      </span>
    </>
  );
  const actions = (
    <>
      {others > 0 && (
        <a class="button compact warning" href={paths.home}>
          {others} waiting
        </a>
      )}
      <ChangesLink machine={machine} terminal={terminal} />
      {isReadable(machine, terminal.agent) && (
        <IconButton
          icon="talk"
          label="Conversation"
          onClick={() => replace(paths.terminal(machine.id, terminal.id, 'conversation'))}
        />
      )}
      <IconButton icon="more" label="Terminal menu" onClick={() => setSheet('menu')} />
    </>
  );
  return (
    <div class="screen terminal-screen always-dark">
      <Bar title={oneLine(terminal.name)} note={note} parent={paths.machine(machine.id)} actions={actions} />
      <LinkNotice machine={machine} />
      {machine.live && <Problem text={view.problem} />}
      <HooksBar machine={machine} terminal={terminal} />
      {uploads.bar}
      <section class={view.current ? 'stage' : 'stage stale'} aria-label="Terminal screen" aria-busy={!view.current}>
        <div ref={element} class="viewport" />
        {!view.current && <p class="stage-note">Not live</p>}
        {view.current && viewport?.copy.loading && <p class="stage-note">Loading history…</p>}
        {typable && view.current && viewport?.fits === false && (
          <button type="button" class="button compact fit" onClick={view.fit}>
            <Icon name="fit" /> Fit
          </button>
        )}
        {viewport?.atLatest === false && (
          <button type="button" class="button compact latest" onClick={showLatest}>
            <Icon name="down" /> Latest
          </button>
        )}
      </section>
      {waiting && !liveKeys && (
        <Docked key={waiting.agent.prompt?.id} waiting={waiting} wantsKeys={() => setLiveKeys(true)} />
      )}
      <Unsent machine={machine} terminal={terminal.id} typable={typable} />
      {typable ? (
        <Compose
          machine={machine}
          terminal={terminal.id}
          view={view}
          live={liveKeys}
          onLive={setLiveKeys}
          onFiles={uploads.send}
        />
      ) : (
        <Notice tone="quiet" icon={running ? 'eye' : 'stop'}>
          {running
            ? 'This device is read-only: it can watch, but not type.'
            : 'The program has ended. This is its last screen.'}
        </Notice>
      )}
      <TerminalSheets machine={machine} terminal={terminal} view={view} open={sheet} show={setSheet} />
    </div>
  );
}

/** The card under its terminal. It folds to one line, so that the screen behind it can be read. */
export function Docked({ waiting, wantsKeys }: { waiting: Waiting; wantsKeys: () => void }) {
  const [folded, setFolded] = useState(false);
  return (
    <>
      <button type="button" class="fold" aria-expanded={!folded} onClick={() => setFolded(!folded)}>
        <Icon name={folded ? 'up' : 'down'} /> {folded ? 'Show the card' : 'Fold the card'}
      </button>
      {!folded && (
        <div class="docked">
          <PromptCard waiting={waiting} wantsKeys={wantsKeys} />
        </div>
      )}
    </>
  );
}
