//! A device's worktrees, diffs, merges and discards.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use st_core::review::{DiffPage, SubjectKind};
use st_core::wire::{FailureCode, Reply};
use st_review::create::Source;
use st_review::discard;
use st_review::merge::{self, Order};
use st_review::review::Review;
use st_review::subject::Subject;
use st_review::worktree::Worktree;
use st_term::environment::login::{self, For};
use tokio::task::spawn_blocking;

use super::directories;
use super::failure::{DeviceResult, Failure};
use crate::hub::Hub;

/// The diffs that devices can go on reading. An older one has to be asked for again.
const MAX_OPEN: usize = 16;
/// A device is sent the first files, up to both of these, and a note for the rest.
const MAX_FILES: usize = 2000;
const MAX_PATH_BYTES: usize = 256 << 10;
/// A page ends at either of these, so that it holds up no keystroke.
const PAGE_LINES: usize = 400;
const PAGE_BYTES: usize = 48 << 10;

#[derive(Default)]
pub struct Reviews(Mutex<VecDeque<Arc<Review>>>);

impl Reviews {
    /// Only a look by a device that `may_act` counts as the user's.
    pub async fn open(
        &self,
        hub: &Hub,
        (kind, name): (SubjectKind, String),
        part: Option<String>,
        may_act: bool,
    ) -> DeviceResult {
        let (dirs, listing) = (hub.dirs().clone(), hub.fresh_listing().await);
        let look = move || {
            let subject = Subject::of_kind(&dirs, &listing, kind, &name)?;
            let review = Review::of(&dirs, &subject, part.as_deref())?;
            if may_act {
                review.mark_seen()?;
            }
            anyhow::Ok(review)
        };
        let review = spawn_blocking(look).await??;
        hub.recount();
        let (mut diff, mut bytes) = (review.diff.clone(), 0);
        let fitting = diff.files.iter().take(MAX_FILES).take_while(|file| {
            bytes += file.path.len() + file.from.as_ref().map_or(0, String::len);
            bytes <= MAX_PATH_BYTES
        });
        let fitting = fitting.count();
        let rest = diff.files.split_off(fitting).len();
        if rest > 0 {
            diff.notes.push(format!(
                "another {rest} changed files are not listed here; st diff has them all"
            ));
        }
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|other| other.diff.id != diff.id);
        open.push_front(Arc::new(review));
        open.truncate(MAX_OPEN);
        Ok(Reply::Diff { diff: diff.into() })
    }

    pub async fn page(&self, id: &str, file: u32, from: u32) -> DeviceResult {
        let review = self.find(id)?;
        let all = spawn_blocking(move || review.lines(file as usize)).await??;
        let (rest, mut bytes) = (all.len().saturating_sub(from as usize), 0);
        let lines = all.into_iter().skip(from as usize).take(PAGE_LINES).take_while(|line| {
            bytes += line.text.len();
            bytes <= PAGE_BYTES
        });
        let lines: Vec<_> = lines.collect();
        Ok(Reply::DiffPage { page: DiffPage { more: (rest - lines.len()) as u32, lines } })
    }

    pub async fn merge(
        &self,
        hub: &Hub,
        id: &str,
        squash: bool,
        message: Option<String>,
    ) -> DeviceResult {
        let (review, dirs) = (self.find(id)?, hub.dirs().clone());
        if review.diff.kind != SubjectKind::Worktree {
            return Err(Failure::invalid("Only a worktree that st made can be merged."));
        }
        let path = Worktree::named(&dirs, &review.diff.name)?.repository;
        let login = spawn_blocking(move || login::ask(&dirs, &path, For::Program)).await?;
        let (dirs, listing) = (hub.dirs().clone(), hub.fresh_listing().await);
        let merge = move || {
            let (message, environment) = (message.as_deref(), &login.environment);
            let order = Order { review: Some(&review), squash, message, environment };
            merge::merge(&dirs, &listing, &review.diff.name, &order)
        };
        let merge = spawn_blocking(merge).await??;
        hub.recount();
        Ok(Reply::Merge { merge })
    }

    pub async fn apply(&self, hub: &Hub, id: &str) -> DeviceResult {
        let (review, dirs) = (self.find(id)?, hub.dirs().clone());
        Ok(Reply::Applied { branch: spawn_blocking(move || review.apply(&dirs)).await?? })
    }

    pub fn find(&self, id: &str) -> DeviceResult<Arc<Review>> {
        let open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = open.iter().find(|review| review.diff.id == id).cloned();
        found.ok_or_else(|| {
            Failure::new(FailureCode::NotFound, "This diff is out of date. Refresh it.")
        })
    }
}

pub async fn worktrees(hub: &Hub) -> DeviceResult {
    let dirs = hub.dirs().clone();
    let list = move || Worktree::all(&dirs).0.iter().map(|it| it.info(&dirs)).collect();
    Ok(Reply::Worktrees { worktrees: spawn_blocking(list).await? })
}

pub async fn project(hub: &Hub, cwd: &str) -> DeviceResult {
    let (dirs, dir) = (hub.dirs().clone(), directories::resolve(cwd, &st_os::dirs::home()?));
    let read = move || Source::around(&dirs, &dir).map(|source| source.project(&dirs));
    Ok(Reply::Project { project: spawn_blocking(read).await?? })
}

pub async fn losses(hub: &Hub, name: &str) -> DeviceResult {
    let worktree = Worktree::named(hub.dirs(), name)?;
    Ok(Reply::Losses { losses: spawn_blocking(move || discard::losses(&worktree)).await?? })
}

pub async fn discard(hub: &Hub, name: &str, agreed: String) -> DeviceResult {
    let (dirs, listing) = (hub.dirs().clone(), hub.fresh_listing().await);
    let worktree = Worktree::named(&dirs, name)?;
    let check = {
        let (dirs, worktree, agreed) = (dirs.clone(), worktree.clone(), agreed.clone());
        move || {
            let is_same = discard::losses(&worktree)?.id == agreed;
            anyhow::ensure!(
                is_same,
                "What would be lost has changed, so nothing was discarded. Look again."
            );
            discard::terminals_to_end(&dirs, &listing, &worktree, true)
        }
    };
    for terminal in spawn_blocking(check).await?? {
        super::terminals::end(hub, &terminal.id).await?;
    }
    let kept = spawn_blocking(move || discard::discard(&dirs, &worktree, Some(&agreed))).await??;
    Ok(Reply::Discarded { kept })
}
