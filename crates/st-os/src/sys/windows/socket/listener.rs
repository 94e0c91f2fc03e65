//! Listening on a named pipe. Each connection uses up one instance of it, so some are kept spare.

use std::collections::VecDeque;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX,
};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
};

use super::pipe::{CAPACITY, Pipe};
use super::port;
use super::stream::{AsyncStream, End, Stream};
use crate::sys::windows::descriptors::Descriptor;
use crate::sys::windows::handle::{own, wide};
use crate::sys::windows::security::Security;
use crate::sys::windows::waking::{AT_ONCE, Wakers, block, locked};

const SPARE: usize = 16;
/// With this many connections not yet accepted, no more instances are made.
const BACKLOG: usize = 512;

pub struct Listener {
    shared: Arc<Shared>,
    waits: AtomicBool,
}

pub struct AsyncListener(Listener);

struct Shared {
    name: Vec<u16>,
    security: Security,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spare: Vec<Arc<Pipe>>,
    connected: VecDeque<Arc<Pipe>>,
    closed: bool,
    wakers: Wakers,
}

impl Shared {
    fn add_instance(self: &Arc<Self>, state: &mut State, flags: u32) -> io::Result<()> {
        let (size, security) = (CAPACITY as u32, self.security.attributes());
        let (flags, mode) =
            (PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags, PIPE_REJECT_REMOTE_CLIENTS);
        // SAFETY: the name is terminated, the descriptor outlives the call, and the handle is new.
        let pipe = Pipe::new(unsafe {
            own(CreateNamedPipeW(
                self.name.as_ptr(),
                flags,
                mode,
                PIPE_UNLIMITED_INSTANCES,
                size,
                size,
                0,
                &security,
            ))
        }?)?;
        let (shared, used) = (Arc::clone(self), Arc::clone(&pipe));
        // Whatever the outcome: a client that has come and gone may have left something to read.
        let later = move |_| {
            let mut state = locked(&shared.state);
            if !state.closed {
                state.spare.retain(|spare| !Arc::ptr_eq(spare, &used));
                state.connected.push_back(used);
                let _ = shared.replenish(&mut state);
                state.wakers.wake();
            }
        };
        let handle = pipe.handle.as_raw_handle();
        // SAFETY: this is one operation on the pipe, which needs no buffer.
        match unsafe {
            port::start(Vec::new(), |_, _, place| ConnectNamedPipe(handle, place), later)
        } {
            Some(_) => state.connected.push_back(pipe),
            None => state.spare.push(pipe),
        }
        Ok(())
    }

    fn replenish(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        while state.spare.len() < SPARE && state.connected.len() < BACKLOG {
            self.add_instance(state, 0)?;
        }
        Ok(())
    }
}

impl Listener {
    /// Fails if anything has that name already.
    pub(super) fn named(name: &str) -> io::Result<Self> {
        let (name, security) = (wide(name), Security::for_this_user()?);
        let shared = Arc::new(Shared { name, security, state: Mutex::default() });
        let listener = Self { shared: Arc::clone(&shared), waits: true.into() };
        let mut state = locked(&shared.state);
        shared.add_instance(&mut state, FILE_FLAG_FIRST_PIPE_INSTANCE)?;
        shared.replenish(&mut state)?;
        Ok(listener)
    }

    fn next(&self, waker: &Waker) -> Poll<io::Result<End>> {
        let mut state = locked(&self.shared.state);
        // First, so that the name is never without an instance, and free for another to take.
        let replenished = self.shared.replenish(&mut state);
        match (state.connected.pop_front(), replenished) {
            (Some(pipe), _) => Poll::Ready(Ok(End { pipe, is_server: true })),
            (None, Err(error)) if state.spare.is_empty() => Poll::Ready(Err(error)),
            (None, _) => state.wakers.keep(waker),
        }
    }

    pub fn accept(&self) -> io::Result<Stream> {
        let timeout = if self.waits.load(Relaxed) { None } else { AT_ONCE };
        block(timeout, |waker| self.next(waker))?.map(Stream::new)
    }

    pub fn set_nonblocking(&self) -> io::Result<()> {
        self.waits.store(false, Relaxed);
        Ok(())
    }

    pub fn into_async(self) -> io::Result<AsyncListener> {
        Ok(AsyncListener(self))
    }
}

impl AsyncListener {
    pub async fn accept(&self) -> io::Result<AsyncStream> {
        std::future::poll_fn(|context| self.0.next(context.waker())).await.map(AsyncStream)
    }
}

impl Descriptor for Listener {
    fn can_read(&self, waker: &Waker) -> bool {
        let mut state = locked(&self.shared.state);
        !state.connected.is_empty() || state.wakers.keep::<()>(waker).is_ready()
    }
}

impl Descriptor for AsyncListener {
    fn can_read(&self, waker: &Waker) -> bool {
        self.0.can_read(waker)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut state = locked(&self.shared.state);
        state.closed = true;
        state.connected.clear();
        state.spare.drain(..).for_each(|spare| spare.close());
    }
}

impl std::fmt::Debug for Listener {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Listener")
    }
}
