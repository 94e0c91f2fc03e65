//! One look at a subject's work. It writes only under st's own directory.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use st_core::digest::sha256;
use st_core::review::{Checkout, Diff, DiffLine, LineKind, SubjectKind};
use st_core::text::one_line;
use st_git::Repo;
use st_git::diff::Change;
use st_git::snapshot::Snapshot;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_run::plan::Plan;
use st_run::store::RunDir;
use st_run::work::{Collected, Vault, Work};
use st_term::record::Record;

use crate::start::{self, Start};
use crate::subject::Subject;

/// A list of paths names this many and counts the rest.
const NAMED: usize = 20;

pub struct Review {
    pub diff: Diff,
    pub(crate) seen: Seen,
    repo: Repo,
    /// One for each of `diff.files`.
    changes: Vec<Change>,
    /// The tree of the last look, and what has changed since.
    last: Option<(String, Vec<Change>)>,
    mark: PathBuf,
    /// A contained run's piece.
    work: Option<Work>,
}

/// The two sides of a diff that someone has looked at.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub from: String,
    pub tree: String,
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
struct Sides {
    repo: Repo,
    from: String,
    snapshot: Snapshot,
    /// With no files yet.
    diff: Diff,
    mark: PathBuf,
    work: Option<Work>,
}

impl Review {
    /// `part` picks a piece of a contained run's work.
    pub fn of(dirs: &Dirs, subject: &Subject, part: Option<&str>) -> Result<Self> {
        let sides = match subject {
            Subject::Run(run) => run_sides(run, part)?,
            _ if part.is_some() => bail!("only a contained run's work has parts"),
            _ => file_sides(dirs, subject, None)?,
        };
        let Sides { repo, from, snapshot, mut diff, mark, work } = sides;
        let changes = repo.changes(&from, &snapshot.tree)?;
        let last = Seen::load(&mark)?.and_then(|last| {
            repo.changes(&last.tree, &snapshot.tree).ok().map(|since| (last.tree, since))
        });
        let since = last.iter().flat_map(|(_, since)| since);
        let new: HashSet<_> = since.map(|change| &change.file.path).collect();
        diff.files = changes.iter().map(|change| change.file.clone()).collect();
        for file in &mut diff.files {
            file.new = new.contains(&file.path);
            file.untracked = snapshot.untracked.contains(&file.path);
        }
        diff.notes
            .extend(listed(&snapshot.left_out).into_iter().map(|it| format!("not shown: {it}")));
        if diff.files.iter().any(|file| file.submodule) {
            diff.notes.push("a submodule shows only which commit it is at".into());
        }
        diff.branch = snapshot.branch.filter(|_| work.is_none());
        diff.id = sha256(format!("{} {from} {}", mark.display(), snapshot.tree));
        let seen = Seen { from, tree: snapshot.tree };
        Ok(Self { diff, seen, repo, changes, last, mark, work })
    }

    /// The next look says what is new since this one, and `st merge` takes no more than this.
    pub fn mark_seen(&self) -> Result<()> {
        match Seen::load(&self.mark)?.as_ref() == Some(&self.seen) {
            true => Ok(()),
            false => self.seen.save(&self.mark),
        }
    }

    pub fn follows_a_look(&self) -> bool {
        self.mark.exists()
    }

    /// Leaves only what has changed since the last look, if there was one.
    pub fn since_last_look(mut self) -> Self {
        if let Some((tree, since)) = self.last.take() {
            let new =
                |change: &Change| st_core::review::ChangedFile { new: true, ..change.file.clone() };
            self.diff.files = since.iter().map(new).collect();
            (self.seen.from, self.changes) = (tree, since);
        }
        self
    }

    pub fn patch(&self, exact: bool) -> Command {
        self.repo.patch(&self.seen.from, &self.seen.tree, exact)
    }

    /// The hunks of `diff.files[index]`. A binary file has none.
    pub fn lines(&self, index: usize) -> Result<Vec<DiffLine>> {
        let Change { file, before, after } = self.changes.get(index).context("no such file")?;
        if file.submodule {
            let line = |kind, id: &Option<String>| {
                Some(DiffLine { kind, number: 1, text: format!("At {}", id.as_ref()?), new: false })
            };
            let both = [line(LineKind::Removed, before), line(LineKind::Added, after)];
            return Ok(both.into_iter().flatten().collect());
        }
        let mut lines = self.repo.hunks(before.as_deref(), after.as_deref())?;
        let mut since = self.last.iter().flat_map(|(_, since)| since);
        if let Some(since) = since.find(|it| it.file.path == file.path && !it.file.submodule) {
            let fresh = self.repo.hunks(since.before.as_deref(), since.after.as_deref())?;
            let is_added = |line: &DiffLine| line.kind == LineKind::Added;
            let numbers: HashSet<_> =
                fresh.into_iter().filter(is_added).map(|it| it.number).collect();
            lines
                .iter_mut()
                .for_each(|line| line.new = is_added(line) && numbers.contains(&line.number));
        }
        Ok(lines)
    }

    /// Gives the owner the very commit of a contained run that this shows. Returns its branch.
    pub fn apply(&self, dirs: &Dirs) -> Result<String> {
        let work = self.work.as_ref().context("there is no contained run's work to apply")?;
        let run = RunDir::open(dirs, &self.diff.name)?;
        let plan = Plan::of(&run)?;
        Ok(Vault::open(&run, &plan)?.apply(work)?.branch)
    }
}

/// The totals of a terminal's diff. Nothing is kept, and it does not count as a look.
pub fn count(dirs: &Dirs, subject: &Subject) -> Result<Checkout> {
    let scratch = tempfile::tempdir()?;
    let Sides { repo, from, snapshot, diff, .. } = file_sides(dirs, subject, Some(scratch.path()))?;
    let changes = repo.changes(&from, &snapshot.tree)?;
    let total = |lines: fn(&Change) -> u32| changes.iter().map(lines).fold(0, u32::saturating_add);
    Ok(Checkout {
        branch: snapshot.branch,
        worktree: (diff.kind == SubjectKind::Worktree).then_some(diff.name),
        files: total(|_| 1),
        added: total(|change| change.file.added),
        removed: total(|change| change.file.removed),
    })
}

/// Each path with its reason, and a count of those past the first few.
pub(crate) fn listed(paths: &[(String, &str)]) -> Vec<String> {
    let named = paths.iter().take(NAMED).map(|(path, why)| format!("{} ({why})", one_line(path)));
    named.chain((paths.len() > NAMED).then(|| format!("{} more", paths.len() - NAMED))).collect()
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

fn file_sides(dirs: &Dirs, subject: &Subject, scratch: Option<&Path>) -> Result<Sides> {
    let storing = |repo: Repo, dir: &Path| {
        let repo = repo.storing_in(&dir.join("objects"))?;
        scratch.map_or(Ok(repo.clone()), |scratch| repo.storing_in(scratch))
    };
    match subject {
        Subject::Run(_) => bail!("a contained run's files are read only in its sandbox"),
        Subject::Terminal { id, name, cwd } => {
            let cwd = fs::canonicalize(cwd)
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
            let from = worktree.base_at(&repo, snapshot.head.as_deref());
            (diff.base, diff.target) = (Some(from.clone()), worktree.target.clone());
            diff.terminal = worktree.terminals(dirs).into_iter().next().map(|record| record.id);
            Ok(Sides { repo, from, snapshot, diff, mark: Seen::path(&dir), work: None })
        }
    }
}

fn run_sides(run: &RunDir, part: Option<&str>) -> Result<Sides> {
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
    let (repo, from) = (Repo::own(&run.vault()), plan.repository.base.clone());
    let commit = piece.map_or(&from, |piece| &piece.commit);
    (diff.base, diff.notes) = (Some(from.clone()), problems);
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
