//! The kinds of file that hooks live in.

pub mod groups;
pub mod plugin;
pub mod status_line;

use std::path::PathBuf;

use crate::command::St;
use crate::set::{Goal, Survey};
use crate::source::{Fault, Source};

/// Each edit reads the file again, so a file that needs more than this is refused.
const MAX_EDITS: usize = 200;

/// Reads and edits one agent's files, which always come in the order of `Settings::files`.
pub trait Editor: Sync {
    fn survey(&self, st: St, files: &[Source]) -> Result<Survey, Fault>;

    fn edit(&self, st: St, goal: Goal, files: &[Source]) -> Result<Edited, Fault>;

    /// What each file holds when a person adds the hooks without st.
    fn by_hand(&self, st: St, paths: &[PathBuf]) -> Result<Vec<Source>, Fault> {
        let blank = |path: &PathBuf| Source { path: path.clone(), content: None };
        Ok(self.edit(st, Goal::Install, &paths.iter().map(blank).collect::<Vec<_>>())?.files)
    }
}

pub struct Edited {
    pub files: Vec<Source>,
    /// Said along with a change.
    pub notes: Vec<String>,
}

impl From<Source> for Edited {
    fn from(file: Source) -> Self {
        Self { files: vec![file], notes: Vec::new() }
    }
}

/// Applies `step` until it has nothing more to do. Every result is parsed by the step after it,
/// so text that does not parse never leaves here.
pub fn settle(
    source: &Source,
    step: impl Fn(&Source) -> Result<Option<Source>, Fault>,
) -> Result<Source, Fault> {
    let mut current = source.clone();
    for _ in 0..=MAX_EDITS {
        match step(&current)? {
            Some(next) => current = next,
            None => return Ok(current),
        }
    }
    let cause = format!("it needs more than {MAX_EDITS} edits; take out st's repeated entries");
    Err(Fault::new(&source.path, cause))
}
