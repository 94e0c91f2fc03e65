//! How one thread ends another's `Poll`.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

/// Readable from `ring` until `silence`, which must take turns.
pub struct Doorbell(PipeReader, PipeWriter);

impl Doorbell {
    pub fn new() -> io::Result<Self> {
        io::pipe().map(|(reader, writer)| Self(reader, writer))
    }

    pub fn ring(&self) {
        let _ = (&self.1).write_all(&[0]);
    }

    pub fn silence(&self) {
        let _ = (&self.0).read_exact(&mut [0]);
    }
}

impl AsFd for Doorbell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
