// Comments on lines of a diff. They are stored until they are sent, so that a reload loses none.

import { changed } from '../state/changes';
import { oneLine } from '../ui/text';

const PREFIX = 'st.1.comments.';
const MAX_QUOTED = 200;

/** The line's text is part of its place, so a comment never moves to another line that takes its number. */
export interface Place {
  path: string;
  number: number;
  removed: boolean;
  line: string;
}

export interface Comment extends Place {
  text: string;
}

/** For a browser that refuses storage. */
const unstored = new Map<string, Comment[]>();

export function commentsOn(subject: string): Comment[] {
  try {
    return unstored.get(subject) ?? JSON.parse(localStorage.getItem(PREFIX + subject) ?? '[]');
  } catch {
    return [];
  }
}

export function setComments(subject: string, comments: Comment[]): void {
  try {
    if (comments.length > 0) localStorage.setItem(PREFIX + subject, JSON.stringify(comments));
    else localStorage.removeItem(PREFIX + subject);
    unstored.delete(subject);
  } catch {
    unstored.set(subject, comments);
  }
  changed();
}

export function isAt(one: Place, other: Place): boolean {
  return (
    one.path === other.path && one.number === other.number && one.removed === other.removed && one.line === other.line
  );
}

export function placeName({ path, number, removed }: Place): string {
  return removed ? `${oneLine(path)}, removed line ${number}` : `${oneLine(path)}:${number}`;
}

export function asMessage(comments: Comment[]): string {
  const ordered = [...comments].sort((a, b) => a.path.localeCompare(b.path) || a.number - b.number);
  const quoted = ({ line }: Place) => [...oneLine(line.trim())].slice(0, MAX_QUOTED).join('');
  const each = ordered.map((comment) => `${placeName(comment)}\n> ${quoted(comment)}\n${comment.text}`);
  return ['I reviewed your changes. Please address these comments.', ...each].join('\n\n');
}
