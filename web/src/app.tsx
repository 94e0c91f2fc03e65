// Which screen is shown. A wide window keeps the list beside whatever it opened.

import type { ComponentChildren } from 'preact';
import { useErrorBoundary, useLayoutEffect, useReducer } from 'preact/hooks';
import { ConversationEntry, TerminalEntry } from './conversation/entry';
import { RunScreen } from './runs/screen';
import { HomeScreen } from './screens/home';
import { HooksScreen } from './screens/hooks';
import { MachineScreen } from './screens/machine';
import { NewTerminalScreen } from './screens/new-terminal';
import { NotificationsScreen } from './screens/notifications';
import { AddScreen, InvitedScreen } from './screens/pair';
import { onChange } from './state/changes';
import { machineById, machines } from './state/machines';
import { currentRoute, paths, type Route } from './state/route';
import { Empty } from './ui/controls';
import { wideScreen } from './ui/display';
import { onDemand } from './ui/on-demand';
import { Page } from './ui/page';
import { explain } from './ui/text';
import { Toasts } from './ui/toast';

/** Durations on screen count in seconds. */
const CLOCK_MS = 1000;

const ReviewScreen = onDemand('Changes', async () => (await import('./review/screen')).ReviewScreen);
const UsageScreen = onDemand('Usage', async () => (await import('./usage/screen')).UsageScreen);
const WorktreesScreen = onDemand('Worktrees', async () => (await import('./review/worktrees')).WorktreesScreen);

export function App({ problem }: { problem: string | undefined }) {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const [crash] = useErrorBoundary();
  useLayoutEffect(() => {
    setInterval(() => document.hidden || redraw(), CLOCK_MS);
    wideScreen.addEventListener('change', () => redraw());
    return onChange(redraw);
  }, []);

  const fault = problem ?? (crash && explain(crash));
  const route = currentRoute();
  const list = listFor(route);
  const detail = fault ? <Fault text={fault} /> : detailFor(route);
  const split = wideScreen.matches && list && !fault;
  return (
    <div class="frame">
      {split && <aside class="pane side">{list}</aside>}
      <main class="pane" key={location.hash}>
        {detail ?? (split ? <NothingOpen /> : list)}
      </main>
      <Toasts />
    </div>
  );
}

/** With a single machine there is nothing to choose between, so its screen is the first. */
function listFor(route: Route): ComponentChildren {
  const all = machines();
  const machine = route.machine ? machineById(route.machine) : undefined;
  const shown = machine ?? (all.length === 1 ? all[0] : undefined);
  if (shown) return <MachineScreen key={shown.id} machine={shown} />;
  return all.length > 0 ? <HomeScreen /> : undefined;
}

function detailFor(route: Route): ComponentChildren {
  if (route.screen === 'invited') return <InvitedScreen />;
  if (route.screen === 'add' || machines().length === 0) return <AddScreen />;
  if (route.machine === undefined) return undefined;
  const machine = machineById(route.machine);
  if (!machine) {
    return (
      <Page title="Unknown machine" parent={paths.home}>
        <Empty icon="machine" title="Not paired here">
          This address is for a machine that was forgotten, or was paired in another browser.
        </Empty>
      </Page>
    );
  }
  switch (route.screen) {
    case 'terminal':
      return <TerminalEntry machine={machine} id={route.id} face={route.face} />;
    case 'elsewhere':
      return <ConversationEntry machine={machine} of={route.id} />;
    case 'run':
      return <RunScreen machine={machine} id={route.id} />;
    case 'review':
      return <ReviewScreen machine={machine} kind={route.kind} name={route.name} />;
    case 'worktrees':
      return <WorktreesScreen machine={machine} />;
    case 'usage':
      return <UsageScreen machine={machine} />;
    case 'hooks':
      return <HooksScreen machine={machine} />;
    case 'notifications':
      return <NotificationsScreen machine={machine} />;
    case 'new':
      return <NewTerminalScreen machine={machine} />;
    default:
      return undefined;
  }
}

function NothingOpen() {
  return (
    <Empty icon="shell" title="No terminal open">
      Choose one on the left. Looking at a terminal never changes it.
    </Empty>
  );
}

function Fault({ text }: { text: string }) {
  const reload = (
    <button type="button" class="button primary" onClick={() => location.reload()}>
      Reload
    </button>
  );
  return (
    <Page title="st">
      <Empty icon="warning" title="The app cannot go on" action={reload}>
        {text} Your terminals are not affected.
      </Empty>
    </Page>
  );
}
