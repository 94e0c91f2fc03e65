// How much of each subscription is used, as its agent last reported.

import { agentTitle, directory } from '../parts/words';
import type { Machine } from '../state/machine';
import { Section } from '../ui/controls';
import { capitalised, clockTime, oneLine } from '../ui/text';
import type { SubscriptionUsage } from '../wire';
import { resetWords, windowName } from './words';

const NEARLY_FULL = 90;

/** The listing has what running agents have said since `reported` was read. */
export function Subscriptions({ machine, reported }: { machine: Machine; reported: SubscriptionUsage[] }) {
  const all = [...reported, ...(machine.listing?.subscriptions ?? [])];
  all.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const latest = new Map(all.map((one) => [titleOf(machine, one), one]));
  return (
    <>
      {[...latest.keys()].sort().map((title) => (
        <Windows key={title} title={title} subscription={latest.get(title)} />
      ))}
    </>
  );
}

function titleOf(machine: Machine, { agent, name, account }: SubscriptionUsage): string {
  return [agentTitle(agent), name && oneLine(name), account && directory(machine, account)].filter(Boolean).join(' · ');
}

function Windows({ title, subscription }: { title: string; subscription: SubscriptionUsage | undefined }) {
  const windows = subscription?.windows.filter(({ resets }) => Date.parse(resets) > Date.now());
  if (!subscription || !windows?.length) return null;
  return (
    <Section title={`${title}, as of ${clockTime(new Date(subscription.at))}`}>
      <ul class="list">
        {windows.map((window) => (
          <li key={window.minutes} class="row">
            <div class="row-body">
              <div class="row-line">
                <span>{windowName(window)}</span>{' '}
                <span class="figure">{window.percent >= 100 ? 'Reached' : `${Math.floor(window.percent)}% used`}</span>
              </div>
              <span class={`meter tone-${window.percent >= NEARLY_FULL ? 'failed' : 'working'}`} aria-hidden="true">
                <span style={{ width: `${window.percent}%` }} />
              </span>
              <span class="row-note">{capitalised(resetWords(window))}</span>
            </div>
          </li>
        ))}
      </ul>
    </Section>
  );
}
