//! Merging a worktree's reviewed work into the branch that it began from.

use anyhow::{Context, Result, bail, ensure};
use st_core::listing::Listing;
use st_core::review::MergeResult;
use st_core::text::one_line;
use st_git::merge::{Merge, Merged};
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_term::environment::Environment;

use crate::review::{Review, Seen, listed};
use crate::worktree::Worktree;

const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// The most conflicting files that are named.
const MAX_CONFLICTS: usize = 50;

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
            worktree.base = work.clone();
            let follow = || {
                if let Some(repo) = worktree.open()?.filter(|_| work != head) {
                    repo.adopt(&head, &work)?;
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
    ensure!(repository.tree(Some(&base))? != snapshot.tree, "{name} has no changes to merge");
    let seen = match order.review {
        Some(review) => Some(review.seen.clone()),
        None => Seen::load(&Seen::path(&worktree.dir(dirs)))?,
    };
    ensure!(
        seen.is_none_or(|seen| seen.tree == snapshot.tree && seen.from == base),
        "{name} has changed since it was reviewed; look at its diff again, then merge"
    );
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
