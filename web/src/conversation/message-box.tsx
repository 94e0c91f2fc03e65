// The foot of a conversation: a message to its agent, a file, and Stop. Its draft is the terminal's own.

import { useLayoutEffect, useRef } from 'preact/hooks';
import { utf8 } from '../link/bytes';
import { changed } from '../state/changes';
import type { Machine } from '../state/machine';
import { sendMessage } from '../state/messages';
import { drafts } from '../terminal/drafts';
import { FileButton, pasteFiles } from '../terminal/file-button';
import { keepFocus } from '../terminal/key-bar';
import { useAction } from '../ui/action';
import { touchScreen } from '../ui/display';
import { Icon } from '../ui/icon';
import { explain } from '../ui/text';
import { warn } from '../ui/toast';
import type { Terminal } from '../wire';

/** These ask for a second Esc before they stop. */
const TWO_PRESSES = ['opencode', 'copilot'];
const BETWEEN_PRESSES_MS = 300;
/** Stop rests for this long, since several agents take a quick second Esc as a wish to rewind. */
const REST_MS = 2000;

const pause = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

interface MessageBoxProps {
  machine: Machine;
  terminal: Terminal;
  onFiles: (files: File[]) => void;
  onSent: () => void;
}

export function MessageBox({ machine, terminal: { id, agent }, onFiles, onSent }: MessageBoxProps) {
  const key = `${machine.id}/${id}`;
  const box = useRef<HTMLTextAreaElement>(null);
  const draft = drafts.get(key) ?? '';
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    if (element.value !== draft) element.value = draft;
    element.style.height = '';
    if (draft) element.style.height = `${element.scrollHeight + 2}px`;
  }, [draft]);

  const stop = useAction(async () => {
    const press = () => machine.input.keys(id, utf8('\x1b')).catch((error) => warn(explain(error)));
    await press();
    if (agent && TWO_PRESSES.includes(agent.kind)) await pause(BETWEEN_PRESSES_MS).then(press);
    await pause(REST_MS);
  });

  function send(): void {
    const text = drafts.get(key) ?? '';
    if (text.trim() === '') return;
    drafts.delete(key);
    if (box.current) box.current.value = '';
    sendMessage(machine, id, text);
    onSent();
  }

  function edited(text: string): void {
    drafts.set(key, text);
    changed();
  }

  /** On a touch screen Enter starts a new line, as it does in any messenger. */
  function keyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || touchScreen.matches) return;
    event.preventDefault();
    send();
  }

  return (
    <div class="compose">
      <FileButton disabled={!machine.live} onFiles={onFiles} />
      <textarea
        ref={box}
        rows={1}
        aria-label="Message"
        placeholder="Message"
        onKeyDown={keyDown}
        onInput={(event) => edited(event.currentTarget.value)}
        onPaste={(event) => pasteFiles(event, onFiles)}
      />
      {agent?.state === 'working' && (
        <button type="button" class="button stop" disabled={!machine.live || stop.busy} onClick={() => stop.run()}>
          Stop
        </button>
      )}
      <button
        type="button"
        class="icon-button send"
        aria-label="Send"
        disabled={!machine.live}
        onMouseDown={keepFocus}
        onClick={send}
      >
        <Icon name="up" />
      </button>
    </div>
  );
}
