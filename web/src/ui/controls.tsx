// The small parts that screens are made of.

import type { ComponentChildren, InputHTMLAttributes } from 'preact';
import { Icon, type IconName } from './icon';

export type Tone = 'waiting' | 'working' | 'done' | 'failed' | 'quiet';

interface IconButtonProps {
  icon: IconName;
  label: string;
  disabled?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, disabled, onClick }: IconButtonProps) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} disabled={disabled} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Badge({ icon, tone }: { icon: IconName; tone: Tone }) {
  return (
    <span class={`badge tone-${tone}`}>
      <Icon name={icon} />
    </span>
  );
}

interface NoticeProps {
  tone: Tone;
  icon: IconName;
  title?: string;
  role?: 'status' | 'alert';
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone, icon, title, role, action, children }: NoticeProps) {
  return (
    <div class={`notice tone-${tone}`} role={role}>
      <Icon name={icon} />
      <p>
        {title && <strong>{title} </strong>}
        {children}
      </p>
      {action}
    </div>
  );
}

export function Problem({ text }: { text: string | undefined }) {
  if (!text) return null;
  return (
    <Notice tone="failed" icon="warning" role="alert">
      {text}
    </Notice>
  );
}

interface EmptyProps {
  icon: IconName;
  title: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ icon, title, action, children }: EmptyProps) {
  return (
    <div class="empty">
      <Badge icon={icon} tone="quiet" />
      <h2>{title}</h2>
      <p class="muted">{children}</p>
      {action}
    </div>
  );
}

export function Section({ title, count, children }: { title: string; count?: number; children: ComponentChildren }) {
  return (
    <section class="stack">
      <h2 class="section-title">
        {title} {count !== undefined && <span class="count">{count}</span>}
      </h2>
      {children}
    </section>
  );
}

interface SwitchProps {
  label: string;
  note?: string;
  on: boolean;
  disabled?: boolean;
  onChange: (on: boolean) => void;
}

/** Shows `on` and nothing else: it moves when the change has been made, not when it is asked for. */
export function Switch({ label, note, on, disabled, onChange }: SwitchProps) {
  return (
    <label class="row">
      <span class="row-body">
        {label} {note && <span class="row-note">{note}</span>}
      </span>
      <input
        type="checkbox"
        role="switch"
        class="switch"
        checked={on}
        aria-checked={on}
        disabled={disabled}
        onChange={(event) => {
          event.currentTarget.checked = on;
          onChange(!on);
        }}
      />
    </label>
  );
}

interface FieldProps extends Pick<InputHTMLAttributes, 'placeholder' | 'required' | 'maxLength' | 'inputMode'> {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function Field({ label, onChange, ...input }: FieldProps) {
  return (
    <label class="field">
      <span class="section-title">{label}</span>
      <input
        type="text"
        autocapitalize="off"
        autocomplete="off"
        // Preact would assign the lower-case name to a boolean property, to which "off" is true.
        autoCorrect="off"
        spellcheck={false}
        onInput={(event) => onChange(event.currentTarget.value)}
        {...input}
      />
    </label>
  );
}

interface TextAreaProps extends Pick<FieldProps, 'label' | 'value' | 'onChange' | 'placeholder' | 'maxLength'> {
  autofocus?: boolean;
}

/** For prose, so the keyboard corrects it. */
export function TextArea({ label, onChange, ...area }: TextAreaProps) {
  return (
    <label class="field">
      <span class="section-title">{label}</span>
      <textarea rows={3} onInput={(event) => onChange(event.currentTarget.value)} {...area} />
    </label>
  );
}

/** A form that is handled here: the page never navigates. */
export function Form({ onSubmit, children }: { onSubmit: () => void; children: ComponentChildren }) {
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
