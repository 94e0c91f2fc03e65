//! What a process knows of itself: its command line, directory and variables.
//!
//! Windows gives these only by reading the process's memory. The first two offsets are in
//! <winternl.h>. The others are in the parts that it calls reserved, and are as old as 64-bit Windows.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};

use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::{PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_VM_READ};

use super::kernel::{basics, open};

const _: () = assert!(size_of::<usize>() == 8, "the offsets are those of 64-bit Windows");
const PARAMETERS_IN_PEB: usize = 0x20;
const COMMAND_LINE: usize = 0x70;
const SUBSYSTEM_IN_PEB: usize = 0x128;
const DIRECTORY: usize = 0x38;
const VARIABLES: usize = 0x80;
const VARIABLES_SIZE: usize = 0x3f0;
const GRAPHICAL_SUBSYSTEM: u32 = 2;
/// The rest of a larger environment is left out.
const MAX_VARIABLES_BYTES: usize = 1 << 20;

pub struct Memory {
    process: OwnedHandle,
    peb: usize,
}

impl Memory {
    /// `None` for a process that has gone, is another user's, or is elevated when this one is not.
    pub fn of(pid: u32) -> Option<Self> {
        let process = open(pid, PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ).ok()?;
        Some(Self { peb: basics(&process)?.PebBaseAddress.addr(), process })
    }

    fn bytes(&self, address: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0_u8; length];
        let (process, from) = (self.process.as_raw_handle(), std::ptr::without_provenance(address));
        // SAFETY: the buffer is writable for `length` bytes, and the system checks the other address.
        let read = unsafe {
            ReadProcessMemory(
                process,
                from,
                bytes.as_mut_ptr().cast(),
                length,
                std::ptr::null_mut(),
            )
        };
        (read != 0).then_some(bytes)
    }

    fn field<const N: usize>(&self, base: usize, offset: usize) -> Option<[u8; N]> {
        self.bytes(base.checked_add(offset)?, N)?.try_into().ok()
    }

    fn parameter(&self, offset: usize) -> Option<usize> {
        let parameters = usize::from_ne_bytes(self.field(self.peb, PARAMETERS_IN_PEB)?);
        self.field(parameters, offset).map(usize::from_ne_bytes)
    }

    fn text(&self, address: usize, length: usize) -> Option<OsString> {
        let bytes = self.bytes(address, length)?;
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect();
        Some(OsString::from_wide(&units))
    }

    /// A `UNICODE_STRING` is a 16-bit length in bytes, and eight bytes on, an address.
    fn string(&self, offset: usize) -> Option<OsString> {
        self.text(self.parameter(offset + 8)?, self.parameter(offset)? & 0xffff)
    }

    pub fn command_line(&self) -> Option<OsString> {
        self.string(COMMAND_LINE)
    }

    pub fn directory(&self) -> Option<OsString> {
        self.string(DIRECTORY)
    }

    /// `NAME=value` entries, each ended by a zero. What follows an empty one is stale.
    pub fn variables(&self) -> Option<OsString> {
        let size = self.parameter(VARIABLES_SIZE)?.min(MAX_VARIABLES_BYTES);
        self.text(self.parameter(VARIABLES)?, size)
    }

    /// Whether it is a program with windows of its own, which no console owns.
    pub fn is_graphical(&self) -> bool {
        self.field(self.peb, SUBSYSTEM_IN_PEB).map(u32::from_ne_bytes) == Some(GRAPHICAL_SUBSYSTEM)
    }
}
