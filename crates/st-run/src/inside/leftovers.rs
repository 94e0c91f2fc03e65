//! Files that git would not take, as one commit in the language of `git fast-import`: those that
//! it ignores, and those outside every clone.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use st_core::digest::sha256;
use st_sandbox::paths;

use super::litter;
use crate::places;

/// They go into the owner's repository for good, so more than this is named and left where it is.
const MAX_FILE_BYTES: u64 = 100 << 20;
const MAX_TOTAL_BYTES: u64 = 512 << 20;
/// The names of further problems are dropped.
const MAX_PROBLEMS: usize = 5;

/// Something that st put in the home or `/tmp`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Known {
    /// It begins with `home` or `tmp`.
    pub path: PathBuf,
    /// Null for a mount point.
    pub sha256: Option<String>,
}

struct Walk {
    known: Vec<Known>,
    /// It began in the run's mount directory, and not in a working tree.
    is_outside_clones: bool,
    found: BTreeSet<PathBuf>,
    problems: Vec<String>,
}

/// Takes paths from standard input, each ended by a zero byte.
pub fn run(reference: &str, known: &str) -> Result<ExitCode> {
    let mut listed = Vec::new();
    io::stdin().read_to_end(&mut listed)?;
    let mut walk = Walk {
        known: serde_json::from_str(known)?,
        is_outside_clones: std::env::current_dir()? == Path::new(places::MOUNT),
        found: BTreeSet::new(),
        problems: Vec::new(),
    };
    let paths = listed.split(|byte| *byte == 0).map(|path| Path::new(OsStr::from_bytes(path)));
    let mut pending: Vec<PathBuf> = paths
        .filter(|path| path.symlink_metadata().is_ok())
        .filter(|path| !path.ancestors().skip(1).any(|dir| is_cache(dir, true)))
        .map(|path| path.components().collect())
        .collect();
    while let Some(path) = pending.pop() {
        if let Err(error) = walk.visit(&path, &mut pending) {
            walk.problems.push(format!("{}: {error}", path.display()));
        }
    }
    let mut output = BufWriter::new(io::stdout().lock());
    walk.write(reference, &mut output)?;
    output.write_all(b"done\n").and_then(|()| output.flush())?;
    walk.problems.iter().take(MAX_PROBLEMS).for_each(|problem| eprintln!("{problem}"));
    Ok(if walk.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Takes a working tree's new files as `run` does. Prints a line for git's `info/exclude` for each
/// cache and each file too large that the project does not ignore, which leaves them to `run`.
pub fn print_unfit() -> Result<()> {
    let mut listed = Vec::new();
    io::stdin().read_to_end(&mut listed)?;
    let is_large = |it: &&Path| it.symlink_metadata().is_ok_and(|it| it.len() > MAX_FILE_BYTES);
    let files = listed.split(|byte| *byte == 0).map(|path| Path::new(OsStr::from_bytes(path)));
    let unfit = files.filter_map(|it| litter::made_by_a_tool(it).or(Some(it).filter(is_large)));
    let mut lines = Vec::new();
    for path in BTreeSet::from_iter(unfit) {
        lines.push(b'/');
        for &byte in path.as_os_str().as_bytes() {
            match byte {
                b'\n' | b'\r' => lines.push(b'?'),
                b'*' | b'?' | b'[' | b'\\' | b' ' => lines.extend([b'\\', byte]),
                _ => lines.push(byte),
            }
        }
        lines.push(b'\n');
    }
    Ok(io::stdout().write_all(&lines)?)
}

/// The top of a working tree, the home and `/tmp` are no caches, whatever they hold.
fn is_cache(path: &Path, is_dir: bool) -> bool {
    let is_top = |dir| ["", "home", "tmp"].iter().any(|top| as_planned(dir) == Path::new(top));
    !is_top(path)
        && ((is_dir && litter::is_cache(path))
            || (litter::is_part_of_a_python(path) && !path.parent().is_some_and(is_top)))
}

/// A resumed run keeps each earlier home and `/tmp` in `earlier/N`.
fn as_planned(path: &Path) -> PathBuf {
    path.components().skip(if path.starts_with("earlier") { 2 } else { 0 }).collect()
}

impl Walk {
    fn visit(&mut self, path: &Path, pending: &mut Vec<PathBuf>) -> io::Result<()> {
        let entry = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entry => entry?,
        };
        if self.is_no_work(path, &entry) {
            return Ok(());
        }
        if entry.is_dir() {
            for child in fs::read_dir(path)? {
                pending.push(child?.path());
            }
        } else if entry.is_file() || entry.is_symlink() {
            self.found.insert(path.into());
        }
        Ok(())
    }

    fn is_no_work(&self, path: &Path, entry: &Metadata) -> bool {
        let (name, planned) = (path.file_name().unwrap_or_default(), as_planned(path));
        let is_unchanged = |known: &Known| match &known.sha256 {
            Some(hash) => st_os::files::read_bounded(path, MAX_FILE_BYTES)
                .is_ok_and(|bytes| sha256(bytes) == *hash),
            None => entry.is_file() && entry.len() == 0,
        };
        if path.parent() == Some(Path::new(".git")) {
            litter::is_gits_own(&name.to_string_lossy())
        } else if name == ".git" && path != Path::new(".git") {
            // Another repository comes back whole, if it has any history.
            !entry.is_dir() || !has_objects(path)
        } else if is_cache(path, entry.is_dir()) || (entry.is_dir() && is_worktree_of_a_clone(path))
        {
            true
        } else {
            self.is_outside_clones
                && (litter::is_left_by_a_program(&planned.to_string_lossy(), entry.is_dir())
                    || self.known.iter().any(|known| known.path == planned && is_unchanged(known)))
        }
    }

    fn write(&mut self, reference: &str, output: &mut impl Write) -> io::Result<()> {
        let (mut room, mut has_begun) = (MAX_TOTAL_BYTES, false);
        for path in &self.found {
            let (mode, contents) = match read(path, room) {
                Ok(file) => file,
                Err(error) => {
                    self.problems.push(format!("{}: {error}", path.display()));
                    continue;
                }
            };
            if !std::mem::replace(&mut has_begun, true) {
                // With a fixed date, the same files always give the same commit.
                let (who, why) = ("st <st@localhost> 0 +0000", "Files that git did not track");
                writeln!(output, "commit {reference}\ncommitter {who}\ndata {}\n{why}", why.len())?;
            }
            room = room.saturating_sub(contents.len() as u64);
            writeln!(output, "M {mode} inline \"{}\"\ndata {}", quoted(path), contents.len())?;
            output.write_all(&contents)?;
            writeln!(output)?;
        }
        Ok(())
    }
}

fn read(path: &Path, room: u64) -> Result<(&'static str, Vec<u8>)> {
    let entry = path.symlink_metadata()?;
    if entry.is_symlink() {
        return Ok(("120000", fs::read_link(path)?.as_os_str().as_bytes().into()));
    }
    ensure!(
        entry.len() <= MAX_FILE_BYTES.min(room),
        "too large to bring back ({} MiB a file, {} MiB in all); move or delete it",
        MAX_FILE_BYTES >> 20,
        MAX_TOTAL_BYTES >> 20
    );
    let mode = if entry.mode() & 0o100 == 0 { "100644" } else { "100755" };
    Ok((mode, st_os::files::read_bounded(path, MAX_FILE_BYTES)?))
}

fn has_objects(git_dir: &Path) -> bool {
    let Ok(mut kinds) = fs::read_dir(git_dir.join("objects")) else { return true };
    kinds.any(|kind| {
        kind.and_then(|kind| fs::read_dir(kind.path())).map_or(true, |mut it| it.next().is_some())
    })
}

/// Such a one comes back as a branch of that clone.
fn is_worktree_of_a_clone(dir: &Path) -> bool {
    let line = |file: PathBuf| {
        let bytes = st_os::files::read_bounded(&file, 4096).ok()?;
        Some(String::from_utf8(bytes).ok()?.trim_end().to_owned())
    };
    let points_back = || {
        let link = Some(dir.join(".git")).filter(|link| link.is_file())?;
        let git_dir = PathBuf::from(line(link.clone())?.strip_prefix("gitdir: ")?);
        let clone = git_dir.ancestors().nth(3)?;
        if clone != Path::new(places::PROJECT) && clone.parent()? != Path::new(places::WORKERS) {
            return None;
        }
        let (back, link) = (line(git_dir.join("gitdir"))?, std::path::absolute(link).ok()?);
        let in_mount = back.replacen(paths::HOME, "/home", 1);
        Some(link == Path::new(&back) || link == Path::new(&format!("{}{in_mount}", places::MOUNT)))
    };
    points_back().unwrap_or(false)
}

/// git refuses a tree with a name such as `.git` and looks into some others, so those get a `_` in
/// front. So do names that would then be mistaken for them.
fn quoted(path: &Path) -> String {
    let names = path.iter().map(|name| {
        let bare = name.to_string_lossy().trim_start_matches('_').to_lowercase();
        let is_gits = [".git", "git~", "gitmod~", "gitatt~"].iter().any(|it| bare.starts_with(it));
        let escaped = name.as_bytes().iter().map(|&byte| match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        });
        let is_harmless = [".github", ".gitignore", ".gitkeep", ".gitconfig"].contains(&&*bare);
        String::from(if is_gits && !is_harmless { "_" } else { "" }) + &escaped.collect::<String>()
    });
    names.collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_one_that_git_takes_and_no_two_become_one() {
        assert_eq!(quoted(Path::new("a/.git/_.GIT/.github/x")), "a/_.git/__.GIT/.github/x");
        assert_eq!(quoted(Path::new("a \"b\"\né")), r"a \042b\042\012\303\251");
    }
}
