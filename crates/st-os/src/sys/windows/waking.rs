//! Waking a thread or a task when something has changed.
//!
//! Windows has no one call that waits on pipes, consoles and processes. So each of st's sources says
//! whether it is ready, and otherwise keeps a `Waker`. That serves threads and tasks alike.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Threading::{
    INFINITE, RegisterWaitForSingleObject, UnregisterWaitEx, WT_EXECUTEDEFAULT, WT_EXECUTEONLYONCE,
};

use super::handle::check;

pub const AT_ONCE: Option<Duration> = Some(Duration::ZERO);

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, Default)]
pub struct Wakers(Vec<Waker>);

impl Wakers {
    /// Gives `Pending`, for the caller to return.
    pub fn keep<T>(&mut self, waker: &Waker) -> Poll<T> {
        if !self.0.iter().any(|kept| kept.will_wake(waker)) {
            self.0.push(waker.clone());
        }
        Poll::Pending
    }

    pub fn wake(&mut self) {
        self.0.drain(..).for_each(Waker::wake);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Tries `attempt` again at each wake-up. Fails with `WouldBlock` when the time has run out.
pub fn block<T>(
    timeout: Option<Duration>,
    mut attempt: impl FnMut(&Waker) -> Poll<T>,
) -> io::Result<T> {
    thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    loop {
        if let Poll::Ready(outcome) = WAKER.with(&mut attempt) {
            return Ok(outcome);
        }
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            None => thread::park(),
            Some(Duration::ZERO) => return Err(io::ErrorKind::WouldBlock.into()),
            Some(left) => thread::park_timeout(left),
        }
    }
}

type Callback = Box<dyn Fn() + Send + Sync>;

/// Has the system's thread pool call back when an object is signalled, until this is dropped.
pub struct Wait {
    registration: HANDLE,
    _callback: Box<Callback>,
    _object: Arc<OwnedHandle>,
}

// SAFETY: any thread may end the registration, and nothing else is done with it.
unsafe impl Send for Wait {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Wait {}

impl Wait {
    pub fn once(
        object: Arc<OwnedHandle>,
        call: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::new(object, Box::new(call), WT_EXECUTEONLYONCE)
    }

    /// For an event that resets itself.
    pub fn each_time(
        event: OwnedHandle,
        call: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::new(event.into(), Box::new(call), WT_EXECUTEDEFAULT)
    }

    fn new(object: Arc<OwnedHandle>, callback: Callback, flags: u32) -> io::Result<Self> {
        unsafe extern "system" fn call(callback: *mut c_void, _timed_out: bool) {
            // SAFETY: the callback is freed only after the registration has ended.
            unsafe { (*callback.cast::<Callback>())() }
        }
        let (callback, mut registration) = (Box::new(callback), std::ptr::null_mut());
        let (handle, context) = (object.as_raw_handle(), (&raw const *callback).cast());
        // SAFETY: the result keeps both the object and the callback.
        check(unsafe {
            RegisterWaitForSingleObject(
                &mut registration,
                handle,
                Some(call),
                context,
                INFINITE,
                flags,
            )
        })?;
        Ok(Self { registration, _callback: callback, _object: object })
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        // SAFETY: it is registered. With this argument the call waits for a callback that runs.
        unsafe { UnregisterWaitEx(self.registration, INVALID_HANDLE_VALUE) };
    }
}
