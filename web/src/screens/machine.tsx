// One machine: what is waiting, then its terminals, then agents that run elsewhere.

import { useState } from 'preact/hooks';
import { isFinal } from '../link/trouble';
import { AppNotices, LinkNotice, lastSeen, MachineNotices } from '../parts/notices';
import { PromptCard } from '../parts/prompt-card';
import { ElsewhereRow, RestorableRow, TerminalRow } from '../parts/rows';
import { canReview } from '../review/link';
import { RunRow } from '../runs/summary';
import type { Machine } from '../state/machine';
import { forget, machines } from '../state/machines';
import { unsubscribe } from '../state/push';
import { go, paths, replace } from '../state/route';
import { isWaiting, waitingOn } from '../state/waiting';
import { UnsentNotices } from '../terminal/unsent';
import { Empty, IconButton, Section } from '../ui/controls';
import { Icon } from '../ui/icon';
import { Page } from '../ui/page';
import { Confirm, MenuItem, Sheet } from '../ui/sheet';
import { duration, oneLine } from '../ui/text';
import { warn } from '../ui/toast';
import type { Listing } from '../wire';
import { needsAttention } from './hooks';

export function MachineScreen({ machine }: { machine: Machine }) {
  const [menu, setMenu] = useState(false);
  const note = (
    <>
      <span class={machine.live ? 'dot tone-done' : 'dot tone-quiet'} />
      <span class="clip">{lastSeen(machine) + (machine.readOnly ? ' · read-only' : '')}</span>
    </>
  );
  const actions = (
    <>
      {machine.hooks?.agents.some(needsAttention) && (
        <a class="button compact warning" href={paths.page(machine.id, 'hooks')}>
          <span>⚠{'\ufe0e'} Hooks</span>
        </a>
      )}
      {!machine.readOnly && (
        <IconButton
          icon="plus"
          label="New terminal"
          disabled={!machine.live}
          onClick={() => go(paths.page(machine.id, 'new'))}
        />
      )}
      <IconButton icon="more" label="Machine menu" onClick={() => setMenu(true)} />
    </>
  );
  return (
    <Page
      title={machine.name}
      note={note}
      parent={machines().length > 1 ? paths.home : undefined}
      actions={actions}
      lists={[machine]}
    >
      <LinkNotice machine={machine} />
      <UnsentNotices machine={machine} />
      {machine.listing && <Contents machine={machine} listing={machine.listing} />}
      {!machine.listing && !machine.connection.trouble && <Empty icon="working" title="Connecting…" />}
      <MachineNotices machine={machine} />
      {machine.live && <AppNotices />}
      {menu && <MachineMenu machine={machine} onClose={() => setMenu(false)} />}
    </Page>
  );
}

function Contents({ machine, listing }: { machine: Machine; listing: Listing }) {
  const { runs, restorable } = listing;
  const waiting = waitingOn([machine]);
  const terminals = listing.terminals.filter((terminal) => !isWaiting(terminal));
  const elsewhere = listing.elsewhere.filter((other) => !isWaiting(other));
  const list = machine.live ? 'list' : 'list stale';
  if (listing.terminals.length + listing.elsewhere.length + runs.length + restorable.length === 0) {
    const start = machine.canAct && (
      <a class="button primary" href={paths.page(machine.id, 'new')}>
        <Icon name="plus" /> Start one
      </a>
    );
    return (
      <Empty icon="shell" title="No terminals yet" action={start}>
        Run <code>st</code> on {machine.name} to share a shell, or <code>st new claude</code> for an agent.
      </Empty>
    );
  }
  return (
    <>
      {waiting.length > 0 && (
        <Section title="Waiting for you" count={waiting.length}>
          {waiting.map((one) => (
            <PromptCard key={one.key} waiting={one} />
          ))}
        </Section>
      )}
      {terminals.length > 0 && (
        <Section title="Terminals">
          <ul class={list}>
            {terminals.map((terminal) => (
              <TerminalRow key={terminal.id} machine={machine} terminal={terminal} />
            ))}
          </ul>
        </Section>
      )}
      {runs.length > 0 && (
        <Section title={listing.terminals.some((one) => one.budget_id) ? 'Budgets and runs' : 'Contained runs'}>
          <ul class={list}>
            {runs.map((run) => (
              <RunRow key={run.id} machine={machine} run={run} />
            ))}
          </ul>
        </Section>
      )}
      {restorable.length > 0 && (
        <Section title="Open before the restart">
          <ul class={list}>
            {restorable.map((lost) => (
              <RestorableRow key={lost.id} machine={machine} lost={lost} />
            ))}
          </ul>
          <p class="footnote">
            Run <code>st restore</code> on {machine.name} to reopen them.
          </p>
        </Section>
      )}
      {elsewhere.length > 0 && (
        <Section title="Outside st">
          <ul class={list}>
            {elsewhere.map((other) => (
              <ElsewhereRow key={`${other.pid}:${other.agent.session_id}`} machine={machine} elsewhere={other} />
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function MachineMenu({ machine, onClose }: { machine: Machine; onClose: () => void }) {
  const [forgetting, setForgetting] = useState(false);
  const { info, device, name } = machine;
  const open = (path: string) => () => {
    onClose();
    go(path);
  };
  async function forgetIt(): Promise<void> {
    const dropped = await forget(machine);
    // With no machine left to connect to, nothing would ever replace the subscription that this one holds.
    if (machines().every((other) => isFinal(other.connection.trouble))) await unsubscribe().catch(() => undefined);
    if (!dropped) warn(`${name} could not be told. Run st devices revoke there as well.`);
    replace(paths.home);
  }
  if (forgetting) {
    return (
      <Confirm title={`Forget ${name}?`} verb="Forget" action={forgetIt} onClose={onClose}>
        Its terminals keep running, and your other machines stay paired. To come back, run st pair there.
      </Confirm>
    );
  }
  return (
    <Sheet title={name} onClose={onClose}>
      <div class="list">
        {canReview(machine) && (
          <MenuItem icon="branch" label="Worktrees" onClick={open(paths.page(machine.id, 'worktrees'))} />
        )}
        {machine.has('usage') && machine.reads && (
          <MenuItem icon="chart" label="Usage" onClick={open(paths.page(machine.id, 'usage'))} />
        )}
        <MenuItem icon="bell" label="Notifications" onClick={open(paths.page(machine.id, 'notifications'))} />
        <MenuItem icon="hook" label="st and agent hooks" onClick={open(paths.page(machine.id, 'hooks'))} />
        <MenuItem icon="scan" label="Add a machine" onClick={open(paths.add)} />
        <MenuItem icon="trash" label="Forget this machine" danger onClick={() => setForgetting(true)} />
      </div>
      <p class="footnote">
        {info && `st ${oneLine(info.st_version)} on ${oneLine(info.os)}. `}
        Reached {machine.pairing.relayed ? 'through the relay ' : ''}at {new URL(machine.pairing.base).host}.
        {device && ` This device is paired as ${oneLine(device.name)}`}
        {device && (device.expires ? `, for another ${duration(-machine.age(device.expires))}.` : '.')}
      </p>
    </Sheet>
  );
}
