// The part of a conversation that this device has: its end, kept live, and as much before it as was asked for.

import { useEffect, useMemo } from 'preact/hooks';
import { changed } from '../state/changes';
import type { ConversationEvent, Machine } from '../state/machine';
import { explain, sentence } from '../ui/text';
import type { Item } from '../wire';

/** Drawing a whole page of older items at once would stall the scrolling. */
const ITEMS_PER_FRAME = 10;

export class Items {
  /** Oldest first. Undefined until the machine has answered. */
  all: Item[] | undefined;
  /** How many of those were put before the first that came. */
  earlier = 0;
  more = false;
  problem: string | undefined;
  olderProblem: string | undefined;
  private latestNotes: string[] = [];
  private olderNotes: string[] = [];
  /** The end as the machine last sent it, which its next event builds on. */
  private latest = new Map<string, Item>();
  private loading = false;

  constructor(
    private readonly machine: Machine,
    private readonly of: string,
  ) {}

  /** A later page's notes take in those of the pages after it. */
  get notes(): string[] {
    return this.olderNotes.length > 0 ? this.olderNotes : this.latestNotes;
  }

  /** Returns the way to stop. */
  follow(): () => void {
    const failed = (error: unknown) => {
      this.problem = explain(error);
      changed();
    };
    return this.machine.followConversation(this.of, (event) => this.receive(event), failed);
  }

  async loadOlder(): Promise<void> {
    const before = this.all?.[0]?.id;
    if (this.loading || !this.more || before === undefined || !this.machine.live) return;
    this.loading = true;
    this.olderProblem = undefined;
    try {
      const page = await this.machine.connection.call<'items'>({ type: 'older_items', of: this.of, before });
      let first: string | undefined = before;
      while (this.all && this.all[0]?.id === first) {
        const next = page.items.splice(-ITEMS_PER_FRAME);
        this.all = [...next, ...this.all];
        this.earlier += next.length;
        // The last are drawn when this has ended, so that the list can then ask for more.
        if (page.items.length === 0) {
          this.more = page.more;
          this.olderNotes = page.notes;
          break;
        }
        first = next[0]?.id;
        changed();
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      }
    } catch (error) {
      this.olderProblem = explain(error);
    }
    this.loading = false;
    changed();
  }

  /** Fetches what a page left out of an item. */
  async loadWhole(id: string): Promise<Item | null> {
    return (await this.machine.connection.call<'item'>({ type: 'whole_item', of: this.of, item: id })).item;
  }

  private receive({ ids, items, more, notes, problem }: ConversationEvent): void {
    const known = new Map([...this.latest, ...items.map((item) => [item.id, item] as const)]);
    const end = ids.flatMap((id) => known.get(id) ?? []);
    this.latest = new Map(end.map((item) => [item.id, item]));
    this.latestNotes = notes;
    this.problem = problem ? sentence(problem) : undefined;
    // With no item in common, what came between is unknown, or it is another conversation.
    const kept = more ? (this.all?.findIndex(({ id }) => id === ids[0]) ?? -1) : -1;
    if (kept <= 0) {
      this.more = more;
      this.olderNotes = [];
    }
    this.all = [...(this.all?.slice(0, Math.max(kept, 0)) ?? []), ...end];
    changed();
  }
}

export function useItems(machine: Machine, of: string): Items {
  const items = useMemo(() => new Items(machine, of), [machine, of]);
  // A pocketed phone is not looking: it should cost no data, and mark nothing as seen.
  const watching = machine.connection.open && !document.hidden;
  useEffect(() => (watching ? items.follow() : undefined), [items, watching, machine.epoch]);
  return items;
}
