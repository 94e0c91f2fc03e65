//! One clone for the root and one for each worker, sharing nothing.

use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use st_git::Author;

use super::Source;
use crate::places;
use crate::store::RunDir;

/// In the vault: the root's index as it was checked out, which the run cannot change.
pub(crate) const CHECKOUT_INDEX: &str = "checkout-index";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunClone {
    /// `root`, or `w1`, `w2` and so on.
    pub name: String,
    pub path: PathBuf,
    pub inside: String,
}

pub(crate) fn allocate(
    run: &RunDir,
    source: &mut Source,
    include_uncommitted: bool,
    author: Author,
    workers: usize,
) -> Result<Vec<RunClone>> {
    source.fill_vault(&run.vault(), include_uncommitted, author)?;
    st_os::dirs::create_private(&run.mount())?;
    let clone = |name: String, inside| RunClone { path: run.mount().join(&name), name, inside };
    let mut clones = vec![clone("root".into(), places::PROJECT.into())];
    clones
        .extend((1..=workers).map(|n| clone(format!("w{n}"), format!("{}/w{n}", places::WORKERS))));
    // A worker's files are checked out when it starts, at whatever commit the root has by then.
    let create = |clone: &RunClone| {
        st_git::clone::create(&run.vault(), &clone.path, clone.inside == places::PROJECT)
    };
    thread::scope(|scope| {
        let jobs: Vec<_> = clones.iter().map(|clone| scope.spawn(|| create(clone))).collect();
        jobs.into_iter().try_for_each(|job| job.join().map_err(|_| anyhow!("cloning panicked"))?)
    })?;
    check_independent(&clones)?;
    keep_index(&clones[0].path.join(".git/index"), &run.vault().join(CHECKOUT_INDEX))?;
    Ok(clones)
}

/// git tells by an index's own time which of its entries it can trust.
fn keep_index(index: &Path, copy: &Path) -> io::Result<()> {
    fs::copy(index, copy)?;
    fs::File::options().write(true).open(copy)?.set_modified(index.metadata()?.modified()?)
}

pub(crate) fn check_independent(clones: &[RunClone]) -> Result<()> {
    let clones = clones.iter().map(|clone| (clone.name.as_str(), clone.path.as_path()));
    st_git::clone::check_independent(clones).map_err(|error| anyhow!("{error:#}; make a new plan"))
}
