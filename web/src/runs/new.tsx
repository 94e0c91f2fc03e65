// Starting a contained run from one of the machine's profiles, once its plan has been read.

import { useEffect, useRef, useState } from 'preact/hooks';
import type { Machine } from '../state/machine';
import { paths, replace } from '../state/route';
import { useAction } from '../ui/action';
import { Form, Problem, Section, TextArea } from '../ui/controls';
import { MenuItem, Sheet } from '../ui/sheet';
import { oneLine, visible } from '../ui/text';
import type { PlanRow } from '../wire';

const TYPING_PAUSE_MS = 120;

interface Wanted {
  machine: Machine;
  cwd: string;
  name: string;
  task: string;
}

/** Nothing where the machine has no profile that may be used in `cwd`. */
export function ContainedRuns(wanted: Wanted) {
  const { machine, cwd } = wanted;
  const [found, setFound] = useState<{ cwd?: string; profiles: string[] }>({ profiles: [] });
  const [chosen, setChosen] = useState<string>();
  useEffect(() => {
    if (!machine.has('run_plans') || !machine.canAct) return;
    let current = true;
    const look = async () => {
      const reply = await machine.connection.call<'run_profiles'>({ type: 'run_profiles', cwd }).catch(() => undefined);
      if (current) setFound({ cwd, profiles: reply?.profiles ?? [] });
    };
    const timer = setTimeout(look, TYPING_PAUSE_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [cwd, machine.live]);
  return (
    <>
      {found.profiles.length > 0 && (
        <Section title="Or a contained run, from a profile">
          <div class="list">
            {found.profiles.map((profile) => (
              <MenuItem
                key={profile}
                icon="shield"
                label={oneLine(profile)}
                disabled={!machine.canAct || found.cwd !== cwd}
                onClick={() => setChosen(profile)}
              />
            ))}
          </div>
        </Section>
      )}
      {chosen !== undefined && <PlanSheet {...wanted} profile={chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}

function PlanSheet({ machine, cwd, name, task, profile, onClose }: Wanted & { profile: string; onClose: () => void }) {
  const [prompt, setPrompt] = useState(task);
  const [plan, setPlan] = useState<{ run: string; rows: PlanRow[] }>();
  const isOpen = useRef(true);
  const discard = (run: string) => machine.connection.call({ type: 'discard_plan', run }).catch(() => undefined);
  useEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );
  // The machine keeps a run that has started.
  useEffect(() => () => void (plan && discard(plan.run)), [plan]);

  const next = useAction(async () => {
    if (!plan) {
      const wanted = { cwd, profile, prompt: prompt.trim() || null, name: name.trim() || null };
      const made = await machine.connection.call<'run_planned'>({ type: 'plan_run', wanted });
      return isOpen.current ? setPlan(made) : discard(made.run);
    }
    const { terminal } = await machine.connection
      .call<'started'>({ type: 'start_run', run: plan.run })
      .finally(() => setPlan(undefined));
    machine.startedHere = terminal;
    return replace(paths.terminal(machine.id, terminal));
  });

  return (
    <Sheet title={plan ? 'Start this run?' : `Run with ${oneLine(profile)}`} onClose={onClose}>
      <Form onSubmit={next.run}>
        {plan ? (
          <dl class="run-plan">
            {plan.rows.map(({ label, text }) => (
              <div key={label + text}>
                <dt>{oneLine(label)}</dt>
                <dd>{visible(text)}</dd>
              </div>
            ))}
          </dl>
        ) : (
          <TextArea label="First prompt" value={prompt} placeholder="Optional" onChange={setPrompt} />
        )}
        {next.busy && !plan && (
          <p class="footnote" role="status">
            Making the plan. A new agent or sandbox is tried out first, which can take a minute.
          </p>
        )}
        <Problem text={next.problem} />
        <button key={plan?.run} type="submit" class="button primary" disabled={!machine.canAct || next.busy}>
          {plan ? 'Start the run' : 'Show the plan'}
        </button>
      </Form>
    </Sheet>
  );
}
