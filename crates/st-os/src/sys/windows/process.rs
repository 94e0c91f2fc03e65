//! Signalling processes, and learning of their end.

use std::ffi::OsString;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::Child;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use st_core::ids::ProcessId;
use tokio::sync::Notify;
use windows_sys::Win32::Foundation::{
    ERROR_ALREADY_EXISTS, FILETIME, GetLastError, HANDLE, SetLastError,
};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::System::Registry::{
    HKEY_CURRENT_USER, KEY_QUERY_VALUE, RegCloseKey, RegOpenKeyExW, RegQueryInfoKeyW,
};
use windows_sys::Win32::System::Threading::{
    EVENT_MODIFY_STATE, GetCurrentProcess, OpenEventW, PROCESS_TERMINATE, SetEvent,
    TerminateProcess,
};

use super::handle::{own, wide};
pub use super::kernel::children_now;
use super::kernel::{inspect, open_living, ticks};
pub use super::kernel_job::{has_left, members};
use super::security::Security;
use super::signal::Signal;
use super::waking::Wait;

/// As a shell on another system reports SIGKILL.
const KILLED: u32 = 137;

/// 0 if it has ended.
pub fn parent_id() -> u32 {
    inspect(std::process::id()).map_or(0, |this| this.parent)
}

fn open(id: ProcessId, access: u32) -> Option<OwnedHandle> {
    open_living(id.pid, access).filter(|(_, found)| *found == id).map(|(process, _)| process)
}

/// Whether that very process still runs.
pub fn is_alive(id: ProcessId) -> bool {
    open(id, 0).is_some()
}

/// Whether it began before this user's latest login. Logging out ends a process without a word, and
/// so does a shutdown with Fast Startup, after which the boot is still the same one.
pub fn may_have_ended_at_logout(id: ProcessId) -> bool {
    // Each login to the desktop writes this key anew.
    let (name, mut key, mut written) =
        (wide("Volatile Environment"), null_mut(), FILETIME::default());
    let (no_text, no) = (null_mut(), null_mut());
    // SAFETY: the name is terminated, only the time is asked for, and the key is closed once.
    unsafe {
        if RegOpenKeyExW(HKEY_CURRENT_USER, name.as_ptr(), 0, KEY_QUERY_VALUE, &mut key) == 0 {
            RegQueryInfoKeyW(key, no_text, no, no, no, no, no, no, no, no, no, &mut written);
            RegCloseKey(key);
        }
    }
    id.start < ticks(written)
}

/// The name by which other processes find something of this one's. It is global, because a login
/// over ssh is another session than the desktop's.
pub(super) fn object_name(id: ProcessId, what: &str) -> Vec<u16> {
    wide(format!(r"Global\st-{}-{}-{what}", id.pid, id.start))
}

/// Has `create` make an object under this process's name, for this user alone. It fails if another
/// program got to the name first.
pub(super) fn create_own_object(
    what: &str,
    create: impl FnOnce(*const SECURITY_ATTRIBUTES, *const u16) -> HANDLE,
) -> io::Result<OwnedHandle> {
    let (_, id) = open_living(std::process::id(), 0).ok_or_else(io::Error::last_os_error)?;
    let (name, security) = (object_name(id, what), Security::for_this_user()?);
    // SAFETY: `create` gives a new handle, and the other two calls touch only this thread's error.
    unsafe {
        SetLastError(0);
        let object = own(create(&security.attributes(), name.as_ptr()))?;
        match GetLastError() {
            ERROR_ALREADY_EXISTS => Err(io::Error::last_os_error()),
            _ => Ok(object),
        }
    }
}

/// Signals that very process, if it still runs. Only st's own processes can catch a signal. A
/// hang-up comes to the others when their console closes.
pub fn signal(id: ProcessId, signal: Signal) {
    let name = object_name(id, signal.name());
    // SAFETY: the name is terminated, and each handle is open while it is used.
    unsafe {
        if signal.can_be_sent()
            && let Ok(event) = own(OpenEventW(EVENT_MODIFY_STATE, 0, name.as_ptr()))
        {
            SetEvent(event.as_raw_handle());
        } else if [Signal::KILL, Signal::TERM].contains(&signal)
            && let Some(process) = open(id, PROCESS_TERMINATE)
        {
            TerminateProcess(process.as_raw_handle(), KILLED);
        }
    }
}

/// Kills a child, and all of its descendants that can still be traced to it.
pub fn kill_group(leader: &Child) -> io::Result<()> {
    let (children, mut doomed) = (children_now(), Vec::from_iter(inspect(leader.id())));
    let mut next = 0;
    while let Some(pid) = doomed.get(next).map(|process| process.id.pid) {
        doomed.extend(children(pid).into_iter().filter_map(inspect));
        next += 1;
    }
    doomed.iter().for_each(|process| signal(process.id, Signal::KILL));
    Ok(())
}

pub struct ExitWatch(OwnedHandle);

/// `None` if that very process has ended.
pub fn exit_watch(id: ProcessId) -> io::Result<Option<ExitWatch>> {
    Ok(open(id, 0).map(ExitWatch))
}

impl ExitWatch {
    pub async fn ended(self) -> io::Result<()> {
        let ended = Arc::new(Notify::new());
        let tell = Arc::clone(&ended);
        let _wait = Wait::once(self.0.into(), move || tell.notify_one())?;
        ended.notified().await;
        Ok(())
    }
}

/// A name or a value in another process's environment.
pub fn variable_text(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The name under which st looks a variable up. The system ignores case, and writes `Path`.
pub fn variable_name(name: OsString) -> OsString {
    if name.eq_ignore_ascii_case("PATH") { "PATH".into() } else { name }
}

/// There are none in this sense. A terminal's processes are found by its holder's pid.
pub fn session(_pid: u32) -> Option<u32> {
    None
}

/// No shell here suspends a job.
pub fn stop_own_group(_signal: Signal) {}

/// Makes this process exit with status 0 after `seconds`, even from a file system that hangs.
pub fn succeed_within(seconds: u32) {
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds.into()));
        succeed_at_once()
    });
}

/// Exits with status 0, and flushes nothing.
pub fn succeed_at_once() -> ! {
    // SAFETY: no more of this program runs.
    unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    std::process::exit(0)
}
