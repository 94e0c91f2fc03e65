//! A working tree's files as a git tree, made with an index of st's own.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use st_os::files::path_from_bytes;
use st_os::subprocess::Subprocess;
use tempfile::TempDir;

use crate::repo::{Repo, spelled};
use crate::status::{self, State};

/// Past any of these, a file that is not committed or staged is left out.
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_TOTAL_BYTES: u64 = 512 << 20;
const MAX_UNTRACKED: usize = 10_000;

pub struct Snapshot {
    pub tree: String,
    /// `None` before the first commit.
    pub head: Option<String>,
    pub branch: Option<String>,
    pub untracked: HashSet<String>,
    /// The paths that `tree` lacks or has an earlier form of, each with the reason.
    pub left_out: Vec<(String, &'static str)>,
    pub has_conflicts: bool,
}

/// A copy of a working tree's index, which is deleted when it is dropped.
pub(crate) struct PrivateIndex<'a> {
    repo: &'a Repo,
    dir: TempDir,
}

impl<'a> PrivateIndex<'a> {
    pub fn of(repo: &'a Repo) -> Result<Self> {
        let index =
            Self { repo, dir: tempfile::tempdir().context("cannot make a temporary file")? };
        match copy_with_time(&repo.git_dir.join("index"), &index.path()) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).context("cannot copy git's index")
            }
            _ => Ok(index),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.dir.path().join("index")
    }

    fn git(&self) -> Subprocess {
        let settings = ["core.splitIndex=false", "index.skipHash=true", "core.safecrlf=false"];
        let git = self.repo.git().env("GIT_INDEX_FILE", self.path());
        git.args(settings.into_iter().flat_map(|setting| ["-c", setting]))
    }

    pub fn run(&self, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        self.repo.finish(self.git().args(arguments), input)?.bytes()
    }

    pub fn tree(&self) -> Result<String> {
        self.repo.finish(self.git().arg("write-tree"), Vec::new())?.text()
    }

    /// Brings it into line with the files.
    pub fn add_all(&self) -> Result<Snapshot> {
        let ask = [&status::ASK[..], &["--untracked-files=all"]].concat();
        let listed = self.run(&ask, Vec::new())?;
        let status = status::parse(&listed);
        let (mut deleted, mut changed) = (Vec::new(), Vec::new());
        let (mut untracked, mut left_out) = (HashSet::new(), Vec::new());
        let mut room = MAX_TOTAL_BYTES;
        for &(state, path) in &status.entries {
            let obstacle = match state {
                State::Staged | State::Ignored => continue,
                State::Deleted => {
                    deleted.extend([path, b"\0"].concat());
                    continue;
                }
                State::Untracked if path.ends_with(b"/") => Some("a repository of its own"),
                State::Untracked if untracked.len() >= MAX_UNTRACKED => {
                    Some("past the first 10,000 untracked files")
                }
                _ => obstacle(&self.repo.top.join(path_from_bytes(path)), &mut room),
            };
            match obstacle {
                Some(why) => left_out.push((spelled(path), why)),
                None => {
                    changed.extend([path, b"\0"].concat());
                    untracked.extend((state == State::Untracked).then(|| spelled(path)));
                }
            }
        }
        if !deleted.is_empty() {
            self.run(&["update-index", "--force-remove", "-z", "--stdin"], deleted)?;
        }
        if !changed.is_empty() {
            self.run(
                &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
                changed,
            )?;
        }
        Ok(Snapshot {
            tree: self.tree()?,
            has_conflicts: status.entries.iter().any(|(state, _)| *state == State::Conflicted),
            head: status.head,
            branch: status.branch,
            untracked,
            left_out,
        })
    }
}

impl Repo {
    /// Committed, staged, changed and untracked files alike. Ignored ones are not in it.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let taken = PrivateIndex::of(self)?.add_all();
        taken.with_context(|| format!("cannot read the files in {}", self.top.display()))
    }

    /// A commit's files, in place of a working tree that is gone.
    pub fn snapshot_of(&self, commit: String, branch: &str) -> Result<Snapshot> {
        Ok(Snapshot {
            tree: self.tree(Some(&commit))?,
            head: Some(commit),
            branch: Some(branch.into()),
            untracked: HashSet::new(),
            left_out: Vec::new(),
            has_conflicts: false,
        })
    }
}

/// git trusts a file's time only if the index is younger, so a copy must not look younger than it is.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = File::open(from)?;
    let mut to = File::create(to)?;
    io::copy(&mut from, &mut to)?;
    to.set_modified(from.metadata()?.modified()?)
}

/// Why the file cannot be taken. If it can, its size is taken from `room`.
fn obstacle(path: &Path, room: &mut u64) -> Option<&'static str> {
    let found = fs::symlink_metadata(path).ok().filter(|it| !it.is_dir() && !it.is_symlink())?;
    if !found.is_file() || File::open(path).is_err() {
        Some("not readable")
    } else if found.len() > MAX_FILE_BYTES {
        Some("over 64 MiB")
    } else if found.len() > *room {
        Some("past the first 512 MiB of changed files")
    } else {
        *room -= found.len();
        None
    }
}
