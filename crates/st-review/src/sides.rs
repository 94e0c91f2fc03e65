//! What a subject's work is compared with, and what was last seen of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
#[cfg(unix)]
use st_core::digest::sha256;
use st_core::review::{Diff, SubjectKind};
use st_git::Repo;
use st_git::snapshot::Snapshot;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
#[cfg(unix)]
use st_run::plan::Plan;
#[cfg(unix)]
use st_run::store::RunDir;
#[cfg(unix)]
pub(crate) use st_run::work::Work;
#[cfg(unix)]
use st_run::work::{Collected, Vault};
#[cfg(unix)]
use st_term::record::Record;

use crate::start::{self, Start};
use crate::subject::Subject;

/// There are no contained runs.
#[cfg(windows)]
pub(crate) enum Work {}

/// The two sides of a diff that someone has looked at.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub from: String,
    pub tree: String,
    /// The files that it named as being in the commits alone.
    pub only_in_history: Vec<String>,
    /// The tree of the last look that showed lines, or else of the first look.
    pub read: String,
}

impl Stored for Seen {
    const VERSION: u32 = 1;
}

impl Seen {
    pub fn path(dir: &Path) -> PathBuf {
        dir.join("seen.json")
    }
}

/// The two sides, before they are compared.
pub(crate) struct Sides {
    pub repo: Repo,
    pub from: String,
    pub snapshot: Snapshot,
    /// With no files yet.
    pub diff: Diff,
    pub mark: PathBuf,
    pub work: Option<Work>,
}

fn empty_diff(kind: SubjectKind, name: &str) -> Diff {
    Diff {
        id: String::new(),
        kind,
        name: name.into(),
        base: None,
        branch: None,
        target: None,
        terminal: None,
        part: None,
        parts: Vec::new(),
        files: Vec::new(),
        notes: Vec::new(),
    }
}

/// With `scratch`, what it reads is kept only there.
pub(crate) fn file_sides(dirs: &Dirs, subject: &Subject, scratch: Option<&Path>) -> Result<Sides> {
    let storing = |repo: Repo, dir: &Path| {
        let repo = repo.storing_in(&dir.join("objects"))?;
        scratch.map_or(Ok(repo.clone()), |scratch| repo.storing_in(scratch))
    };
    match subject {
        #[cfg(unix)]
        Subject::Run(_) => anyhow::bail!("a contained run's files are read only in its sandbox"),
        Subject::Terminal { id, name, cwd } => {
            let cwd = st_os::files::canonical(cwd)
                .with_context(|| format!("the directory of {name}, {cwd:?}, is gone"))?;
            let repo = start::trusted_repo(dirs, &cwd)?.with_context(|| {
                format!("{name} is in {cwd:?}, which is in no git repository, so st cannot tell what changed")
            })?;
            let (start, dir) = Start::of(dirs, id, &repo)?;
            let repo = storing(repo.without_its_filters()?, &dir)?;
            let mut diff = empty_diff(SubjectKind::Terminal, name);
            (diff.base, diff.terminal) = (start.commit, Some(id.clone()));
            if !start.is_exact {
                let note = "st did not see these files when the terminal began, so earlier uncommitted changes show too";
                diff.notes.push(note.into());
            }
            let (snapshot, mark) = (repo.snapshot()?, Seen::path(&dir));
            Ok(Sides { repo, from: start.tree, snapshot, diff, mark, work: None })
        }
        Subject::Worktree(worktree) => {
            let (dir, opened) = (worktree.dir(dirs), worktree.open()?);
            let mut diff = empty_diff(SubjectKind::Worktree, &worktree.name);
            let is_there = opened.is_some();
            let repo = storing(opened.map_or_else(|| worktree.open_repository(), Ok)?, &dir)?;
            let snapshot = match is_there {
                true => repo.snapshot()?,
                false => {
                    diff.notes
                        .push("its directory was deleted, so this is what its branch has".into());
                    worktree.snapshot_of_branch(&repo)?
                }
            };
            if scratch.is_none() && worktree.lock(dirs).is_err() {
                diff.notes.push("it is being merged or discarded; look again in a moment".into());
            }
            let from = worktree.base_at(&repo, snapshot.head.as_deref());
            (diff.base, diff.target) = (Some(from.clone()), worktree.target.clone());
            diff.terminal = worktree.terminals(dirs).into_iter().next().map(|record| record.id);
            Ok(Sides { repo, from, snapshot, diff, mark: Seen::path(&dir), work: None })
        }
    }
}

#[cfg(unix)]
pub(crate) fn run_sides(run: &RunDir, part: Option<&str>) -> Result<Sides> {
    let plan = Plan::of(run)?;
    let vault = Vault::open(run, &plan)?;
    let Collected { work, problems } = vault.collect()?;
    let pieces = vault.unmerged(&work);
    let mut diff = empty_diff(SubjectKind::Run, run.id());
    diff.parts = pieces.iter().map(|piece| piece.name.clone()).collect();
    let piece = match part {
        None => pieces.first().copied(),
        Some(part) => Some(work.iter().find(|piece| piece.name == part).with_context(|| {
            format!("run {} has no part {part:?}; it has {:?}", run.id(), diff.parts)
        })?),
    };
    let (repo, base) = (Repo::own(&run.vault()), &plan.repository.base);
    let from = piece.map_or_else(|| base.clone(), |piece| vault.start_of(piece));
    let commit = piece.map_or(base, |piece| &piece.commit);
    (diff.base, diff.notes) = (Some(base.clone()), problems);
    diff.part = piece.map(|piece| piece.name.clone());
    let mut terminals = Record::live(run.dirs()).into_iter();
    diff.terminal = terminals.find(|it| it.run_id.as_deref() == Some(run.id())).map(|it| it.id);
    let mark =
        run.path().join(format!("seen-{}.json", sha256(diff.part.as_deref().unwrap_or("root"))));
    Ok(Sides {
        snapshot: repo.snapshot_of(commit.clone(), "")?,
        repo,
        from,
        diff,
        mark,
        work: piece.cloned(),
    })
}

/// Returns the branch.
#[cfg(unix)]
pub(crate) fn apply(dirs: &Dirs, run: &str, work: &Work) -> Result<String> {
    let run = RunDir::open(dirs, run)?;
    let plan = Plan::of(&run)?;
    let vault = Vault::open(&run, &plan)?;
    Ok(vault.apply(work, &vault.destination(None)?)?.branch)
}

#[cfg(windows)]
pub(crate) fn apply(_dirs: &Dirs, _run: &str, work: &Work) -> Result<String> {
    match *work {}
}
