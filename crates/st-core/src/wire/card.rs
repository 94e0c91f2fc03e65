//! A dialog on a terminal's screen, as a device shows and answers it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::ids::TerminalId;
pub use crate::listing::Effect;

/// A longer text in an [`Answer`] is refused.
pub const MAX_ANSWER: usize = 16 << 10;

/// What the screen of a waiting terminal asks. It holds text from that screen, so it is sent only
/// inside the encrypted channel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Card {
    /// Good for one answer.
    pub id: String,
    /// The `Prompt.id` that the screen shows. Null if that is not certain: show no prompt's detail.
    pub prompt: Option<String>,
    /// The dialog's own question: of a question in parts, the part that is asked now.
    pub question: Option<String>,
    /// What else the dialog says, such as a diff or a tool's arguments.
    pub text: Option<String>,
    /// The screen has only a part of that text, and the prompt's detail does not have the rest.
    #[serde(default)]
    pub cut: bool,
    pub controls: Vec<Control>,
    /// Why there are no controls, or fewer than the dialog has. A sentence.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct TerminalCard {
    pub terminal: TerminalId,
    #[serde(flatten)]
    pub card: Card,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Control {
    pub label: String,
    pub effect: Effect,
    #[serde(flatten)]
    pub kind: ControlKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ControlKind {
    /// Answers with one tap.
    Button,
    /// Answers with a text in one's own words.
    Words,
    /// A box that is ticked or not before a button is tapped.
    Tick { on: bool },
    /// A line of text that is filled in before a button is tapped.
    Field { text: String },
}

/// Sets a card's ticks and fields, and then uses one of its other controls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Answer {
    /// The index of a `button` or `words` control.
    pub control: u32,
    /// For `words`.
    pub text: Option<String>,
    /// Ticks and fields that are not listed stay as they are.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Entry {
    pub control: u32,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(untagged)]
pub enum Value {
    Tick(bool),
    Text(String),
}

/// The part of a card that an app without the `cards` feature can show and answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Dialog {
    /// Good for one answer.
    pub id: String,
    pub terminal: TerminalId,
    /// The `Prompt.id` that the screen shows, which need not be the first of `prompts`.
    pub prompt: String,
    /// The dialog's own question.
    pub question: Option<String>,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Choice {
    /// The words on the screen.
    pub label: String,
    pub effect: Effect,
}
