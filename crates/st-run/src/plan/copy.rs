//! st's private copy of a pinned program, which is what a sandbox runs.
//!
//! Its bytes are hashed after they are copied, and again after a reboot or any change to its files.
//! So an update of the installed program reaches no run, not even one that loads files as it goes.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use st_os::dirs::{Dirs, create_private};
use st_os::files::{Durability, Lock};
use st_os::stored::Stored;
use st_sandbox::{Bind, FileStamp};

use super::Plan;
use super::binary::Binary;
use super::listing::{Listing, Part};
use crate::store::RunDir;
use crate::{cache, file_hash, places};

/// A copy that no run plans goes when another is made, unless it was used this recently.
const KEPT_UNUSED: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct VerifiedCopy {
    pub bind: Bind,
    /// Of the file that its command line begins with.
    pub stamp: FileStamp,
}

/// The state of a copy's files when they had the planned hash.
#[derive(PartialEq, Serialize, Deserialize)]
struct Verified {
    /// A power cut can lose a file's contents and keep its stamp.
    boot_id: String,
    stamp: String,
}

impl Stored for Verified {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Cached;
}

impl Plan {
    /// Makes the copy if there is none, or if it has been changed.
    pub(crate) fn verified_copy(&self, dirs: &Dirs) -> Result<VerifiedCopy> {
        let (binary, all) = (&self.binary, cache::directory(dirs).join("programs"));
        let dir = all.join(&binary.blake3);
        create_private(&all)?;
        let lock = Lock::wait(&dir.with_extension("lock"))?;
        lock.file().set_modified(SystemTime::now())?;
        if !binary.is_copied_in(&dir).unwrap_or(false) {
            remove_unused(dirs, &all);
            binary.copy_to(&dir).inspect_err(|_| drop(fs::remove_dir_all(&dir)))?;
        }
        let single = dir.join(Listing::SINGLE);
        let (bind, first) = match &binary.tree {
            None => (Bind::read_only(&single, self.guest().facts().program), single),
            Some(tree) => {
                let first = tree.command.first().context("the plan names no program")?;
                (Bind::read_only(&dir, places::AGENT), dir.join(first))
            }
        };
        Ok(VerifiedCopy { bind, stamp: FileStamp::of(&first.metadata()?) })
    }
}

impl Binary {
    fn copy_to(&self, dir: &Path) -> Result<()> {
        let _ = fs::remove_dir_all(dir);
        self.installed()?.copy_to(dir)?;
        ensure!(
            self.is_copied_in(dir)?,
            "{} has changed since the plan was made; make a new plan",
            self.path.display()
        );
        Ok(())
    }

    fn is_copied_in(&self, dir: &Path) -> Result<bool> {
        let listing = Listing::of(&[Part { host: dir.into(), place: PathBuf::new() }])?;
        let now = Verified { boot_id: st_os::clock::boot_id(), stamp: listing.stamp() };
        let record = dir.with_extension("json");
        if Verified::load(&record).ok().flatten().as_ref() == Some(&now) {
            return Ok(true);
        }
        let found = match self.tree {
            Some(_) => blake3::hash(listing.manifest()?.as_bytes()).to_string(),
            None => file_hash::blake3(&File::open(dir.join(Listing::SINGLE))?)?,
        };
        if found == self.blake3 {
            now.save(&record)?;
        }
        Ok(found == self.blake3)
    }
}

fn remove_unused(dirs: &Dirs, all: &Path) {
    let plans = RunDir::all(dirs).into_iter().filter_map(|run| Plan::of(&run).ok());
    let planned: HashSet<_> = plans.map(|plan| all.join(plan.binary.blake3)).collect();
    let copies = fs::read_dir(all).into_iter().flatten().flatten().map(|entry| entry.path());
    for dir in copies.filter(|dir| dir.is_dir() && !planned.contains(dir)) {
        let Ok(Some(lock)) = Lock::try_take(&dir.with_extension("lock")) else { continue };
        let used = lock.file().metadata().and_then(|lock| lock.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > KEPT_UNUSED)) {
            let _ = fs::remove_file(dir.with_extension("json"));
            let _ = fs::remove_dir_all(dir);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_in_the_first_format_is_read() {
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/plan/samples/copy-1.json");
        assert!(Verified::load(&sample).unwrap().unwrap().stamp.starts_with("6437"));
    }
}
