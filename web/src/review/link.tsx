// The way from a terminal to its changes.

import type { Machine } from '../state/machine';
import { paths } from '../state/route';
import type { Terminal } from '../wire';
import { Counts } from './counts';

export function canReview(machine: Machine): boolean {
  return machine.has('review') && (machine.device?.may_read ?? !machine.readOnly);
}

/** For a screen's bar. */
export function ChangesLink({ machine, terminal: { id, git, run_id } }: { machine: Machine; terminal: Terminal }) {
  if (!canReview(machine) || !(git || run_id)) return null;
  return (
    <a class="button compact" href={paths.review(machine.id, 'terminal', id)}>
      <span class={git?.files ? 'unseen' : undefined}>Changes</span>
      {git && git.files > 0 && <Counts added={git.added} removed={git.removed} />}
    </a>
  );
}
