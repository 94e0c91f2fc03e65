//! What a sandbox is given, in terms that no runtime owns.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::paths;
use crate::spec::Spec;

pub struct Bind {
    pub host: PathBuf,
    pub inside: PathBuf,
    pub writable: bool,
    /// A directory that shows through `host`, and is never written. It takes bubblewrap's overlays.
    pub beneath: Option<PathBuf>,
}

impl Bind {
    pub fn read_only(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { host: host.into(), inside: inside.into(), writable: false, beneath: None }
    }

    pub fn writable(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { writable: true, ..Self::read_only(host, inside) }
    }

    /// What an overlay needs beside its `host`.
    pub fn work_directory(host: &Path) -> PathBuf {
        host.with_added_extension("work")
    }
}

pub struct Layout {
    pub spec: Spec,
    /// Names this one sandbox. It is in its first process's command line and its container's name.
    pub token: String,
    /// Outer directories come before those inside them.
    pub binds: Vec<Bind>,
    /// Holds the `passwd`, `group` and `hosts` of [`paths::system_files`].
    pub etc: PathBuf,
    /// The directory that `binds` shows at [`paths::SOCKETS`].
    pub sockets: PathBuf,
    /// Where a runtime may keep files of its own. It goes when the sandbox does.
    pub scratch: TempDir,
    /// It gets this process's terminal.
    pub terminal: bool,
    /// All the variables that a job gets.
    pub job_environment: BTreeMap<String, String>,
}

impl Layout {
    pub(crate) fn init_command(&self) -> [&str; 5] {
        [paths::ST, "run", "inside", "init", &self.token]
    }
}
