//! Who may read, write and run a file.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_DATA, READ_CONTROL,
    ReOpenFile, WRITE_DAC, WRITE_OWNER,
};

use super::files::{open_for, verbatim};
use super::handle::{check, own};
use super::security::{self, ADMINISTRATORS, SYSTEM, Security};

const SHARED: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Options for a file in one of st's private directories, whose list it takes. It is readable
/// because a file that is open only for appending cannot be locked.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true);
    options
}

/// Creates a file that only this user can read. Fails if anything has that name already.
pub fn create_new_private(path: &Path) -> io::Result<File> {
    let (path, security) = (verbatim(path)?, Security::private(false)?);
    let flags = FILE_ATTRIBUTE_NORMAL | FILE_FLAG_OPEN_REPARSE_POINT;
    let (access, no_model) = (GENERIC_READ | GENERIC_WRITE, std::ptr::null_mut());
    // SAFETY: the path is terminated, the descriptor outlives the call, and the handle is new.
    unsafe {
        own(CreateFileW(
            path.as_ptr(),
            access,
            SHARED,
            &security.attributes(),
            CREATE_NEW,
            flags,
            no_model,
        ))
    }
    .map(File::from)
}

/// Fails if it exists already, or if its parent does not.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    let (dir, security) = (verbatim(dir)?, Security::private(true)?);
    // SAFETY: the path is terminated, and the descriptor outlives the call.
    check(unsafe { CreateDirectoryW(dir.as_ptr(), &security.attributes()) })
}

/// Creates what is missing of the path.
pub fn create_private_dirs(dir: &Path) -> io::Result<()> {
    let dir = std::path::absolute(dir)?;
    let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.is_dir()).collect();
    missing.into_iter().rev().try_for_each(|dir| match create_private_dir(dir) {
        Err(_) if dir.is_dir() => Ok(()),
        created => created,
    })
}

/// What an elevated program makes belongs to the administrators.
pub(crate) fn is_own(dir: &Path, _found: &Metadata) -> bool {
    let found = open_for(dir, READ_CONTROL).and_then(|dir| Security::of(&dir));
    let owner = found.ok().and_then(|found| found.owner()).zip(security::user().ok());
    owner.is_some_and(|(owner, user)| [user, ADMINISTRATORS, SYSTEM].contains(&owner.as_str()))
}

pub(crate) fn close_to_others(dir: &Path, _found: &Metadata) -> io::Result<()> {
    let found = Security::of(&open_for(dir, READ_CONTROL)?)?;
    match found.admits_only(&[security::user()?, SYSTEM, ADMINISTRATORS]) {
        true => Ok(()),
        false => {
            let dir = open_for(dir, GENERIC_READ | WRITE_DAC)?;
            Security::private(true)?.give_list_to_tree(&dir)
        }
    }
}

/// For a directory, the same bit is the right to add a file.
pub fn may_write(path: &Path) -> bool {
    let is_refusal =
        |kind| matches!(kind, ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem);
    !open_for(path, FILE_WRITE_DATA).is_err_and(|error| is_refusal(error.kind()))
}

pub(crate) fn is_refused_by_policy(_error: &io::Error) -> bool {
    false
}

/// Gives `to` the access control list and the attributes of `from`, and its owner if this user may.
pub fn copy(from: &File, to: &File) -> io::Result<()> {
    let reopened = |access: u32| -> io::Result<OwnedHandle> {
        // SAFETY: `to` is open, and the handle is new.
        unsafe { own(ReOpenFile(to.as_raw_handle(), READ_CONTROL | access, SHARED, 0)) }
    };
    let mut wanted = Security::of(from)?;
    let (for_list, for_owner) = (reopened(WRITE_DAC)?, reopened(WRITE_OWNER));
    wanted.give_list_to(&for_list).map_err(|error| {
        io::Error::other(format!("its access control list cannot be kept: {error}"))
    })?;
    if wanted.owner() != Security::of(to)?.owner() {
        let _ = for_owner.and_then(|file| wanted.give_owner_to(&file));
    }
    to.set_permissions(from.metadata()?.permissions())
}

/// Windows has none.
pub fn take_umask() -> u16 {
    0
}
