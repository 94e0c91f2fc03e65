//! Starting a process in the ways that the standard library does not offer.

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::io::OwnedHandle;
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::HPCON;
use windows_sys::Win32::System::Threading::{
    CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, PROCESS_INFORMATION,
    STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
};

use super::handle::{check, own, wide};
use super::security::Security;

#[derive(Clone, Copy)]
pub enum Streams {
    Console(HPCON),
    /// Input, output and errors: three handles that can be inherited. It inherits no others.
    Only([HANDLE; 3]),
}

#[derive(Clone, Copy)]
pub struct Creation<'a> {
    pub program: &'a Path,
    pub command_line: &'a OsStr,
    /// Terminated entries, and one more terminator. By default, this process's.
    pub variables: Option<&'a [u16]>,
    pub directory: Option<&'a Path>,
    pub streams: Streams,
    pub security: Option<&'a Security>,
}

pub struct Created {
    pub pid: u32,
    pub process: OwnedHandle,
    pub thread: OwnedHandle,
}

impl Creation<'_> {
    pub fn create(&self, flags: u32) -> io::Result<Created> {
        let mut startup = STARTUPINFOEXW::default();
        startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
        // With a console too. Otherwise it would be given this process's redirected streams.
        startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        let (attribute, value, size): (_, *const c_void, _) = match &self.streams {
            Streams::Console(console) => {
                (PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, *console as _, size_of::<HPCON>())
            }
            Streams::Only(handles) => {
                let info = &mut startup.StartupInfo;
                [info.hStdInput, info.hStdOutput, info.hStdError] = *handles;
                (PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles.as_ptr().cast(), size_of_val(handles))
            }
        };
        let inherits = matches!(self.streams, Streams::Only(_)).into();
        let (program, mut line) = (wide(self.program), wide(self.command_line));
        let (directory, security) =
            (self.directory.map(wide), self.security.map(Security::attributes));
        let flags = flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT;
        let (mut list_size, mut created) = (0, PROCESS_INFORMATION::default());
        // SAFETY: the list has the size that the system asks for, and it and the attribute's value
        // outlive its deletion. Each text is terminated. Both handles that come back are new.
        unsafe {
            InitializeProcThreadAttributeList(null_mut(), 1, 0, &mut list_size);
            let mut space = vec![0_usize; list_size.div_ceil(size_of::<usize>())];
            let list = space.as_mut_ptr().cast();
            check(InitializeProcThreadAttributeList(list, 1, 0, &mut list_size))?;
            startup.lpAttributeList = list;
            let updated = UpdateProcThreadAttribute(
                list,
                0,
                attribute as usize,
                value,
                size,
                null_mut(),
                null(),
            );
            let outcome = check(updated).and_then(|()| {
                check(CreateProcessW(
                    program.as_ptr(),
                    line.as_mut_ptr(),
                    security.as_ref().map_or(null(), std::ptr::from_ref),
                    null(),
                    inherits,
                    flags,
                    self.variables.map_or(null(), |block| block.as_ptr().cast()),
                    directory.as_ref().map_or(null(), |directory| directory.as_ptr()),
                    (&raw const startup).cast(),
                    &mut created,
                ))
            });
            DeleteProcThreadAttributeList(list);
            outcome?;
            let (process, thread) = (own(created.hProcess)?, own(created.hThread)?);
            Ok(Created { pid: created.dwProcessId, process, thread })
        }
    }
}
