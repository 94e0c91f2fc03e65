// Markdown's tokens as elements. Nothing in the text becomes markup or a request: HTML shows as it was written,
// and a link or an image as its words and its address.

import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { type ComponentChildren, createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { copy } from './clipboard';
import { IconButton } from './controls';
import { explain } from './text';
import { tell, warn } from './toast';

/** Within this, code has a Copy button and an address can be tapped. In a row or a card, a tap means something else. */
export const Interactive = createContext(false);

/** A longer block of code stays plain, since colouring it would stall the page. */
const MAX_COLOURED = 8000;

export function draw(text: string): ComponentChildren {
  try {
    return nodes(new Lexer({ gfm: true }).lex(text));
  } catch {
    return <pre>{text}</pre>;
  }
}

function nodes(tokens: Token[] = []): ComponentChildren {
  return tokens.map((token) => node(token as MarkedToken));
}

function node(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'space':
      return null;
    // The page has its own headings, which an agent's must not pass for.
    case 'heading':
      return <p class={token.depth < 3 ? 'heading large' : 'heading'}>{nodes(token.tokens)}</p>;
    case 'paragraph':
      return <p>{nodes(token.tokens)}</p>;
    case 'blockquote':
      return <blockquote>{nodes(token.tokens)}</blockquote>;
    case 'code':
      return <Code text={token.text} language={token.lang} />;
    case 'list': {
      const items = token.items.map((item) => <li>{nodes(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return table(token);
    case 'hr':
      return <hr />;
    case 'br':
      return <br />;
    case 'strong':
      return <strong>{nodes(token.tokens)}</strong>;
    case 'em':
      return <em>{nodes(token.tokens)}</em>;
    case 'del':
      return <del>{nodes(token.tokens)}</del>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'link':
    case 'image':
      return token.text === token.href ? (
        <Address href={token.href} />
      ) : (
        [
          nodes(token.tokens),
          <span class="muted">
            {' '}
            (<Address href={token.href} />)
          </span>,
        ]
      );
    case 'escape':
      return token.text;
    case 'text':
      return token.tokens ? nodes(token.tokens) : token.raw;
    default:
      return token.raw;
  }
}

export function Code({ text, language }: { text: string; language?: string | undefined }) {
  if (!useContext(Interactive)) return <pre>{text}</pre>;
  const copyIt = () =>
    copy(text).then(
      () => tell('Copied.'),
      (error) => warn(explain(error)),
    );
  return (
    <div class="code">
      <pre>{language && text.length <= MAX_COLOURED ? <Coloured text={text} language={language} /> : text}</pre>
      <IconButton icon="copy" label="Copy" onClick={copyIt} />
    </div>
  );
}

/** It is plain until its language has been fetched, and if that fails. */
function Coloured({ text, language }: { text: string; language: string }) {
  const [coloured, setColoured] = useState<{ of: string; pieces: ComponentChildren }>();
  useEffect(() => {
    const colour = async () => {
      const { highlighterFor, spans } = await import('./highlight');
      const rows = (await highlighterFor(language))?.(text.split('\n'));
      if (rows) setColoured({ of: text, pieces: rows.map((row, at) => [at > 0 && '\n', spans(row)]) });
    };
    colour().catch(() => undefined);
  }, [text, language]);
  return <>{coloured?.of === text ? coloured.pieces : text}</>;
}

/** The address itself is the link, so what is tapped is where it leads. */
function Address({ href }: { href: string }) {
  if (!useContext(Interactive) || !/^https?:\/\//i.test(href)) return href;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {href}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): ComponentChildren {
  return (
    <table>
      <thead>
        <tr>
          {header.map((cell) => (
            <th>{nodes(cell.tokens)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {row.map((cell) => (
              <td>{nodes(cell.tokens)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
