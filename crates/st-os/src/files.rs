//! Bounded reads, atomic writes and locks for st's own files.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;

pub use crate::permissions::create_new_private;
use crate::permissions::private_file;
pub use crate::sys::files::*;

/// Whether a write must survive a power cut, or only a crash of the writer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    Cached,
}

/// Reads a whole file, failing with `FileTooLarge` past `limit` bytes.
pub fn read_bounded(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("larger than {limit} bytes"),
        ));
    }
    Ok(bytes)
}

/// Whether `path` still names the open `file`.
pub fn is_at(file: &File, path: &Path) -> bool {
    FileId::at(path).is_ok_and(|named| FileId::of(file).is_ok_and(|open| open == named))
}

/// Replaces `path` with a file only this user can read. A reader sees the old bytes or the new.
pub fn replace_private(path: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let temporary = path.with_added_extension(format!("{}.tmp", crate::random::name::<8>()?));
    let write = || {
        let mut file = create_new_private(&temporary)?;
        file.write_all(bytes)?;
        if durability == Durability::Synced {
            file.sync_all()?;
        }
        rename(&temporary, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&temporary)))?;
    match path.parent() {
        Some(dir) if durability == Durability::Synced => sync_directory(dir),
        _ => Ok(()),
    }
}

/// An exclusive lock on a file. It ends when dropped, or when its process does.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    pub fn wait(path: &Path) -> io::Result<Self> {
        let file = Self::open(path)?;
        lock(&file)?;
        Ok(Self(file))
    }

    /// `None` when someone else holds it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = Self::open(path)?;
        match try_lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    fn open(path: &Path) -> io::Result<File> {
        private_file().read(true).write(true).create(true).truncate(false).open(path)
    }
}
