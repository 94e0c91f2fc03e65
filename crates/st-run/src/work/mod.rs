//! The run's work, as branches in the vault. The git that reads a clone runs in a sandbox.

mod apply;
mod collect;

use std::process::{Command, Stdio};

use anyhow::Result;
use serde::Serialize;
use st_git::{Repo, plain_git};
use st_os::files::Lock;
use st_os::subprocess::Subprocess;

pub use self::apply::Applied;
use crate::plan::Plan;
use crate::store::RunDir;

/// One branch's worth of work.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Work {
    /// `root`, `worker-<id>`, `clone-<name>` or `other-files`. What else a clone held has
    /// `-branches/<name>` after that.
    pub name: String,
    pub commit: String,
}

/// What the vault holds, after a fresh look at every clone.
pub struct Collected {
    /// The root's first.
    pub work: Vec<Work>,
    /// Clones that could not be read. Their work may be missing or out of date.
    pub problems: Vec<String>,
}

/// The vault, locked against other processes that store work or hand out clones.
pub struct Vault<'a> {
    run: &'a RunDir,
    plan: &'a Plan,
    _lock: Lock,
}

impl<'a> Vault<'a> {
    pub fn open(run: &'a RunDir, plan: &'a Plan) -> Result<Self> {
        Ok(Self { run, plan, _lock: run.lock("vault")? })
    }

    /// Makes the vault's branches for `name` those of its latest bundle.
    fn record(&self, name: &str, references: Vec<(String, String)>) -> Result<()> {
        let side_prefix = format!("{name}-branches/");
        let (mut updates, mut has_result) = (String::new(), false);
        for (reference, commit) in references {
            let branch = match reference.strip_prefix("refs/st/branches/") {
                Some(side) if !side.contains('\0') => format!("{side_prefix}{side}"),
                None if reference == "refs/st/result" && commit != self.plan.repository.base => {
                    has_result = true;
                    name.to_owned()
                }
                _ => continue,
            };
            updates += &format!("update {}{branch}\0{commit}\0\0", self.prefix());
        }
        // Two steps, because git cannot replace `a` with `a/b` in one. The clone still has it all.
        let deletions: String = (self.branches()?.iter())
            .filter(|work| {
                work.name.starts_with(&side_prefix) || (work.name == name && !has_result)
            })
            .map(|work| format!("delete {}{}\0\0", self.prefix(), work.name))
            .collect();
        for commands in [deletions, updates].into_iter().filter(|commands| !commands.is_empty()) {
            self.git().args(["update-ref", "-z", "--stdin"]).input(commands).text()?;
        }
        Ok(())
    }

    fn list(&self) -> Result<Vec<Work>> {
        let (mut work, sides): (Vec<_>, Vec<_>) =
            self.branches()?.into_iter().partition(|work| !work.name.contains('/'));
        work.sort_by_key(|work| work.name != "root");
        // The root holds a copy of each worker's result.
        for side in sides {
            if !work.iter().any(|other| other.commit == side.commit) {
                work.push(side);
            }
        }
        Ok(work)
    }

    fn branches(&self) -> Result<Vec<Work>> {
        let prefix = self.prefix();
        let listing = self
            .git()
            .args(["for-each-ref", "--format=%(objectname) %(refname)", &prefix])
            .text()?;
        let parse = |line: &str| {
            let (commit, reference) = line.split_once(' ')?;
            Some(Work { name: reference.strip_prefix(&prefix)?.into(), commit: commit.into() })
        };
        Ok(listing.lines().filter_map(parse).collect())
    }

    /// `work` without the pieces that the root has merged.
    pub fn unmerged<'w>(&self, work: &'w [Work]) -> Vec<&'w Work> {
        let root = work.iter().find(|piece| piece.name == "root");
        let is_merged = |piece: &Work| {
            root.filter(|root| *root != piece).is_some_and(|root| {
                let ask = self.git().args(["merge-base", "--is-ancestor"]);
                ask.args([&piece.commit, &root.commit]).text().is_ok()
            })
        };
        work.iter().filter(|piece| !is_merged(piece)).collect()
    }

    /// What `work` is compared with: the commit that the run began with, or the empty tree for files
    /// that git did not track, which share no history with that.
    pub fn start_of(&self, work: &Work) -> String {
        let (vault, base) = (Repo::own(&self.run.vault()), &self.plan.repository.base);
        let is_unrelated = vault.merge_base(base, &work.commit).is_none();
        is_unrelated.then(|| vault.tree(None).ok()).flatten().unwrap_or_else(|| base.clone())
    }

    /// Prints everything by which `work` differs from its start.
    pub fn diff(&self, work: &Work, summary: bool) -> Command {
        self.git()
            .args(["-c", "core.attributesFile=/dev/null", "diff", "--no-ext-diff", "--no-textconv"])
            .arg(if summary { "--stat" } else { "--binary" })
            .args([&self.start_of(work), &work.commit, "--"])
            .with(|git| git.stderr(Stdio::inherit()))
            .into_command()
    }

    pub fn was_applied(&self, work: &Work) -> bool {
        let history = format!("--contains={}", work.commit);
        let marks =
            self.git().args(["for-each-ref", "--count=1", &history, "refs/applied/"]).text();
        marks.is_ok_and(|marks| !marks.is_empty())
    }

    fn mark_applied(&self, work: &Work) -> Result<()> {
        let mark = format!("refs/applied/{}", work.commit);
        self.git().args(["update-ref", &mark, &work.commit]).text().map(drop)
    }

    /// Where the work is in the vault, whose only other branch is the one the run started on.
    fn prefix(&self) -> String {
        self.prefix_beside(|branch| branch == self.plan.repository.branch_inside())
    }

    /// git cannot keep a branch `st` and also branches under `st/`.
    fn prefix_beside(&self, has_branch: impl Fn(&str) -> bool) -> String {
        let id = self.run.id();
        let separator = if has_branch("st") || has_branch(&format!("st/{id}")) { '-' } else { '/' };
        format!("refs/heads/st{separator}{id}/")
    }

    fn git(&self) -> Subprocess {
        plain_git(&self.run.vault())
    }
}
