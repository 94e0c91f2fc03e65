//! What can be waited on. Windows lets a process have millions of handles, so none runs short.

use std::io;
use std::task::Waker;

/// The system's limit on one process's handles.
const LIMIT: u64 = 1 << 24;

/// Something open: a socket, a console or a standard stream.
///
/// A method that says no has kept `waker`, and wakes it when the answer may have changed.
pub trait Descriptor {
    /// Whether a read would give bytes, the end or an error.
    fn can_read(&self, waker: &Waker) -> bool;

    fn can_write(&self, _waker: &Waker) -> bool {
        true
    }

    /// Whether the other end is known to have gone.
    fn has_ended(&self, _waker: &Waker) -> bool {
        false
    }

    fn is_console(&self) -> bool {
        false
    }
}

pub fn limit() -> u64 {
    LIMIT
}

pub fn raise_limit(_wanted: u64) {}

pub fn limit_for_programs() -> u64 {
    LIMIT
}

pub fn leaves_spare<T>(_open: &T, _spare: u64) -> bool {
    true
}

pub fn next_leaves_spare<T>(_any: &T, _spare: u64) -> bool {
    true
}

pub(crate) fn ran_out(_error: &io::Error) -> bool {
    false
}
