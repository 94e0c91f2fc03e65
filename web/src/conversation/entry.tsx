// Whether a terminal opens as a conversation or as its screen. The conversation's code loads on demand.

import { useEffect, useRef, useState } from 'preact/hooks';
import type { Machine } from '../state/machine';
import { type Face, paths } from '../state/route';
import { TerminalScreen } from '../terminal/screen';
import { Empty, Problem } from '../ui/controls';
import { Page } from '../ui/page';
import { isReadable } from './ask';

let loaded: typeof import('./screen') | undefined;

/** It is chosen once, so that nothing changes under someone who is typing. */
export function TerminalEntry({ machine, id, face }: { machine: Machine; id: string; face: Face | undefined }) {
  const chosen = useRef(face);
  const terminal = machine.terminal(id);
  if (terminal) chosen.current ??= isReadable(machine, terminal.agent) ? 'conversation' : 'screen';
  if (terminal && chosen.current === 'conversation') return <ConversationEntry machine={machine} of={id} />;
  return <TerminalScreen machine={machine} id={id} keys={face === 'keys'} />;
}

export function ConversationEntry({ machine, of }: { machine: Machine; of: string }) {
  const [module, setModule] = useState(loaded);
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    import('./screen').then(
      (screen) => {
        loaded = screen;
        setModule(screen);
      },
      () => setProblem('The conversation could not be loaded. Check the connection, and reload the app.'),
    );
  }, []);
  if (module) return <module.ConversationScreen machine={machine} of={of} />;
  return (
    <Page title="Conversation" parent={paths.machine(machine.id)}>
      {problem ? <Problem text={problem} /> : <Empty icon="working" title="Loading…" />}
    </Page>
  );
}
