// The scrolling conversation. It stays at its end until it is scrolled, and then keeps its place.

import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { Problem } from '../ui/controls';
import { Icon } from '../ui/icon';
import { visible } from '../ui/text';
import type { Item } from '../wire';
import { ItemRow } from './item';
import type { Items } from './items';

/** Nearer than this to its end, it follows. Nearer than this many screens to its top, it loads more. */
const AT_END_PX = 40;
const AHEAD_SCREENS = 2;
/** The browser lays out and paints only the block that has changed, however long the conversation. */
const BLOCK_ITEMS = 60;

const isAtEnd = (element: HTMLElement) => element.scrollHeight - element.scrollTop - element.clientHeight < AT_END_PX;

/** From the top of what scrolls. `offsetTop` would count from the item's block. */
function topOf(item: HTMLElement): number {
  const content = item.closest('.content') ?? item;
  return Math.round(item.getBoundingClientRect().top - content.getBoundingClientRect().top);
}

interface ListProps {
  items: Items;
  /** It goes to its end whenever this changes. */
  sent: number;
  children: ComponentChildren;
}

export function ItemList({ items, sent, children }: ListProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const [away, setAway] = useState(false);
  // Changed by events that can come faster than renders.
  const place = useRef({ follows: true, top: 0, first: null as HTMLElement | null, firstTop: 0 }).current;

  /** Safari does not keep the place by itself when items are added above. */
  function keepPlace(): void {
    const element = scroller.current;
    if (!element) return;
    // A scroll's event comes a frame late, and the list may change first.
    if (element.scrollTop < place.top && !isAtEnd(element)) place.follows = false;
    setAway(!place.follows && !isAtEnd(element));
    if (place.follows) element.scrollTop = element.scrollHeight;
    else if (place.first?.isConnected && topOf(place.first) !== place.firstTop) {
      element.scrollTop += topOf(place.first) - place.firstTop;
    }
    place.top = element.scrollTop;
    place.first = list.current?.querySelector('li') ?? null;
    place.firstTop = place.first ? topOf(place.first) : 0;
    loadIfNear(element);
  }

  function loadIfNear({ scrollTop, clientHeight }: HTMLElement): void {
    if (scrollTop < clientHeight * AHEAD_SCREENS && !items.olderProblem) void items.loadOlder();
  }

  function setFollows(follows: boolean): void {
    place.follows = follows;
    setAway(!follows);
  }

  function scrolled(element: HTMLElement): void {
    const atEnd = isAtEnd(element);
    if (atEnd || element.scrollTop < place.top) setFollows(atEnd);
    place.top = element.scrollTop;
    loadIfNear(element);
  }

  function showLatest(): void {
    setFollows(true);
    place.top = 0;
    keepPlace();
  }

  useLayoutEffect(keepPlace, [items.all]);
  useLayoutEffect(showLatest, [sent]);
  useLayoutEffect(() => {
    // The keyboard and a card change its height, and so do the things that follow the items.
    const sizes = new ResizeObserver(keepPlace);
    for (const element of [scroller.current, list.current?.parentElement]) if (element) sizes.observe(element);
    return () => sizes.disconnect();
  }, []);

  // An element that is the same object as before is not drawn again.
  const drawn = useMemo(() => new WeakMap<Item, ComponentChildren>(), [items]);
  const rows = useMemo(() => {
    const row = (item: Item) => {
      if (!drawn.has(item)) drawn.set(item, <ItemRow key={item.id} item={item} items={items} />);
      return drawn.get(item);
    };
    // What is unfolded must stay in sight, and not be pushed up by its own height.
    const unfolded = ({ target }: Event) => {
      if (target instanceof Element && target.closest('[aria-expanded=false]')) place.follows = false;
    };
    const blocks = new Map<number, ComponentChildren[]>();
    items.all?.forEach((item, at) => {
      const block = Math.floor((at - items.earlier) / BLOCK_ITEMS);
      if (!blocks.has(block)) blocks.set(block, []);
      blocks.get(block)?.push(row(item));
    });
    return (
      <div ref={list} onClickCapture={unfolded}>
        {[...blocks].map(([block, rows]) => (
          <ol key={block} class="items">
            {rows}
          </ol>
        ))}
      </div>
    );
  }, [items.all]);

  return (
    <div class="conversation">
      <div
        ref={scroller}
        class="scroller"
        role="log"
        aria-label="Conversation"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the keyboard's focus.
        tabIndex={0}
        onScroll={(event) => scrolled(event.currentTarget)}
      >
        <div class="content">
          <Problem text={items.olderProblem} />
          {items.more && (
            <button type="button" class="button compact earlier" onClick={() => items.loadOlder()}>
              Show earlier
            </button>
          )}
          {items.notes.map((note) => (
            <p key={note} class="aside">
              {visible(note)}
            </p>
          ))}
          {rows}
          {children}
        </div>
      </div>
      {away && (
        <button type="button" class="button compact latest" onClick={showLatest}>
          <Icon name="down" /> Latest
        </button>
      )}
    </div>
  );
}
