//! Which file a name stands for, and what the standard library does only for one system at a time.
//!
//! Editors, indexers and virus scanners open files in ways that keep others out for a moment, so
//! opening and renaming are tried for a while.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, GENERIC_WRITE,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES,
    GetFileInformationByHandle, GetShortPathNameW, LOCKFILE_EXCLUSIVE_LOCK,
    LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, MoveFileExW,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::handle::{check, is, text_from, wide};

/// How long another program may keep st from a file.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(10);

/// The same for every name of one file, and for no other file while that one exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    volume: u32,
    index: u64,
}

impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        let found = describe(file)?;
        let index = u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow);
        Ok(Self { volume: found.dwVolumeSerialNumber, index })
    }

    /// Follows a symbolic link.
    pub fn at(path: &Path) -> io::Result<Self> {
        Self::of(&open_for(path, FILE_READ_ATTRIBUTES)?)
    }

    /// Tells it from the other files of its own file system.
    pub fn number(self) -> u64 {
        self.index
    }
}

fn describe(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the file is open, and the pointer is to a writable value.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) }).map(|()| found)
}

/// Opens a file or a directory with exactly these rights.
pub(super) fn open_for(path: &Path, access: u32) -> io::Result<File> {
    File::options().access_mode(access).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

/// How many names the file has: none once it is deleted.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(describe(file)?.nNumberOfLinks.into())
}

/// Follows a symbolic link.
pub fn link_count_at(path: &Path) -> io::Result<u64> {
    link_count(&open_for(path, FILE_READ_ATTRIBUTES)?)
}

/// A path as another program prints it. Git prints UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Only ssh-agent's socket is asked about, and here that is a pipe with a fixed name.
pub fn is_socket(_path: &Path) -> bool {
    false
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let written = file.seek_write(bytes, offset)?;
    if written == bytes.len() { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
}

/// Making one takes a privilege that most users lack.
pub fn symlink(_target: &Path, _link: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

fn patiently<T>(passing: &[u32], mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if !is(&error, passing) => return Err(error),
            Err(_) if start.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
            Err(error) => {
                let cause =
                    format!("{error}; if another program has it open, close that and try again");
                return Err(io::Error::new(error.kind(), cause));
            }
            done => return done,
        }
    }
}

/// For reading.
pub fn open(path: &Path) -> io::Result<File> {
    patiently(&[ERROR_SHARING_VIOLATION], || File::open(path))
}

/// Replaces `to` in one step.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(&[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED], || fs::rename(from, to))
}

/// Fails with `AlreadyExists` if `to` is taken.
pub fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (verbatim(from)?, verbatim(to)?);
    patiently(&[ERROR_SHARING_VIOLATION], || {
        // SAFETY: both paths are terminated.
        check(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), 0) })
    })
}

/// Frees the name at once, although the file is open or is a program that runs. Without the rename,
/// the name can stay taken until the last handle closes.
pub fn remove_in_use(path: &Path) -> io::Result<()> {
    let aside = path.with_added_extension(format!("{}.tmp", crate::random::name::<8>()?));
    rename_unless_taken(path, &aside)?;
    let _ = fs::remove_file(aside);
    Ok(())
}

/// Not every file system can, and those that cannot have no other way.
pub fn sync_directory(dir: &Path) -> io::Result<()> {
    let _ = open_for(dir, GENERIC_WRITE).and_then(|dir| dir.sync_all());
    Ok(())
}

/// Nobody else can read what is locked here, so the lock is on a byte that no file reaches.
fn lock_with(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the file was opened for calls that wait, so `place` is not used after this one.
    check(unsafe {
        LockFileEx(file.as_raw_handle(), LOCKFILE_EXCLUSIVE_LOCK | flags, 0, 1, 0, &mut place)
    })
}

pub(crate) fn lock(file: &File) -> io::Result<()> {
    lock_with(file, 0)
}

pub(crate) fn try_lock(file: &File) -> Result<(), fs::TryLockError> {
    lock_with(file, LOCKFILE_FAIL_IMMEDIATELY).map_err(|error| {
        match is(&error, &[ERROR_LOCK_VIOLATION]) {
            true => fs::TryLockError::WouldBlock,
            false => fs::TryLockError::Error(error),
        }
    })
}

/// With links resolved, and without the `\\?\` that cmd.exe, git and agents do not take.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    #[allow(clippy::disallowed_methods, reason = "this is the replacement")]
    fs::canonicalize(path).map(plain)
}

fn plain(path: PathBuf) -> PathBuf {
    let mut parts = path.components();
    let start = match parts.next() {
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::VerbatimDisk(letter) => format!("{}:", char::from(letter)).into(),
            Prefix::VerbatimUNC(host, share) => {
                OsString::from_iter([r"\\".as_ref(), host, r"\".as_ref(), share])
            }
            _ => return path,
        },
        _ => return path,
    };
    Path::new(&start).join(parts.as_path())
}

/// Terminated, and in the form that may be longer than 260 characters.
pub(super) fn verbatim(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (start, skipped) = match path.components().next() {
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::Disk(_) => (r"\\?\", 0),
            Prefix::UNC(..) => (r"\\?\UNC", 1),
            _ => ("", 0),
        },
        _ => ("", 0),
    };
    Ok(start.encode_utf16().chain(wide(path).into_iter().skip(skipped)).collect())
}

/// The same file by the eight-letter names of its path, which need no quotes, where it has them.
pub fn short_name(path: &Path) -> Option<PathBuf> {
    let path = verbatim(path).ok()?;
    // SAFETY: the path is terminated, and the buffer has the length that is given.
    let found =
        text_from(|into, room| unsafe { GetShortPathNameW(path.as_ptr(), into, room) } != 0);
    found.map(|short| plain(short.into()))
}
