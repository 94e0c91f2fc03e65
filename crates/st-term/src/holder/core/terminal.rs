//! The terminal as its program knows it: what it wrote, and what waits for it to read.

use std::collections::VecDeque;
use std::time::Instant;

use st_core::signal::{Key, Signal};
use st_core::text::prefix;
use st_core::time::Moment;

use super::faults;
use super::signal_log::SignalLog;
use crate::input::{CTRL_C, CTRL_Z, Input, InputReader, PASTE_END, PASTE_START};
use crate::keys::KeyPress;
use crate::protocol::{Refusal, Snapshot, Typing};
use crate::query::{self, Query, STATUS_OSC, STATUS_SUPPORTED};
use crate::scan::{Scanner, Token, osc_parts};
use crate::screen::Screen;
use crate::screen::modes::BRACKETED_PASTE;
use crate::size::Size;

/// With this much input unread, a view's keys stay where they are and `Type` is refused.
const MAX_UNREAD: usize = 2 << 20;
/// The status protocol's own limit.
const MAX_STATUS: usize = 4096;
const MAX_TITLE_SIGNAL: usize = 256;

pub struct Terminal {
    pub screen: Screen,
    pub signals: SignalLog,
    pub unread: VecDeque<u8>,
    pub exit_code: Option<i32>,
    /// When the escape string that the program has left open counts as cut short.
    pub string_deadline: Option<Instant>,
    /// Somebody has pressed Ctrl-Z since the holder last looked.
    pub suspend_pressed: bool,
    /// How much of `unread` is ahead of a Ctrl-C that has just been pressed.
    pub before_interrupt: Option<usize>,
    /// The screen has been replaced after a fault, and the holder has yet to act on that.
    pub faulted: bool,
    scanner: Scanner,
    contained: bool,
    /// An older ConPTY answers the query that ends a program's questions itself, and at once. The
    /// holder's answer to an earlier one would come too late, and could be taken for typing.
    answers_come_in_time: bool,
    typed: u64,
    written: u64,
    silent_since_key: bool,
}

/// What viewers get of a piece of output.
#[derive(Default)]
pub struct Output {
    pub plain: Vec<u8>,
    /// The same with its queries left in, for the terminal that answers. Empty when there are none.
    pub asking: Vec<u8>,
    pub queries: Vec<Query>,
}

impl Terminal {
    pub fn new(size: Size, contained: bool, clock: fn() -> Moment) -> Self {
        let (screen, signals, scanner) =
            (Screen::new(size), SignalLog::new(clock), Scanner::default());
        Self {
            screen,
            signals,
            unread: VecDeque::new(),
            exit_code: None,
            string_deadline: None,
            suspend_pressed: false,
            before_interrupt: None,
            faulted: false,
            scanner,
            contained,
            answers_come_in_time: !cfg!(windows),
            typed: 0,
            written: 0,
            silent_since_key: false,
        }
    }

    /// Takes in the program's output. The bytes for viewers are only gathered if it is `viewed`.
    pub fn absorb(&mut self, bytes: &[u8], viewed: bool) -> Output {
        let mut output = Output::default();
        output.plain.reserve(if viewed { bytes.len() } else { 0 });
        self.written += bytes.len() as u64;
        self.silent_since_key = false;
        self.signals.note_activity();
        let mut scanner = std::mem::take(&mut self.scanner);
        scanner.feed(bytes, |token, raw| {
            if !self.lets_through(token) {
                return;
            }
            let applied = faults::catch_fault(|| {
                faults::provoke_in_debug_builds(token);
                self.screen.apply(token);
            });
            if applied.is_none() {
                return self.replace_screen();
            }
            let query = query::recognise(token, &self.screen);
            if viewed && (query.is_some() || !output.asking.is_empty()) {
                if output.asking.is_empty() {
                    output.asking.clone_from(&output.plain);
                }
                output.asking.extend_from_slice(raw);
            }
            match query {
                Some(query) => {
                    self.answers_come_in_time |= query.kind == b'c';
                    output.queries.push(query);
                }
                None if viewed => output.plain.extend_from_slice(raw),
                None => {}
            }
        });
        self.scanner = scanner;
        output
    }

    pub fn watch_open_string(&mut self, now: Instant) {
        self.string_deadline = self.scanner.deadline(now);
    }

    #[cold]
    pub fn replace_screen(&mut self) {
        // Reading all of history again for each of many faults would hold the program up.
        self.screen = faults::fresh_screen(&self.screen, !self.faulted);
        self.faulted = true;
    }

    /// Notes what `token` signals, and says whether it is for the screen and its viewers.
    #[inline]
    fn lets_through(&mut self, token: &Token<'_>) -> bool {
        match token {
            Token::Osc(body) => match osc_parts(body) {
                (Some(STATUS_OSC), status) => {
                    if status == b"?" {
                        self.reply(if self.answers_come_in_time { STATUS_SUPPORTED } else { b"" });
                    } else if status.len() <= MAX_STATUS {
                        self.signals
                            .add(Signal::Status { body: String::from_utf8_lossy(status).into() });
                    }
                    return false;
                }
                (Some(0 | 2), title) => {
                    let text = prefix(&String::from_utf8_lossy(title), MAX_TITLE_SIGNAL).to_owned();
                    self.signals.add(Signal::Title { text });
                }
                (Some(133), [b'A', ..]) => self.signals.add(Signal::ShellPrompt),
                _ => {}
            },
            Token::Escape { intermediate: 0, last: b'c' } => self.signals.add(Signal::Reset),
            Token::Malformed => return false,
            // ConPTY asks for keys as Windows' own records, among which no detach key would be seen.
            Token::Csi(csi) if cfg!(windows) && (csi.private, csi.params) == (b'?', b"9001") => {
                return false;
            }
            _ => {}
        }
        !self.contained || crate::contain::allows(token)
    }

    pub fn takes_input(&self) -> bool {
        self.unread.len() < MAX_UNREAD
    }

    /// Passes on something that nobody typed.
    pub fn reply(&mut self, bytes: &[u8]) {
        if self.takes_input() && self.exit_code.is_none() {
            self.unread.extend(bytes);
        }
    }

    pub fn press(&mut self, key: Key, bytes: &[u8]) {
        if self.exit_code.is_none() {
            self.typed += 1;
            self.silent_since_key = true;
            self.signals.add(Signal::Key { key });
            self.suspend_pressed |=
                InputReader::default().next(bytes) == (Input::Byte(CTRL_Z), bytes.len());
            if key == Key::Interrupt && bytes == [CTRL_C] {
                self.before_interrupt = Some(self.unread.len());
            }
            self.unread.extend(bytes);
        }
    }

    pub fn type_in(&mut self, typing: &Typing) -> Result<(), Refusal> {
        if self.contained && typing.scripted {
            return Err(Refusal::Contained);
        }
        if self.exit_code.is_some() {
            return Err(Refusal::Ended);
        }
        if !self.takes_input() {
            return Err(Refusal::Full);
        }
        if let Some(unchanged) = &typing.only_if {
            let text = self.screen.text();
            if unchanged.typed != self.typed
                || !unchanged.lines.iter().all(|line| text.contains(line.trim_end()))
            {
                return Err(Refusal::Changed);
            }
        }
        let modes = self.screen.modes();
        let keys =
            typing.keys.iter().map(|name| name.parse().map(|key: KeyPress| key.encode(modes)));
        let keys: Vec<String> = keys.collect::<Result<_, _>>().or(Err(Refusal::Unsupported))?;
        if typing.paste && modes.is_on(BRACKETED_PASTE) && !typing.text.is_empty() {
            // Without its escapes the text cannot end the paste early and go on as keys.
            let text = typing.text.replace('\x1b', "");
            self.press(Key::Other, &[PASTE_START, text.as_bytes(), PASTE_END].concat());
        } else {
            self.press_all(typing.text.as_bytes());
        }
        keys.iter().for_each(|key| self.press_all(key.as_bytes()));
        Ok(())
    }

    /// A text counts as its last key: the digits inside a sentence choose nothing in a dialog.
    fn press_all(&mut self, bytes: &[u8]) {
        let (mut reader, mut rest, mut last) = (InputReader::default(), bytes, None);
        while !rest.is_empty() {
            let (input, length) = reader.next(rest);
            (last, rest) = (input.key().or(last), &rest[length..]);
        }
        if !bytes.is_empty() {
            self.press(last.unwrap_or(Key::Other), bytes);
        }
    }

    pub fn snapshot(&self, history: bool) -> Snapshot {
        Snapshot {
            text: if history { self.screen.text_with_history() } else { self.screen.text() },
            size: self.screen.size(),
            typed: self.typed,
            written: self.written,
            silent_since_key: self.silent_since_key,
            bracketed_paste: self.screen.modes().is_on(BRACKETED_PASTE),
            cursor: Some(self.screen.cursor()),
            exit_code: self.exit_code,
        }
    }
}
