//! Tells apart what a terminal sends: keys, replies to questions, and reports nobody typed.

use std::time::{Duration, Instant};

use st_core::signal::Key;

use crate::query::{ReplyKind, reply_kind};
use crate::scan::{Csi, ESC, Token, next_token, number};

pub const PASTE_START: &[u8] = b"\x1b[200~";
pub const PASTE_END: &[u8] = b"\x1b[201~";
pub const CTRL_C: u8 = 0x03;
pub const CTRL_Z: u8 = 0x1a;
/// A read of this many keys at once is taken for part of a paste.
pub const PASTE_SIZE: usize = 128;
/// A paste that pauses for this long is taken to be over.
pub const PASTE_PAUSE: Duration = Duration::from_secs(1);
/// A second tap, or a held key's first repeat, comes within this time. X11's default is 660 ms.
pub const REPEAT_DELAY: Duration = Duration::from_millis(750);
const CONTROL: u32 = 4;
/// Caps Lock and Num Lock, which the kitty protocol reports as modifiers.
const LOCKS: u32 = 64 | 128;
/// The kitty protocol's codes for the modifier and lock keys themselves.
const MODIFIER_KEYS: [std::ops::RangeInclusive<u32>; 2] = [57358..=57360, 57441..=57454];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A key, as the byte that a plain terminal sends for it, whichever protocol it came in.
    Byte(u8),
    /// Any other key, a click, or pasted text.
    Other,
    Reply(ReplyKind),
    /// Focus, mouse movement, scrolling, a key's release.
    Passive,
}

impl Input {
    /// `None` when nobody typed it.
    pub fn key(self) -> Option<Key> {
        Some(match self {
            Self::Byte(b'\r' | b'\n') => Key::Enter,
            Self::Byte(ESC) => Key::Escape,
            Self::Byte(CTRL_C) => Key::Interrupt,
            Self::Byte(b'0'..=b'9') => Key::Digit,
            Self::Byte(_) | Self::Other => Key::Other,
            Self::Reply(_) | Self::Passive => return None,
        })
    }
}

/// Tells repeats of the Enter that attached a window, which would take a dialog's first choice.
pub struct RepeatedEnter {
    until: Option<Instant>,
}

impl RepeatedEnter {
    pub fn new(after_enter: bool, now: Instant) -> Self {
        Self { until: after_enter.then(|| now + REPEAT_DELAY) }
    }

    /// Whether `input` is one. After a pause or any other key, none is.
    pub fn catches(&mut self, input: Input, now: Instant) -> bool {
        let Some(key) = input.key() else { return false };
        let is_repeat = key == Key::Enter && self.until.is_some_and(|until| now < until);
        *self = Self::new(is_repeat, now);
        is_repeat
    }
}

/// Never holds bytes back: a lone Esc must reach the program at once.
#[derive(Default)]
pub struct InputReader {
    pasting: bool,
    /// How much of `PASTE_END` the bytes so far end with.
    end_matched: usize,
}

impl InputReader {
    /// The first input in `bytes`, which must not be empty, and its length.
    pub fn next(&mut self, bytes: &[u8]) -> (Input, usize) {
        if self.pasting {
            return (Input::Other, self.skip_paste(bytes));
        }
        if bytes.starts_with(PASTE_START) {
            self.pasting = true;
            return (Input::Other, PASTE_START.len());
        }
        match bytes {
            // The oldest mouse encoding: three raw bytes, the first being 32 plus the button.
            [ESC, b'[', b'M', button, _, _, ..] => {
                (mouse(u32::from(*button).saturating_sub(32)), 6)
            }
            [ESC, b'O', _, ..] => (Input::Other, 3),
            [ESC] | [ESC, ESC, ..] => (Input::Byte(ESC), 1),
            [ESC, ..] => match next_token(bytes, 0) {
                Some((token, length)) if length > 2 => (sequence(&token), length),
                _ => (Input::Other, 2),
            },
            [byte, ..] => (Input::Byte(*byte), 1),
            [] => (Input::Passive, 0),
        }
    }

    /// Whether a paste has begun and its end mark has not come.
    pub fn is_pasting(&self) -> bool {
        self.pasting
    }

    fn skip_paste(&mut self, bytes: &[u8]) -> usize {
        for (index, byte) in bytes.iter().enumerate() {
            self.end_matched = if *byte == PASTE_END[self.end_matched] {
                self.end_matched + 1
            } else {
                (*byte == ESC).into()
            };
            if self.end_matched == PASTE_END.len() {
                *self = Self::default();
                return index + 1;
            }
        }
        bytes.len()
    }
}

fn sequence(token: &Token<'_>) -> Input {
    if let Some(kind) = reply_kind(token) {
        return Input::Reply(kind);
    }
    let Token::Csi(csi) = token else { return Input::Other };
    match (csi.private, csi.last) {
        (b'<', b'M' | b'm') => mouse(csi.number(0)),
        (0, b'I' | b'O') => Input::Passive,
        _ if is_release(csi) => Input::Passive,
        (0, b'u') => modified_key(layout_independent_code(csi), csi.number(1)),
        (0, b'~') if csi.number(0) == 27 => modified_key(csi.number(2), csi.number(1)),
        _ => Input::Other,
    }
}

fn mouse(button: u32) -> Input {
    const MOTION_OR_WHEEL: u32 = 32 | 64;
    if button & MOTION_OR_WHEEL == 0 { Input::Other } else { Input::Passive }
}

fn is_release(csi: &Csi<'_>) -> bool {
    csi.groups().nth(1).is_some_and(|modifiers| modifiers.ends_with(b":3"))
}

/// For a letter outside ASCII, the key in that place on a US keyboard, where the terminal names it.
fn layout_independent_code(csi: &Csi<'_>) -> u32 {
    let base = csi.groups().next().and_then(|codes| codes.split(|byte| *byte == b':').nth(2));
    base.filter(|_| csi.number(0) > 0x7f).map_or(csi.number(0), number)
}

fn modified_key(code: u32, modifiers: u32) -> Input {
    match (u8::try_from(code), modifiers.saturating_sub(1) & !LOCKS) {
        _ if MODIFIER_KEYS.iter().any(|codes| codes.contains(&code)) => Input::Passive,
        (Ok(byte), 0) => Input::Byte(byte),
        (Ok(byte @ (b'@'..=b'_' | b'a'..=b'z')), CONTROL) => Input::Byte(byte & 0x1f),
        _ => Input::Other,
    }
}
