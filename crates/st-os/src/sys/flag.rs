//! The flag that every system's `signal` module ties to its signals.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// A flag that signals raise, or that decides what they do.
#[derive(Default)]
pub struct Flag(pub(super) Arc<AtomicBool>);

impl Flag {
    pub fn is_raised(&self) -> bool {
        self.0.load(SeqCst)
    }

    pub fn raise(&self) {
        self.0.store(true, SeqCst);
    }

    /// Returns whether it was raised.
    pub fn lower(&self) -> bool {
        self.0.swap(false, SeqCst)
    }
}
