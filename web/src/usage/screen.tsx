// What all of a machine's agents have spent: by day, by subscription, and by agent, model, project or session.

import { useEffect, useState } from 'preact/hooks';
import { LinkNotice } from '../parts/notices';
import { agentTitle, directory } from '../parts/words';
import type { Machine } from '../state/machine';
import { paths } from '../state/route';
import { Empty, Problem, Section } from '../ui/controls';
import { Page } from '../ui/page';
import { capitalised, clockTime, explain, oneLine, plural, sentence } from '../ui/text';
import type { Grouping, Reply, UsageRow } from '../wire';
import { Chart, measure } from './chart';
import { Subscriptions } from './subscriptions';
import { costOf, shortCount, tokensOf } from './words';

const SPANS = [7, 30, 90];
const GROUPINGS: Grouping[] = ['agent', 'model', 'project', 'session'];
const REFRESH_MS = 30_000;
/** Rows come this many at a time. */
const ROWS = 20;

type Report = Extract<Reply, { type: 'usage' }> & { days: number };

/** The last report stays until the next has come, so that the page does not jump. */
function useReport(machine: Machine, by: Grouping, days: number) {
  const [state, setState] = useState<{ last?: Report; problem?: string }>({});
  useEffect(() => {
    if (!machine.live) return;
    let wanted = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function ask(): Promise<void> {
      try {
        const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
        const reply = await machine.connection.call<'usage'>({ type: 'usage', by, days, time_zone });
        if (wanted) setState({ last: { ...reply, days } });
      } catch (error) {
        if (wanted && machine.live) setState({ problem: explain(error) });
      }
      if (wanted) askLater();
    }
    function askLater(): void {
      timer = setTimeout(() => (document.hidden ? askLater() : ask()), REFRESH_MS);
    }
    void ask();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [machine.live, machine.epoch, by, days]);
  const { last, problem } = state;
  return { last, problem, current: machine.live && last?.days === days && last.report.by === by };
}

export function UsageScreen({ machine }: { machine: Machine }) {
  const [days, setDays] = useState(30);
  const { last, problem, current } = useReport(machine, 'day', days);
  const total = last?.report.total;
  return (
    <Page title="Usage" note={<span class="clip">{machine.name}</span>} parent={paths.machine(machine.id)}>
      <LinkNotice machine={machine} />
      <Problem text={problem} />
      {!last && !problem && machine.live && <Empty icon="working" title="Adding up…" />}
      {last && total && (
        <>
          <div class="stack">
            <Choice name="Period" all={SPANS} chosen={days} label={(span) => `${span} days`} choose={setDays} />
            <section class={current ? 'list' : 'list stale'} aria-label={`The last ${last.days} days`}>
              <div class="total">
                <h2>{costOf(total)}</h2>
                <p class="row-note">{`${shortCount(tokensOf(total))} tokens in ${plural(total.requests, 'request')}`}</p>
              </div>
              <Chart key={last.days} report={last.report} since={last.since} days={last.days} />
            </section>
            <p class="footnote">
              An estimate from transcripts at list prices, not your bill. Days are in {oneLine(last.report.time_zone)}.
            </p>
          </div>
          <Subscriptions machine={machine} reported={last.report.subscriptions} />
          {last.report.rows.length > 0 && <Breakdown machine={machine} days={days} />}
          {total.unknown.length > 0 && (
            <Section title="Unknown, and missing from a cost with a +">
              <ul class="list">
                {total.unknown.map((reason) => (
                  <li key={reason} class="row small">
                    {sentence(reason)}
                  </li>
                ))}
              </ul>
            </Section>
          )}
        </>
      )}
    </Page>
  );
}

interface ChoiceProps<Value> {
  name: string;
  all: Value[];
  chosen: Value;
  label: (value: Value) => string;
  choose: (value: Value) => void;
}

function Choice<Value extends string | number>({ name, all, chosen, label, choose }: ChoiceProps<Value>) {
  return (
    <fieldset class="chips even" aria-label={name}>
      {all.map((value) => (
        <label key={value} class={value === chosen ? 'chosen' : undefined}>
          <input type="radio" name={name} checked={value === chosen} onChange={() => choose(value)} />
          {label(value)}
        </label>
      ))}
    </fieldset>
  );
}

function Breakdown({ machine, days }: { machine: Machine; days: number }) {
  const [by, setBy] = useState<Grouping>('agent');
  const [shown, setShown] = useState(ROWS);
  const { last, problem, current } = useReport(machine, by, days);
  const rows = last?.report.rows ?? [];
  const size = last ? measure(last.report).of : () => 0;
  const most = Math.max(0, ...rows.map(size));
  return (
    <div class="stack">
      <Choice name="Split by" all={GROUPINGS} chosen={by} label={capitalised} choose={setBy} />
      <Problem text={problem} />
      {last && (
        <ul class={current ? 'list' : 'list stale'} aria-label={`By ${last.report.by}`}>
          {rows.slice(0, shown).map((row) => (
            <Row key={row.key} machine={machine} by={last.report.by} row={row} share={most && size(row) / most} />
          ))}
        </ul>
      )}
      {rows.length > shown && (
        <button type="button" class="button" onClick={() => setShown(shown + ROWS)}>
          Show more
        </button>
      )}
      {last && last.omitted > 0 && rows.length <= shown && (
        <p class="footnote">
          And {last.omitted} cheaper ones, which <code>st usage</code> lists.
        </p>
      )}
    </div>
  );
}

function Row({ machine, by, row, share }: { machine: Machine; by: Grouping; row: UsageRow; share: number }) {
  const { key, agents, project, last } = row;
  const terminal = machine.listing?.terminals.find(({ agent }) => agent?.session_id === key);
  const titles: Partial<Record<Grouping, string>> = {
    agent: agentTitle(key),
    project: directory(machine, key),
    session: terminal ? oneLine(terminal.name) : directory(machine, project),
  };
  const note = [
    `${shortCount(tokensOf(row))} tokens`,
    by !== 'agent' && agents.map(agentTitle).join(', '),
    by === 'session' && last && clockTime(new Date(last)),
  ];
  return (
    <li class="row">
      <div class="row-body">
        <div class="row-line">
          <span class="row-title">{titles[by] ?? oneLine(key)}</span> <span class="figure sum">{costOf(row)}</span>
        </div>
        <span class="meter tone-working" aria-hidden="true">
          <span style={{ width: `${share * 100}%` }} />
        </span>
        <span class="row-note clip">{note.filter(Boolean).join(' · ')}</span>
      </div>
    </li>
  );
}
