// A bar for each day. Bars are too narrow to tap, so the whole chart is a slider that picks one.

import { useState } from 'preact/hooks';
import { agentTitle } from '../parts/words';
import type { UsageReport, UsageRow } from '../wire';
import { cost, costOf, datesFrom, dayName, shortCount, tokensOf } from './words';

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -999, End: 999 };

/** What bars are drawn by: dollars, or tokens where nothing has a price. */
export function measure({ total }: UsageReport) {
  return total.priced_usd > 0
    ? { of: (row: UsageRow) => row.priced_usd, text: (usd: number) => cost(usd, true) }
    : { of: tokensOf, text: (tokens: number) => `${shortCount(tokens)} tokens` };
}

export function Chart({ report, since, days }: { report: UsageReport; since: string; days: number }) {
  const [chosen, setChosen] = useState(days - 1);
  const choose = (at: number) => setChosen(Math.max(0, Math.min(days - 1, at)));
  const dates = datesFrom(since, days);
  const rows = dates.map((date) => report.rows.find(({ key }) => key === date));
  const { of, text } = measure(report);
  const most = Math.max(0, ...report.rows.map(of));
  const [row, day] = [rows[chosen], dayName(dates[chosen] ?? since, 'short')];
  const sum = row ? costOf(row) : 'No requests';

  function point({ currentTarget, clientX }: PointerEvent): void {
    const { left, width } = (currentTarget as HTMLElement).getBoundingClientRect();
    choose(Math.floor(((clientX - left) / width) * days));
  }
  function press(event: KeyboardEvent): void {
    const step = STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    choose(chosen + step);
  }
  return (
    <div class="chart">
      <p class="row-note">{text(most)}</p>
      <div
        class="bars"
        role="slider"
        tabIndex={0}
        aria-label="Day"
        aria-valuemin={1}
        aria-valuemax={days}
        aria-valuenow={chosen + 1}
        aria-valuetext={`${day}: ${sum}`}
        onPointerDown={point}
        onPointerMove={point}
        onKeyDown={press}
      >
        {rows.map((one, at) => (
          <span key={dates[at]} class={at === chosen ? 'chosen' : undefined}>
            {one && one.unknown.length > 0 && <span class="more" />}
            {one && of(one) > 0 && <span class="known" style={{ height: `${(of(one) / most) * 100}%` }} />}
          </span>
        ))}
      </div>
      <p class="row-line row-note">
        <span>{dayName(since)}</span> <span>Today</span>
      </p>
      <div class="day">
        <p class="row-line">
          <span class="row-title">{day}</span> <span class="figure">{sum}</span>
        </p>
        <p class="row-note clip">
          {row ? `${shortCount(tokensOf(row))} tokens · ${row.agents.map(agentTitle).join(', ')}` : '\u00a0'}
        </p>
      </div>
    </div>
  );
}
