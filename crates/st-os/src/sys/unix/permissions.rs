//! Who may read, write and run a file.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{Access, Mode, XattrFlags, access, fgetxattr, flistxattr, fsetxattr};

/// The kernel's limit on an extended attribute, and on the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// Options under which a new file is closed to every other user.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Creates a file that only this user can read. Fails if anything has that name already.
pub fn create_new_private(path: &Path) -> io::Result<File> {
    private_file().write(true).create_new(true).open(path)
}

/// Fails if it exists already, or if its parent does not.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(dir)
}

/// Creates what is missing of the path.
pub fn create_private_dirs(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

pub(crate) fn is_own(_dir: &Path, found: &Metadata) -> bool {
    found.uid() == rustix::process::geteuid().as_raw()
}

pub(crate) fn close_to_others(dir: &Path, found: &Metadata) -> io::Result<()> {
    match found.mode() & 0o077 {
        0 => Ok(()),
        _ => fs::set_permissions(dir, Permissions::from_mode(0o700)),
    }
}

pub fn may_write(path: &Path) -> bool {
    access(path, Access::WRITE_OK).is_ok()
}

/// Whether the system forbids it, whatever the file's own permissions say.
pub(crate) fn is_refused_by_policy(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EPERM)
}

/// Gives `to` the owner, the mode and the extended attributes of `from`.
pub fn copy(from: &File, to: &File) -> io::Result<()> {
    let (wanted, got) = (from.metadata()?, to.metadata()?);
    if (wanted.uid(), wanted.gid()) != (got.uid(), got.gid()) {
        fchown(to, Some(wanted.uid()), Some(wanted.gid()))
            .map_err(|error| io::Error::other(format!("its owner cannot be kept: {error}")))?;
    }
    let [mut names, mut value] = [(); 2].map(|()| vec![0_u8; MAX_ATTRIBUTE_BYTES]);
    let length = flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        // Some belong to the system, which sets them on the new file itself.
        let _ = fgetxattr(from, name, &mut value[..])
            .and_then(|length| fsetxattr(to, name, &value[..length], XattrFlags::empty()));
    }
    to.set_permissions(wanted.permissions())
}

/// This process's umask. Reading it clears it, so this is for a process that creates nothing more.
#[allow(clippy::unnecessary_cast, reason = "a mode's type differs between systems")]
pub fn take_umask() -> u16 {
    rustix::process::umask(Mode::empty()).bits() as u16
}
