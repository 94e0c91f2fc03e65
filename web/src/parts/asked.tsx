// What a prompt asks: what its hook said, and what its dialog adds to that.

import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { Notice } from '../ui/controls';
import { Markdown } from '../ui/markdown';
import { oneLine, plural, sentence, shortPath, visible } from '../ui/text';
import type { Item, Prompt, TerminalCard } from '../wire';
import { EditDiff } from './edit-diff';

interface AskedProps {
  /** Null when only the screen says what is asked. */
  prompt: Prompt | null;
  card: TerminalCard | undefined;
  /** That very call, from the agent's transcript. */
  call: Item | undefined;
  /** The directory that the card's heading names. */
  cwd: string | null;
  home: string | undefined;
}

export function Asked(props: AskedProps) {
  const Body = BODIES[props.prompt?.kind ?? 'permission'] ?? Permission;
  return <Body {...props} />;
}

/** Stands where the hook's text ends. */
function Cut() {
  return (
    <Notice tone="waiting" icon="warning">
      It was too long and was cut here, so this is not all of it. Read the rest in the terminal.
    </Notice>
  );
}

function OffScreen() {
  return (
    <Notice tone="waiting" icon="warning" title="Part of this is not shown.">
      It does not all fit on the agent’s screen.
    </Notice>
  );
}

const BODIES = { permission: Permission, question: Question, plan: Plan, limit: Limit };

function Permission({ prompt, card, call, cwd, home }: AskedProps) {
  const { tool, directory } = prompt ?? {};
  const whole = call?.topic === 'command' ? call : undefined;
  const detail = whole?.text ?? prompt?.detail;
  const diff = call?.tool?.diff;
  const deletes = prompt?.deletes ?? [];
  const question = !detail && card?.question;
  return (
    <>
      {tool && (
        <p class="prompt-ask">
          Wants to use <strong>{oneLine(tool)}</strong>
        </p>
      )}
      {!tool && !question && (
        <p class="prompt-ask">{detail ? 'Asks for permission' : 'Something on its screen needs an answer.'}</p>
      )}
      {detail && <Command text={detail} />}
      {(whole ?? prompt)?.cut && <Cut />}
      {directory && directory !== cwd && directory !== '.' && (
        <Notice tone="waiting" icon="warning" title="Runs in">
          <code>{shortPath(directory, home)}</code>
        </Notice>
      )}
      {deletes.length > 0 && (
        <Notice tone="failed" icon="warning" title={`Deletes ${plural(deletes.length, 'file')}:`}>
          <code>{deletes.map((path) => shortPath(path, home)).join(', ')}</code>
        </Notice>
      )}
      {question && <p class="prompt-question">{visible(question)}</p>}
      {diff && (
        <Scrolling label="What it would change">
          <EditDiff diff={diff} />
        </Scrolling>
      )}
      {diff && call.cut && <Cut />}
      {card?.cut && !prompt?.cut && !diff && <OffScreen />}
      {call ? <FoldedScreenText text={card?.text} /> : <ScreenText text={card?.text} />}
    </>
  );
}

/** The screen mostly repeats the call, but may add a warning of the agent's own. */
function FoldedScreenText({ text }: { text: string | null | undefined }) {
  const [open, setOpen] = useState(false);
  if (!text || open) return <ScreenText text={text} />;
  return (
    <button type="button" class="button compact" onClick={() => setOpen(true)}>
      Show what its screen says
    </button>
  );
}

function Question({ prompt, card }: AskedProps) {
  const letters = (text: string) => text.replace(/\s/g, '');
  const parts = prompt?.detail?.split('\n').map(letters) ?? [];
  const part = parts.indexOf(letters(card?.question ?? '\0')) + 1;
  const asked = card?.question ?? prompt?.detail;
  return (
    <>
      <p class="prompt-ask">
        {part > 0 && parts.length > 1 ? `Question ${part} of ${parts.length}` : 'Has a question'}
      </p>
      {asked && <p class="prompt-question">{visible(asked)}</p>}
      {prompt?.cut && !card?.question && <Cut />}
      {card?.cut && <OffScreen />}
      {card?.text && letters(card.text) !== letters(asked ?? '') && <ScreenText text={card.text} />}
    </>
  );
}

/** Some hooks give only the name of a plan's file, or nothing. The screen then has its text, with drawn bullets. */
function Plan({ prompt, card }: AskedProps) {
  const isText = prompt?.detail && !/^[^\n]*\.md$/.test(prompt.detail);
  const plan = (!isText && card?.text?.replace(/^( *)[•●] /gm, '$1- ')) || prompt?.detail;
  return (
    <>
      <p class="prompt-ask">Has a plan to approve</p>
      {!isText && card?.cut && <OffScreen />}
      {plan && (
        <Scrolling label="The plan">
          <Markdown text={plan} />
        </Scrolling>
      )}
      {prompt?.cut && <Cut />}
    </>
  );
}

function Limit({ prompt }: AskedProps) {
  return (
    <>
      <p class="prompt-ask">Has reached a limit</p>
      {prompt?.detail && <p class="prompt-detail">{sentence(prompt.detail)}</p>}
    </>
  );
}

/** Line breaks are marked, since one starts another command and a line that merely wraps does not. */
function Command({ text }: { text: string }) {
  const [first, ...rest] = visible(text).split('\n');
  return (
    <pre class="prompt-detail">
      {first}
      {rest.map((line) => (
        <>
          <span class="muted">⏎</span>
          {`\n${line}`}
        </>
      ))}
    </pre>
  );
}

/** A row of a diff, as agents draw it: a line number, and then its sign. */
const CHANGED = /^ *\d+ +([+-])/;

function ScreenText({ text }: { text: string | null | undefined }) {
  if (!text) return null;
  const row = (line: string) => {
    const sign = CHANGED.exec(line)?.[1];
    return <span class={sign && (sign === '+' ? 'added' : 'removed')}>{`${line}\n`}</span>;
  };
  return (
    <Scrolling label="On its screen">
      <pre class="screen-text">{visible(text).split('\n').map(row)}</pre>
    </Scrolling>
  );
}

function Scrolling({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the keyboard's focus.
    <figure class="prompt-detail scrolling" aria-label={label} tabIndex={0}>
      {children}
    </figure>
  );
}
