// What an edit changes, as its agent's transcript has it.

import { visible } from '../ui/text';

const CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'muted' };

/** Lines of one kind share an element, so that a whole new file is one. */
export function EditDiff({ diff }: { diff: string }) {
  const runs = visible(diff.replace(/^@@\n/, '')).match(/^([^\n]).*\n?(?:\1.*\n?)*|^\n/gm) ?? [];
  return (
    <pre class="screen-text">
      {runs.map((run) => (
        <span class={CLASSES[run.charAt(0)]}>{run}</span>
      ))}
    </pre>
  );
}
