//! Looking for a transcript among an agent's directories.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// A directory is not read beyond this many entries.
const MAX_ENTRIES: usize = 100_000;

/// What an agent's process was started with, which chooses its account's directory.
pub struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
    /// For a process that has no `HOME`.
    pub home: PathBuf,
}

/// Flags that do what a variable does, and outrank it.
const FLAGS: [(&str, &str); 3] = [
    ("--session-dir", "PI_CODING_AGENT_SESSION_DIR"),
    ("--agent-dir", "PI_CODING_AGENT_DIR"),
    ("--config-dir", "COPILOT_HOME"),
];

impl Environment {
    /// Takes in the flags of the agent's command that choose a directory.
    pub fn with_command(mut self, command: &[String]) -> Self {
        let mut words = command.iter().take_while(|word| *word != "--").peekable();
        while let Some(word) = words.next() {
            let next = words.peek().map(|next| (word.as_str(), next.as_str()));
            if let Some((flag, value)) = word.split_once('=').or(next)
                && let Some((_, variable)) = FLAGS.iter().find(|(known, _)| *known == flag)
            {
                self.variables.insert(variable.into(), value.into());
            }
        }
        self
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Path> {
        self.variables.get(&OsString::from(name)).filter(|it| !it.is_empty()).map(Path::new)
    }

    pub(crate) fn home(&self) -> &Path {
        self.value(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).unwrap_or(&self.home)
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        let path = self.value(name)?;
        Some(path.strip_prefix("~").map_or_else(|_| self.cwd.join(path), |it| self.home().join(it)))
    }

    /// The directory that the variable `name` chooses, or else `usual` in the home directory.
    pub(crate) fn chosen(&self, name: &str, usual: &str) -> PathBuf {
        self.path(name).unwrap_or_else(|| self.home().join(usual))
    }
}

pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.take(MAX_ENTRIES).map(|entry| entry.path())
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Of those that exist, the one that was written last. A session that is resumed in another
/// project can be in two.
pub fn newest(paths: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let dated = paths.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    dated.max().map(|(_, path)| path)
}
