// Every worktree that st made, including those whose terminals have ended.

import { useEffect, useState } from 'preact/hooks';
import { LinkNotice } from '../parts/notices';
import { directory, terminalLook } from '../parts/words';
import type { Machine } from '../state/machine';
import { paths } from '../state/route';
import { useAction } from '../ui/action';
import { Empty, Problem } from '../ui/controls';
import { Page } from '../ui/page';
import { oneLine } from '../ui/text';
import type { WorktreeInfo } from '../wire';
import { Counts } from './counts';

export function WorktreesScreen({ machine }: { machine: Machine }) {
  const [all, setAll] = useState<WorktreeInfo[]>();
  const list = useAction(async () => {
    setAll((await machine.connection.call<'worktrees'>({ type: 'worktrees' })).worktrees);
  });
  useEffect(() => {
    if (machine.live) void list.run();
  }, [machine.live, machine.listing?.terminals.length]);
  return (
    <Page title="Worktrees" note={<span class="clip">{machine.name}</span>} parent={paths.machine(machine.id)}>
      <LinkNotice machine={machine} />
      <Problem text={list.problem} />
      {all?.length === 0 && (
        <Empty icon="branch" title="No worktrees">
          A new terminal can have one of its own.
        </Empty>
      )}
      {all && all.length > 0 && (
        <ul class="list">
          {all.map((worktree) => (
            <Row key={worktree.name} machine={machine} worktree={worktree} />
          ))}
        </ul>
      )}
    </Page>
  );
}

function Row({ machine, worktree }: { machine: Machine; worktree: WorktreeInfo }) {
  const terminal = worktree.terminal ? machine.terminal(worktree.terminal) : undefined;
  const state = worktree.missing ? 'Deleted' : terminal ? terminalLook(machine, terminal).label : 'No terminal';
  return (
    <li>
      <a class="row" href={paths.review(machine.id, 'worktree', worktree.name)}>
        <div class="row-body">
          <span class="row-title clip">{oneLine(worktree.name)}</span>
          <span class="row-note clip">{`${state} · ${directory(machine, worktree.repository)}`}</span>
        </div>
        {terminal?.git && <Counts added={terminal.git.added} removed={terminal.git.removed} />}
      </a>
    </li>
  );
}
