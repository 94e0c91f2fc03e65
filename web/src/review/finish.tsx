// Merging or discarding a worktree, and applying a contained run's work.

import { useEffect, useState } from 'preact/hooks';
import type { Machine } from '../state/machine';
import { paths, replace } from '../state/route';
import { useAction } from '../ui/action';
import { Form, Notice, Problem, Switch, TextArea } from '../ui/controls';
import { Sheet } from '../ui/sheet';
import { oneLine, plural } from '../ui/text';
import type { Diff, Losses, MergeResult } from '../wire';

interface SheetProps {
  machine: Machine;
  onClose: () => void;
}

interface MergeProps extends SheetProps {
  diff: Diff;
  tell: ((text: string) => void) | undefined;
  onRefresh: () => void;
  onRemove: () => void;
}

export function MergeSheet({ machine, diff, tell, onRefresh, onRemove, onClose }: MergeProps) {
  const [squash, setSquash] = useState(false);
  const [message, setMessage] = useState('');
  const [outcome, setOutcome] = useState<MergeResult>();
  const merge = useAction(async () => {
    const request = { type: 'merge', diff: diff.id, squash, message: message.trim() || null } as const;
    const { merge } = await machine.connection.call<'merge'>(request);
    setOutcome(merge);
    if (merge.result === 'merged') onRefresh();
  });
  const target = oneLine(diff.target ?? 'its branch');
  return (
    <Sheet title={`Merge into ${target}`} onClose={onClose}>
      {outcome?.result === 'merged' && (
        <>
          <Notice tone="done" icon="check" role="status" title="Merged">
            {target} is at {outcome.commit.slice(0, 10)}. Nothing was pushed.
          </Notice>
          <button type="button" class="button primary" onClick={onRemove}>
            Remove the worktree
          </button>
        </>
      )}
      {outcome?.result === 'conflict' && (
        <>
          <Notice tone="failed" icon="warning" role="alert" title="Nothing was merged">
            This work conflicts with {target} in {oneLine(outcome.files.join(', '))}.
            {!tell && ` Merge ${target} into the worktree, and resolve that there.`}
          </Notice>
          {tell && (
            <button type="button" class="button primary" onClick={() => tell(outcome.request)}>
              Ask the agent to resolve it
            </button>
          )}
        </>
      )}
      {!outcome && (
        <Form onSubmit={merge.run}>
          <p class="footnote">
            Takes the {plural(diff.files.length, 'file')} of this diff, and nothing written since. Your commit hooks
            run.
          </p>
          <div class="list">
            <Switch label="Squash into one commit" on={squash} onChange={setSquash} />
          </div>
          <TextArea label="Commit message" value={message} placeholder="Optional" onChange={setMessage} />
          <Problem text={merge.problem} />
          <button type="submit" class="button primary" disabled={merge.busy || !machine.live}>
            {merge.busy ? 'Merging…' : 'Merge now'}
          </button>
        </Form>
      )}
    </Sheet>
  );
}

export function DiscardSheet({ machine, name, onGone, onClose }: SheetProps & { name: string; onGone: () => void }) {
  const [losses, setLosses] = useState<Losses>();
  const [gone, setGone] = useState<{ kept: string | null }>();
  const look = useAction(async () => {
    setLosses((await machine.connection.call<'losses'>({ type: 'losses', worktree: name })).losses);
  });
  const discard = useAction(async ({ id }: Losses) => {
    try {
      setGone(await machine.connection.call<'discarded'>({ type: 'discard', worktree: name, losses: id }));
      onGone();
    } catch (error) {
      await look.run();
      throw error;
    }
  });
  useEffect(() => void look.run(), []);
  const leave = () => replace(paths.machine(machine.id));
  if (gone) {
    return (
      <Sheet title={`${oneLine(name)} is removed`} onClose={leave}>
        {gone.kept && <p class="footnote">To get its work back, run this in the repository:</p>}
        {gone.kept && <code class="quoted-line">{oneLine(`git branch ${name} ${gone.kept}`)}</code>}
        <button type="button" class="button primary" onClick={leave}>
          Done
        </button>
      </Sheet>
    );
  }
  return (
    <Sheet title={`Discard ${oneLine(name)}?`} onClose={onClose}>
      <p class="footnote">
        Its terminal ends, and its directory and its branch are removed.
        {losses?.recoverable.length === 0 && losses.for_good.length === 0 && ' No work is lost.'}
      </p>
      <Listed title="Lost for good" lines={losses?.for_good} />
      <Listed title="Kept under a git ref" lines={losses?.recoverable} />
      <Problem text={discard.problem ?? look.problem} />
      <div class="buttons">
        <button type="button" class="button" onClick={onClose}>
          Cancel
        </button>
        <button
          type="button"
          class="button danger"
          disabled={!losses || discard.busy || !machine.live}
          onClick={() => losses && discard.run(losses)}
        >
          Discard it
        </button>
      </div>
    </Sheet>
  );
}

function Listed({ title, lines }: { title: string; lines: string[] | undefined }) {
  if (!lines?.length) return null;
  return (
    <>
      <h3 class="section-title">{title}</h3>
      <p class="quoted-line">{lines.map(oneLine).join('\n')}</p>
    </>
  );
}

export function ApplySheet({ machine, diff, onClose }: SheetProps & { diff: Diff }) {
  const [branch, setBranch] = useState<string>();
  const apply = useAction(async () => {
    setBranch((await machine.connection.call<'applied'>({ type: 'apply', diff: diff.id })).branch);
  });
  return (
    <Sheet title="Apply this work" onClose={onClose}>
      {branch ? (
        <Notice tone="done" icon="check" role="status" title="Applied">
          It is on the branch {oneLine(branch)}.
        </Notice>
      ) : (
        <Form onSubmit={apply.run}>
          <p class="footnote">
            It becomes a branch in your repository. Your files and your own branches do not change.
          </p>
          <Problem text={apply.problem} />
          <button type="submit" class="button primary" disabled={apply.busy || !machine.live}>
            Make the branch
          </button>
        </Form>
      )}
    </Sheet>
  );
}
