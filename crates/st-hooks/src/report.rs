//! What an install or uninstall did, or why it did not.

use std::fmt;
use std::path::PathBuf;

use st_core::agent::AgentKind;

use crate::source::{Fault, Source};
use crate::status::Warning;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Unchanged,
    /// A set of this later version was left alone.
    Newer(u32),
    Installed {
        version: u32,
    },
    Updated {
        from: u32,
        to: u32,
    },
    Removed,
    /// Claude Code's status line was made to report to st, or not to.
    StatusLine(bool),
}

#[derive(Clone, Debug)]
pub struct Report {
    pub agent: AgentKind,
    pub effect: Effect,
    /// The files that changed, or would.
    pub files: Vec<PathBuf>,
    pub backups: Vec<PathBuf>,
    pub notes: Vec<String>,
    /// Why the hooks will not run all the same.
    pub warnings: Vec<Warning>,
}

impl Report {
    /// One sentence, without the files.
    pub fn headline(&self) -> String {
        let title = self.agent.title();
        match self.effect {
            Effect::Unchanged => format!("{title} hooks need no change"),
            Effect::Newer(version) => {
                format!("{title} hooks are version {version}, from a newer st; left alone")
            }
            Effect::Installed { version } => {
                format!("{title} hooks were installed (version {version})")
            }
            Effect::Updated { from, to } if from == to => {
                format!("{title} hooks were updated (still version {to})")
            }
            Effect::Updated { from, to } => {
                format!("{title} hooks were updated from version {from} to {to}")
            }
            Effect::Removed => format!("{title} hooks were removed"),
            Effect::StatusLine(true) => format!("{title}'s status line was set to report to st"),
            Effect::StatusLine(false) => format!("{title}'s status line was put back as it was"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        for (label, paths) in [("file:  ", &self.files), ("backup:", &self.backups)] {
            paths.iter().try_for_each(|path| write!(f, "\n  {label} {}", path.display()))?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

/// An agent's files were not changed. Displays as one line.
#[derive(Debug)]
pub struct Refusal {
    pub agent: AgentKind,
    pub(crate) fault: Fault,
    pub(crate) entries: Vec<Source>,
}

impl Refusal {
    /// What to add without st, file by file. Empty after an uninstall.
    pub fn by_hand(&self) -> String {
        by_hand(self.agent, &self.entries)
    }
}

/// Tells a person what belongs in each of an agent's `files`.
pub(crate) fn by_hand(agent: AgentKind, files: &[Source]) -> String {
    let entry =
        |file: &Source| format!("To add by hand, in {}:\n{}", file.path.display(), file.text());
    let mut text: String = files.iter().map(entry).collect();
    if agent == AgentKind::Codex && !text.is_empty() {
        text.push_str("Then approve the hooks with /hooks in Codex.\n");
    }
    text
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot change {}'s hooks: {}", self.agent.title(), self.fault)
    }
}

impl std::error::Error for Refusal {}
