//! Removing a worktree and its branch, and keeping under a ref all that git can keep.

use anyhow::{Context, Result, ensure};
use st_core::digest::sha256;
use st_core::listing::Listing;
use st_core::review::{Losses, counted};
use st_core::text::one_line;
use st_git::Repo;
use st_os::dirs::Dirs;
use st_term::record::Record;

use crate::review::listed;
use crate::worktree::Worktree;

/// All that a worktree holds.
struct Holdings {
    losses: Losses,
    /// Its head, its branch, and the commits that only its own records lead to.
    tips: Vec<String>,
    tree: Option<String>,
    staged: Option<String>,
}

pub fn losses(worktree: &Worktree) -> Result<Losses> {
    if is_all_gone(worktree) {
        let (name, place) = (&worktree.name, worktree.repository.display());
        let record =
            format!("st's record of {name}, and no file: its repository is no longer at {place}");
        return Ok(Losses { for_good: vec![one_line(&record)], ..Losses::default() });
    }
    let scratch = tempfile::tempdir()?;
    let look = |repo: Repo| repo.storing_in(scratch.path());
    let (repository, opened) =
        (look(worktree.open_repository()?)?, worktree.open()?.map(look).transpose()?);
    Ok(holdings(worktree, &repository, opened.as_ref())?.losses)
}

/// The terminals that have to end first. Without `force`, their agents must be at rest.
pub fn terminals_to_end(
    dirs: &Dirs,
    listing: &Listing,
    worktree: &Worktree,
    force: bool,
) -> Result<Vec<Record>> {
    drop(worktree.lock(dirs)?);
    if !is_all_gone(worktree) {
        let all = worktree.open_repository()?.worktrees()?;
        ensure!(
            !all.iter().any(|it| it.path == worktree.path && it.is_locked),
            "{} is locked; run git worktree unlock {}",
            worktree.name,
            worktree.path.display()
        );
    }
    let terminals = worktree.terminals(dirs);
    worktree.ensure_at_rest(listing, if force { &terminals } else { &[] })?;
    Ok(terminals)
}

/// `agreed` is the `id` of the losses that the person accepted, or `None` for any. Gives the ref
/// that keeps the work, if there was any.
pub fn discard(dirs: &Dirs, worktree: &Worktree, agreed: Option<&str>) -> Result<Option<String>> {
    let _only_one = worktree.lock(dirs)?;
    if is_all_gone(worktree) {
        return worktree.forget(dirs).map(|()| None);
    }
    let (repository, opened) = (worktree.open_repository()?, worktree.open()?);
    let Holdings { losses, tips, tree, staged } = holdings(worktree, &repository, opened.as_ref())?;
    ensure!(
        agreed.is_none_or(|agreed| agreed == losses.id),
        "what would be lost has changed, so {} was kept; look again",
        worktree.name
    );
    let mut reference = None;
    if let Some(tree) = tree.filter(|_| !losses.recoverable.is_empty()) {
        let name = format!("refs/st/discarded/{}-{}", worktree.name, st_os::random::name::<4>()?);
        repository.keep(&name, &tree, &tips, staged.as_deref())?;
        reference = Some(name);
    }
    if opened.is_some() || repository.worktrees()?.iter().any(|it| it.path == worktree.path) {
        repository.remove_worktree(&worktree.path).with_context(|| {
            let kept = reference.as_ref().map(|name| format!(" (its work is in {name})"));
            format!("cannot remove {}{}", worktree.path.display(), kept.unwrap_or_default())
        })?;
    }
    if !Worktree::all(dirs).0.iter().any(|other| {
        other.repository == worktree.repository && other.target.as_ref() == Some(&worktree.branch)
    }) {
        repository.delete_branch(&worktree.branch);
    }
    worktree.forget(dirs).map(|()| reference)
}

fn is_all_gone(worktree: &Worktree) -> bool {
    !worktree.path.exists() && !worktree.repository.join(".git").exists()
}

fn holdings(worktree: &Worktree, repository: &Repo, opened: Option<&Repo>) -> Result<Holdings> {
    let on_record = repository.worktrees()?.into_iter().find(|it| it.path == worktree.path);
    let head = on_record.and_then(|it| repository.commit(&it.head?));
    let mut tips: Vec<_> = head.into_iter().chain(repository.tip(&worktree.branch)).collect();
    tips.dedup();
    let mut known = Vec::from_iter(repository.commit(worktree.merged_up_to(repository)));
    known.extend(worktree.target.as_ref().and_then(|target| repository.tip(target)));
    if tips.is_empty() {
        tips.extend(known.first().cloned());
    }
    let committed = repository.tree(tips.first().map(String::as_str))?;
    // git keeps the index and the reflog of a directory that was deleted.
    let own = opened.cloned().or_else(|| repository.with_records_of(&worktree.path));
    let mut stray = own.as_ref().map(Repo::stray_commits).transpose()?.unwrap_or_default();
    stray.retain(|commit| !tips.contains(commit));
    tips.extend(stray);
    let (mut recoverable, mut for_good) = (Vec::new(), Vec::new());
    let commits = if tips.is_empty() { 0 } else { repository.count_commits(&tips, &known)? };
    if commits > 0 {
        recoverable.push(format!("{} not merged", counted(commits, "commit")));
    }
    let mut tree = committed.clone();
    if let Some(repo) = opened {
        let snapshot = repo.snapshot().with_context(|| {
            let name = &worktree.name;
            format!("st cannot tell what {name} holds; mend that, or delete its directory yourself")
        })?;
        let changes = repo.changes(&committed, &snapshot.tree)?.into_iter();
        let changed: Vec<_> = changes.map(|change| (change.file.path, "not committed")).collect();
        recoverable.extend(listed(&changed));
        for_good = [snapshot.left_out, repo.beyond_snapshots(&worktree.repository)?].concat();
        let mut filtered = repo.lost_to_filters(&snapshot.tree, &worktree.repository);
        filtered.retain(|(path, _)| for_good.iter().all(|(listed, _)| listed != path));
        for_good.extend(filtered);
        tree = snapshot.tree;
    }
    if own.as_ref().is_some_and(Repo::has_submodule_histories) {
        for_good.push(("the submodules' histories".into(), "kept with this worktree"));
    }
    // A repository is the worst thing to lose, so it is never among those only counted.
    for_good.sort_by_key(|(_, why)| !why.contains("repository"));
    let staged = own.and_then(|repo| repo.staged_tree());
    let staged = staged.filter(|staged| *staged != committed && *staged != tree);
    recoverable.extend(staged.as_ref().map(|_| "what is staged".to_owned()));
    let id = sha256(format!("{} {for_good:?}", worktree.path.display()));
    let losses = Losses { recoverable, for_good: listed(&for_good), id };
    Ok(Holdings { losses, tree: (!tips.is_empty()).then_some(tree), tips, staged })
}
