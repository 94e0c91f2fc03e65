//! Clones that share nothing with their source or with each other.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::command::plain_git;

/// It has no remote and no log that would tell where it came from. Both paths are absolute.
pub fn create(source: &Path, clone: &Path, check_out: bool) -> Result<()> {
    plain_git(source)
        .args(["-c", "core.logAllRefUpdates=false", "-c", "checkout.workers=0"])
        .args(["clone", "--quiet", "--no-hardlinks", "--template="])
        .args((!check_out).then_some("--no-checkout"))
        .arg("--")
        .args([source, clone])
        .text()
        .with_context(|| format!("cannot make the clone {}", clone.display()))?;
    plain_git(clone).args(["remote", "remove", "origin"]).text().map(drop)
}

/// Refuses clones, given by name and place, whose git state is or leads to anyone else's. It reads
/// directories and runs no git.
pub fn check_independent<'a>(clones: impl IntoIterator<Item = (&'a str, &'a Path)>) -> Result<()> {
    let mut owners = HashMap::new();
    for (name, clone) in clones {
        let git = clone.join(".git");
        let shared = |path: &PathBuf, how: &str| {
            anyhow!("the clones must not share git state, but {} {how}", path.display())
        };
        ensure!(git.is_dir(), shared(&git, "is not a directory"));
        for pointer in ["commondir", "objects/info/alternates"].map(|file| git.join(file)) {
            ensure!(!pointer.exists(), shared(&pointer, "points to another repository"));
        }
        let mut pending = vec![git];
        while let Some(path) = pending.pop() {
            let entry = fs::symlink_metadata(&path)?;
            ensure!(!entry.is_symlink(), shared(&path, "is a symbolic link"));
            if let Some(other) = owners.insert(st_os::files::FileId::at(&path)?, name) {
                bail!(shared(&path, &format!("is also part of the clone {other}")));
            }
            if entry.is_dir() {
                pending.extend(fs::read_dir(&path)?.flatten().map(|child| child.path()));
            } else {
                ensure!(st_os::files::link_count_at(&path)? == 1, shared(&path, "is a hard link"));
            }
        }
    }
    Ok(())
}

/// Has git in `clone` take the files at and under `paths` for unchanged, whatever it finds there.
pub fn overlook(clone: &Path, paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let list = plain_git(clone).args(["--literal-pathspecs", "ls-files", "-z", "--"]).args(paths);
    let mark = plain_git(clone).args(["update-index", "-z", "--skip-worktree", "--stdin"]);
    mark.input(list.bytes()?).text().map(drop)
}
