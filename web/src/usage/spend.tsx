// An agent's cost and how full its context is, at the end of a line.

import type { AgentUsage } from '../wire';
import { contextShare, cost } from './words';

const NEARLY_FULL = 0.8;

export function Spend({ usage }: { usage: AgentUsage | null | undefined }) {
  if (!usage) return null;
  const { context, priced_usd, complete } = usage;
  const full = context?.window ? Math.min(1, context.tokens / context.window) : undefined;
  return (
    <span class="spend">
      <span class="unseen">cost </span>
      {priced_usd > 0 || complete ? cost(priced_usd, complete) : '$?'}
      {full !== undefined && (
        <svg class={`ring tone-${full >= NEARLY_FULL ? 'failed' : 'working'}`} viewBox="0 0 16 16" aria-hidden="true">
          <circle cx="8" cy="8" r="6" />
          <circle cx="8" cy="8" r="6" pathLength={1} stroke-dasharray={`${full} 1`} />
        </svg>
      )}
      {context && (
        <>
          <span class="unseen"> context </span>
          {`${full === undefined ? ' · ' : ''}${contextShare(context)}`}
        </>
      )}
    </span>
  );
}
