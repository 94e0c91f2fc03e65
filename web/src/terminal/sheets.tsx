// A terminal's menu, and the sheets that it opens.

import { useState } from 'preact/hooks';
import { AgentDetails } from '../parts/rows';
import { directory, program } from '../parts/words';
import type { Machine } from '../state/machine';
import { back, go, paths } from '../state/route';
import { useAction } from '../ui/action';
import { Field, Form, IconButton, Problem } from '../ui/controls';
import { Icon } from '../ui/icon';
import { Confirm, MenuItem, Sheet } from '../ui/sheet';
import { oneLine } from '../ui/text';
import type { Terminal } from '../wire';
import { TextSheet } from './text-sheet';
import type { View } from './view';

export type SheetName = 'menu' | 'text' | 'rename' | 'end';

interface SheetsProps {
  machine: Machine;
  terminal: Terminal;
  view: View;
  open: SheetName | undefined;
  show: (sheet: SheetName | undefined) => void;
}

export function TerminalSheets(props: SheetsProps) {
  const { machine, terminal, view, open, show } = props;
  const close = () => show(undefined);
  if (open === 'menu') return <Menu {...props} />;
  if (open === 'text' && view.viewport) return <TextSheet viewport={view.viewport} onClose={close} />;
  if (open === 'rename') return <Rename {...props} />;
  if (open !== 'end') return null;
  const end = async () => {
    await machine.connection.call({ type: 'end', terminal: terminal.id });
    back(paths.machine(machine.id));
  };
  return (
    <Confirm title={`End ${oneLine(terminal.name)}?`} verb="End" action={end} onClose={close}>
      Whatever runs in it is stopped, at the desk too, and its history is forgotten.
    </Confirm>
  );
}

function Menu({ machine, terminal, view, show }: SheetsProps) {
  const { viewport } = view;
  const run = machine.run(terminal.run_id ?? terminal.budget_id);
  const size = Math.round(viewport?.textSize ?? 0);
  const fit = () => {
    view.fit();
    show(undefined);
  };
  return (
    <Sheet title={oneLine(terminal.name)} onClose={() => show(undefined)}>
      <div class="list">
        <div class="row stepper">
          <Icon name="text" />
          <span class="row-body">Text size</span>
          <IconButton icon="minus" label="Smaller text" onClick={() => viewport?.setTextSize(size - 1)} />
          <output>{size}</output>
          <IconButton icon="plus" label="Larger text" onClick={() => viewport?.setTextSize(size + 1)} />
        </div>
        {run && <MenuItem icon="shield" label="Spend and limits" onClick={() => go(paths.run(machine.id, run.id))} />}
        <MenuItem icon="copy" label="Select text" onClick={() => show('text')} />
        {!machine.readOnly && (
          <>
            <MenuItem
              icon="fit"
              label="Resize to this screen"
              disabled={!view.current || terminal.exit_code !== null}
              onClick={fit}
            />
            <MenuItem icon="pencil" label="Rename" disabled={!machine.live} onClick={() => show('rename')} />
            <MenuItem icon="trash" label="End terminal" danger disabled={!machine.live} onClick={() => show('end')} />
          </>
        )}
      </div>
      {terminal.agent && <AgentDetails agent={terminal.agent} />}
      <p class="footnote">
        {program(terminal)} in {directory(machine, terminal.cwd)} on {machine.name}.
      </p>
    </Sheet>
  );
}

function Rename({ machine, terminal, show }: SheetsProps) {
  const [name, setName] = useState(terminal.name);
  const rename = useAction(async () => {
    await machine.connection.call({ type: 'rename', terminal: terminal.id, name: name.trim() });
    show(undefined);
  });
  return (
    <Sheet title="Rename" onClose={() => show(undefined)}>
      <Form onSubmit={rename.run}>
        <Field label="Name" value={name} required onChange={setName} />
        <Problem text={rename.problem} />
        <button type="submit" class="button primary" disabled={rename.busy}>
          Save
        </button>
      </Form>
    </Sheet>
  );
}
