//! Signals, and three ways to learn that one has come.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::process::Signal as Raw;
use tokio::signal::unix::SignalKind;

pub use crate::sys::flag::Flag;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub(super) Raw);

impl Signal {
    pub const ABORT: Self = Self(Raw::ABORT);
    pub const CHILD: Self = Self(Raw::CHILD);
    pub const CONT: Self = Self(Raw::CONT);
    pub const HUP: Self = Self(Raw::HUP);
    pub const INT: Self = Self(Raw::INT);
    pub const KILL: Self = Self(Raw::KILL);
    pub const QUIT: Self = Self(Raw::QUIT);
    pub const STOP: Self = Self(Raw::STOP);
    pub const TERM: Self = Self(Raw::TERM);
    pub const TSTP: Self = Self(Raw::TSTP);
    pub const TTOU: Self = Self(Raw::TTOU);
    pub const USR1: Self = Self(Raw::USR1);
    pub const WINCH: Self = Self(Raw::WINCH);

    pub(super) fn number(self) -> i32 {
        self.0.as_raw()
    }
}

/// For a helper thread. A signal that it took could raise its flag long after the main thread had
/// gone on without it, since a stopped process gives a signal to whichever thread wakes first.
pub fn leave_to_main_thread() {
    use Signal as S;
    set_blocked(&[S::CONT, S::HUP, S::INT, S::QUIT, S::TERM, S::TSTP, S::WINCH]);
}

/// For this thread, and what it starts. Safe to call between `fork` and `exec`.
pub(super) fn set_blocked(signals: &[Signal]) {
    // SAFETY: the set is live, and is emptied before it is used.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal.number());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &set, std::ptr::null_mut());
    }
}

impl Flag {
    pub fn raised_by(signals: &[Signal]) -> io::Result<Self> {
        let flag = Self::default();
        for signal in signals {
            signal_hook::flag::register(signal.number(), Arc::clone(&flag.0))?;
        }
        Ok(flag)
    }

    /// While this flag is raised, as it is at first, the signals act as if nothing caught them.
    pub fn restoring_defaults_of(signals: &[Signal]) -> io::Result<Self> {
        let flag = Self(Arc::new(true.into()));
        for signal in signals {
            signal_hook::flag::register_conditional_default(signal.number(), Arc::clone(&flag.0))?;
        }
        Ok(flag)
    }
}

/// Turns readable after a signal. Flags that were made before it are raised by then.
pub struct Wakeup(UnixStream);

impl Wakeup {
    pub fn on(signals: &[Signal]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        for signal in signals {
            signal_hook::low_level::pipe::register(signal.number(), writer.try_clone()?)?;
        }
        Ok(Self(reader))
    }

    pub fn clear(&self) {
        let _ = (&self.0).read(&mut [0; 256]);
    }
}

impl AsFd for Wakeup {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// One signal, for a task to wait for.
pub struct Arrivals(tokio::signal::unix::Signal);

impl Arrivals {
    pub fn of(signal: Signal) -> io::Result<Self> {
        tokio::signal::unix::signal(SignalKind::from_raw(signal.number())).map(Self)
    }

    pub async fn next(&mut self) {
        self.0.recv().await;
    }
}
