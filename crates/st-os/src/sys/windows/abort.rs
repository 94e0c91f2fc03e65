//! Leaving a line in a file when this process aborts.

use std::path::Path;

/// An abort here runs no handler. The process is reported as vanished instead.
pub fn append_on_abort(_path: &Path, _start: Vec<u8>) {}
