//! Finding files in a directory that a sandbox can write, where anything may lie in their place.
//!
//! No link is followed, and only regular files are opened.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};
use st_sandbox::kernel;

/// One search looks at no more entries than this.
const MAX_ENTRIES: usize = 100_000;

pub(crate) type Visit<'a> = dyn FnMut(&Path, File) -> io::Result<()> + 'a;

/// Shows `visit` each file under `root` that fits `pattern`, in whose names `*` is any text. What
/// the pattern names exactly must be of the right kind, if it is there.
pub(crate) fn each_file(root: &Path, pattern: &str, visit: &mut Visit) -> io::Result<()> {
    let steps: Vec<_> = pattern.split('/').collect();
    Search { visit, room: MAX_ENTRIES }.descend(&File::open(root)?.into(), Path::new(""), &steps)
}

struct Search<'a, 'b> {
    visit: &'a mut Visit<'b>,
    room: usize,
}

impl Search<'_, '_> {
    fn descend(&mut self, dir: &OwnedFd, path: &Path, steps: &[&str]) -> io::Result<()> {
        let Some((step, rest)) = steps.split_first() else { return Ok(()) };
        let kind = if rest.is_empty() { FileType::RegularFile } else { FileType::Directory };
        for name in self.names(dir, step, kind)? {
            let path = path.join(&name);
            let entered = match kind {
                FileType::Directory => {
                    open_directory(dir, &name).and_then(|dir| self.descend(&dir, &path, rest))
                }
                _ => kernel::open_regular(dir, &name).and_then(|file| (self.visit)(&path, file)),
            };
            match entered {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                entered => entered?,
            }
        }
        Ok(())
    }

    fn names(&mut self, dir: &OwnedFd, step: &str, kind: FileType) -> io::Result<Vec<String>> {
        if !step.contains('*') {
            return Ok(vec![step.into()]);
        }
        let mut names = Vec::new();
        for entry in Dir::read_from(dir)? {
            let too_many = || io::Error::other(format!("it has more than {MAX_ENTRIES} entries"));
            self.room = self.room.checked_sub(1).ok_or_else(too_many)?;
            let Ok(name) = entry?.file_name().to_str().map(str::to_owned) else { continue };
            let is_of_kind = || {
                let found = rustix::fs::statat(dir, &name, AtFlags::SYMLINK_NOFOLLOW);
                found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode) == kind)
            };
            if name != "." && name != ".." && fits(step, &name) && is_of_kind() {
                names.push(name);
            }
        }
        names.sort();
        Ok(names)
    }
}

pub(crate) fn open_directory(dir: &OwnedFd, name: &str) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(dir, name, flags, Mode::empty())?)
}

fn fits(step: &str, name: &str) -> bool {
    let mut pieces = step.split('*');
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default());
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle
        .and_then(|middle| pieces.try_fold(middle, |rest, it| Some(rest.split_once(it)?.1)))
        .is_some()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_pattern_finds_regular_files_and_passes_through_no_link() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        fs::create_dir_all(at("home/a/real")).unwrap();
        fs::create_dir(at("secrets")).unwrap();
        for file in ["home/a/real/x-1-y.log", "home/a/real/x-2.log", "secrets/x-1.log"] {
            fs::write(at(file), "").unwrap();
        }
        symlink(at("secrets"), at("home/a/linked")).unwrap();
        symlink(at("secrets/x-1.log"), at("home/a/real/x-1.log")).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, at("home/a/real/x-1-pipe.log"), Mode::RWXU).unwrap();
        let find = |pattern| {
            let mut found = Vec::new();
            let mut note = |path: &Path, _| {
                found.push(path.display().to_string());
                Ok(())
            };
            each_file(&at("home"), pattern, &mut note).map(|()| found)
        };
        assert_eq!(find("a/*/x*1*.log").unwrap(), ["a/real/x-1-y.log"]);
        assert!(find("*/secrets/*").unwrap().is_empty() && find("b/*").unwrap().is_empty());
        assert!(find("a/linked/*").is_err() && find("a/real/x-1.log").is_err());
    }
}
