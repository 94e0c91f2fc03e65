// Colouring code. The library gives tokens, so no text ever becomes HTML. Each language is fetched when needed.

import type { LanguageFn } from 'highlight.js';
import { createLowlight } from 'lowlight';
import type { ComponentChildren } from 'preact';

export interface Token {
  text: string;
  /** The library's class names, such as `hljs-string`. */
  kind: string | undefined;
}

/** Each language's file endings and names. */
const LANGUAGES: [string, () => Promise<{ default: LanguageFn }>][] = [
  ['sh bash zsh', () => import('highlight.js/lib/languages/bash')],
  ['c h cc cpp cxx hpp', () => import('highlight.js/lib/languages/cpp')],
  ['cs csharp', () => import('highlight.js/lib/languages/csharp')],
  ['css scss less', () => import('highlight.js/lib/languages/css')],
  ['dockerfile containerfile', () => import('highlight.js/lib/languages/dockerfile')],
  ['go', () => import('highlight.js/lib/languages/go')],
  ['toml ini cfg', () => import('highlight.js/lib/languages/ini')],
  ['java', () => import('highlight.js/lib/languages/java')],
  ['json jsonc', () => import('highlight.js/lib/languages/json')],
  ['kt kts kotlin', () => import('highlight.js/lib/languages/kotlin')],
  ['makefile mk', () => import('highlight.js/lib/languages/makefile')],
  ['md markdown', () => import('highlight.js/lib/languages/markdown')],
  ['php', () => import('highlight.js/lib/languages/php')],
  ['py pyi python', () => import('highlight.js/lib/languages/python')],
  ['rb ruby', () => import('highlight.js/lib/languages/ruby')],
  ['rs rust', () => import('highlight.js/lib/languages/rust')],
  ['sql', () => import('highlight.js/lib/languages/sql')],
  ['swift', () => import('highlight.js/lib/languages/swift')],
  ['ts tsx mts js jsx mjs cjs typescript javascript', () => import('highlight.js/lib/languages/typescript')],
  ['html xml svg vue svelte', () => import('highlight.js/lib/languages/xml')],
  ['yml yaml', () => import('highlight.js/lib/languages/yaml')],
];
/** Some grammars take quadratic time over a line, so a longer one stays plain. */
const MAX_LINE = 500;

const lowlight = createLowlight();
type Node = ReturnType<typeof lowlight.highlight>['children'][number];

/** The tokens of each of some consecutive lines. */
export type Highlighter = (lines: string[]) => Token[][];

/** For a file's path or a language's name. Undefined if there is none, or it cannot be fetched. */
export async function highlighterFor(name: string): Promise<Highlighter | undefined> {
  const ending = name.toLowerCase().split(/[./]/).at(-1) ?? '';
  const [language, load] = LANGUAGES.find(([endings]) => endings.split(' ').includes(ending)) ?? [];
  const grammar = await load?.().catch(() => undefined);
  if (!language || !grammar) return undefined;
  if (!lowlight.registered(language)) lowlight.register(language, grammar.default);
  return (lines) => {
    const rows: Token[][] = [[]];
    const walk = (node: Node, kind?: string): void => {
      if (node.type === 'element') {
        for (const child of node.children) walk(child, [node.properties.className].flat().join(' '));
      } else if (node.type === 'text') {
        node.value.split('\n').forEach((text, index) => {
          if (index > 0) rows.push([]);
          if (text) rows.at(-1)?.push({ text, kind });
        });
      }
    };
    const short = lines.map((line) => (line.length > MAX_LINE ? '' : line));
    for (const node of lowlight.highlight(language, short.join('\n')).children) walk(node);
    return lines.map((text, index) => (text.length > MAX_LINE ? [{ text, kind: undefined }] : (rows[index] ?? [])));
  };
}

export function spans(tokens: Token[]): ComponentChildren {
  return tokens.map(({ text, kind }) => (kind ? <span class={kind}>{text}</span> : text));
}
