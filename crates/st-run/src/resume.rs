//! Making a stopped run ready to go on: a home as planned, with only the conversation and the work
//! carried over. What else was in the home and in `/tmp` is set aside, where no sandbox sees it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use st_os::dirs::create_private;
use st_os::stored::Stored;

use crate::conversation;
use crate::plan::Plan;
use crate::status::{Launch, Receipt, Status};
use crate::store::RunDir;

/// A repository that the agent made is looked for this far down, among this many entries each time.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 200;

/// Returns the receipt of the stop. After a failure the run is still stopped, and can be tried again.
pub(crate) fn prepare(run: &RunDir, plan: &Plan) -> Result<Receipt> {
    let receipt = Receipt::of(run)?.filter(|receipt| receipt.status == Status::Stopped);
    let receipt = receipt.with_context(|| format!("run {} has not stopped", run.id()))?;
    plan.check_etc(run)?;
    let [home, tmp, next] = ["home", "tmp", "next-home"].map(|name| run.mount().join(name));
    let aside = first_free(&run.mount().join("earlier"))?;
    if next.exists() {
        fs::rename(&next, aside.join("unfinished"))?;
    }
    // The sandbox may have taken its owner's permissions from these.
    for dir in [&home, &tmp] {
        fs::set_permissions(dir, fs::Permissions::from_mode(0o700))?;
    }
    create_private(&next)?;
    conversation::carry_over(run, plan, &next).context("cannot carry the conversation over")?;
    plan.write_home(run, &next)?;
    for (dir, name) in [(&home, "home"), (&tmp, "tmp")] {
        let old = aside.join(name);
        fs::rename(dir, &old)?;
        if *dir == home {
            fs::rename(&next, dir)?
        } else {
            create_private(dir)?
        }
        move_repositories(&old, dir)?;
    }
    Ok(receipt)
}

/// Finishes an exchange of directories that a crash cut short.
pub(crate) fn recover(run: &RunDir) -> Result<()> {
    let [home, tmp, next] = ["home", "tmp", "next-home"].map(|name| run.mount().join(name));
    if !home.exists() {
        fs::rename(next, &home).with_context(|| format!("{} is gone", home.display()))?;
    }
    create_private(&tmp)?;
    Ok(())
}

/// Puts the earlier launch and receipt away. At no moment does the run look as if it never started.
pub(crate) fn replace_launch(run: &RunDir, launch: &Launch) -> Result<()> {
    let _lock = run.lock("stop")?;
    ensure!(run.receipt_file().exists(), "run {} has been resumed already", run.id());
    let earlier = first_free(&run.path().join("earlier"))?;
    fs::copy(run.launch_file(), earlier.join("launch.json"))?;
    launch.save(&run.launch_file())?;
    Ok(fs::rename(run.receipt_file(), earlier.join("stop.json"))?)
}

fn first_free(parent: &Path) -> Result<PathBuf> {
    let taken = (1..).take_while(|number: &u32| parent.join(number.to_string()).exists()).count();
    let dir = parent.join((taken + 1).to_string());
    create_private(&dir)?;
    Ok(dir)
}

/// The agent's own worktrees and clones are work. Hidden directories are where programs look for
/// settings, so those stay behind.
fn move_repositories(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        let is_hidden = name.as_encoded_bytes().starts_with(b".") || name == "node_modules";
        if !is_hidden && holds_repository(&path, MAX_DEPTH) && !to.join(&name).exists() {
            // One that cannot be moved is still among what was set aside.
            let _ = fs::rename(&path, to.join(name));
        }
    }
    Ok(())
}

fn holds_repository(dir: &Path, depth: usize) -> bool {
    let mut entries = std::iter::once_with(|| fs::read_dir(dir)).flatten().flatten().flatten();
    depth > 0
        && dir.symlink_metadata().is_ok_and(|found| found.is_dir())
        && (dir.join(".git").symlink_metadata().is_ok()
            || entries.by_ref().take(MAX_ENTRIES).any(|it| holds_repository(&it.path(), depth - 1)))
}
