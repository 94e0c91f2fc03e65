//! A path for hooks that outlives the next upgrade of st.
//!
//! A version manager keeps each version in a directory of its own and removes it later. Its shim is
//! no answer: that costs every hook tens of milliseconds, and can fail in a project that names no
//! version. So hooks then run a copy of st, which is renewed whenever st finds it to differ.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::surroundings::Surroundings;

impl Surroundings {
    pub(crate) fn copy(&self) -> PathBuf {
        self.home.join(".local/share/st/bin/st").with_extension(std::env::consts::EXE_EXTENSION)
    }

    /// The name to write into hooks.
    pub(crate) fn lasting_st(&self) -> PathBuf {
        let on_path = self.find_all("st");
        let link = on_path.iter().find(|st| self.is_this_st(st) && !self.names_a_version(st));
        let is_behind_a_shim = on_path.first().is_some_and(|first| is_shim(first));
        match link {
            Some(link) => link.clone(),
            None if is_behind_a_shim || self.names_a_version(&self.executable) => self.copy(),
            None => self.executable.clone(),
        }
    }

    /// Whether a directory in `path` is named like `0.2.1`, `v2` or `st-0.2.1-x86_64`.
    pub(crate) fn names_a_version(&self, path: &Path) -> bool {
        let is_version = |part: &[u8]| {
            let number = part.strip_prefix(b"v").unwrap_or(part);
            let dotted = |it: &[u8]| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']);
            (!number.is_empty() && number.iter().all(|it| matches!(it, b'0'..=b'9' | b'_')))
                || part.windows(3).any(dotted)
        };
        let parts = path.strip_prefix(&self.home).unwrap_or(path).iter();
        parts.into_iter().any(|part| is_version(part.as_encoded_bytes()))
    }

    /// Makes the copy the same as this st. A hook that is running keeps the old file.
    pub(crate) fn renew_copy(&self) -> io::Result<()> {
        let (copy, own) = (self.copy(), fs::metadata(&self.executable)?);
        let stamp = |file: &fs::Metadata| (file.len(), file.modified().ok());
        if fs::metadata(&copy).is_ok_and(|found| stamp(&found) == stamp(&own)) {
            return Ok(());
        }
        fs::create_dir_all(crate::disk::parent(&copy))?;
        let temporary = copy.with_extension(format!("{}.tmp", st_os::random::name::<8>()?));
        let write = || {
            fs::copy(&self.executable, &temporary)?;
            let written = File::options().read(true).write(cfg!(windows)).open(&temporary)?;
            written.set_modified(own.modified()?)?;
            written.sync_all()?;
            // Windows replaces no program that runs, but lets it be moved aside.
            fs::rename(&temporary, &copy).or_else(|error| match cfg!(windows) {
                true => {
                    st_os::files::remove_in_use(&copy).and_then(|()| fs::rename(&temporary, &copy))
                }
                false => Err(error),
            })
        };
        write().inspect_err(|_| drop(fs::remove_file(&temporary)))
    }
}

/// A script, a link to a program of another name, as mise and Volta make, or one of Scoop's.
fn is_shim(path: &Path) -> bool {
    if cfg!(windows) {
        let is_program = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("exe"));
        return !is_program || path.with_extension("shim").exists();
    }
    let mut start = [0; 2];
    let is_script = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!";
    is_script
        || st_os::files::canonical(path).is_ok_and(|real| real.file_name() != path.file_name())
}
