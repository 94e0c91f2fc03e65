//! What git cannot keep of a working tree that is to be removed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use anyhow::Result;
use st_os::files::path_from_bytes;

use crate::repo::{Repo, records, spelled};
use crate::snapshot::PrivateIndex;
use crate::status::{self, State};

/// An ignored directory with more entries than this counts as lost.
const MAX_COMPARED: usize = 2000;

impl Repo {
    /// What no snapshot of this working tree holds, each with the reason. An ignored file or
    /// directory that `other` has too, byte for byte, is not counted.
    pub fn beyond_snapshots(&self, other: &Path) -> Result<Vec<(String, &'static str)>> {
        let ask = [&status::ASK[..], &["--untracked-files=all", "--ignored=matching"]].concat();
        let listed = self.run(ask)?.bytes()?;
        let mut found = Vec::new();
        for (state, name) in status::parse(&listed).entries {
            // With its slash, a directory's name would be followed if it were a link.
            let path = path_from_bytes(name.strip_suffix(b"/").unwrap_or(name));
            let (own, mut allowance) = (self.top.join(&path), MAX_COMPARED);
            if state == State::Ignored && !has_copy(&own, &other.join(&path), &mut allowance) {
                found.push((spelled(name), "ignored by git"));
            }
        }
        let index = self.run(["ls-files", "-z", "-v", "--stage"])?.bytes()?;
        let mut tracked_dirs = BTreeSet::new();
        for entry in records(&index) {
            let Some(name) = entry.splitn(2, |byte| *byte == b'\t').nth(1) else { continue };
            let path = self.top.join(path_from_bytes(name));
            tracked_dirs
                .extend((0..name.len()).filter(|at| name[*at] == b'/').map(|at| &name[..=at]));
            if entry[1..].starts_with(b" 160000") {
                let is_filled = fs::read_dir(path).is_ok_and(|mut inside| inside.next().is_some());
                found.extend(is_filled.then(|| (spelled(name), "a repository of its own")));
            } else if (entry[0].is_ascii_lowercase() || entry[0] == b'S') && path.exists() {
                found.push((spelled(name), "git is told not to look at it"));
            }
        }
        // git's status says nothing of a repository in a directory that has tracked files.
        for dir in tracked_dirs {
            let has_own = self.top.join(path_from_bytes(dir)).join(".git").exists();
            found.extend(has_own.then(|| (spelled(dir), "a repository of its own")));
        }
        Ok(found)
    }

    /// The files that a filter would not give back from `tree` as they are now, such as a notebook
    /// with its output. One that `other` has too, byte for byte, is not counted.
    pub fn lost_to_filters(&self, tree: &str, other: &Path) -> Vec<(String, &'static str)> {
        let named = |name| (name, "its git filter may not give it all back");
        match self.changed_by_filters(tree, other) {
            Ok(names) => names.into_iter().map(named).collect(),
            Err(_) => vec![("whatever git filters strip".into(), "st cannot tell what that is")],
        }
    }

    fn changed_by_filters(&self, tree: &str, other: &Path) -> Result<Vec<String>> {
        let index = PrivateIndex::of(self)?;
        // To expand a sparse index, git wants files that a partial clone lacks.
        let git = |words: &[&str], input| {
            index.run(&[&["-c", "index.sparse=false"], words].concat(), input)
        };
        git(&["read-tree", tree], Vec::new())?;
        // LFS keeps every byte in the repository, and a checkout could make it download.
        let ask = [
            "ls-files",
            "-z",
            ":(exclude,attr:!filter)",
            ":(exclude,attr:-filter)",
            ":(exclude,attr:filter=lfs)",
        ];
        let listed = git(&ask, Vec::new())?;
        let differs_in = |dir: &Path, name: &[u8]| {
            let path = path_from_bytes(name);
            let own = self.top.join(&path);
            file_size(&own).is_some() && !are_copies(&own, &dir.join(path))
        };
        let names: Vec<_> = records(&listed).filter(|name| differs_in(other, name)).collect();
        let scratch = tempfile::tempdir()?;
        let prefix = format!("--prefix={}/", scratch.path().display());
        let input = names.iter().flat_map(|name| [name, &b"\0"[..]].concat()).collect();
        // Whatever a failing filter leaves unwritten differs, and is listed.
        let _ = git(&["checkout-index", &prefix, "-z", "--stdin"], input);
        Ok(names.into_iter().filter(|name| differs_in(scratch.path(), name)).map(spelled).collect())
    }
}

/// `None` for all but a regular file.
fn file_size(path: &Path) -> Option<u64> {
    fs::symlink_metadata(path).ok().filter(|found| found.is_file()).map(|found| found.len())
}

/// Whether `other` has all that is at or below `own`. Each entry takes one from `allowance`.
fn has_copy(own: &Path, other: &Path, allowance: &mut usize) -> bool {
    let Some(rest) = allowance.checked_sub(1) else { return false };
    *allowance = rest;
    if own.is_symlink() || other.is_symlink() || !own.is_dir() {
        return are_copies(own, other);
    }
    fs::read_dir(own).is_ok_and(|mut entries| {
        entries.all(|entry| {
            entry.is_ok_and(|it| has_copy(&it.path(), &other.join(it.file_name()), allowance))
        })
    })
}

fn are_copies(one: &Path, other: &Path) -> bool {
    file_size(one).is_some_and(|size| Some(size) == file_size(other))
        && have_same_bytes(one, other).unwrap_or(false)
}

fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) =
        (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (ours, theirs) = (one.fill_buf()?, other.fill_buf()?);
        let shared = ours.len().min(theirs.len());
        if shared == 0 || ours[..shared] != theirs[..shared] {
            return Ok(ours.is_empty() && theirs.is_empty());
        }
        one.consume(shared);
        other.consume(shared);
    }
}
