//! Waiting until something can be read or written.

use std::io;
use std::task::{self, Waker};
use std::time::Duration;

use super::descriptors::Descriptor;
use super::waking::block;
pub use crate::sys::interest::{Interest, may_retry};

/// One wait on several descriptors.
pub struct Poll<'a>(Vec<Entry<'a>>);

struct Entry<'a> {
    descriptor: &'a dyn Descriptor,
    interest: Interest,
    is_readable: bool,
}

impl<'a> Poll<'a> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub fn add(&mut self, descriptor: &'a impl Descriptor, interest: Interest) {
        self.0.push(Entry { descriptor, interest, is_readable: false });
    }

    /// Returns false if the time ran out.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<bool> {
        let look = |waker: &Waker| {
            let mut any = false;
            for Entry { descriptor, interest, is_readable } in &mut self.0 {
                *is_readable = match interest.read {
                    true => descriptor.can_read(waker),
                    false => descriptor.has_ended(waker),
                };
                any |= *is_readable || (interest.write && descriptor.can_write(waker));
            }
            if any { task::Poll::Ready(()) } else { task::Poll::Pending }
        };
        Ok(block(timeout, look).is_ok())
    }

    /// For each in the order of `add`: whether a read would give bytes, the end or an error.
    pub fn readable(&self) -> impl Iterator<Item = bool> {
        self.0.iter().map(|entry| entry.is_readable)
    }
}

/// Whether it turns readable in time.
pub fn readable(descriptor: &impl Descriptor, timeout: Duration) -> bool {
    let mut poll = Poll::with_capacity(1);
    poll.add(descriptor, Interest::READ);
    poll.wait(Some(timeout)).unwrap_or(false)
}
