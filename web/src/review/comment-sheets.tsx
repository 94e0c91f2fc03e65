// Writing a comment on a line, and sending all the comments as one message.

import { TextArea } from '../ui/controls';
import { Sheet } from '../ui/sheet';
import { oneLine } from '../ui/text';
import { asMessage, commentsOn, isAt, type Place, placeName, setComments } from './comments';

/** With these, a message stays well under a request's limit. */
const MAX_COMMENT = 4000;
const MAX_MESSAGE_BYTES = 100_000;

/** Every key is stored, so closing the sheet in any way keeps the comment. */
export function CommentSheet({ subject, place, onClose }: { subject: string; place: Place; onClose: () => void }) {
  const others = commentsOn(subject).filter((one) => !isAt(one, place));
  const text = commentsOn(subject).find((one) => isAt(one, place))?.text ?? '';
  const write = (text: string) => setComments(subject, text ? [...others, { ...place, text }] : others);
  const finish = (text: string) => {
    write(text.trim());
    onClose();
  };
  return (
    <Sheet title={placeName(place)} onClose={() => finish(text)}>
      <code class="quoted-line">{oneLine(place.line.trim())}</code>
      <TextArea label="Comment" value={text} maxLength={MAX_COMMENT} autofocus onChange={write} />
      <div class="buttons">
        <button type="button" class="button" onClick={() => finish('')}>
          Delete
        </button>
        <button type="button" class="button primary" onClick={() => finish(text)}>
          Done
        </button>
      </div>
    </Sheet>
  );
}

interface SendProps {
  subject: string;
  /** Sends a message to the agent, if one runs. */
  tell: ((text: string) => void) | undefined;
  onClose: () => void;
}

export function SendSheet({ subject, tell, onClose }: SendProps) {
  const message = asMessage(commentsOn(subject));
  const isTooLong = new TextEncoder().encode(message).length > MAX_MESSAGE_BYTES;
  const forget = () => {
    setComments(subject, []);
    onClose();
  };
  const send = () => {
    tell?.(message);
    forget();
  };
  return (
    <Sheet title="Your comments" onClose={onClose}>
      <p class="quoted-line">{message}</p>
      {!tell && <p class="footnote">No agent runs there. The comments are kept on this device.</p>}
      {isTooLong && <p class="footnote">That is over 100 kB, too much for one message. Delete some comments.</p>}
      <div class="buttons">
        <button type="button" class="button danger" onClick={forget}>
          Delete all
        </button>
        <button type="button" class="button primary" disabled={!tell || isTooLong} onClick={send}>
          Send to the agent
        </button>
      </div>
    </Sheet>
  );
}
