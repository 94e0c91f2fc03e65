//! Operations on a pipe that finish later, and the one thread that is told when they do.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use windows_sys::Win32::Foundation::{ERROR_IO_PENDING, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Storage::FileSystem::SetFileCompletionNotificationModes;
use windows_sys::Win32::System::IO::{
    CreateIoCompletionPort, GetQueuedCompletionStatus, OVERLAPPED,
};
use windows_sys::Win32::System::Threading::INFINITE;

use crate::sys::windows::handle::{check, is, own};
use crate::sys::windows::waking::locked;

const SKIP_COMPLETION_PORT_ON_SUCCESS: u8 = 1;

/// The bytes that were read or written.
pub type Outcome = io::Result<Vec<u8>>;

/// The system has it from `start` until the port gives it back.
#[repr(C)]
struct Operation {
    overlapped: OVERLAPPED,
    buffer: Vec<u8>,
    later: Box<dyn FnOnce(Outcome) + Send>,
}

impl Operation {
    fn outcome(&mut self, ended: io::Result<()>) -> Outcome {
        self.buffer.truncate(self.overlapped.InternalHigh);
        ended.map(|()| std::mem::take(&mut self.buffer))
    }
}

fn port() -> io::Result<Arc<OwnedHandle>> {
    static PORT: Mutex<Option<Arc<OwnedHandle>>> = Mutex::new(None);
    let mut shared = locked(&PORT);
    if let Some(port) = &*shared {
        return Ok(Arc::clone(port));
    }
    // SAFETY: these arguments ask for a new port.
    let port =
        Arc::new(unsafe { own(CreateIoCompletionPort(INVALID_HANDLE_VALUE, null_mut(), 0, 1)) }?);
    let served = Arc::clone(&port);
    std::thread::Builder::new().spawn(move || while finish_next(&served) {})?;
    Ok(Arc::clone(shared.insert(port)))
}

fn finish_next(port: &OwnedHandle) -> bool {
    let mut overlapped = null_mut();
    // SAFETY: each pointer is to a writable value.
    let ended = check(unsafe {
        GetQueuedCompletionStatus(port.as_raw_handle(), &mut 0, &mut 0, &mut overlapped, INFINITE)
    });
    if overlapped.is_null() {
        return false;
    }
    // SAFETY: only `start` begins operations on these pipes, and it left this one to the port.
    let mut operation = unsafe { Box::from_raw(overlapped.cast::<Operation>()) };
    let outcome = operation.outcome(ended);
    (operation.later)(outcome);
    true
}

/// `pipe` must have been opened for overlapped operations.
pub fn join(pipe: &OwnedHandle) -> io::Result<()> {
    let (pipe, port) = (pipe.as_raw_handle(), port()?);
    // SAFETY: both are open. The first call gives the same port back.
    unsafe {
        check((!CreateIoCompletionPort(pipe, port.as_raw_handle(), 0, 0).is_null()).into())?;
        check(SetFileCompletionNotificationModes(pipe, SKIP_COMPLETION_PORT_ON_SUCCESS))
    }
}

/// Gives the outcome if there is one at once. Otherwise the port's thread gives it to `later`.
///
/// # Safety
/// `call` must begin one operation on a pipe that has joined the port, with the buffer, its length
/// and the `OVERLAPPED` that it is given.
pub unsafe fn start(
    buffer: Vec<u8>,
    call: impl FnOnce(*mut u8, u32, *mut OVERLAPPED) -> i32,
    later: impl FnOnce(Outcome) + Send + 'static,
) -> Option<Outcome> {
    let operation = Operation { overlapped: OVERLAPPED::default(), buffer, later: Box::new(later) };
    let operation = Box::into_raw(Box::new(operation));
    // SAFETY: nothing else has the operation before the call, nor after one that is not pending.
    unsafe {
        let buffer = &mut (*operation).buffer;
        match check(call(buffer.as_mut_ptr(), buffer.len() as u32, operation.cast())) {
            Err(error) if is(&error, &[ERROR_IO_PENDING]) => None,
            ended => Some(Box::from_raw(operation).outcome(ended)),
        }
    }
}
