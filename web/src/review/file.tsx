// One file of a diff: its counts and, once opened, its hunks a page at a time.

import { Fragment } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Machine } from '../state/machine';
import { useAction } from '../ui/action';
import { Problem } from '../ui/controls';
import { type Highlighter, highlighterFor, spans, type Token } from '../ui/highlight';
import { capitalised, oneLine, plural, visible } from '../ui/text';
import type { ChangedFile, DiffLine } from '../wire';
import { type Comment, isAt, type Place } from './comments';
import { Counts } from './counts';

interface Row extends DiffLine {
  tokens: Token[];
}

interface FileProps {
  machine: Machine;
  diff: string;
  index: number;
  file: ChangedFile;
  startsOpen: boolean;
  comments: Comment[];
  /** Without it, lines cannot be tapped. */
  onLine: ((place: Place) => void) | undefined;
}

export function FileView({ startsOpen, ...props }: FileProps) {
  const { file, comments } = props;
  const [open, setOpen] = useState(startsOpen);
  const facts = [
    file.from ? `Renamed from ${oneLine(file.from)}` : capitalised(file.status),
    file.untracked && 'untracked',
    file.binary && 'binary',
    file.submodule && 'submodule',
    file.link && 'symbolic link',
    file.mode && `mode ${file.mode}`,
    comments.length > 0 && plural(comments.length, 'comment'),
  ];
  return (
    <li class="diff-file">
      <button type="button" class="row" aria-expanded={open} onClick={() => setOpen(!open)}>
        <span class="row-body">
          <span class="diff-path">{oneLine(file.path)}</span>
          <span class="row-note">
            {file.new && <strong class="diff-new">New since you looked · </strong>}
            {facts.filter(Boolean).join(' · ')}
          </span>
        </span>
        {!file.binary && <Counts added={file.added} removed={file.removed} />}
      </button>
      {open && <Hunks key={props.diff} {...props} />}
    </li>
  );
}

function Hunks({ machine, diff, index, file, comments, onLine }: Omit<FileProps, 'startsOpen'>) {
  const [{ rows, more }, setLoaded] = useState<{ rows: Row[]; more?: number }>({ rows: [] });
  const load = useAction(async () => {
    const [{ page }, highlighter] = await Promise.all([
      machine.connection.call<'diff_page'>({ type: 'diff_page', diff, file: index, from: rows.length }),
      highlighterFor(file.path),
    ]);
    setLoaded({ rows: [...rows, ...coloured(page.lines, highlighter)], more: page.more });
  });
  useEffect(() => void load.run(), []);

  // The app redraws every second, and a file may have thousands of lines.
  const drawn = useMemo(
    () => rows.map((row, at) => <Line key={at} row={row} path={file.path} comments={comments} onLine={onLine} />),
    [rows, JSON.stringify(comments), onLine],
  );
  return (
    <div class="hunks">
      {drawn}
      {more === 0 && rows.length === 0 && (
        <p class="diff-note">{file.binary ? 'A binary file has no lines to show.' : 'No line has changed.'}</p>
      )}
      <Problem text={load.problem} />
      {more !== 0 && (
        <button type="button" class="row diff-more" disabled={load.busy} onClick={() => load.run()}>
          {load.problem ? 'Try again' : more && !load.busy ? `Show more (${plural(more, 'line')} left)` : 'Loading…'}
        </button>
      )}
    </div>
  );
}

function Line({ row, path, comments, onLine }: { row: Row; path: string } & Pick<FileProps, 'comments' | 'onLine'>) {
  const { kind, number, tokens } = row;
  if (kind === 'hunk' || kind === 'note') {
    const words = [kind === 'hunk' && `Line ${Math.max(number, 1)}`, oneLine(row.text)];
    return <p class="diff-note clip">{words.filter(Boolean).join(' · ')}</p>;
  }
  const place = { path, number, removed: kind === 'removed', line: row.text };
  const comment = comments.find((one) => isAt(one, place));
  return (
    <Fragment>
      <button type="button" class={`line ${kind}${row.new ? ' new' : ''}`} onClick={() => onLine?.(place)}>
        <span class="line-number">{number}</span>
        <span class="line-sign">{{ added: '+', removed: '−', same: ' ' }[kind]}</span>
        <code>{spans(tokens)}</code>
      </button>
      {comment && <p class="line-comment">{comment.text}</p>}
    </Fragment>
  );
}

/** Each side of each hunk is coloured as one text, so that a string or a comment can span lines. */
function coloured(lines: DiffLine[], highlighter: Highlighter | undefined): Row[] {
  // Where lines end in two ways, that may be all that changed.
  const isMixed = lines.some(({ kind, text }) => kind !== 'hunk' && kind !== 'note' && !text.endsWith('\r'));
  const shown = (line: DiffLine) => visible(line.text.replace(/\r$/, isMixed ? '␍' : ''));
  const rows: Row[] = lines.map((line) => ({ ...line, tokens: [{ text: shown(line), kind: undefined }] }));
  const hunks: Row[][] = [[]];
  for (const row of rows) {
    if (row.kind === 'hunk') hunks.push([]);
    else hunks.at(-1)?.push(row);
  }
  for (const hunk of highlighter ? hunks : []) {
    for (const side of ['removed', 'added']) {
      const part = hunk.filter(({ kind }) => kind === side || kind === 'same');
      const tokens = highlighter?.(part.map(shown));
      for (const [at, row] of part.entries()) row.tokens = tokens?.[at] ?? row.tokens;
    }
  }
  return rows;
}
