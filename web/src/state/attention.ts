// What the app shows outside its window: the tab's title, the icon's badge and past notifications.

import type { Elsewhere } from '../wire';
import { onChange } from './changes';
import { machineById, machines } from './machines';
import { replaced, subjectOf } from './shown';
import { isWaiting, waitingOn } from './waiting';

export function startAttention(): void {
  let before = { links: '', waiting: [] as string[] };
  onChange(() => {
    const live = machines().filter((machine) => machine.live);
    const links = live.map(({ id, epoch }) => `${id} ${epoch}`).join();
    const waiting = waitingOn(live).map(({ key }) => key);
    const answered = links !== before.links || before.waiting.some((key) => !waiting.includes(key));
    if (!answered && waiting.length === before.waiting.length) return;
    before = { links, waiting };
    document.title = waiting.length > 0 ? `(${waiting.length}) st` : 'st';
    navigator.setAppBadge?.(waiting.length).catch(() => undefined);
    if (answered) withdrawUntrue().catch(() => undefined);
  });
}

async function withdrawUntrue(): Promise<void> {
  const registration = await navigator.serviceWorker?.getRegistration();
  const shown = (await registration?.getNotifications()) ?? [];
  for (const notification of [...replaced(shown), ...shown.filter(isAnswered)]) notification.close();
}

/** It says "is waiting", and the machine says otherwise. */
function isAnswered(notification: Notification): boolean {
  const { kind, machine: id = '', terminal } = subjectOf(notification);
  const machine = machineById(id);
  if (kind !== 'waiting' || !machine?.live) return false;
  if (terminal) return machine.terminal(terminal)?.agent?.state !== 'waiting';
  const isAbout = ({ pid, agent }: Elsewhere) =>
    [`${id}/pid-${pid}`, `${id}/session-${agent.session_id}`].includes(notification.tag);
  return !machine.listing?.elsewhere.some((other) => isAbout(other) && isWaiting(other));
}
