//! All that differs by system. `unix/` is what Linux and macOS share, and `windows/` gives the same
//! modules.

pub mod darwin;
mod dimensions;
mod flag;
mod interest;
pub mod job;
#[cfg(unix)]
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
pub mod kernel;
#[cfg(unix)]
#[cfg_attr(target_os = "linux", path = "linux_job.rs")]
#[cfg_attr(target_os = "macos", path = "macos_job.rs")]
pub mod kernel_job;
#[cfg(unix)]
mod unix;
pub mod wall;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
