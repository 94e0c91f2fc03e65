//! Waiting until something can be read or written.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

use super::descriptors::Descriptor;
pub use crate::sys::interest::{Interest, may_retry};

/// One wait on several descriptors.
pub struct Poll<'a>(Vec<PollFd<'a>>);

impl<'a> Poll<'a> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub fn add(&mut self, descriptor: &'a impl Descriptor, interest: Interest) {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, interest.read);
        flags.set(PollFlags::OUT, interest.write);
        self.0.push(PollFd::new(descriptor, flags));
    }

    /// Returns false if the time ran out. A signal makes it fail with `Interrupted`.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<bool> {
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        Ok(rustix::event::poll(&mut self.0, timeout.as_ref())? > 0)
    }

    /// For each in the order of `add`: whether a read would give bytes, the end or an error.
    pub fn readable(&self) -> impl Iterator<Item = bool> {
        self.0.iter().map(|wait| !(wait.revents() - PollFlags::OUT).is_empty())
    }
}

/// Whether it turns readable in time. A signal cuts the wait short.
pub fn readable(descriptor: &impl Descriptor, timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).ok();
    rustix::event::poll(&mut [PollFd::new(descriptor, PollFlags::IN)], timeout.as_ref()) == Ok(1)
}
