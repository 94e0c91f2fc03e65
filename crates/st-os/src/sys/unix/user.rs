//! What the system knows of this user, whatever the environment says.

use std::ffi::{CStr, OsStr, OsString, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// An entry that needs more room counts as missing.
const MAX_ENTRY: usize = 16 << 10;

pub struct User {
    pub name: OsString,
    pub shell: OsString,
}

/// As the system's own tools take it on their command lines.
pub fn id() -> String {
    rustix::process::getuid().as_raw().to_string()
}

pub fn current() -> Option<User> {
    let mut entry = MaybeUninit::<libc::passwd>::zeroed();
    let (mut strings, mut found) = (vec![0 as c_char; MAX_ENTRY], std::ptr::null_mut());
    let uid = rustix::process::getuid().as_raw();
    // SAFETY: every pointer is to writable memory, and the length is that of `strings`.
    unsafe {
        libc::getpwuid_r(uid, entry.as_mut_ptr(), strings.as_mut_ptr(), MAX_ENTRY, &mut found)
    };
    // SAFETY: `found` is null, or points to `entry`, which has then been filled in.
    let entry = unsafe { found.as_ref() }?;
    let text = |field: *const c_char| {
        // SAFETY: a field that is not null is a terminated string in `strings`.
        let field = (!field.is_null()).then(|| unsafe { CStr::from_ptr(field) })?;
        Some(OsStr::from_bytes(field.to_bytes()).to_owned())
    };
    Some(User { name: text(entry.pw_name)?, shell: text(entry.pw_shell)? })
}

/// For a user who has not set `SHELL`.
pub fn default_shell() -> &'static OsStr {
    "/bin/sh".as_ref()
}

/// What runs a project's scripts.
pub fn posix_shell() -> PathBuf {
    "/bin/sh".into()
}

/// Only the user's shell knows what a new window would have.
pub fn login_variables() -> Option<Vec<(OsString, OsString)>> {
    None
}
