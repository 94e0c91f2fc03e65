//! How the agents differ: a folder for each, whose `PROFILE` is all that the rest of `st` asks.

mod claude;
mod codex;
mod copilot;
mod first_prompt;
mod gemini;
mod kimi;
mod opencode;
mod pi;
mod profile;
mod qwen;
mod usual;
mod variables;

use serde::{Deserialize, Serialize};

pub use self::first_prompt::checked_prompt;
pub(crate) use self::profile::{CommandsInStatus, PLAIN};
pub use self::profile::{FirstPrompt, Profile};
pub use self::variables::{Names, Variables};
use crate::agent::AgentKind;

impl AgentKind {
    pub fn profile(self) -> &'static Profile {
        match self {
            Self::Claude => &claude::PROFILE,
            Self::Codex => &codex::PROFILE,
            Self::Gemini => &gemini::PROFILE,
            Self::Opencode => &opencode::PROFILE,
            Self::Pi => &pi::PROFILE,
            Self::Kimi => &kimi::PROFILE,
            Self::Qwen => &qwen::PROFILE,
            Self::Copilot => &copilot::PROFILE,
        }
    }

    /// The name its makers use.
    pub fn title(self) -> &'static str {
        self.profile().title
    }
}

/// What a profile has to remember from one event to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    codex: codex::Notes,
    kimi: kimi::Notes,
    qwen: qwen::Notes,
    copilot: copilot::Notes,
}
