//! Bytes on their way from one thread to another. A thread at one end makes a pipe that can only
//! block into something that can be waited on.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use super::waking::{Wakers, block, locked};

const PIECE: usize = 32 << 10;

#[derive(Clone, Debug)]
pub struct Queue(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    bytes: VecDeque<u8>,
    /// A write is taken whole while fewer bytes than this wait.
    capacity: usize,
    closed: bool,
    wakers: Wakers,
}

impl Queue {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(State { capacity, ..State::default() })))
    }

    /// Closed when `source` ends.
    pub fn filled_from(mut source: impl Read + Send + 'static) -> io::Result<Self> {
        Self::with_thread(move |queue| {
            let mut piece = vec![0; PIECE];
            while let Ok(length @ 1..) = source.read(&mut piece)
                && queue.write(&piece[..length], None).is_ok()
            {}
        })
    }

    /// Closed when `sink` fails.
    pub fn drained_into(mut sink: impl Write + Send + 'static) -> io::Result<Self> {
        Self::with_thread(move |queue| {
            let mut piece = vec![0; PIECE];
            while let Ok(length @ 1..) = queue.read(&mut piece, None)
                && sink.write_all(&piece[..length]).is_ok()
            {}
        })
    }

    fn with_thread(pump: impl FnOnce(&Self) + Send + 'static) -> io::Result<Self> {
        let queue = Self::new(PIECE);
        let other_end = queue.clone();
        std::thread::Builder::new().spawn(move || {
            pump(&other_end);
            other_end.close();
        })?;
        Ok(queue)
    }

    fn when(&self, waker: &Waker, holds: impl FnOnce(&State) -> bool) -> Poll<()> {
        let mut state = locked(&self.0);
        if state.closed || holds(&state) { Poll::Ready(()) } else { state.wakers.keep(waker) }
    }

    pub fn readable(&self, waker: &Waker) -> Poll<()> {
        self.when(waker, |state| !state.bytes.is_empty())
    }

    pub fn writable(&self, waker: &Waker) -> Poll<()> {
        self.when(waker, |state| state.bytes.len() < state.capacity)
    }

    pub fn closed(&self, waker: &Waker) -> Poll<()> {
        self.when(waker, |_| false)
    }

    /// For one reader. Zero once it is closed and empty.
    pub fn read(&self, buffer: &mut [u8], timeout: Option<Duration>) -> io::Result<usize> {
        block(timeout, |waker| self.readable(waker))?;
        self.change(|state| {
            // A read stops where the ring wraps, which could be inside an escape sequence.
            state.bytes.make_contiguous();
            state.bytes.read(buffer)
        })
    }

    /// Takes up to 32 KiB, in one piece.
    pub fn write(&self, bytes: &[u8], timeout: Option<Duration>) -> io::Result<usize> {
        block(timeout, |waker| self.writable(waker))?;
        self.change(|state| match state.closed {
            true => Err(io::ErrorKind::BrokenPipe.into()),
            false => state.bytes.write(&bytes[..bytes.len().min(PIECE)]),
        })
    }

    pub fn set_capacity(&self, capacity: usize) {
        self.change(|state| state.capacity = capacity);
    }

    /// What it holds can still be read.
    pub fn close(&self) {
        self.change(|state| state.closed = true);
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = locked(&self.0);
        state.wakers.wake();
        change(&mut state)
    }
}
