//! A few fields to fill in, or a question to agree to.

use st_core::ids::TerminalId;
use st_core::text::steers_display;
use st_term::keystroke::Keystroke;

/// A field takes no more than this, which fits one request.
const MAX_BYTES: usize = 100_000;

#[derive(Clone)]
pub enum Purpose {
    Message(TerminalId),
    Rename(TerminalId),
    /// The fields are `StartField`'s. `setup` is a command that is to be approved first.
    Start {
        setup: Option<String>,
    },
    /// The text for a control of the card with this id.
    Words {
        card: String,
        control: u32,
    },
    Kill(TerminalId),
    Merge {
        diff: String,
    },
}

pub enum StartField {
    Command,
    Directory,
    Prompt,
    Name,
    Worktree,
    Machine,
}

#[derive(Clone)]
pub struct Form {
    pub title: String,
    pub purpose: Purpose,
    pub source: usize,
    /// What is asked. While there is a question, `y` agrees and the fields are not shown.
    pub question: Option<String>,
    pub fields: Vec<Field>,
    pub focus: usize,
    /// The number of the action that is under way.
    pub busy: Option<u32>,
    pub problem: Option<String>,
}

#[derive(Clone, Default)]
pub struct Field {
    pub label: &'static str,
    pub text: String,
    /// A byte of `text`.
    pub cursor: usize,
    /// If there are any, the text is one of them.
    pub options: Vec<String>,
}

impl Form {
    pub fn new(title: String, source: usize, purpose: Purpose, fields: Vec<Field>) -> Self {
        Self { title, purpose, source, question: None, fields, focus: 0, busy: None, problem: None }
    }

    pub fn text(&self, field: usize) -> &str {
        self.fields.get(field).map_or("", |field| &field.text)
    }

    pub fn edit(&mut self, stroke: Keystroke) {
        let count = self.fields.len().max(1);
        match stroke {
            Keystroke::Tab | Keystroke::Down => self.focus = (self.focus + 1) % count,
            Keystroke::BackTab | Keystroke::Up => self.focus = (self.focus + count - 1) % count,
            _ => {
                if self.fields.get_mut(self.focus).is_some_and(|field| !field.edit(stroke)) {
                    self.problem = Some("That is over 100 kB, so none of it was added.".into());
                }
            }
        }
    }
}

impl Field {
    pub fn new(label: &'static str, text: &str) -> Self {
        Self { label, text: text.into(), cursor: text.len(), options: Vec::new() }
    }

    pub fn one_of(label: &'static str, options: Vec<String>, chosen: usize) -> Self {
        let text = options.get(chosen).cloned().unwrap_or_default();
        Self { label, text, cursor: 0, options }
    }

    pub fn chosen(&self) -> usize {
        self.options.iter().position(|option| *option == self.text).unwrap_or(0)
    }

    /// False if the text would have grown too long.
    pub fn edit(&mut self, stroke: Keystroke) -> bool {
        if let count @ 1.. = self.options.len() {
            let step = match stroke {
                Keystroke::Right | Keystroke::Char(' ') => 1,
                Keystroke::Left => count - 1,
                _ => 0,
            };
            self.text = self.options[(self.chosen() + step) % count].clone();
            return true;
        }
        let (text, at) = (&self.text, self.cursor);
        let (previous, next) =
            (text.floor_char_boundary(at.saturating_sub(1)), text.ceil_char_boundary(at + 1));
        let word = text[..at].trim_end().rfind([' ', '/', '\n']).map_or(0, |start| start + 1);
        let (replaced, with) = match stroke {
            Keystroke::Char(character) => (at..at, character.into()),
            Keystroke::Paste(None) => return false,
            Keystroke::Paste(Some(pasted)) => {
                let lines = pasted.replace("\r\n", "\n").replace('\r', "\n");
                (at..at, lines.replace(|it| steers_display(it) && !"\n\t".contains(it), ""))
            }
            Keystroke::Backspace => (previous..at, String::new()),
            Keystroke::Delete => (at..next, String::new()),
            Keystroke::Control(CTRL_U) => (0..at, String::new()),
            Keystroke::Control(CTRL_W) => (word.min(previous)..at, String::new()),
            Keystroke::Left => (previous..previous, String::new()),
            Keystroke::Right => (next..next, String::new()),
            Keystroke::Home | Keystroke::Control(CTRL_A) => (0..0, String::new()),
            Keystroke::End | Keystroke::Control(CTRL_E) => (text.len()..text.len(), String::new()),
            _ => return true,
        };
        if text.len() + with.len() > MAX_BYTES {
            return false;
        }
        self.cursor = replaced.start + with.len();
        self.text.replace_range(replaced, &with);
        true
    }
}

const CTRL_A: u8 = 0x01;
const CTRL_E: u8 = 0x05;
const CTRL_U: u8 = 0x15;
const CTRL_W: u8 = 0x17;
