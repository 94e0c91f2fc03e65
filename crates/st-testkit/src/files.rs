//! Looking through a directory that a daemon or an agent may be writing to.
//!
//! They replace a file by renaming a temporary one over it, so a listed name can be gone a moment
//! later. `grep -r` and `find` call that an error.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Everything below `dir`, which must exist. Links are not followed.
#[track_caller]
pub fn below(dir: &Path) -> Vec<(PathBuf, Metadata)> {
    assert!(dir.is_dir(), "{} is no directory", dir.display());
    let (mut found, mut unread) = (Vec::new(), vec![dir.to_owned()]);
    while let Some(dir) = unread.pop() {
        let entries = unless_gone(&dir, fs::read_dir(&dir)).into_iter().flatten();
        for path in entries.filter_map(|entry| Some(unless_gone(&dir, entry)?.path())) {
            let Some(about) = unless_gone(&path, path.symlink_metadata()) else { continue };
            if about.is_dir() {
                unread.push(path.clone());
            }
            found.push((path, about));
        }
    }
    found
}

/// The regular files below `dir` that `wanted` picks and that hold `text`.
#[track_caller]
pub fn holding(dir: &Path, text: &str, wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let files = below(dir).into_iter().filter(|(path, about)| about.is_file() && wanted(path));
    let holds = |path: &PathBuf| {
        unless_gone(path, fs::read(path))
            .is_some_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    };
    files.map(|(path, _)| path).filter(holds).collect()
}

#[track_caller]
pub fn assert_nowhere(dir: &Path, secret: &str) {
    let found = holding(dir, secret, |_| true);
    assert!(found.is_empty(), "{secret} is stored in {found:#?}");
}

fn unless_gone<T>(path: &Path, read: io::Result<T>) -> Option<T> {
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.unwrap_or_else(|error| panic!("{}: {error}", path.display()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_goes_during_the_search_is_passed_over_and_the_rest_is_found() {
        let dir = tempfile::tempdir().unwrap();
        let [kept, gone] = ["deep/kept", "gone.tmp"].map(|name| dir.path().join(name));
        fs::create_dir(kept.parent().unwrap()).unwrap();
        fs::write(&kept, b"\xff the key \0").unwrap();
        fs::write(&gone, "the key").unwrap();
        fs::write(dir.path().join("other"), "the lock").unwrap();
        let remove = |path: &Path| path != gone || fs::remove_file(path).is_ok();
        assert_eq!(holding(dir.path(), "the key", remove), [kept]);
        assert!(!gone.exists());
    }
}
