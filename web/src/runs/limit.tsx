// Changing a run's limit, from its screen or from the prompt that it is held at.

import { useState } from 'preact/hooks';
import { agentTitle } from '../parts/words';
import type { Machine } from '../state/machine';
import { go, paths } from '../state/route';
import { useAction } from '../ui/action';
import { Field, Form, Problem } from '../ui/controls';
import { Sheet } from '../ui/sheet';
import { sentence } from '../ui/text';
import { tell, warn } from '../ui/toast';
import type { LimitChange, LimitKind, Run } from '../wire';
import {
  amount,
  changeTo,
  type Gauge,
  isReached,
  LIMIT_NAMES,
  NO_CHANGE,
  neededLimit,
  reading,
  suggestedLimit,
} from './spend';
import { gaugesOf } from './summary';

interface RunProps {
  machine: Machine;
  run: Run;
}

/**
 * `lifted` is the limit that no longer holds the run. A refusal ends the agent's turn, so the person is then taken
 * to where they can start the next, unless another limit would refuse that too.
 */
async function change({ machine, run }: RunProps, change: LimitChange, lifted: LimitKind | undefined): Promise<void> {
  await machine.connection.call({ type: 'limit_run', run: run.id, change });
  const hold = run.budget?.hold;
  const after = gaugesOf(machine, run).map((gauge) => ({
    ...gauge,
    limit: change.remove.includes(gauge.kind) ? null : (change.set[`max_${gauge.kind}`] ?? gauge.limit),
  }));
  const reached = after.find((gauge) => gauge.kind !== lifted && isReached(gauge, null));
  const terminal = machine.terminalOfRun(run.id);
  if (hold && !lifted) {
    warn(`The limit was changed, but the run still waits. ${sentence(hold.reason)}`);
  } else if (reached) {
    warn(`Changed, but ${LIMIT_NAMES[reached.kind]} is at ${reading(reached)}, so the next request will be refused.`);
    go(paths.run(machine.id, run.id));
  } else if (lifted && terminal) {
    tell(`Done. Now tell ${terminal.agent ? agentTitle(terminal.agent.kind) : 'the agent'} to go on.`);
    go(paths.terminal(machine.id, terminal.id));
  } else {
    tell(change.remove.length > 0 ? 'The limit was removed.' : 'The limit was changed.');
  }
}

export function LimitSheet({ gauge, onClose, ...props }: RunProps & { gauge: Gauge; onClose: () => void }) {
  const { kind, limit } = gauge;
  const hold = props.run.budget?.hold ?? null;
  /** The run waits at this limit, and a higher one would let it go on. */
  const liftable = hold?.limit === kind && hold.needed !== null && limit !== null;
  const needed = neededLimit(gauge, hold);
  const cure = kind === 'quota' && needed > 100 ? 'this limit removed' : `a limit of at least ${amount(kind, needed)}`;
  const [typed, setTyped] = useState(String(suggestedLimit(gauge, hold) ?? ''));
  const save = useAction(async (removing: boolean) => {
    const wanted = removing ? { ...NO_CHANGE, remove: [kind] } : changeTo(kind, typed);
    const next = wanted.set[`max_${kind}`] ?? Number.POSITIVE_INFINITY;
    const raises = liftable && next >= limit;
    if (raises && next < needed) {
      throw new Error(`that is still too low: the run needs ${cure}. Nothing was changed`);
    }
    await change(props, wanted, raises ? kind : undefined);
    onClose();
  });
  const disabled = !props.machine.canAct || save.busy;
  return (
    <Sheet title={`Limit on ${LIMIT_NAMES[kind].toLowerCase()}`} onClose={onClose}>
      <p class="footnote">
        Used so far: {reading(gauge)}.{liftable && ` To go on, it needs ${cure}.`}
      </p>
      <Form onSubmit={() => save.run(false)}>
        <Field
          label="New limit"
          value={typed}
          inputMode={kind === 'usd' || kind === 'quota' ? 'decimal' : 'numeric'}
          required
          onChange={setTyped}
        />
        <Problem text={save.problem} />
        <button type="submit" class="button primary" disabled={disabled}>
          Set the limit
        </button>
        {limit !== null && (
          <button type="button" class="button danger" disabled={disabled} onClick={() => save.run(true)}>
            Remove this limit
          </button>
        )}
      </Form>
    </Sheet>
  );
}

/** The ways out of a hold. A closed quota may have no limit to raise, only a new reading to ask for. */
export function HoldChoices(props: RunProps) {
  const { machine, run } = props;
  const [raising, setRaising] = useState(false);
  const recheck = useAction(() => change(props, { ...NO_CHANGE, recheck_quota: true }, 'quota'));
  const hold = run.budget?.hold;
  const gauge = gaugesOf(machine, run).find(({ kind }) => kind === hold?.limit);
  const path = paths.run(machine.id, run.id);
  const raisable = hold?.limit !== 'quota' || hold.needed !== null;
  return (
    <>
      <div class="buttons">
        {location.hash !== path && (
          <a class="button" href={path}>
            See the spend
          </a>
        )}
        {hold && !machine.readOnly && (
          <button
            type="button"
            class="button allow"
            disabled={!machine.live || recheck.busy}
            onClick={() => (raisable ? setRaising(true) : recheck.run())}
          >
            {raisable ? 'Raise the limit' : 'Check again'}
          </button>
        )}
      </div>
      <Problem text={recheck.problem} />
      {raising && gauge && <LimitSheet {...props} gauge={gauge} onClose={() => setRaising(false)} />}
    </>
  );
}
