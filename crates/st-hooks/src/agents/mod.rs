//! What differs between agents, one file each.

mod claude;
mod codex;
mod codex_trust;
mod copilot;
mod gemini;
mod kimi;
mod oldest;
mod opencode;
pub mod others;
mod pi;
mod qwen;

use std::path::PathBuf;

use st_core::agent::AgentKind;

use self::oldest::Oldest;
use crate::editor::Editor;
use crate::managed::Policy;
use crate::surroundings::Surroundings;

/// Where an agent keeps its hooks, and how they are edited.
pub struct Settings {
    /// Its settings directory.
    pub directory: fn(&Surroundings) -> PathBuf,
    /// What st edits in there.
    pub files: &'static [&'static str],
    pub oldest: Option<Oldest>,
    /// The managed settings that can turn its hooks off.
    pub policy: Option<fn(&Surroundings) -> Policy>,
    pub editor: &'static dyn Editor,
}

impl Settings {
    pub fn of(kind: AgentKind) -> &'static Self {
        match kind {
            AgentKind::Claude => &claude::SETTINGS,
            AgentKind::Codex => &codex::SETTINGS,
            AgentKind::Gemini => &gemini::SETTINGS,
            AgentKind::Opencode => &opencode::SETTINGS,
            AgentKind::Pi => &pi::SETTINGS,
            AgentKind::Kimi => &kimi::SETTINGS,
            AgentKind::Qwen => &qwen::SETTINGS,
            AgentKind::Copilot => &copilot::SETTINGS,
        }
    }

    pub fn paths(&self, surroundings: &Surroundings) -> Vec<PathBuf> {
        let directory = (self.directory)(surroundings);
        let below = |file: &&str| directory.join(file.replace('/', std::path::MAIN_SEPARATOR_STR));
        self.files.iter().map(below).collect()
    }
}
