// The changes of a terminal, a worktree or a contained run, and what can be done with them.

import { useEffect, useState } from 'preact/hooks';
import { LinkNotice } from '../parts/notices';
import type { Machine } from '../state/machine';
import { sendMessage } from '../state/messages';
import { go, paths } from '../state/route';
import { useAction } from '../ui/action';
import { Empty, IconButton, Notice, Problem } from '../ui/controls';
import { Page } from '../ui/page';
import { oneLine, plural, sentence } from '../ui/text';
import type { Diff, SubjectKind } from '../wire';
import { CommentSheet, SendSheet } from './comment-sheets';
import { commentsOn, type Place, setComments } from './comments';
import { Counts } from './counts';
import { FileView } from './file';
import { ApplySheet, DiscardSheet, MergeSheet } from './finish';

/** A diff within both of these opens with all its hunks showing. */
const OPEN = { files: 8, lines: 400 };
/** Files are listed this many at a time. */
const FILES_STEP = 100;

type SheetName = 'send' | 'merge' | 'discard' | 'apply';

export function ReviewScreen({ machine, kind, name }: { machine: Machine; kind: SubjectKind; name: string }) {
  const [diff, setDiff] = useState<Diff>();
  const [sheet, setSheet] = useState<SheetName>();
  const [place, setPlace] = useState<Place>();
  const look = useAction(async (part: string | null) => {
    setDiff((await machine.connection.call<'diff'>({ type: 'diff', kind, name, part })).diff);
  });
  const refresh = () => look.run(diff?.part ?? null);
  // What is on screen is what a merge takes, so it changes only when the person asks.
  useEffect(() => {
    if (machine.live && !diff) void refresh();
  }, [machine.live]);

  const subject = [machine.id, diff?.kind, diff?.kind === 'terminal' ? diff.terminal : diff?.name].join('/');
  const comments = commentsOn(subject);
  const terminal = diff?.terminal ? machine.terminal(diff.terminal) : undefined;
  const agent = terminal?.agent && terminal.exit_code === null ? terminal : undefined;
  const tell =
    agent &&
    ((text: string) => {
      sendMessage(machine, agent.id, text);
      go(paths.terminal(machine.id, agent.id));
    });
  const close = () => setSheet(undefined);
  const button = (label: string, opens: SheetName, style = '') => (
    <button type="button" class={`button ${style}`} disabled={!machine.live} onClick={() => setSheet(opens)}>
      {label}
    </button>
  );
  const hasFiles = Boolean(diff?.files.length);
  const isWorktree = diff?.kind === 'worktree';
  const footer = diff && !machine.readOnly && (comments.length > 0 || diff.kind !== 'terminal') && (
    <div class="buttons review-actions">
      {isWorktree && button('Discard', 'discard', 'danger')}
      {comments.length > 0 && button(plural(comments.length, 'comment'), 'send')}
      {isWorktree && hasFiles && button('Merge', 'merge', 'primary')}
      {diff.kind === 'run' && hasFiles && button('Apply', 'apply', 'primary')}
    </div>
  );
  const branches = [diff?.branch, diff?.target].flatMap((branch) => (branch ? [oneLine(branch)] : []));
  return (
    <Page
      title={diff ? `Changes in ${oneLine(diff.name)}` : 'Changes'}
      note={<span class="clip">{branches.join(' → ') || machine.name}</span>}
      parent={paths.machine(machine.id)}
      actions={<IconButton icon="restore" label="Refresh" disabled={!machine.live || look.busy} onClick={refresh} />}
      footer={footer}
    >
      <LinkNotice machine={machine} />
      <Problem text={look.problem} />
      {!diff && !look.problem && machine.live && <Empty icon="working" title="Comparing…" />}
      {agent?.agent?.state === 'working' && (
        <Notice tone="working" icon="working">
          Its agent is at work, so there may be more to come.
        </Notice>
      )}
      {diff && diff.parts.length > 1 && (
        <fieldset class="chips" aria-label="Part of the work">
          {diff.parts.map((part) => (
            <label key={part} class={part === diff.part ? 'chosen' : undefined}>
              <input type="radio" name="part" checked={part === diff.part} onChange={() => look.run(part)} />
              {oneLine(part)}
            </label>
          ))}
        </fieldset>
      )}
      {diff?.notes.map((note) => (
        <Notice key={note} tone="quiet" icon="info">
          {sentence(note)}
        </Notice>
      ))}
      {diff && (
        <Files machine={machine} diff={diff} subject={subject} onLine={machine.readOnly ? undefined : setPlace} />
      )}
      {place && <CommentSheet subject={subject} place={place} onClose={() => setPlace(undefined)} />}
      {sheet === 'send' && <SendSheet subject={subject} tell={tell} onClose={close} />}
      {diff && sheet === 'merge' && (
        <MergeSheet
          machine={machine}
          diff={diff}
          tell={tell}
          onRefresh={refresh}
          onRemove={() => setSheet('discard')}
          onClose={close}
        />
      )}
      {diff && sheet === 'discard' && (
        <DiscardSheet machine={machine} name={diff.name} onGone={() => setComments(subject, [])} onClose={close} />
      )}
      {diff && sheet === 'apply' && <ApplySheet machine={machine} diff={diff} onClose={close} />}
    </Page>
  );
}

interface FilesProps {
  machine: Machine;
  diff: Diff;
  subject: string;
  onLine: ((place: Place) => void) | undefined;
}

function Files({ machine, diff: { id, files }, subject, onLine }: FilesProps) {
  const [listed, setListed] = useState(FILES_STEP);
  if (files.length === 0) return <Empty icon="check" title="No changes" />;
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + file[side], 0);
  const [added, removed, comments] = [total('added'), total('removed'), commentsOn(subject)];
  const fresh = files.filter((file) => file.new).length;
  return (
    <section class="stack">
      <h2 class="section-title">
        {plural(files.length, 'file')}
        {fresh > 0 && `, ${fresh} new since you looked`} <Counts added={added} removed={removed} />
      </h2>
      <ul class="list diff-files">
        {files.slice(0, listed).map((file, index) => (
          <FileView
            key={file.path}
            machine={machine}
            diff={id}
            index={index}
            file={file}
            startsOpen={files.length <= OPEN.files && added + removed <= OPEN.lines && !file.binary}
            comments={comments.filter(({ path }) => path === file.path)}
            onLine={onLine}
          />
        ))}
      </ul>
      {files.length > listed && (
        <button type="button" class="button" onClick={() => setListed(listed + FILES_STEP)}>
          Show more files
        </button>
      )}
      {onLine && <p class="footnote">Tap a line to comment on it.</p>}
    </section>
  );
}
