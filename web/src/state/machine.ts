// All that is known of one machine, kept up to date by its connection.

import { Connection } from '../link/connection';
import { Input } from '../link/input';
import { isFinal, type Trouble } from '../link/trouble';
import { oneLine } from '../ui/text';
import type { DeviceInfo, Event, Hooks, Listing, MachineInfo, Run, Terminal, TerminalCard, Timestamp } from '../wire';
import { asCard, rescueDrafts } from './cards';
import { changed } from './changes';
import { settleMessages } from './messages';
import { amend, type Pairing } from './storage';

const CLOCK_MARGIN_MS = 5000;

export type ConversationEvent = Extract<Event, { type: 'conversation' }>;
export type ViewEvent = Exclude<Extract<Event, { view: number }>, ConversationEvent>;

export class Machine {
  readonly connection: Connection;
  readonly input: Input;
  info: MachineInfo | undefined;
  device: DeviceInfo | undefined;
  listing: Listing | undefined;
  cards: TerminalCard[] = [];
  hooks: Hooks | undefined;
  /** The terminal that this device has just started: no desk is using its size yet. */
  startedHere: string | undefined;
  /** Counts connections. Whatever was set up on one has to be set up again on the next. */
  epoch = 0;
  private listedEpoch = 0;
  private features: string[] = [];
  private readonly views = new Map<number, (event: ViewEvent, body: Uint8Array) => void>();
  private readonly conversations = new Map<number, (event: ConversationEvent) => void>();
  private lastView = 0;
  /** The machine's clock less this device's. */
  private skew = 0;
  /** The last moment for which ages were counted. A quiet link is found stale well after it was last heard. */
  private countedTo = 0;

  constructor(readonly pairing: Pairing) {
    this.connection = new Connection(pairing, {
      event: (event, body) => this.receive(event, body),
      changed: () => {
        if (isFinal(this.connection.trouble)) this.listing = this.hooks = this.device = undefined;
        this.remember();
        changed();
      },
      cause: (trouble) => this.causeOf(trouble),
    });
    this.input = new Input(this.connection);
  }

  get id(): string {
    return this.pairing.id;
  }

  get name(): string {
    return oneLine(this.pairing.name);
  }

  /** The listing is the present one. */
  get live(): boolean {
    return this.connection.live && this.listedEpoch === this.epoch;
  }

  get readOnly(): boolean {
    return this.device?.read_only ?? false;
  }

  /** The machine reads conversations, and this device may see them. */
  get reads(): boolean {
    return this.has('conversations') && this.device?.may_read === true;
  }

  get canAct(): boolean {
    return this.live && !this.readOnly;
  }

  get lastSeen(): number {
    return Math.max(this.pairing.lastSeen, this.connection.heardAt);
  }

  /** Whether its st is new enough for `feature`. */
  has(feature: string): boolean {
    return this.features.includes(feature);
  }

  terminal(id: string): Terminal | undefined {
    return this.listing?.terminals.find((terminal) => terminal.id === id);
  }

  run(id: string | null | undefined): Run | undefined {
    return this.listing?.runs.find((run) => run.id === id);
  }

  terminalOfRun(id: string): Terminal | undefined {
    return this.listing?.terminals.find((terminal) => terminal.run_id === id || terminal.budget_id === id);
  }

  /** A time on the machine's clock, on this device's. */
  localTime(time: Timestamp): number {
    return Date.parse(time) - this.skew;
  }

  /** Milliseconds since `time`. It stops counting when the machine is out of reach. */
  age(time: Timestamp): number {
    if (this.live) this.countedTo = Date.now();
    return Math.max(this.countedTo, this.lastSeen) - this.localTime(time);
  }

  /** Streams a terminal to `listener` on the present connection. Returns the way to stop. */
  view(
    terminal: string,
    historyBytes: number,
    listener: (event: ViewEvent, body: Uint8Array) => void,
    failed: (error: unknown) => void,
  ) {
    // Numbers are never reused, so a late `ack` cannot count against a newer view.
    const view = ++this.lastView;
    this.views.set(view, listener);
    this.connection
      .call({ type: 'open_view', view, terminal, history_bytes: historyBytes })
      .catch((error) => this.views.has(view) && failed(error));
    return () => {
      this.views.delete(view);
      this.connection.tell({ type: 'close_view', view });
    };
  }

  /** As `view`, for the conversation of a terminal or of a session outside st. */
  followConversation(of: string, listener: (event: ConversationEvent) => void, failed: (error: unknown) => void) {
    const view = ++this.lastView;
    this.conversations.set(view, listener);
    this.connection
      .call({ type: 'open_conversation', view, of })
      .catch((error) => this.conversations.has(view) && failed(error));
    return () => {
      this.conversations.delete(view);
      this.connection.tell({ type: 'close_conversation', view });
    };
  }

  /** Stores what the machine last said of this pairing. Losing it does no harm, so a failure is not reported. */
  remember(): void {
    const { name, expires, ended = false } = this.pairing;
    amend('pairings', this.id, { name, expires, ended, lastSeen: this.lastSeen }).catch(() => undefined);
  }

  private causeOf(trouble: Trouble): Trouble {
    const { pairing } = this;
    if (trouble === 'not_paired') pairing.ended = true;
    // The two clocks are compared only once, so the machine may be a moment ahead.
    const margin = pairing.ended ? CLOCK_MARGIN_MS : 0;
    if (pairing.expires !== undefined && Date.now() + margin > pairing.expires) return 'expired';
    return pairing.ended ? 'not_paired' : trouble;
  }

  private receive(event: Event, body: Uint8Array): void {
    switch (event.type) {
      case 'repaint':
      case 'output':
      case 'view_closed':
        this.views.get(event.view)?.(event, body);
        return;
      case 'conversation':
        this.conversations.get(event.view)?.(event);
        return;
      case 'welcome': {
        const { machine, device, now, last_input } = event.welcome;
        this.epoch++;
        this.info = machine;
        this.features = event.welcome.features ?? [];
        this.device = device;
        this.cards = [];
        this.skew = Date.parse(now) - Date.now();
        this.pairing.name = machine.name;
        this.pairing.expires = device.expires ? this.localTime(device.expires) : undefined;
        this.pairing.ended = false;
        this.input.reconnected(last_input, event.welcome.clock);
        // Those whose call was lost hear of that first.
        setTimeout(() => settleMessages(this));
        this.remember();
        break;
      }
      case 'listing':
        this.listing = event.listing;
        this.listedEpoch = this.epoch;
        rescueDrafts(this);
        break;
      case 'dialogs':
        this.cards = this.has('cards') ? event.cards : event.dialogs.map(asCard);
        rescueDrafts(this);
        break;
      case 'hooks':
        this.hooks = event.hooks;
        break;
      case 'device':
        this.device = event.device;
        break;
      default:
        return;
    }
    changed();
  }
}
