// A contained run in brief: its state, and the meters that lists and its own screen share.

import type { Look } from '../parts/words';
import type { Machine } from '../state/machine';
import { paths } from '../state/route';
import { Badge } from '../ui/controls';
import { oneLine, plural } from '../ui/text';
import type { Run } from '../wire';
import { fullness, type Gauge, gauges, LIMIT_NAMES, reading } from './spend';

const NEARLY_FULL = 0.8;

/** A budget with no sandbox goes by its terminal's name. */
export function runTitle(machine: Machine, id: string): string {
  const terminal = machine.terminalOfRun(id);
  return terminal?.budget_id ? `Budget of ${oneLine(terminal.name)}` : `Run ${oneLine(id)}`;
}

export function gaugesOf(machine: Machine, { budget }: Run): Gauge[] {
  if (!budget) return [];
  const { started, ended } = budget;
  const elapsed = started ? machine.age(started) - (ended ? machine.age(ended) : 0) : 0;
  return gauges(budget, Math.max(0, elapsed) / 60_000);
}

export function runLook({ stop, budget }: Run): Look {
  if (stop?.status === 'stopped') return { label: 'Stopped', tone: 'quiet', icon: 'stop' };
  if (stop) return { label: 'Stop unconfirmed', tone: 'failed', icon: 'warning' };
  if (!budget) return { label: 'Spend unknown', tone: 'failed', icon: 'unknown' };
  if (budget.ended) return { label: 'Ended', tone: 'quiet', icon: 'stop' };
  if (budget.hold) return { label: 'At a limit', tone: 'waiting', icon: 'shield' };
  if (budget.warning) return { label: 'Near a limit', tone: 'waiting', icon: 'shield' };
  return { label: 'Running', tone: 'working', icon: 'shield' };
}

/** The figures beside it say the same, so screen readers skip it. */
export function Meter({ gauge, held }: { gauge: Gauge; held: boolean }) {
  const full = fullness(gauge);
  const tone = held ? 'waiting' : full >= NEARLY_FULL ? 'failed' : 'working';
  return (
    <span class={`meter tone-${tone}`} aria-hidden="true">
      <span style={{ width: `${full * 100}%` }} />
    </span>
  );
}

/** Shows the limit that is nearest to being reached. */
export function RunRow({ machine, run }: { machine: Machine; run: Run }) {
  const { label, tone, icon } = runLook(run);
  const held = run.budget?.hold?.limit;
  const nearness = (gauge: Gauge) => (gauge.kind === held ? 2 : gauge.limit === null ? -1 : fullness(gauge));
  const [nearest] = gaugesOf(machine, run).sort((a, b) => nearness(b) - nearness(a));
  const path = paths.run(machine.id, run.id);
  const note = [
    nearest && `${LIMIT_NAMES[nearest.kind]}: ${reading(nearest)}`,
    run.subagents.length > 0 && plural(run.subagents.length, 'subagent'),
  ];
  return (
    <li>
      <a class="row top" href={path} aria-current={location.hash === path ? 'page' : undefined}>
        <Badge icon={icon} tone={tone} />
        <div class="row-body">
          <div class="row-line">
            <span class="row-title clip">{runTitle(machine, run.id)}</span>{' '}
            <span class={`row-state tone-${tone}`}>{label}</span>
          </div>
          <div class="row-note clip">{note.filter(Boolean).join(' · ')}</div>
          {nearest && nearest.limit !== null && <Meter gauge={nearest} held={nearest.kind === held} />}
        </div>
      </a>
    </li>
  );
}
