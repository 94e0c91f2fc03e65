// Turning outside text and numbers into what a person reads.

/** Controls, and characters that are invisible or reorder their neighbours. Joiners are left for emoji. */
const HIDDEN = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;

const spell = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** `text` with every hidden character spelled out, so that what is read is what is there. */
export function visible(text: string): string {
  return text.replace(HIDDEN, spell);
}

/** As `visible`, on one line. Line breaks become ⏎, so that two commands never read as one. */
export function oneLine(text: string): string {
  return visible(text).replaceAll('\n', '⏎').replaceAll('\t', ' ');
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${seconds}s`;
  if (hours < 1) return `${minutes}m`;
  if (hours < 24) return minutes % 60 ? `${hours}h ${minutes % 60}m` : `${hours}h`;
  return `${Math.floor(hours / 24)}d`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The words that are capitalised at the start of a message. Any other may be a name, and is left as it is. */
const OPENERS = new Set(
  `a all an another cannot could expected failed give invalid it its no not nothing one only some something that the
  there these they this too unknown you your`.split(/\s+/),
);
const TIMESTAMP = /\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g;
const DAY_MS = 86_400_000;

/** In this device's time zone, with no more of the date than tells it from `now`. */
export function clockTime(time: Date, now = new Date()): string {
  const sameDay = time.toDateString() === now.toDateString();
  const thisWeek = time > now && time.getTime() - now.getTime() < 6 * DAY_MS;
  const day = sameDay ? {} : thisWeek ? ({ weekday: 'short' } as const) : ({ month: 'short', day: 'numeric' } as const);
  return time.toLocaleString(undefined, { ...day, hour: 'numeric', minute: '2-digit' });
}

/** A message from the machine, which is written to follow a colon, as a sentence of its own. */
export function sentence(text: string): string {
  const shown = visible(text).replace(TIMESTAMP, (raw) => (Date.parse(raw) ? clockTime(new Date(raw)) : raw));
  const [first = ''] = shown.split(' ', 1);
  return (OPENERS.has(first) ? capitalised(shown) : shown) + (/[.!?]$/.test(shown) ? '' : '.');
}

export function explain(error: unknown): string {
  return sentence(error instanceof Error ? error.message : String(error));
}

/** What parts a path on the machine that it is from. */
export function separator(path: string): string {
  return /^[A-Za-z]:\\/.test(path) ? '\\' : '/';
}

/** `path` with the home directory as `~`. */
export function shortPath(path: string, home: string | null | undefined): string {
  const inside = home && home !== '/' && (path === home || path.startsWith(home + separator(home)));
  return oneLine(inside ? `~${path.slice(home.length)}` : path);
}
