//! In place of `runs.rs`, on Windows.

use anyhow::{Result, bail};
use st_os::dirs::Dirs;

pub use self::open as read;

pub fn open<T>(_dirs: &Dirs, _run: &str, _session: Option<&str>) -> Result<Option<T>> {
    bail!(st_core::run::NEEDS_LINUX)
}
