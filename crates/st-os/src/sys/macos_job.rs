//! Job control on macOS, from libproc.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::time::Duration;

use st_core::ids::ProcessId;

use crate::sys::job::Job;

/// More than the system allows.
const MAX_PIDS: usize = 100_000;
/// `NODEV`.
const NO_TERMINAL: u32 = u32::MAX;

/// For looking at one process often: a look is one system call.
pub struct Watch(c_int);

impl Watch {
    pub fn new(pid: u32) -> Option<Self> {
        pid.try_into().ok().map(Self)
    }

    /// `None` once the process has gone, and for another user's.
    pub fn look(&self) -> Option<Job> {
        let mut info = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
        let size = size_of::<libc::proc_bsdinfo>() as c_int;
        // SAFETY: the buffer is writable for `size` bytes.
        let filled = unsafe {
            libc::proc_pidinfo(self.0, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size)
        };
        // SAFETY: it is a plain C struct, for which zeros are a value too.
        let info = unsafe { info.assume_init() };
        (filled == size && info.pbi_status != libc::SZOMB).then(|| Job {
            group: info.pbi_pgid,
            stopped: info.pbi_status == libc::SSTOP,
            terminal: (info.e_tdev != NO_TERMINAL).then_some((info.e_tdev.into(), info.e_tpgid)),
        })
    }
}

/// How long ago the process started.
pub fn age(id: ProcessId) -> Duration {
    crate::sys::wall::wall().since(st_core::time::Timestamp((id.start / 1000).cast_signed()))
}

pub fn all_pids() -> Vec<u32> {
    let mut pids = vec![0u32; MAX_PIDS];
    let size = size_of_val(pids.as_slice()) as c_int;
    // SAFETY: the buffer is writable for `size` bytes, and a pid has the size of a `u32`.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.truncate(count.try_into().unwrap_or(0));
    // To `getsid`, the kernel's own pid 0 means the caller.
    pids.retain(|pid| *pid != 0);
    pids
}

/// macOS has no such request. The terminal's foreground job is hung up on all the same.
pub fn hang_up_when_parent_ends() {}
