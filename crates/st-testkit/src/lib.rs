//! Test kit: a temporary home, a scripted provider, real agents, a PTY driver and a recorder.
//!
//! Everything here panics on failure, with a message meant for whoever reads the test's log.

pub mod address;
#[cfg(unix)]
pub mod agents;
pub mod files;
pub mod home;
#[cfg(unix)]
pub mod needs;
#[cfg(unix)]
pub mod programs;
pub mod provider;
#[cfg(unix)]
pub mod pty;
mod ran;
#[cfg(unix)]
pub mod recorder;
pub mod terminal;
pub mod wait;

#[cfg(unix)]
#[cfg_attr(target_os = "linux", path = "sys/linux.rs")]
#[cfg_attr(target_os = "macos", path = "sys/macos.rs")]
mod sys;

pub use address::free_address;
#[cfg(unix)]
pub use agents::Agent;
pub use home::Home;
pub use provider::{Hold, Provider, Reply, Request, Usage};
#[cfg(unix)]
pub use pty::Pty;
pub use ran::Ran;
#[cfg(unix)]
pub use recorder::Recorder;
#[cfg(target_os = "linux")]
pub use sys::make_mounts_private;
pub use terminal::Terminal;
pub use wait::{wait_for, wait_until};
