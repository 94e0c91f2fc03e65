// The two ways in which a message box takes files: its button, and a paste.

import { useRef } from 'preact/hooks';
import { IconButton } from '../ui/controls';

type OnFiles = (files: File[]) => void;

export function FileButton({ disabled, onFiles }: { disabled: boolean; onFiles: OnFiles }) {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton
        icon="attach"
        label="Send a photo or file"
        disabled={disabled}
        onClick={() => picker.current?.click()}
      />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          onFiles([...(currentTarget.files ?? [])]);
          currentTarget.value = '';
        }}
      />
    </>
  );
}

export function pasteFiles(event: ClipboardEvent, onFiles: OnFiles): void {
  const files = [...(event.clipboardData?.files ?? [])];
  if (files.length === 0) return;
  event.preventDefault();
  onFiles(files);
}
