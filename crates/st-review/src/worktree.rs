//! The record of a worktree that st made. It outlives the worktree's terminal.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::ids::TerminalId;
use st_core::listing::{Agent, Listing, State};
use st_core::review::WorktreeInfo;
use st_core::text::one_line;
use st_git::Repo;
use st_git::snapshot::Snapshot;
use st_os::dirs::Dirs;
use st_os::files::Lock;
use st_os::stored::Stored;
use st_term::record::Record;

const MAX_NAME_CHARS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub name: String,
    pub path: PathBuf,
    /// The working tree that it was made from.
    pub repository: PathBuf,
    pub branch: String,
    /// The commit that it began from.
    pub base: String,
    /// Oldest first.
    pub merges: Vec<PastMerge>,
    /// The branch that it is merged into.
    pub target: Option<String>,
    /// The subject of a commit for which the user gives no message.
    pub title: String,
    /// The terminal that it was made for.
    pub terminal: Option<TerminalId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastMerge {
    /// The worktree's commit.
    pub work: String,
    /// The target's commit that took it in.
    pub commit: String,
}

impl Stored for Worktree {
    const VERSION: u32 = 1;
}

/// `text` as a name that is fit for a directory, a branch and a terminal. It may be empty.
pub(crate) fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join("-").chars().take(MAX_NAME_CHARS).collect();
    name.trim_end_matches('-').into()
}

impl Worktree {
    pub(crate) fn all_dir(dirs: &Dirs) -> PathBuf {
        dirs.state.join("worktrees")
    }

    /// Holds its record, and what looking at it has stored.
    pub(crate) fn dir(&self, dirs: &Dirs) -> PathBuf {
        Self::all_dir(dirs).join(&self.name)
    }

    /// By name, with the reason for each record that cannot be read.
    pub fn all(dirs: &Dirs) -> (Vec<Self>, Vec<anyhow::Error>) {
        let (mut all, mut problems) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(Self::all_dir(dirs)).into_iter().flatten().flatten() {
            match entry.path().is_dir().then(|| Self::load(&entry.path().join("worktree.json"))) {
                Some(Ok(Some(found))) if entry.file_name() == *found.name => all.push(found),
                Some(Err(problem)) => problems.push(problem),
                _ => {}
            }
        }
        all.sort_by(|one, other| one.name.cmp(&other.name));
        (all, problems)
    }

    pub fn named(dirs: &Dirs, name: &str) -> Result<Self> {
        Self::all(dirs).0.into_iter().find(|it| it.name == name).with_context(|| {
            format!("there is no worktree \"{}\"; st worktrees lists them", one_line(name))
        })
    }

    pub fn store(&self, dirs: &Dirs) -> Result<()> {
        st_os::dirs::create_private(&self.dir(dirs))?;
        self.save(&self.dir(dirs).join("worktree.json"))
    }

    pub(crate) fn forget(&self, dirs: &Dirs) -> Result<()> {
        fs::remove_dir_all(self.dir(dirs)).context("cannot remove the worktree's record")
    }

    /// Held while it is merged or discarded.
    pub(crate) fn lock(&self, dirs: &Dirs) -> Result<Lock> {
        Lock::try_take(&self.dir(dirs).join("lock"))?
            .with_context(|| format!("{} is being merged or discarded; wait for that", self.name))
    }

    pub fn contains(&self, path: impl AsRef<Path>) -> bool {
        path.as_ref().starts_with(&self.path)
    }

    /// The live terminals that were started in it, oldest first.
    pub fn terminals(&self, dirs: &Dirs) -> Vec<Record> {
        let mut records = Record::live(dirs);
        records.retain(|record| self.contains(&record.cwd));
        records.sort_by_key(|record| record.started);
        records
    }

    pub fn info(&self, dirs: &Dirs) -> WorktreeInfo {
        WorktreeInfo {
            name: self.name.clone(),
            path: self.path.to_string_lossy().into(),
            repository: self.repository.to_string_lossy().into(),
            branch: self.branch.clone(),
            base: self.base.clone(),
            target: self.target.clone(),
            terminal: self.terminals(dirs).into_iter().next().map(|record| record.id),
            missing: !self.path.exists(),
        }
    }

    /// Fails while an agent is in the middle of a turn in it, unless its terminal is `spared`.
    pub(crate) fn ensure_at_rest(&self, listing: &Listing, spared: &[Record]) -> Result<()> {
        let is_busy = |agent: &Agent| {
            matches!(agent.state, State::Working | State::Waiting) || !agent.subagents.is_empty()
        };
        for terminal in &listing.terminals {
            let is_here = self.contains(&terminal.cwd) && terminal.exit_code.is_none();
            ensure!(
                !(is_here && terminal.agent.as_ref().is_some_and(is_busy))
                    || spared.iter().any(|record| record.id == terminal.id),
                "the agent in {} is still at work; let it finish its turn, or stop it",
                terminal.name
            );
        }
        for other in &listing.elsewhere {
            ensure!(
                !(other.cwd.as_ref().is_some_and(|cwd| self.contains(cwd))
                    && is_busy(&other.agent)),
                "an agent outside st (process {}) is still at work there; let it finish, or stop it",
                other.pid
            );
        }
        Ok(())
    }

    pub(crate) fn open_repository(&self) -> Result<Repo> {
        Repo::at(&self.repository).with_context(|| {
            format!("the repository of {} has moved or is gone; put it back", self.name)
        })
    }

    /// `None` if its directory has been deleted.
    pub(crate) fn open(&self) -> Result<Option<Repo>> {
        if !self.path.exists()
            && let Some(moved) = self
                .open_repository()?
                .worktrees()?
                .iter()
                .skip(1)
                .find(|it| it.branch.as_ref() == Some(&self.branch) && it.path.exists())
        {
            let (name, now, before) = (&self.name, moved.path.display(), self.path.display());
            bail!("{name} has moved; put it back with git worktree move {now} {before}");
        }
        let opened = self.path.exists().then(|| Repo::at(&self.path)).transpose();
        opened.with_context(|| format!("{} is damaged; try git worktree repair", self.name))
    }

    /// All that is left of a deleted worktree.
    pub(crate) fn snapshot_of_branch(&self, repository: &Repo) -> Result<Snapshot> {
        let tip = repository.tip(&self.branch).with_context(|| {
            let Self { name, branch, .. } = self;
            format!("the directory of {name} and its branch {branch} are gone; st discard {name} forgets it")
        })?;
        repository.snapshot_of(tip, &self.branch)
    }

    /// Its latest commit that has been merged, or else the one that it began from. A merge counts
    /// only while the target has it, since the user may have undone it.
    pub(crate) fn merged_up_to(&self, repo: &Repo) -> &str {
        let target = format!("refs/heads/{}", self.target.as_deref().unwrap_or_default());
        let standing = self.merges.iter().rfind(|merge| repo.is_ancestor(&merge.commit, &target));
        standing.map_or(&self.base, |merge| &merge.work)
    }

    /// The commit that its work is compared with. Later commits of its target that it has taken in
    /// are no work of its own.
    pub(crate) fn base_at(&self, repo: &Repo, head: Option<&str>) -> String {
        let base = self.merged_up_to(repo);
        let moved = head.filter(|head| *head != base).and_then(|head| {
            let shared = repo.merge_base(head, &format!("refs/heads/{}", self.target.as_ref()?))?;
            let holds =
                shared == base || repo.is_ancestor(&shared, base) && repo.is_ancestor(base, head);
            (!holds).then_some(shared)
        });
        moved.unwrap_or_else(|| base.into())
    }
}
