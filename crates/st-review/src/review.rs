//! One look at a subject's work. It writes only under st's own directory.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use st_core::digest::sha256;
use st_core::review::{Checkout, Diff, DiffLine, LineKind, SubjectKind};
use st_core::text::one_line;
use st_git::Repo;
use st_git::diff::Change;
use st_os::dirs::Dirs;
use st_os::stored::Stored;

use crate::sides::{Seen, Sides, Work, file_sides};
use crate::subject::Subject;

/// A list of paths names this many and counts the rest.
const NAMED: usize = 20;

pub struct Review {
    pub diff: Diff,
    pub(crate) seen: Seen,
    repo: Repo,
    /// What `changes` are from.
    from: String,
    /// One for each of `diff.files`.
    changes: Vec<Change>,
    /// The tree of the last look, and what has changed since.
    last: Option<(String, Vec<Change>)>,
    mark: PathBuf,
    /// A contained run's piece.
    work: Option<Work>,
}

impl Review {
    /// `part` picks a piece of a contained run's work.
    pub fn of(dirs: &Dirs, subject: &Subject, part: Option<&str>) -> Result<Self> {
        let sides = match subject {
            #[cfg(unix)]
            Subject::Run(run) => crate::sides::run_sides(run, part)?,
            _ if part.is_some() => bail!("only a contained run's work has parts"),
            _ => file_sides(dirs, subject, None)?,
        };
        let Sides { repo, from, snapshot, mut diff, mark, work } = sides;
        let changes = repo.changes(&from, &snapshot.tree)?;
        let last = Seen::load(&mark)?.and_then(|last| {
            repo.changes(&last.read, &snapshot.tree).ok().map(|since| (last.read, since))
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
        let only_in_history = match (&snapshot.head, &diff.target) {
            (Some(head), Some(target)) => {
                repo.only_in_history(&from, head, &snapshot.tree, target)?
            }
            _ => Vec::new(),
        };
        if !only_in_history.is_empty() {
            diff.notes.push(format!(
                "its commits also have {}, since removed; a merge keeps that in the history, and a \
                 squash does not",
                named(&only_in_history)
            ));
        }
        diff.branch = snapshot.branch.filter(|_| work.is_none());
        diff.id =
            sha256(format!("{} {from} {} {only_in_history:?}", mark.display(), snapshot.tree));
        let seen = Seen { from, read: snapshot.tree.clone(), tree: snapshot.tree, only_in_history };
        Ok(Self { diff, from: seen.from.clone(), seen, repo, changes, last, mark, work })
    }

    /// The next look says what is new since this one, and `st merge` takes no more than this.
    pub fn mark_seen(&self) -> Result<()> {
        self.mark(&self.seen)
    }

    /// For a look at the list of files alone, after which their lines are still new.
    pub fn mark_listed(&self) -> Result<()> {
        let read = self.last.as_ref().map_or(&self.seen.tree, |(tree, _)| tree).clone();
        self.mark(&Seen { read, ..self.seen.clone() })
    }

    fn mark(&self, seen: &Seen) -> Result<()> {
        match Seen::load(&self.mark)?.as_ref() == Some(seen) {
            true => Ok(()),
            false => seen.save(&self.mark),
        }
    }

    pub fn follows_a_look(&self) -> bool {
        self.mark.exists()
    }

    /// Leaves only what has changed since the last look, if there was one.
    pub fn since_last_look(mut self) -> Self {
        if let Some((tree, since)) = self.last.clone() {
            let new =
                |change: &Change| st_core::review::ChangedFile { new: true, ..change.file.clone() };
            self.diff.files = since.iter().map(new).collect();
            (self.from, self.changes) = (tree, since);
        }
        self
    }

    pub fn patch(&self, exact: bool) -> Command {
        self.repo.patch(&self.from, &self.seen.tree, exact)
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
        crate::sides::apply(dirs, &self.diff.name, work)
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

pub(crate) fn named(paths: &[String]) -> String {
    let first = one_line(&paths[..paths.len().min(NAMED)].join(", "));
    match paths.len().saturating_sub(NAMED) {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}
