//! Signalling processes, and learning of their end.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::process::Child;

use rustix::process::Pid;
use st_core::ids::ProcessId;

use super::signal::Signal;

pub fn parent_id() -> u32 {
    std::os::unix::process::parent_id()
}

/// A logout or a shutdown here sends a signal first.
pub fn may_have_ended_at_logout(_id: ProcessId) -> bool {
    false
}

/// Whether that very process still runs. A zombie does not.
pub fn is_alive(id: ProcessId) -> bool {
    crate::sys::kernel::inspect(id.pid).is_some_and(|process| process.id == id)
}

/// Signals that very process, if it still runs.
pub fn signal(id: ProcessId, signal: Signal) {
    let pid = i32::try_from(id.pid).ok().and_then(Pid::from_raw);
    if let Some(pid) = pid.filter(|_| is_alive(id)) {
        let _ = rustix::process::kill_process(pid, signal.0);
    }
}

/// Kills a child that leads a process group, and the rest of that group.
pub fn kill_group(leader: &Child) -> io::Result<()> {
    Ok(rustix::process::kill_process_group(Pid::from_child(leader), Signal::KILL.0)?)
}

/// Turns readable when its process ends.
pub struct ExitWatch(OwnedFd);

/// `None` if that very process has ended.
pub fn exit_watch(id: ProcessId) -> io::Result<Option<ExitWatch>> {
    Ok(crate::sys::kernel::exit_watch(id)?.map(ExitWatch))
}

impl ExitWatch {
    pub async fn ended(self) -> io::Result<()> {
        tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(self.0)?.readable().await
    }
}

impl AsFd for ExitWatch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A name or a value in another process's environment.
pub fn variable_text(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).into()
}

/// The name under which st looks a variable up.
pub fn variable_name(name: OsString) -> OsString {
    name
}

/// Answers for many processes. Here each answer is cheap, and is read when it is asked for.
pub fn children_now() -> impl Fn(u32) -> Vec<u32> {
    crate::sys::kernel::children
}

/// The processes of the session that this one leads.
pub fn members(leader: u32) -> Vec<u32> {
    let mut pids = crate::sys::kernel_job::all_pids();
    pids.retain(|pid| session(*pid) == Some(leader));
    pids
}

/// A program that has left its terminal has left the session too, and so is not asked about.
pub fn has_left(_pid: u32) -> bool {
    false
}

pub fn session(pid: u32) -> Option<u32> {
    // SAFETY: `getsid` takes a number and touches no memory.
    unsafe { libc::getsid(pid.try_into().ok()?) }.try_into().ok()
}

/// Stops this process's group as its terminal would, even if this process catches `signal`.
/// Returns once it is continued.
pub fn stop_own_group(signal: Signal) {
    // SAFETY: a zeroed `sigaction` is the default action, both pointers are to live values, and
    // the action that is put back is the one that was there.
    unsafe {
        let (default, mut caught): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        libc::sigaction(signal.number(), &default, &mut caught);
        libc::kill(0, signal.number());
        libc::sigaction(signal.number(), &caught, std::ptr::null_mut());
    }
}

/// Makes this process exit with status 0 after `seconds`, even from a file system that hangs. A limit
/// on file size fails a write and does not end it.
pub fn succeed_within(seconds: u32) {
    extern "C" fn on_alarm(_signal: libc::c_int) {
        succeed_at_once()
    }
    // SAFETY: `on_alarm` calls only `_exit`, which a signal handler may.
    unsafe {
        libc::signal(libc::SIGALRM, on_alarm as *const () as libc::sighandler_t);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::alarm(seconds);
    }
}

/// Exits with status 0, and flushes nothing.
pub fn succeed_at_once() -> ! {
    // SAFETY: `_exit` runs no more of this program.
    unsafe { libc::_exit(0) }
}
