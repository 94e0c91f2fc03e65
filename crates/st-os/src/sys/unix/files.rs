//! Which file a name stands for, and what the standard library does only for one system at a time.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

/// The same for every name of one file, and for no other file while that one exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::new)
    }

    /// Follows a symbolic link.
    pub fn at(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(Self::new)
    }

    /// Tells it from the other files of its own file system.
    pub fn number(self) -> u64 {
        self.inode
    }

    fn new(metadata: Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// How many names the file has: none once it is deleted.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.nlink())
}

/// Follows a symbolic link.
pub fn link_count_at(path: &Path) -> io::Result<u64> {
    Ok(fs::metadata(path)?.nlink())
}

/// A path as another program prints it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn is_socket(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.file_type().is_socket())
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Fails with `AlreadyExists` if `to` is taken. Some network file systems cannot do it at all.
pub fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
}

/// For reading.
pub fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Replaces `to` in one step.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Frees the name at once, although the file is open or is a program that runs.
pub fn remove_in_use(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Makes the names in it survive a power cut.
pub fn sync_directory(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}

pub(crate) fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

pub(crate) fn try_lock(file: &File) -> Result<(), fs::TryLockError> {
    file.try_lock()
}

/// With links resolved, in a form that other programs take.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Only Windows gives a file a second name that needs no quotes.
pub fn short_name(_path: &Path) -> Option<PathBuf> {
    None
}
