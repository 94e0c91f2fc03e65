//! What a person pressed, clicked or pasted, for a screen that st draws itself.

use memchr::memmem;

use crate::input::{PASTE_END, PASTE_START};
use crate::protocol::MAX_TEXT;
use crate::scan::{Csi, ESC, Token, next_token};

/// A sequence that is longer than this and has not ended is dropped.
const MAX_UNFINISHED: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keystroke {
    Char(char),
    /// Any other control character, such as 3 for Ctrl-C.
    Control(u8),
    Enter,
    Escape,
    Tab,
    BackTab,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    /// `None` if it was over `MAX_TEXT` bytes.
    Paste(Option<String>),
    /// Told at the release, so that no half of it is left for what the window shows next. Columns
    /// and rows count from 0.
    Click {
        col: u16,
        row: u16,
    },
    Wheel {
        col: u16,
        row: u16,
        up: bool,
    },
}

#[derive(Default)]
pub struct Keystrokes {
    unfinished: Vec<u8>,
    /// Inside a paste: whether it has grown too long.
    paste: Option<bool>,
    /// The row in which the button went down. A drag out of it is no click.
    pressed: Option<u16>,
}

impl Keystrokes {
    /// Whether a sequence has begun. If no more of it comes soon, call `give_up`.
    pub fn is_unfinished(&self) -> bool {
        !self.unfinished.is_empty() && self.paste.is_none()
    }

    /// An Esc with nothing after it was the key.
    pub fn give_up(&mut self) -> Option<Keystroke> {
        (std::mem::take(&mut self.unfinished) == [ESC]).then_some(Keystroke::Escape)
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Keystroke> {
        let mut all = std::mem::take(&mut self.unfinished);
        all.extend_from_slice(bytes);
        let (mut rest, mut strokes) = (&all[..], Vec::new());
        while let Some(length) = self.take(rest, &mut strokes) {
            rest = &rest[length..];
        }
        match &mut self.paste {
            Some(is_too_long) if rest.len() > MAX_TEXT => {
                (*is_too_long, rest) = (true, &rest[rest.len() - PASTE_END.len()..]);
            }
            None if rest.len() > MAX_UNFINISHED => rest = &[],
            _ => {}
        }
        self.unfinished = rest.into();
        strokes
    }

    /// How many bytes it took. `None` if it needs more.
    fn take(&mut self, bytes: &[u8], strokes: &mut Vec<Keystroke>) -> Option<usize> {
        if let Some(is_too_long) = self.paste {
            let end = memmem::find(bytes, PASTE_END)?;
            let fits = !is_too_long && end <= MAX_TEXT;
            strokes.push(Keystroke::Paste(
                fits.then(|| String::from_utf8_lossy(&bytes[..end]).into()),
            ));
            self.paste = None;
            return Some(end + PASTE_END.len());
        }
        let (stroke, length) = match *bytes {
            _ if bytes.starts_with(PASTE_START) => {
                self.paste = Some(false);
                (None, PASTE_START.len())
            }
            // A terminal without the newer mouse encoding: three raw bytes, which are no keys.
            [ESC, b'[', b'M', ..] => (None, bytes.get(..6)?.len()),
            [ESC, b'O', ..] => (cursor_key(*bytes.get(2)?), 3),
            [ESC, ESC, ..] => (Some(Keystroke::Escape), 1),
            [byte @ 0x20..0x7f, ..] => (Some(Keystroke::Char(byte.into())), 1),
            _ => {
                let (token, length) = next_token(bytes, 0)?;
                (of_token(token, &mut self.pressed), length.max(1))
            }
        };
        strokes.extend(stroke);
        Some(length)
    }
}

fn of_token(token: Token<'_>, pressed: &mut Option<u16>) -> Option<Keystroke> {
    Some(match token {
        Token::Char(character) if !character.is_control() => Keystroke::Char(character),
        Token::Control(b'\r' | b'\n') => Keystroke::Enter,
        Token::Control(b'\t') => Keystroke::Tab,
        Token::Control(0x08 | 0x7f) => Keystroke::Backspace,
        Token::Control(byte) => Keystroke::Control(byte),
        Token::Csi(csi) => return of_sequence(&csi, pressed),
        _ => return None,
    })
}

fn of_sequence(csi: &Csi<'_>, pressed: &mut Option<u16>) -> Option<Keystroke> {
    let place = |index| u16::try_from(csi.number(index).saturating_sub(1)).unwrap_or(u16::MAX);
    let (col, row) = (place(1), place(2));
    Some(match (csi.private, csi.last, csi.number(0)) {
        (b'<', b'M', 0) => {
            *pressed = Some(row);
            return None;
        }
        (b'<', b'm', 0) if pressed.take() == Some(row) => Keystroke::Click { col, row },
        (b'<', b'M', button @ (64 | 65)) => Keystroke::Wheel { col, row, up: button == 64 },
        (0, b'Z', _) => Keystroke::BackTab,
        (0, b'~', 1 | 7) => Keystroke::Home,
        (0, b'~', 4 | 8) => Keystroke::End,
        (0, b'~', 3) => Keystroke::Delete,
        (0, b'~', 5) => Keystroke::PageUp,
        (0, b'~', 6) => Keystroke::PageDown,
        (0, last, _) => return cursor_key(last),
        _ => return None,
    })
}

fn cursor_key(letter: u8) -> Option<Keystroke> {
    Some(match letter {
        b'A' => Keystroke::Up,
        b'B' => Keystroke::Down,
        b'C' => Keystroke::Right,
        b'D' => Keystroke::Left,
        b'H' => Keystroke::Home,
        b'F' => Keystroke::End,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Keystroke::*;
    use super::*;

    #[test]
    fn keys_are_the_same_wherever_a_read_ends_and_a_paste_is_never_keys() {
        let bytes =
            "é\x1b[A\x1bOB\x1b[200~y\r\x1b[201~\x1b[<0;3;4M\x1b[<0;3;4m\x1b[M yy\x7f\r".as_bytes();
        let paste = Paste(Some("y\r".into()));
        let expected = [Char('é'), Up, Down, paste, Click { col: 2, row: 3 }, Backspace, Enter];
        for cut in 0..bytes.len() {
            let mut keys = Keystrokes::default();
            assert_eq!([keys.feed(&bytes[..cut]), keys.feed(&bytes[cut..])].concat(), expected);
        }
    }
}
