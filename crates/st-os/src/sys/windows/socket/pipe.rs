//! One end of a named pipe, which like a socket can be asked whether it is ready.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use windows_sys::Win32::Storage::FileSystem::{ReadFile, WriteFile};
use windows_sys::Win32::System::IO::CancelIoEx;

use super::port::{self, Outcome};
use crate::sys::windows::waking::{Wakers, locked};

/// What a pipe holds each way, and the most that one write takes.
pub const CAPACITY: usize = 256 << 10;
const READ_SIZE: usize = 32 << 10;

/// An operation that is under way keeps it open.
#[derive(Debug)]
pub struct Pipe {
    pub handle: OwnedHandle,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    received: VecDeque<u8>,
    reading: bool,
    writing: bool,
    /// Nothing more will be read.
    ended: bool,
    /// Nothing more can be written.
    broken: bool,
    closing: bool,
    wakers: Wakers,
}

impl State {
    fn take_read(&mut self, outcome: Outcome) {
        self.reading = false;
        match outcome {
            Ok(bytes) => self.received = bytes.into(),
            Err(_) => self.ended = true,
        }
    }
}

impl Pipe {
    pub fn new(handle: OwnedHandle) -> io::Result<Arc<Self>> {
        port::join(&handle).map(|()| Arc::new(Self { handle, state: Mutex::default() }))
    }

    fn read_ahead(self: &Arc<Self>, state: &mut State) {
        while state.received.is_empty() && !state.reading && !state.ended {
            let (handle, pipe) = (self.handle.as_raw_handle(), Arc::clone(self));
            let later = move |outcome| pipe.finish(|state| state.take_read(outcome));
            // SAFETY: this is one read of the pipe, with what `start` gives.
            let outcome = unsafe {
                let read = |into, room, place| ReadFile(handle, into, room, null_mut(), place);
                port::start(vec![0; READ_SIZE], read, later)
            };
            match outcome {
                Some(outcome) => state.take_read(outcome),
                None => state.reading = true,
            }
        }
    }

    fn finish(&self, note: impl FnOnce(&mut State)) {
        let mut state = locked(&self.state);
        note(&mut state);
        state.wakers.wake();
        if state.closing && !state.writing {
            // SAFETY: the pipe is open, and the port still gives each operation back.
            unsafe { CancelIoEx(self.handle.as_raw_handle(), null()) };
        }
    }

    /// What has been written is still delivered.
    pub fn close(&self) {
        self.finish(|state| state.closing = true);
    }

    fn when(self: &Arc<Self>, waker: &Waker, holds: impl FnOnce(&State) -> bool) -> Poll<()> {
        let mut state = locked(&self.state);
        self.read_ahead(&mut state);
        if holds(&state) { Poll::Ready(()) } else { state.wakers.keep(waker) }
    }

    pub fn readable(self: &Arc<Self>, waker: &Waker) -> Poll<()> {
        self.when(waker, |state| !state.received.is_empty() || state.ended)
    }

    pub fn ended(self: &Arc<Self>, waker: &Waker) -> Poll<()> {
        self.when(waker, |state| state.ended)
    }

    /// Ready when the pipe has taken all that was written.
    pub fn writable(&self, waker: &Waker) -> Poll<()> {
        let mut state = locked(&self.state);
        if state.writing { state.wakers.keep(waker) } else { Poll::Ready(()) }
    }

    /// Zero at the end.
    pub fn read(self: &Arc<Self>, buffer: &mut [u8], waker: &Waker) -> Poll<io::Result<usize>> {
        self.readable(waker).map(|()| locked(&self.state).received.read(buffer))
    }

    pub fn write(self: &Arc<Self>, bytes: &[u8], waker: &Waker) -> Poll<io::Result<usize>> {
        let (mut state, bytes) = (locked(&self.state), &bytes[..bytes.len().min(CAPACITY)]);
        if state.writing {
            return state.wakers.keep(waker);
        }
        if !state.broken && !bytes.is_empty() {
            let (handle, pipe) = (self.handle.as_raw_handle(), Arc::clone(self));
            let later = move |outcome: Outcome| {
                pipe.finish(|state| (state.writing, state.broken) = (false, outcome.is_err()));
            };
            // SAFETY: this is one write to the pipe, with what `start` gives.
            let outcome = unsafe {
                let write = |from: *mut u8, length, place| {
                    WriteFile(handle, from, length, null_mut(), place)
                };
                port::start(bytes.into(), write, later)
            };
            (state.writing, state.broken) = (outcome.is_none(), matches!(outcome, Some(Err(_))));
        }
        Poll::Ready(if state.broken {
            Err(io::ErrorKind::BrokenPipe.into())
        } else {
            Ok(bytes.len())
        })
    }
}
