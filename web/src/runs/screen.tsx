// One contained run or budget: its spend against its limits, its subagents, and the way to stop it.

import { useState } from 'preact/hooks';
import { LinkNotice } from '../parts/notices';
import { canReview } from '../review/link';
import type { Machine } from '../state/machine';
import { paths } from '../state/route';
import { Badge, Empty, Notice, Problem, Section } from '../ui/controls';
import { Icon } from '../ui/icon';
import { Page } from '../ui/page';
import { Confirm } from '../ui/sheet';
import { duration, oneLine, plural, sentence } from '../ui/text';
import type { Budget, LimitKind, Quota, QuotaWindow, Run, RunStop, RunSubagent } from '../wire';
import { HoldChoices, LimitSheet } from './limit';
import { amount, LIMIT_NAMES, reading } from './spend';
import { gaugesOf, Meter, runLook, runTitle } from './summary';

export function RunScreen({ machine, id }: { machine: Machine; id: string }) {
  const [stopping, setStopping] = useState(false);
  const [receipt, setReceipt] = useState<RunStop>();
  const listed = machine.run(id);
  const stop = listed?.stop?.status === 'stopped' ? listed.stop : (receipt ?? listed?.stop ?? null);
  const run = listed && { ...listed, stop };
  const terminal = machine.terminalOfRun(id);
  const contained = !terminal?.budget_id;
  const look = run && runLook(run);
  const note = look && (
    <>
      <span class={`dot tone-${machine.live ? look.tone : 'quiet'}`} />
      <span class="clip">{`${look.label} · ${machine.name}`}</span>
    </>
  );
  const stopIt = async () =>
    setReceipt((await machine.connection.call<'run_stopped'>({ type: 'stop_run', run: id })).stop);

  return (
    <Page title={runTitle(machine, id)} note={note} parent={paths.machine(machine.id)}>
      <LinkNotice machine={machine} />
      {stop && <Receipt stop={stop} />}
      {run && <Details machine={machine} run={run} />}
      {!run && !stop && machine.live && (
        <Empty icon="shield" title="This run is not listed">
          Its terminal was closed. On {machine.name}, <code>st limit {oneLine(id)}</code> says what it spent.
        </Empty>
      )}
      <div class="buttons">
        {terminal && (
          <a class="button" href={paths.terminal(machine.id, terminal.id)}>
            <Icon name="shell" /> Terminal
          </a>
        )}
        {contained && canReview(machine) && (
          <a class="button" href={paths.review(machine.id, 'run', id)}>
            Changes
          </a>
        )}
        {contained && run && stop?.status !== 'stopped' && !machine.readOnly && (
          <button type="button" class="button danger" disabled={!machine.live} onClick={() => setStopping(true)}>
            <Icon name="stop" /> Stop
          </button>
        )}
      </div>
      {stopping && (
        <Confirm title="Stop this run?" verb="Stop the run" action={stopIt} onClose={() => setStopping(false)}>
          Everything in its sandbox is killed, and st then looks again to be sure. Its work is kept for st run diff.
        </Confirm>
      )}
    </Page>
  );
}

function Receipt({ stop: { status, detail } }: { stop: RunStop }) {
  const stopped = status === 'stopped';
  return (
    <Notice
      tone={stopped ? 'done' : 'failed'}
      icon={stopped ? 'check' : 'warning'}
      role="status"
      title={stopped ? 'Stopped, and checked' : 'The stop is unconfirmed'}
    >
      {sentence(detail)}
    </Notice>
  );
}

function Details({ machine, run }: { machine: Machine; run: Run }) {
  const [editing, setEditing] = useState<LimitKind>();
  const { budget, subagents } = run;
  const over = Boolean(run.stop ?? budget?.ended);
  const hold = over ? null : budget?.hold;
  const gauges = gaugesOf(machine, run);
  const edited = gauges.find(({ kind }) => kind === editing);
  const list = machine.live ? 'list' : 'list stale';
  return (
    <>
      {hold && (
        <article class="prompt headless" aria-label="At a limit">
          <p class="prompt-ask">{sentence(hold.reason)}</p>
          <HoldChoices machine={machine} run={run} />
        </article>
      )}
      <Problem text={run.error ? sentence(run.error) : undefined} />
      {budget && (
        <Section title="Spend and limits">
          <div class={list}>
            {gauges.map((gauge) => (
              <button
                key={gauge.kind}
                type="button"
                class="row gauge"
                disabled={!machine.canAct || over}
                onClick={() => setEditing(gauge.kind)}
              >
                <span class="row-body">
                  <span class="row-line">
                    <span class="row-title">{LIMIT_NAMES[gauge.kind]}</span>{' '}
                    <span class="figure">
                      {reading(gauge)} {gauge.limit === null && <span class="muted">· no limit</span>}
                    </span>
                  </span>
                  {gauge.limit !== null && <Meter gauge={gauge} held={gauge.kind === hold?.limit} />}
                </span>
                {!machine.readOnly && !over && <Icon name="forward" />}
              </button>
            ))}
          </div>
          <p class="footnote">{caveats(budget).join(' ')}</p>
          {budget.quota.status !== 'not-applicable' && (
            <p class="footnote">{quotaFacts(machine, budget.quota).join(' ')}</p>
          )}
        </Section>
      )}
      {subagents.length > 0 && (
        <Section title="Subagents">
          <ul class={list}>
            {subagents.map((subagent) => (
              <SubagentRow key={subagent.id} machine={machine} run={run} subagent={subagent} />
            ))}
          </ul>
        </Section>
      )}
      {edited && <LimitSheet machine={machine} run={run} gauge={edited} onClose={() => setEditing(undefined)} />}
    </>
  );
}

function caveats({ in_flight, unknown, refused }: Budget): string[] {
  return [
    'Counted by the gate, which every request passes.',
    in_flight > 0 && `The worst case is counted for ${plural(in_flight, 'request')} in flight.`,
    unknown > 0 && `The worst case is counted for ${plural(unknown, 'request')} whose usage is unknown.`,
    refused > 0 && `It has refused ${plural(refused, 'request')}.`,
  ].filter((line) => line !== false);
}

function quotaFacts(machine: Machine, quota: Quota): string[] {
  if (quota.status === 'unknown') return [`Quota is unknown. ${sentence(quota.reason)}`];
  if (quota.status !== 'read') return [];
  const line = (name: string, window: QuotaWindow | null) =>
    window &&
    `The ${name} window is at ${amount('quota', window.percent)} and resets in ${duration(-machine.age(window.resets))}.`;
  return [
    line('five-hour', quota.five_hour),
    line('seven-day', quota.seven_day),
    quota.ordinary_usage ? null : "The subscription's included usage is spent.",
    quota.overage ? 'Requests are billed as overage.' : null,
  ].filter((fact) => fact !== null);
}

function SubagentRow({ machine, run, subagent }: { machine: Machine; run: Run; subagent: RunSubagent }) {
  const { kind, parent, clone, started, ended, requests, tokens } = subagent;
  const over = ended ?? run.stop?.at ?? run.budget?.ended;
  const took = duration(machine.age(started) - (over ? machine.age(over) : 0));
  const tone = over ? 'quiet' : 'working';
  const facts = [
    plural(requests, 'request'),
    tokens === null ? 'tokens unknown' : `${amount('tokens', tokens)} tokens`,
    clone && `in ${clone}`,
    parent && `under ${run.subagents.find(({ id }) => id === parent)?.kind ?? parent}`,
  ];
  return (
    <li class="row top">
      <Badge icon="branch" tone={tone} />
      <div class="row-body">
        <div class="row-line">
          <span class="row-title clip">{oneLine(kind ?? 'Subagent')}</span>{' '}
          <span class={`row-state tone-${tone}`}>{over ? `Ran ${took}` : `Running ${took}`}</span>
        </div>
        <p class="row-note">{oneLine(facts.filter(Boolean).join(' · '))}</p>
      </div>
    </li>
  );
}
