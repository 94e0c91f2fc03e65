//! The holder: one process that owns one terminal and depends on no other.
//!
//! `core` makes every decision and does no I/O. `driver` connects it to the system.

mod core;
mod driver;

use std::io;

use anyhow::{Context, Result};
use st_os::failures::{self, Kind};

use self::driver::Driver;
pub use self::driver::OUTER_VARIABLES;

/// The whole life of a holder process. `launch::start` is its other half.
pub fn run() -> Result<()> {
    // A repaint is as large as the history, and needed only for a moment.
    st_os::return_large_blocks_when_freed();
    let startup = serde_json::from_reader(io::stdin().lock())
        .context("st holder is started by st new, not by hand")?;
    let started = Driver::start(startup);
    let answer = started.as_ref().map(Driver::record).map_err(|error| format!("{error:#}"));
    st_os::subprocess::give_answer(&answer)?;
    started?.serve().inspect_err(|error| failures::record(Kind::Fatal, error))
}
