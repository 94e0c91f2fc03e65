//! How one thread ends another's `Poll`.

use std::io;
use std::task::Waker;

use super::descriptors::Descriptor;
use super::queue::Queue;
use super::waking::AT_ONCE;

/// Readable from `ring` until `silence`.
#[derive(Clone)]
pub struct Doorbell(Queue);

impl Doorbell {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Queue::new(1)))
    }

    pub fn ring(&self) {
        let _ = self.0.write(&[0], AT_ONCE);
    }

    pub fn silence(&self) {
        let _ = self.0.read(&mut [0], AT_ONCE);
    }
}

impl Descriptor for Doorbell {
    fn can_read(&self, waker: &Waker) -> bool {
        self.0.readable(waker).is_ready()
    }
}
