//! One session's transcript: finding it, opening it, and telling when it has changed.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use st_core::agent::AgentKind;
use st_core::text::one_line;

use crate::places::Environment;
use crate::{Reader, agents};

const MAX_SESSION_ID: usize = 128;

/// Where an agent with this environment keeps its transcripts.
pub fn directory(agent: AgentKind, environment: &Environment) -> PathBuf {
    (agents::of(agent).directory)(environment)
}

/// A session's id comes from a hook, and becomes part of a path.
pub fn is_session_id(id: &str) -> bool {
    let plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    plain && (1..=MAX_SESSION_ID).contains(&id.len())
}

#[derive(Clone, Debug)]
pub struct Transcript {
    agent: AgentKind,
    session: String,
    directory: PathBuf,
    path: PathBuf,
}

/// Differs once a transcript has been written to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp(Vec<(u64, Option<SystemTime>)>);

impl FromIterator<Metadata> for Stamp {
    fn from_iter<Files: IntoIterator<Item = Metadata>>(files: Files) -> Self {
        Self(files.into_iter().map(|file| (file.len(), file.modified().ok())).collect())
    }
}

impl Transcript {
    pub fn find(agent: AgentKind, directory: &Path, session: &str) -> Option<Self> {
        let path =
            is_session_id(session).then(|| (agents::of(agent).find)(directory, session))??;
        Some(Self { agent, session: session.into(), directory: directory.into(), path })
    }

    pub fn read(&self) -> Result<Reader> {
        let open = || {
            // Opening a pipe would wait for ever.
            anyhow::ensure!(self.path.metadata()?.is_file(), "it is not a regular file");
            match self.agent {
                AgentKind::Opencode => Reader::of_database(&self.path, &self.session),
                agent => Reader::of_path(agent, &self.path, &self.directory),
            }
        };
        open().with_context(|| format!("cannot read {}", one_line(&self.path.to_string_lossy())))
    }

    pub fn stamp(&self) -> Stamp {
        // SQLite writes to a log beside its database.
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        [&self.path, Path::new(&log)].iter().filter_map(|path| path.metadata().ok()).collect()
    }
}
