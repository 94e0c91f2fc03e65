// The top bar and the scrolling body that screens share.

import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Machine } from '../state/machine';
import { machines } from '../state/machines';
import { back, go, paths } from '../state/route';
import { waitingOn } from '../state/waiting';
import { IconButton } from './controls';

interface BarProps {
  title: string;
  note?: ComponentChildren;
  /** Where Back leads when there is no history. Without it there is no Back. */
  parent?: string | undefined;
  actions?: ComponentChildren;
}

export function Bar({ title, note, parent, actions }: BarProps) {
  const heading = useRef<HTMLHeadingElement>(null);
  // A screen reader then announces each new screen.
  useLayoutEffect(() => heading.current?.focus(), []);
  return (
    <header class="bar">
      {parent && <IconButton icon="back" label="Back" onClick={() => back(parent)} />}
      <div class="bar-title">
        <h1 ref={heading} class="clip" tabIndex={-1}>
          {title}
        </h1>
        {note && <p class="bar-note">{note}</p>}
      </div>
      {actions}
    </header>
  );
}

/** Scrolled this far, a list has its first card out of sight. */
const CARD_PX = 200;

interface PageProps extends BarProps {
  /** The machines whose waiting agents are at the top of this page. */
  lists?: readonly Machine[];
  /** Stays in sight under the scrolling body. */
  footer?: ComponentChildren;
  children: ComponentChildren;
}

/** Its bar counts whoever waits out of sight: a tap on a notification may do no more than raise the app. */
export function Page({ children, lists = [], actions, footer, ...bar }: PageProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(false);
  const waiting = waitingOn(machines().filter((machine) => machine.live));
  const elsewhere = waiting.filter(({ machine }) => !lists.includes(machine)).length;
  const unseen = scrolled ? waiting.length : elsewhere;
  const show = () => (elsewhere > 0 ? go(paths.home) : scroller.current?.scrollTo(0, 0));
  const count = unseen > 0 && (
    <button type="button" class="button compact warning" onClick={show}>
      {unseen} waiting
    </button>
  );
  return (
    <div class="screen">
      <Bar
        {...bar}
        actions={
          <>
            {count}
            {actions}
          </>
        }
      />
      <div ref={scroller} class="scroller" onScroll={(event) => setScrolled(event.currentTarget.scrollTop > CARD_PX)}>
        <div class="content">{children}</div>
      </div>
      {footer}
    </div>
  );
}
