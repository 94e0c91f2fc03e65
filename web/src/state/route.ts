// Where in the app the person is. It lives in the fragment, so any static host can serve every screen.

import { isPairingFragment } from '../link/pairing';
import type { SubjectKind } from '../wire';
import { changed } from './changes';

const PAGES = ['hooks', 'notifications', 'new', 'usage', 'worktrees'] as const;
const SUBJECTS: SubjectKind[] = ['terminal', 'worktree', 'run'];

/** How a terminal is shown. `keys` is its screen with live keys on. Without one, an agent shows its conversation. */
const FACES = ['conversation', 'screen', 'keys'] as const;
export type Face = (typeof FACES)[number];

export type Route =
  | { screen: 'home' | 'add' | 'invited'; machine?: undefined }
  | { screen: 'review'; machine: string; kind: SubjectKind; name: string }
  | { screen: 'machine' | (typeof PAGES)[number]; machine: string }
  | { screen: 'terminal'; machine: string; id: string; face: Face | undefined }
  | { screen: 'run' | 'elsewhere'; machine: string; id: string };

export const paths = {
  home: '#/',
  add: '#/add',
  review: (machine: string, kind: SubjectKind, name: string) =>
    `#/m/${machine}/changes/${kind}?${new URLSearchParams({ name })}`,
  machine: (machine: string) => `#/m/${machine}`,
  page: (machine: string, page: (typeof PAGES)[number]) => `#/m/${machine}/${page}`,
  terminal: (machine: string, id: string, face?: Face) => `#/m/${machine}/t/${id}${face ? `/${face}` : ''}`,
  elsewhere: (machine: string, session: string) => `#/m/${machine}/e/${session}`,
  run: (machine: string, id: string) => `#/m/${machine}/r/${id}`,
};

export function currentRoute(): Route {
  if (isPairingFragment(location.hash)) return { screen: 'invited' };
  const [, first, machine, page, id, face] = location.hash.split('/');
  if (first !== 'm' || !machine) return { screen: first === 'add' ? 'add' : 'home' };
  const [subject, query] = id?.split('?') ?? [];
  const kind = page === 'changes' ? SUBJECTS.find((known) => known === subject) : undefined;
  if (kind) return { screen: 'review', machine, kind, name: new URLSearchParams(query).get('name') ?? '' };
  if (id && page === 't') return { screen: 'terminal', machine, id, face: FACES.find((known) => known === face) };
  if (id && (page === 'r' || page === 'e')) return { screen: page === 'r' ? 'run' : 'elsewhere', machine, id };
  return { screen: PAGES.find((known) => known === page) ?? 'machine', machine };
}

/** How many of the app's own screens lie behind this one in the browser's history. */
let depth: number = history.state?.depth ?? 0;

export function startRouting(): void {
  history.replaceState({ depth }, '');
  addEventListener('hashchange', () => {
    depth = history.state?.depth ?? depth + 1;
    history.replaceState({ depth }, '');
    changed();
  });
}

export function go(path: string): void {
  location.hash = path;
}

/** Goes to `path` and leaves no way back to this screen. */
export function replace(path: string): void {
  history.replaceState({ depth }, '', path);
  changed();
}

/** Goes back, or to `parent` if the app was opened on this screen, as it is from a notification. */
export function back(parent: string): void {
  if (depth > 0) history.back();
  else replace(parent);
}
