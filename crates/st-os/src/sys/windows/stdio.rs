//! This process's standard streams, beneath the standard library's buffers.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::windows::io::IntoRawHandle;
use std::sync::LazyLock;
use std::task::Waker;

use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};

use super::descriptors::Descriptor;
use super::handle::{check, own};
use super::queue::Queue;

/// From the first wait on it, standard input belongs to a thread.
static INPUT: LazyLock<Option<Queue>> = LazyLock::new(|| Queue::filled_from(io::stdin()).ok());

impl Descriptor for io::Stdin {
    fn can_read(&self, waker: &Waker) -> bool {
        INPUT.as_ref().is_none_or(|input| input.readable(waker).is_ready())
    }

    fn is_console(&self) -> bool {
        self.is_terminal()
    }
}

impl Descriptor for io::Stdout {
    fn can_read(&self, _waker: &Waker) -> bool {
        true
    }

    fn is_console(&self) -> bool {
        self.is_terminal()
    }
}

/// Reads once into the spare capacity of `bytes`.
pub fn read_input(bytes: &mut Vec<u8>) -> io::Result<usize> {
    let mut piece = [0; 16 << 10];
    let room = piece.len().min(bytes.capacity() - bytes.len());
    let length =
        INPUT.as_ref().ok_or(io::ErrorKind::OutOfMemory)?.read(&mut piece[..room], None)?;
    bytes.extend_from_slice(&piece[..length]);
    Ok(length)
}

/// Whoever reads standard output sees its end, and later writes go nowhere.
pub fn close_output() -> io::Result<()> {
    let _no_writer = io::stdout().lock();
    close(STD_OUTPUT_HANDLE)
}

/// As `close_output`, for standard error.
pub fn close_errors() -> io::Result<()> {
    let _no_writer = io::stderr().lock();
    close(STD_ERROR_HANDLE)
}

fn close(stream: STD_HANDLE) -> io::Result<()> {
    let replacement = nowhere()?.into_raw_handle();
    // SAFETY: the standard library asks for the handle at each write, so nothing has the old one.
    unsafe {
        let old = GetStdHandle(stream);
        check(SetStdHandle(stream, replacement))?;
        own(old).map(drop)
    }
}

pub(crate) fn nowhere() -> io::Result<File> {
    File::options().write(true).open(r"\\.\NUL")
}
