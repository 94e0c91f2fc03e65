//! Looking at processes, and what else is asked of each system by the same name.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use st_core::ids::{Process, ProcessId};
use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_DWORD, RegGetValueW};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SYNCHRONIZE, QueryFullProcessImageNameW, WaitForSingleObject,
};

use super::handle::{own, text_from, wide};
use super::memory::Memory;
use super::{drives, files};
use crate::command_line;

pub fn state_directory(home: &Path) -> PathBuf {
    let chosen =
        std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|dir| dir.is_absolute());
    chosen.unwrap_or_else(|| home.join(r"AppData\Local")).join("st")
}

/// The system's count of its boots. A shutdown with Fast Startup is not one, and the clock goes on.
pub fn boot_id() -> String {
    let key = wide(
        r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters",
    );
    let (name, mut count, mut size) = (wide("BootId"), 0_u32, 4);
    let into = (&raw mut count).cast();
    // SAFETY: both names are terminated, and `size` is that of the writable number.
    unsafe {
        RegGetValueW(
            HKEY_LOCAL_MACHINE,
            key.as_ptr(),
            name.as_ptr(),
            RRF_RT_REG_DWORD,
            null_mut(),
            into,
            &mut size,
        )
    };
    count.to_string()
}

pub(super) fn open(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes only numbers, and the handle is new.
    unsafe { own(OpenProcess(access, 0, pid)) }
}

/// The process and its id, unless it has ended. Its pid is not reused while the handle is open.
pub(super) fn open_living(pid: u32, access: u32) -> Option<(OwnedHandle, ProcessId)> {
    let process =
        open(pid, access | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE).ok()?;
    let (handle, mut times) = (process.as_raw_handle(), [FILETIME::default(); 4]);
    let [created, ended, kernel, user] = &mut times;
    // SAFETY: the process is open, and each pointer is to a writable time.
    let lives = unsafe {
        WaitForSingleObject(handle, 0) == WAIT_TIMEOUT
            && GetProcessTimes(handle, created, ended, kernel, user) != 0
    };
    lives.then_some((process, ProcessId { pid, start: ticks(*created) }))
}

pub(super) fn ticks(time: FILETIME) -> u64 {
    u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)
}

pub(super) fn basics(process: &OwnedHandle) -> Option<PROCESS_BASIC_INFORMATION> {
    let mut found = PROCESS_BASIC_INFORMATION::default();
    let (into, size) = ((&raw mut found).cast(), size_of::<PROCESS_BASIC_INFORMATION>() as u32);
    // SAFETY: this class fills that struct.
    let status = unsafe {
        NtQueryInformationProcess(
            process.as_raw_handle(),
            ProcessBasicInformation,
            into,
            size,
            null_mut(),
        )
    };
    (status >= 0).then_some(found)
}

/// The living process with this pid, without `argv`.
///
/// A process keeps its parent's pid after that has ended, and a later process may be given the same.
/// An orphan's `parent` is 0.
pub fn inspect(pid: u32) -> Option<Process> {
    let (process, id) = open_living(pid, 0)?;
    let parent = open_living(basics(&process)?.InheritedFromUniqueProcessId as u32, 0);
    let parent = parent.filter(|(_, parent)| parent.start <= id.start).map_or(0, |(_, it)| it.pid);
    // SAFETY: the process is open, and the buffer has the length that is given.
    let path = text_from(|into, mut room| unsafe {
        QueryFullProcessImageNameW(process.as_raw_handle(), 0, into, &mut room) != 0
    });
    let path = PathBuf::from(path.unwrap_or_default());
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Some(Process { id, parent, name, argv: Vec::new() })
}

pub fn argv(pid: u32) -> Vec<String> {
    let line = Memory::of(pid).and_then(|memory| memory.command_line()).unwrap_or_default();
    command_line::split(&line.to_string_lossy())
}

/// As the variables are now: Windows keeps no copy of those that the process started with.
pub fn environment_block(pid: u32) -> Option<Vec<u8>> {
    let block = Memory::of(pid)?.variables()?.to_string_lossy().into_owned();
    // cmd.exe keeps each drive's directory under a name that starts with `=`.
    let entries =
        block.split('\0').take_while(|it| !it.is_empty()).filter(|it| !it.starts_with('='));
    Some(entries.flat_map(|entry| entry.bytes().chain([0])).collect())
}

pub fn cwd(pid: u32) -> Option<PathBuf> {
    // It is kept as it was typed, in any case and through any link, with a backslash at its end.
    let typed: PathBuf = Path::new(&Memory::of(pid)?.directory()?).components().collect();
    drives::is_local(&typed).then(|| files::canonical(&typed).ok()).flatten().or(Some(typed))
}

/// Each process's pid, and that of the one that started it.
pub(super) fn table() -> Vec<(u32, u32)> {
    // SAFETY: the call takes only numbers, and the handle is new.
    let Ok(snapshot) = (unsafe { own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) }) else {
        return Vec::new();
    };
    let mut row =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let mut rows = Vec::new();
    loop {
        let step = if rows.is_empty() { Process32FirstW } else { Process32NextW };
        // SAFETY: the snapshot is open, and the row is writable and says its size.
        if unsafe { step(snapshot.as_raw_handle(), &mut row) } == 0 {
            return rows;
        }
        rows.push((row.th32ProcessID, row.th32ParentProcessID));
    }
}

/// Answers for many processes from one reading of the system's table.
pub fn children_now() -> impl Fn(u32) -> Vec<u32> {
    let table = table();
    move |pid| {
        let claimed = table.iter().filter(|(_, parent)| *parent == pid).map(|(child, _)| *child);
        claimed.filter(|child| inspect(*child).is_some_and(|child| child.parent == pid)).collect()
    }
}

pub fn children(pid: u32) -> Vec<u32> {
    children_now()(pid)
}

/// Names are looked up by the system's own libraries.
pub fn look_names_up_without_modules() {}

/// The allocator here needs no telling.
pub fn return_large_blocks_when_freed() {}
