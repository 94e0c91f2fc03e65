//! A terminal's processes are a job object. Nothing here stops, or is in the background.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::time::Duration;

use st_core::ids::ProcessId;
use st_core::time::Timestamp;
use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation, OpenJobObjectW,
    QueryInformationJobObject, SetInformationJobObject,
};

use super::handle::{check, own};
use super::kernel::{inspect, table};
use super::memory::Memory;
use super::process::{create_own_object, object_name};
use crate::sys::job::Job;

/// From 1601, where a process's times count from, to 1970.
const EPOCH_MS: i64 = 11_644_473_600_000;
const JOB_OBJECT_QUERY: u32 = 4;
/// Further members are found once some of these have ended.
const MAX_MEMBERS: usize = 4096;
const MAX_DEPTH: usize = 64;
const JOB: &str = "terminal";

pub enum Watch {}

impl Watch {
    pub fn new(_pid: u32) -> Option<Self> {
        None
    }

    pub fn look(&self) -> Option<Job> {
        match *self {}
    }
}

/// How long ago the process started.
pub fn age(id: ProcessId) -> Duration {
    crate::sys::wall::wall().since(Timestamp((id.start / 10_000).cast_signed() - EPOCH_MS))
}

pub fn all_pids() -> Vec<u32> {
    table().into_iter().map(|(pid, _)| pid).collect()
}

/// The job for this holder's terminal. Closing it ends nothing: as on other systems, an editor that
/// was started in a terminal outlives that terminal.
pub(super) fn create() -> io::Result<OwnedHandle> {
    // SAFETY: the name is terminated, and the attributes are valid for the call.
    let job = create_own_object(JOB, |security, name| unsafe { CreateJobObjectW(security, name) })?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // A holder or a daemon that is started in here asks to leave.
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    let (given, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: this class takes that struct.
    check(unsafe {
        SetInformationJobObject(job.as_raw_handle(), JobObjectExtendedLimitInformation, given, size)
    })?;
    Ok(job)
}

/// The processes in the terminal of the holder with this pid.
pub fn members(holder: u32) -> Vec<u32> {
    #[repr(C)]
    struct List {
        _assigned: u32,
        listed: u32,
        pids: [usize; MAX_MEMBERS],
    }
    let Some(name) = inspect(holder).map(|holder| object_name(holder.id, JOB)) else {
        return Vec::new();
    };
    let mut list = List { _assigned: 0, listed: 0, pids: [0; MAX_MEMBERS] };
    let (into, size) = ((&raw mut list).cast(), size_of::<List>() as u32);
    // SAFETY: the name is terminated, the handle is new, and the list is writable for `size` bytes.
    unsafe {
        if let Ok(job) = own(OpenJobObjectW(JOB_OBJECT_QUERY, 0, name.as_ptr())) {
            let class = JobObjectBasicProcessIdList;
            QueryInformationJobObject(job.as_raw_handle(), class, into, size, std::ptr::null_mut());
        }
    }
    list.pids.iter().take(list.listed as usize).map(|pid| *pid as u32).collect()
}

/// Whether it is, or runs under, a program with windows of its own. An editor or a browser that was
/// started in a terminal is still in its job, and may hold work that is not saved.
pub fn has_left(pid: u32) -> bool {
    let line = std::iter::successors(inspect(pid), |child| inspect(child.parent)).take(MAX_DEPTH);
    line.filter_map(|process| Memory::of(process.id.pid)).any(|memory| memory.is_graphical())
}
