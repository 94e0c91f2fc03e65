// Messages that are not known to have been typed. Each is stored from the tap until the machine confirms
// it or the person deals with it, so that a reload or a dead link loses none and doubles none.

import { Failure } from '../link/connection';
import { newSession } from '../link/pairing';
import { explain } from '../ui/text';
import { warn } from '../ui/toast';
import type { Clock, TerminalId } from '../wire';
import { changed } from './changes';
import type { Machine } from './machine';

const PREFIX = 'st.1.message.';
const UNKNOWN = 'The app was closed before this was confirmed. Look at the terminal before you send it again.';

export interface Message {
  id: string;
  machine: string;
  terminal: TerminalId;
  text: string;
  /** On this device's clock, and on the machine's. */
  written: number;
  at?: Clock;
  /** With `refused` nothing was typed. With `unsure`, some or all of it may have been. */
  state: 'pending' | 'refused' | 'unsure';
  reason?: string;
  /** It was refused only because the machine did not recognise the screen. */
  forcible?: boolean;
}

const all = new Map<string, Message>();
/** Those whose answer this page is waiting for. */
const awaited = new Set<string>();

function take(key: string | null, json: string | null): void {
  if (!key?.startsWith(PREFIX)) return;
  if (json) all.set(key.slice(PREFIX.length), JSON.parse(json));
  else all.delete(key.slice(PREFIX.length));
}

/** A browser that refuses storage keeps messages only while the page is open. */
function stored(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {
    // See above.
  }
  changed();
}

export function startMessages(): void {
  stored((storage) => {
    for (const key of Object.keys(storage)) take(key, storage.getItem(key));
  });
  addEventListener('storage', ({ key, newValue }) => stored(() => take(key, newValue)));
}

export function messagesOf(machine: string, terminal?: TerminalId): Message[] {
  const here = (one: Message) => one.machine === machine && (!terminal || one.terminal === terminal);
  return [...all.values()].filter(here).sort((a, b) => a.written - b.written);
}

function keep(message: Message): void {
  all.set(message.id, message);
  stored((storage) => storage.setItem(PREFIX + message.id, JSON.stringify(message)));
}

export function discard({ id }: Message): void {
  all.delete(id);
  stored((storage) => storage.removeItem(PREFIX + id));
}

export function sendMessage(machine: Machine, terminal: TerminalId, text: string, force = false): void {
  const [id, at] = [newSession(), machine.input.clock];
  const message: Message = { id, machine: machine.id, terminal, text, written: Date.now(), at, state: 'pending' };
  keep(message);
  void follow(message, machine.input.text(terminal, { text, enter: true, id, force }));
}

/** Asks after the messages whose answer was lost with a link or a page. */
export function settleMessages(machine: Machine): void {
  for (const message of messagesOf(machine.id)) {
    const { id, at, state } = message;
    if (state !== 'pending' || awaited.has(id)) continue;
    const canAsk = at && machine.input.clock;
    const unknown = () => Promise.reject(new Failure('unknown', UNKNOWN));
    void follow(message, canAsk ? machine.connection.call({ type: 'settle', id, at }) : unknown());
  }
}

async function follow(message: Message, outcome: Promise<unknown>): Promise<void> {
  awaited.add(message.id);
  try {
    await outcome;
    discard(message);
  } catch (error) {
    const code = error instanceof Failure ? error.code : 'error';
    // The next connection asks again. Another tab may have dealt with it already.
    if (code === 'lost' || !all.has(message.id)) return;
    const mayBeTyped = ['unknown', 'not_submitted', 'error'].includes(code);
    const reason = explain(error);
    keep({ ...message, state: mayBeTyped ? 'unsure' : 'refused', reason, forcible: code === 'unrecognised' });
    if (!`${location.hash}/`.includes(`/t/${message.terminal}/`)) warn(`A message did not go through. ${reason}`);
  } finally {
    awaited.delete(message.id);
  }
}
