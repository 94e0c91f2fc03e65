//! Changes to files, as `st diff --json` prints them and the phone shows them. Fields may be added,
//! never renamed.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::ids::TerminalId;

/// A terminal's place in a git repository, and the totals of its diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Checkout {
    /// Null when the head is detached.
    pub branch: Option<String>,
    /// The worktree's name, if st made it.
    pub worktree: Option<String>,
    pub files: u32,
    pub added: u32,
    pub removed: u32,
}

/// A worktree that st made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct WorktreeInfo {
    pub name: String,
    pub path: String,
    pub repository: String,
    pub branch: String,
    /// The commit that it began from, or that was last merged.
    pub base: String,
    /// The branch that it is merged into. Null if it began on a detached head.
    pub target: Option<String>,
    pub terminal: Option<TerminalId>,
    /// Its directory has been deleted.
    pub missing: bool,
}

/// What a new worktree of a repository would begin with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Project {
    pub branch: Option<String>,
    /// The set-up command of its `.st.toml`.
    pub setup: Option<String>,
    pub approved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum SubjectKind {
    Terminal,
    Worktree,
    Run,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Diff {
    /// Names the files as they were when this was made.
    pub id: String,
    pub kind: SubjectKind,
    pub name: String,
    /// Null in a repository that had no commit.
    pub base: Option<String>,
    pub branch: Option<String>,
    /// The branch that a worktree is merged into.
    pub target: Option<String>,
    /// Where its agent is, or was.
    pub terminal: Option<TerminalId>,
    /// The piece of a contained run's work that this is, and all its pieces.
    pub part: Option<String>,
    pub parts: Vec<String>,
    pub files: Vec<ChangedFile>,
    /// What is missing from `files`, or may surprise.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ChangedFile {
    /// Bytes that are not UTF-8 are spelled `\xff`.
    pub path: String,
    pub status: FileStatus,
    /// The earlier path of a renamed file.
    pub from: Option<String>,
    pub added: u32,
    pub removed: u32,
    pub binary: bool,
    pub submodule: bool,
    /// A symbolic link, whose one line is where it leads.
    pub link: bool,
    /// Such as `100644 → 100755`, when the mode has changed.
    pub mode: Option<String>,
    pub untracked: bool,
    /// It has changed since the last look. False for every file on the first.
    pub new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    Added,
    Changed,
    Deleted,
    Renamed,
}

/// A stretch of one file's hunks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct DiffPage {
    pub lines: Vec<DiffLine>,
    /// How many lines follow these.
    pub more: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct DiffLine {
    pub kind: LineKind,
    /// In the earlier file for a removed line, and otherwise in the later.
    pub number: u32,
    pub text: String,
    /// It was added since the last look.
    pub new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    /// Begins a hunk. Its text names the function that the hunk is in, if git knows.
    Hunk,
    Same,
    Added,
    Removed,
    /// Words of git's or st's, and no line of the file.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "result", rename_all = "lowercase")]
pub enum MergeResult {
    Merged {
        target: String,
        commit: String,
    },
    /// Nothing was changed. `request` asks an agent to resolve it.
    Conflict {
        target: String,
        files: Vec<String>,
        request: String,
    },
}

/// What discarding a worktree would take away, each as a phrase.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Losses {
    /// Work that is not merged. A ref keeps it.
    pub recoverable: Vec<String>,
    /// What git cannot keep.
    pub for_good: Vec<String>,
    /// Stands for all that is lost for good, including what `for_good` only counts.
    pub id: String,
}

impl Losses {
    pub fn is_empty(&self) -> bool {
        self.recoverable.is_empty() && self.for_good.is_empty()
    }
}

/// Such as `1 file` or `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
