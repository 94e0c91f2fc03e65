//! Leaving a line in a file when this process aborts.

use std::ffi::CString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use rustix::fs::{Mode, OFlags};

static LAST_LINE: OnceLock<(CString, Vec<u8>)> = OnceLock::new();

/// An abort appends `start` to the file, then the time in milliseconds and a closing brace.
pub fn append_on_abort(path: &Path, start: Vec<u8>) {
    let _ = LAST_LINE.set((CString::new(path.as_os_str().as_bytes()).unwrap_or_default(), start));
    // SAFETY: `on_abort` allocates nothing, takes no lock, and makes only async-signal-safe calls.
    unsafe { libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t) };
}

extern "C" fn on_abort(signal: libc::c_int) {
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::CLOEXEC;
    if let Some((path, start)) = LAST_LINE.get()
        && let Ok(file) = rustix::fs::open(path.as_c_str(), flags, Mode::RUSR | Mode::WUSR)
    {
        let mut line = std::io::Cursor::new([0; 512]);
        let _ =
            line.write_all(start).and_then(|()| writeln!(line, "{}}}", crate::sys::wall::wall().0));
        let _ = rustix::io::write(file, &line.get_ref()[..line.position() as usize]);
    }
    // SAFETY: both are async-signal-safe. The signal is blocked until this returns, and then ends
    // the process as it would have.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
