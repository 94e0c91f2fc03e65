//! Each agent's places and format.

mod claude;
pub mod codex;
mod codex_script;
mod copilot;
mod gemini;
mod kimi;
mod opencode;
mod pi;
mod qwen;

use std::path::{Path, PathBuf};

use st_core::agent::AgentKind;

use crate::format::Format;
use crate::places::Environment;

pub struct Transcripts {
    pub directory: fn(&Environment) -> PathBuf,
    /// A session's transcript in that directory.
    pub find: fn(&Path, &str) -> Option<PathBuf>,
    pub format: fn() -> Box<dyn Format>,
}

pub fn of(agent: AgentKind) -> Transcripts {
    match agent {
        AgentKind::Claude => claude::TRANSCRIPTS,
        AgentKind::Codex => codex::TRANSCRIPTS,
        AgentKind::Gemini => gemini::TRANSCRIPTS,
        AgentKind::Opencode => opencode::TRANSCRIPTS,
        AgentKind::Pi => pi::TRANSCRIPTS,
        AgentKind::Kimi => kimi::TRANSCRIPTS,
        AgentKind::Qwen => qwen::TRANSCRIPTS,
        AgentKind::Copilot => copilot::TRANSCRIPTS,
    }
}
