//! How a repository's files stood when an ordinary terminal began.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use st_core::digest::sha256;
use st_core::ids::TerminalId;
use st_git::Repo;
use st_os::dirs::{Dirs, create_private};
use st_os::files::Durability;
use st_os::stored::Stored;
use st_term::launch::{self, Spec};
use st_term::record::Record;

use crate::worktree::Worktree;

/// How long each git command may delay a new terminal. After that its diff is against a commit.
const PATIENCE: Duration = Duration::from_secs(2);
const FILE: &str = "start.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    /// `None` if the repository had no commit.
    pub commit: Option<String>,
    pub tree: String,
    /// `tree` has the files as they were, and not just the commit's.
    pub is_exact: bool,
}

impl Stored for Start {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Cached;
}

impl Start {
    /// Gives the directory that holds it, too. A repository that the terminal came to later
    /// starts from the commit that it had when st first saw it there.
    pub fn of(dirs: &Dirs, terminal: &TerminalId, repo: &Repo) -> Result<(Self, PathBuf)> {
        let dir = all_dir(dirs).join(terminal.as_str()).join(folder(repo));
        if let Some(start) = Self::load(&dir.join(FILE))? {
            return Ok((start, dir));
        }
        let commit = repo.commit("HEAD");
        let start = Self { tree: repo.tree(commit.as_deref())?, commit, is_exact: false };
        create_private(&dir)?;
        start.save(&dir.join(FILE))?;
        Ok((start, dir))
    }
}

/// Starts a terminal, after noting the state of the repository that it starts in.
pub fn launch(dirs: &Dirs, spec: Spec) -> Result<Record> {
    let cwd = st_os::files::canonical(Path::new(".").join(&spec.cwd));
    let noted = cwd.ok().and_then(|cwd| note(dirs, &cwd).ok().flatten());
    let record = launch::start(dirs, spec)?;
    if let Some(noted) = noted {
        let dir = all_dir(dirs).join(record.id.as_str());
        let _ = fs::remove_dir_all(&dir);
        let _ = st_os::files::rename(noted.path(), &dir);
    }
    Ok(record)
}

/// A restored terminal's changes go on counting from where the lost one began.
pub fn carry_over(dirs: &Dirs, lost: &TerminalId, restored: &TerminalId) {
    let [from, to] = [lost, restored].map(|id| all_dir(dirs).join(id.as_str()));
    if from.exists() {
        let _ = fs::remove_dir_all(&to);
        let _ = st_os::files::rename(&from, &to);
    }
}

fn note(dirs: &Dirs, cwd: &Path) -> Result<Option<tempfile::TempDir>> {
    if Worktree::all(dirs).0.iter().any(|worktree| worktree.contains(cwd)) {
        return Ok(None);
    }
    let Some(repo) = trusted_repo(dirs, cwd)? else { return Ok(None) };
    create_private(&all_dir(dirs))?;
    let noted = tempfile::tempdir_in(all_dir(dirs))?;
    let dir = noted.path().join(folder(&repo));
    let repo = repo.within(PATIENCE).without_its_filters()?.storing_in(&dir.join("objects"))?;
    let snapshot = repo.snapshot()?;
    Start { commit: snapshot.head, tree: snapshot.tree, is_exact: true }.save(&dir.join(FILE))?;
    Ok(Some(noted))
}

/// Deletes what was kept for terminals that are gone.
pub fn sweep(dirs: &Dirs) {
    for entry in fs::read_dir(all_dir(dirs)).into_iter().flatten().flatten() {
        let id = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if id.is_some_and(|id| !Record::path(dirs, &id).exists()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// The working tree around `dir`, which has no link in it, unless a sandbox could have written it.
pub(crate) fn trusted_repo(dirs: &Dirs, dir: &Path) -> Result<Option<Repo>> {
    ensure!(
        !st_os::files::canonical(dirs.state.join("runs")).is_ok_and(|runs| dir.starts_with(runs)),
        "{} belongs to a contained run, so st runs no git there; give the run's id",
        dir.display()
    );
    Repo::around(dir)
}

fn all_dir(dirs: &Dirs) -> PathBuf {
    dirs.state.join("starts")
}

fn folder(repo: &Repo) -> String {
    sha256(repo.top.as_os_str().as_encoded_bytes())
}
