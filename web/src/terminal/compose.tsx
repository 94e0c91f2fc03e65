// Input for thumbs. The box is a plain textarea, so dictation and every Android keyboard work in it.
// As a message box it sends on Enter, and never into a dialog. With live keys it types each change at once.

import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Machine } from '../state/machine';
import { messagesOf, sendMessage } from '../state/messages';
import { touchScreen } from '../ui/display';
import { Icon } from '../ui/icon';
import { warn } from '../ui/toast';
import { append, drafts, keepUnlessTyped } from './drafts';
import { FileButton, pasteFiles } from './file-button';
import { KeyBar, keepFocus } from './key-bar';
import { controlBytes, editBytes, inserted, type Key, keyBytes } from './keys';
import type { View } from './view';

/** A keyboard may commit its word this long after the Enter that already sent it. */
const LATE_COMMIT_MS = 300;
/** An Enter on the empty box this soon after a message is a double tap, and would answer what comes next. */
const DOUBLE_TAP_MS = 1000;
/** A narrower screen leaves the box room for one word. */
const ROOMY_PX = 375;
const NOT_LIVE = 'Live keys are off, and what was not typed is in the message box.';

interface ComposeProps {
  machine: Machine;
  terminal: string;
  view: View;
  live: boolean;
  onLive: (live: boolean) => void;
  onFiles: (files: File[]) => void;
}

export function Compose({ machine, terminal, view, live, onLive, onFiles }: ComposeProps) {
  const draftKey = `${machine.id}/${terminal}`;
  const box = useRef<HTMLTextAreaElement>(null);
  const [control, setControl] = useState(false);
  // Changed by events that can come faster than renders.
  const typing = useRef({ text: '', composing: '', shift: false, sent: { word: '', at: 0 }, messageAt: 0 }).current;

  function put(text: string): void {
    const element = box.current;
    typing.text = text;
    if (!element) return;
    if (element.value !== text) element.value = text;
    if (!live) drafts.set(draftKey, text);
    element.style.height = '';
    if (text) element.style.height = `${element.scrollHeight + 2}px`;
  }

  useLayoutEffect(() => {
    if (live) put('');
  }, [live]);
  useLayoutEffect(() => {
    const draft = drafts.get(draftKey) ?? '';
    if (!live && draft !== typing.text) put(draft);
  });

  function press(key: Key): void {
    void view.type(keyBytes(key, { control, applicationCursor: view.viewport?.applicationCursor ?? false }));
    setControl(false);
    // The program's line is no longer what the box holds.
    if (live) clear();
  }

  function clear(): void {
    typing.sent = { word: typing.composing, at: performance.now() };
    typing.composing = '';
    put('');
  }

  function send(): void {
    const { text } = typing;
    if (text === '') return;
    clear();
    typing.messageAt = performance.now();
    view.viewport?.follow();
    view.viewport?.submitted();
    sendMessage(machine, terminal, text);
  }

  function enter(): void {
    const pending = messagesOf(machine.id, terminal).some(({ state }) => state === 'pending');
    const doubled = pending || performance.now() - typing.messageAt < DOUBLE_TAP_MS;
    if (live || (typing.text === '' && !doubled)) press('enter');
    else send();
  }

  function newLine(): void {
    const element = box.current;
    element?.setRangeText('\n', element.selectionStart, element.selectionEnd, 'end');
    put(element?.value ?? '');
  }

  /** Later edits would rub out text that is not theirs, so they go to the message box too. */
  function leaveLive(): void {
    onLive(false);
    warn(NOT_LIVE);
  }

  function typeLive(value: string): void {
    const added = inserted(typing.text, value);
    // A pasted line break would run the line, and a tab complete it.
    if (!view.current || /\p{Cc}/u.test(value)) {
      append(draftKey, added);
      leaveLive();
      return;
    }
    const typed = view.type(editBytes(typing.text, value));
    void keepUnlessTyped(draftKey, added, typed).then((wasTyped) => wasTyped || leaveLive());
  }

  function edited(value: string): void {
    const { word, at } = typing.sent;
    typing.sent = { word: '', at: 0 };
    const lateCommit = word !== '' && value === word && performance.now() - at < LATE_COMMIT_MS;
    const chord = control && controlBytes(inserted(typing.text, value));
    if (chord) void view.type(chord);
    else if (live && !lateCommit && value !== typing.text) typeLive(value);
    setControl(false);
    put(chord && live ? '' : chord || lateCommit ? typing.text : value);
  }

  function keyDown(event: KeyboardEvent): void {
    typing.shift = event.shiftKey;
    if (live && event.key === 'Backspace' && typing.text === '') press('backspace');
  }

  function beforeInput(event: InputEvent): void {
    // This, unlike keydown, tells Enter from the key that only confirms a composition.
    const isEnter = ['insertLineBreak', 'insertParagraph'].includes(event.inputType) || event.data === '\n';
    // Shift+Enter is a new line, but an on-screen keyboard holds Shift down by itself.
    if (!isEnter || (typing.shift && !live && !touchScreen.matches)) return;
    event.preventDefault();
    enter();
  }

  const invitation = innerWidth < ROOMY_PX ? 'Message' : 'Message or command';
  const focusAnd = (act: () => void) => () => {
    act();
    box.current?.focus();
  };
  return (
    <>
      <KeyBar
        disabled={!view.current}
        control={control}
        onControl={focusAnd(() => setControl(!control))}
        onKey={press}
      />
      <div class="compose">
        <FileButton disabled={!view.current} onFiles={onFiles} />
        <textarea
          ref={box}
          rows={1}
          aria-label={live ? 'Live keys' : 'Message'}
          placeholder={control ? 'Ctrl + a letter' : live ? 'Typed at once' : invitation}
          enterkeyhint="send"
          autocapitalize="off"
          autocomplete="off"
          autoCorrect="off"
          spellcheck={false}
          onKeyDown={keyDown}
          onBeforeInput={beforeInput}
          onInput={(event) => edited(event.currentTarget.value)}
          onCompositionUpdate={(event) => (typing.composing = event.data)}
          onCompositionEnd={() => (typing.composing = '')}
          onPaste={(event) => pasteFiles(event, onFiles)}
        />
        {!live && (
          <button
            type="button"
            class="icon-button new-line"
            aria-label="New line"
            title="New line"
            onMouseDown={keepFocus}
            onClick={focusAnd(newLine)}
          >
            <Icon name="enter" />
          </button>
        )}
        <button
          type="button"
          class="icon-button"
          aria-label="Live keys"
          title="Live keys"
          aria-pressed={live}
          onMouseDown={keepFocus}
          onClick={focusAnd(() => onLive(!live))}
        >
          <Icon name="keyboard" />
        </button>
        {!live && (
          <button
            type="button"
            class="icon-button send"
            aria-label="Send"
            disabled={!view.current}
            onMouseDown={keepFocus}
            onClick={send}
          >
            <Icon name="up" />
          </button>
        )}
      </div>
    </>
  );
}
