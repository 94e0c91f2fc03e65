//! Merging a worktree's reviewed work into the branch that it began from.

use anyhow::{Context, Result, bail, ensure};
use st_core::listing::Listing;
use st_core::review::MergeResult;
use st_core::text::one_line;
use st_git::Repo;
use st_git::diff::Change;
use st_git::merge::{Merge, Merged};
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_term::environment::Environment;

use crate::review::{Review, listed, named};
use crate::sides::Seen;
use crate::worktree::{PastMerge, Worktree};

const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// The most conflicting files that are named.
const MAX_CONFLICTS: usize = 50;
/// If all of these are undone, the work of earlier ones shows as unmerged too.
const MAX_MERGES: usize = 50;

pub struct Order<'a> {
    /// What the person was looking at. Without it, the last look that anyone had counts.
    pub review: Option<&'a Review>,
    pub squash: bool,
    pub message: Option<&'a str>,
    /// For the user's hooks.
    pub environment: &'a Environment,
}

pub fn merge(dirs: &Dirs, listing: &Listing, name: &str, order: &Order) -> Result<MergeResult> {
    let _only_one = Worktree::named(dirs, name)?.lock(dirs)?;
    let mut worktree = Worktree::named(dirs, name)?;
    let (merged, target, head) =
        attempt(dirs, listing, &worktree, order).context("nothing was merged")?;
    match merged {
        Merged::Conflict(mut files) => {
            files.truncate(MAX_CONFLICTS);
            let request = format!(
                "Your work conflicts with the branch {target}, in: {}. Commit your work, merge \
                 {target} into your branch, resolve the conflicts and commit. Do not push.",
                one_line(&files.join(", "))
            );
            Ok(MergeResult::Conflict { target, files, request })
        }
        Merged::Done { commit, work } => {
            worktree.merges.push(PastMerge { work: work.clone(), commit: commit.clone() });
            worktree.merges.drain(..worktree.merges.len().saturating_sub(MAX_MERGES));
            let follow = || {
                if let Some(repo) = worktree.open()?.filter(|_| work != head) {
                    repo.adopt(&head, &work, name)?;
                }
                worktree.store(dirs)
            };
            follow().with_context(|| {
                format!(
                    "{target} has the work, as {commit:.10}, but {name} still shows it as unmerged"
                )
            })?;
            Ok(MergeResult::Merged { target, commit })
        }
    }
}

/// Gives the target and the worktree's commit too.
fn attempt(
    dirs: &Dirs,
    listing: &Listing,
    worktree: &Worktree,
    order: &Order,
) -> Result<(Merged, String, String)> {
    let name = &worktree.name;
    if let Some(message) = order.message {
        ensure!(
            !message.trim().is_empty()
                && message.len() <= MAX_MESSAGE_BYTES
                && !message.contains('\0'),
            "a commit's message is text of 1 byte to 64 KiB"
        );
    }
    let target = worktree.target.as_deref().with_context(|| {
        format!("{name} began on no branch; commit its work, and run git merge {}", worktree.branch)
    })?;
    worktree.ensure_at_rest(listing, &[])?;
    let variables = &order.environment.variables;
    let repository = worktree.open_repository()?.with_variables(variables);
    let opened = worktree.open()?.map(|repo| repo.with_variables(variables));
    if let Some(what) = opened.as_ref().and_then(|repo| repo.unfinished()) {
        bail!("a {what} is in progress in {name}; have it finished or aborted first");
    }
    let snapshot = match &opened {
        Some(repo) => repo.snapshot()?,
        None => worktree.snapshot_of_branch(&repository)?,
    };
    ensure!(!snapshot.has_conflicts, "{name} has unresolved conflicts; have them resolved first");
    ensure!(
        snapshot.branch.as_deref() != Some(target),
        "{name} has {target} itself checked out; switch it back to {}",
        worktree.branch
    );
    ensure!(
        snapshot.left_out.is_empty(),
        "the diff does not show {}; commit, ignore or remove that",
        listed(&snapshot.left_out).join(", ")
    );
    let head = snapshot.head.with_context(|| format!("the branch of {name} has no commit"))?;
    let base = worktree.base_at(&repository, Some(&head));
    if repository.tree(Some(&base))? == snapshot.tree {
        ensure!(worktree.merges.is_empty(), "{target} already has all the work of {name}");
        bail!("{name} has no changes to merge");
    }
    let seen = match order.review {
        Some(review) => Some(review.seen.clone()),
        None => Seen::load(&Seen::path(&worktree.dir(dirs)))?,
    };
    ensure!(
        seen.as_ref().is_none_or(|seen| seen.tree == snapshot.tree && seen.from == base),
        "{name} has changed since it was reviewed; look at its diff again, then merge"
    );
    if !order.squash {
        let mut unseen = repository.only_in_history(&base, &head, &snapshot.tree, target)?;
        unseen
            .retain(|path| seen.as_ref().is_some_and(|seen| !seen.only_in_history.contains(path)));
        ensure!(
            unseen.is_empty(),
            "since it was reviewed, {name} has committed and removed {}, which would stay in the \
             history; squash to leave that out, or look at its diff again",
            named(&unseen)
        );
    }
    if let Some(opened) = &opened {
        ensure_submodules_follow(&repository, opened, &base, &snapshot.tree)?;
    }
    let merge = Merge {
        repository: &repository,
        worktree: opened.as_ref(),
        base: &base,
        tree: &snapshot.tree,
        head: &head,
        target,
        squash: order.squash,
        message: order.message,
        title: &worktree.title,
    };
    Ok((merge.carry_out()?, target.into(), head))
}

/// A worktree has its own copy of each submodule, and a merge brings no commit out of that.
fn ensure_submodules_follow(
    repository: &Repo,
    opened: &Repo,
    base: &str,
    tree: &str,
) -> Result<()> {
    for Change { file, after, .. } in repository.changes(base, tree)? {
        let within = |repo: &Repo| Repo::at(&repo.top.join(&file.path));
        let Some(commit) = after.filter(|_| file.submodule) else { continue };
        let Ok(theirs) = within(opened) else { continue };
        ensure!(
            theirs.is_on_a_remote(&commit)
                || within(repository).is_ok_and(|ours| ours.commit(&commit).is_some()),
            "the submodule {} is at {commit:.10}, which only this worktree has; push that, or fetch \
             it from {} into your own copy",
            one_line(&file.path),
            theirs.top.display()
        );
    }
    Ok(())
}
