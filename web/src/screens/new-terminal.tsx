// Starting a shell or an agent in a chosen directory, or one task for several agents in a worktree each.

import { useEffect, useState } from 'preact/hooks';
import { LinkNotice } from '../parts/notices';
import { agentTitle } from '../parts/words';
import { ContainedRuns } from '../runs/new';
import type { Machine } from '../state/machine';
import { paths, replace } from '../state/route';
import { useAction } from '../ui/action';
import { Field, Form, Problem, Switch, TextArea } from '../ui/controls';
import { Page } from '../ui/page';
import { MenuItem } from '../ui/sheet';
import { explain, oneLine, sentence, separator, shortPath, visible } from '../ui/text';
import { warn } from '../ui/toast';
import type { AgentKind, Project } from '../wire';

const TYPING_PAUSE_MS = 120;

export function NewTerminalScreen({ machine }: { machine: Machine }) {
  const home = machine.info?.home;
  const [chosen, setChosen] = useState<(AgentKind | null)[]>([null]);
  const [prompt, setPrompt] = useState('');
  const [worktree, setWorktree] = useState(false);
  /** The set-up command that the person has agreed to. */
  const [approved, setApproved] = useState<string | null>(null);
  const [typed, setTyped] = useState('~/');
  const [name, setName] = useState('');
  const prefix = typed.trimStart().replace(/^~(?=\/|\s*$)/, () => home ?? '~');
  const inUse =
    typed === '~/' ? (machine.listing?.terminals.filter((one) => !one.run_id).map((one) => one.cwd) ?? []) : [];
  const found = useDirectories(machine, prefix);
  const suggestions = [...new Set([...inUse, ...found].map((path) => path.replace(/(.)\/$/, '$1')))].filter(
    (path) => path !== home,
  );

  // A keyboard adds a space after a word. A name that really ends in one is chosen with a slash after it.
  const cwd = prefix.trimEnd();
  const { project, problem } = useProject(machine, worktree ? cwd : undefined);
  const [first = null] = chosen;

  async function startOne(agent: AgentKind | null): Promise<string> {
    const named = name.trim() && chosen.length > 1 ? `${name.trim()}-${agent}` : name.trim();
    const common = { cwd, agent, name: named || null };
    const text = (agent && prompt.trim()) || null;
    if (!text && !worktree) {
      return (await machine.connection.call<'started'>({ type: 'start', ...common, size: null })).terminal;
    }
    const task = { ...common, prompt: text, worktree, approve_setup: approved };
    const { terminal, notes } = await machine.connection.call<'task_started'>({ type: 'start_task', task });
    if (notes.length > 0) warn(notes.map(sentence).join(' '));
    return terminal;
  }
  const start = useAction(async () => {
    for (const [index, agent] of chosen.entries()) {
      const terminal = await startOne(agent).catch((error) => {
        // Another try starts only those that have not started.
        setChosen(chosen.slice(index));
        throw index > 0 ? new Error(`The others have started, but not ${agent}. ${explain(error)}`) : error;
      });
      if (chosen.length === 1) machine.startedHere = terminal;
    }
    const only = chosen.length === 1 && machine.startedHere;
    replace(only ? paths.terminal(machine.id, only) : paths.machine(machine.id));
  });
  const pick = (kind: AgentKind | null) => {
    const others = chosen.filter((other) => worktree && kind && other && other !== kind);
    setChosen(others.length > 0 && chosen.includes(kind) ? others : [...others, kind]);
  };
  const switchWorktree = (on: boolean) => {
    setWorktree(on);
    setChosen([first]);
  };
  const choose = (path: string) => {
    const slash = separator(path);
    setTyped((home && path.startsWith(home + slash) ? `~${path.slice(home.length)}` : path) + slash);
  };

  return (
    <Page title="New terminal" note={<span class="clip">{machine.name}</span>} parent={paths.machine(machine.id)}>
      <LinkNotice machine={machine} />
      <Form onSubmit={start.run}>
        <fieldset class="chips" aria-label="What to start">
          {[null, ...(machine.info?.agents ?? [])].map((kind) => (
            <label key={kind ?? 'shell'} class={chosen.includes(kind) ? 'chosen' : undefined}>
              <input
                type={worktree ? 'checkbox' : 'radio'}
                name="agent"
                checked={chosen.includes(kind)}
                onChange={() => pick(kind)}
              />
              {kind ? agentTitle(kind) : 'Shell'}
            </label>
          ))}
        </fieldset>
        {machine.has('review') && (
          <div class="list">
            <Switch
              label="In a new worktree"
              note={
                worktree
                  ? `From ${oneLine(project?.branch ?? 'the last commit')}. Choose several agents to compare them.`
                  : undefined
              }
              on={worktree}
              onChange={switchWorktree}
            />
          </div>
        )}
        {machine.has('review') && first && (
          <TextArea label="Task" value={prompt} placeholder="Optional" onChange={setPrompt} />
        )}
        <Field label="Directory" value={typed} required onChange={setTyped} />
        <div class="list folders">
          {suggestions.map((path) => (
            <MenuItem key={path} icon="folder" label={shortPath(path, home)} onClick={() => choose(path)} />
          ))}
          {suggestions.length === 0 && <p class="row footnote">Matching folders appear here.</p>}
        </div>
        <Field label="Name" value={name} placeholder="Optional" onChange={setName} />
        {project?.setup && !project.approved && (
          <>
            <code class="quoted-line">{visible(project.setup)}</code>
            <div class="list">
              <Switch
                label="Run this set-up command"
                note="It is from .st.toml, and will run in this project's later worktrees too."
                on={approved === project.setup}
                onChange={(on) => setApproved(on ? project.setup : null)}
              />
            </div>
          </>
        )}
        {problem && !start.problem && <p class="footnote">{problem}</p>}
        <Problem text={start.problem} />
        <button type="submit" class="button primary" disabled={!machine.canAct || start.busy}>
          Start {chosen.length > 1 ? `${chosen.length} agents` : first ? agentTitle(first) : 'a shell'}
        </button>
      </Form>
      <ContainedRuns machine={machine} cwd={cwd} name={name} task={first ? prompt : ''} />
    </Page>
  );
}

/** The directories whose paths start with `prefix`. They are only suggestions, so a failure gives none. */
function useDirectories(machine: Machine, prefix: string): string[] {
  const [found, setFound] = useState<string[]>([]);
  useEffect(() => {
    let current = true;
    const look = async () => {
      const reply = await machine.connection
        .call<'directories'>({ type: 'directories', prefix })
        .catch(() => undefined);
      if (current) setFound(reply?.directories ?? []);
    };
    const timer = setTimeout(look, TYPING_PAUSE_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [prefix, machine.live]);
  return found;
}

/** What a worktree made from `cwd` would begin with, or why there can be none. */
function useProject(machine: Machine, cwd: string | undefined) {
  const [found, setFound] = useState<{ cwd?: string; project?: Project; problem?: string }>({});
  useEffect(() => {
    if (cwd === undefined) return;
    let current = true;
    const look = () =>
      machine.connection.call<'project'>({ type: 'project', cwd }).then(
        ({ project }) => current && setFound({ cwd, project }),
        (error) => current && setFound({ cwd, problem: explain(error) }),
      );
    const timer = setTimeout(look, TYPING_PAUSE_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [cwd, machine.live]);
  return found.cwd === cwd ? found : {};
}
