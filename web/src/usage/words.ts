// Costs, contexts and subscriptions in words. What is unknown or small never reads as nothing.

import { clockTime } from '../ui/text';
import type { AgentUsage, ContextUse, UsageSum, UsageWindow } from '../wire';

const HOUR = 60;
const DAY = 24 * HOUR;

/** A `+` says that there is more, and a sum of which nothing has a price is unknown. */
export function cost(usd: number, whole: boolean): string {
  if (usd <= 0) return whole ? '$0.00' : 'Unknown';
  if (usd < 0.005 && whole) return '<$0.01';
  return `$${usd.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 })}${whole ? '' : '+'}`;
}

export function costOf({ priced_usd, unknown }: UsageSum): string {
  return cost(priced_usd, unknown.length === 0);
}

export function shortCount(count: number): string {
  return count.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 }).replace('K', 'k');
}

export function tokensOf({ usage }: UsageSum): number {
  return usage.input_tokens + usage.output_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
}

/** `42%`, or `84k` tokens where the window is not known. */
export function contextShare({ tokens, window }: ContextUse): string {
  return window ? `${Math.round((tokens / window) * 100)}%` : shortCount(tokens);
}

export function contextWords({ tokens, window }: ContextUse): string {
  const room = window ? ` of ${shortCount(window)}` : '';
  return `${shortCount(tokens)}${room} tokens in context`;
}

export function costWords({ priced_usd, complete, tokens, source }: AgentUsage): string {
  const by = source === 'ledger' ? 'its ledger' : 'its transcript';
  return `${cost(priced_usd, complete)} for ${shortCount(tokens)} tokens, by ${by}`;
}

export function windowName({ minutes }: UsageWindow): string {
  if (!minutes) return 'Limit';
  if (minutes % DAY === 0) return `${minutes / DAY}-day limit`;
  return minutes % HOUR === 0 ? `${minutes / HOUR}-hour limit` : `${minutes}-minute limit`;
}

export function resetWords(window: UsageWindow, now = new Date()): string {
  const resets = new Date(window.resets);
  return `resets ${resets.toDateString() === now.toDateString() ? 'at ' : ''}${clockTime(resets, now)}`;
}

/** An older machine sends no `usage`. */
export function limitWords(usage: AgentUsage | null | undefined, now = new Date()): string | undefined {
  const limit = usage?.limit;
  return limit && new Date(limit.resets) > now ? `Limit reached, ${resetWords(limit, now)}` : undefined;
}

/** `count` dates from `first`, as `2026-12-01`. They are counted in UTC, where every day is as long as the next. */
export function datesFrom(first: string, count: number): string[] {
  const start = Date.parse(first);
  return Array.from({ length: count }, (_, at) => new Date(start + at * DAY * 60_000).toISOString().slice(0, 10));
}

export function dayName(date: string, weekday?: 'short'): string {
  return new Date(date).toLocaleDateString(undefined, { timeZone: 'UTC', weekday, month: 'short', day: 'numeric' });
}
