// One item of a conversation. Whatever it holds is shown as text.

import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { EditDiff } from '../parts/edit-diff';
import { useAction } from '../ui/action';
import { Notice, Problem } from '../ui/controls';
import { Icon, type IconName } from '../ui/icon';
import { Code, draw, Interactive } from '../ui/markdown-nodes';
import { oneLine, visible } from '../ui/text';
import type { Item, ToolCall, Topic } from '../wire';
import type { Items } from './items';

/** A folded item is named by this much of its text. */
const TITLE_LENGTH = 200;
const ICONS: Partial<Record<Topic, IconName>> = {
  command: 'shell',
  edit: 'pencil',
  question: 'unknown',
  subagent: 'branch',
};

export function ItemRow({ item: brief, items }: { item: Item; items: Items }) {
  const [whole, setWhole] = useState<{ of: Item; item: Item | null }>();
  const load = useAction(async () => setWhole({ of: brief, item: await items.loadWhole(brief.id) }));
  const fetched = whole?.of === brief ? whole.item : null;
  const item = fetched ?? brief;
  const rest = item.cut && (
    <>
      <Problem text={load.problem} />
      {fetched ? (
        <p class="muted small">This is only its start. On the machine, st log --json prints more.</p>
      ) : (
        <button type="button" class="button compact" disabled={load.busy} onClick={() => load.run()}>
          Show all
        </button>
      )}
    </>
  );
  const body = useMemo(() => <Body item={item} rest={rest} />, [item, load.busy, load.problem]);
  return <li class={`item item-${item.kind}`}>{body}</li>;
}

function Body({ item, rest }: { item: Item; rest: ComponentChildren }) {
  const { kind, topic, text, tool } = item;
  if (kind === 'user') {
    return (
      <>
        <p class="said">
          <span class="unseen">You: </span>
          {visible(text)}
        </p>
        {rest}
      </>
    );
  }
  if (kind === 'assistant' || topic === 'plan') {
    return (
      <div class={topic === 'plan' ? 'plan' : undefined}>
        {topic === 'plan' && <p class="muted small">Plan</p>}
        <Prose text={text} />
        {rest}
      </div>
    );
  }
  if (tool) return <Call item={item} tool={tool} rest={rest} />;
  if (topic === 'error') {
    return (
      <Notice tone="failed" icon="warning">
        {visible(text)}
      </Notice>
    );
  }
  const [first = '', ...others] = text.trim().split('\n');
  if (others.length === 0 && first.length <= TITLE_LENGTH) return <p class="aside">{visible(first)}</p>;
  return (
    <Folded icon={topic === 'subagent' ? 'branch' : 'info'} title={first}>
      <Prose text={text} />
      {rest}
    </Folded>
  );
}

function Prose({ text }: { text: string }) {
  return (
    <Interactive.Provider value={true}>
      <div class="markdown">{draw(visible(text.replaceAll('\r\n', '\n')))}</div>
    </Interactive.Provider>
  );
}

function Call({ item: { topic, text }, tool, rest }: { item: Item; tool: ToolCall; rest: ComponentChildren }) {
  const { name, input, diff, result, failed } = tool;
  const outcome = failed ? 'Failed' : result === null ? 'No result yet' : undefined;
  // The end of a path says more than its start.
  const title = topic === 'edit' ? text.replace(/^.*\//gm, '').replaceAll('\n', ', ') : text;
  return (
    <Folded icon={(topic && ICONS[topic]) || 'hook'} name={name} title={title} outcome={outcome} failed={failed}>
      <Interactive.Provider value={true}>
        {text && <Code text={visible(text)} />}
        {input && <Code text={visible(input)} />}
        {diff && <EditDiff diff={diff} />}
        {result && (topic === 'subagent' ? <Prose text={result} /> : <Code text={visible(result.trimEnd())} />)}
      </Interactive.Provider>
      {rest}
    </Folded>
  );
}

interface FoldedProps {
  icon: IconName;
  name?: string;
  title: string;
  outcome?: string | undefined;
  failed?: boolean;
  children: ComponentChildren;
}

function Folded({ icon, name, title, outcome, failed, children }: FoldedProps) {
  const [open, setOpen] = useState(false);
  return (
    <div class="folded">
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={icon} />
        <span class="clip">
          {name && <strong>{oneLine(name)} </strong>}
          {oneLine(title.slice(0, TITLE_LENGTH))}
        </span>
        {outcome && <span class={failed ? 'outcome toned tone-failed' : 'outcome'}>{outcome}</span>}
        <Icon name="forward" />
      </button>
      {open && <div class="stack">{children}</div>}
    </div>
  );
}
