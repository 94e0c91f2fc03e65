//! The conventions of the Windows API: its results, its handles and its text.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

/// For a call that gives zero when it fails.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// For a call that gives its error's number.
pub fn check_code(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

pub fn is(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&code.cast_unsigned()))
}

/// # Safety
/// `handle` must be what a call has just returned: a failure, or a handle that nothing else closes.
pub unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller gives it up.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// With its terminator.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The text that `fill` puts in a buffer of the given length, up to its terminator.
pub fn text_from(fill: impl FnOnce(*mut u16, u32) -> bool) -> Option<OsString> {
    const LONGEST_PATH: usize = 32_768;
    let mut buffer = vec![0; LONGEST_PATH];
    fill(buffer.as_mut_ptr(), LONGEST_PATH as u32).then_some(())?;
    Some(OsString::from_wide(buffer.split(|unit| *unit == 0).next()?))
}

/// # Safety
/// `text` must point to text with a terminator, which outlives the result.
pub unsafe fn until_nul<'a>(text: *const u16) -> &'a [u16] {
    // SAFETY: nothing is read past the terminator.
    unsafe { std::slice::from_raw_parts(text, (0..).take_while(|at| *text.add(*at) != 0).count()) }
}
