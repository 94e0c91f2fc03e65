//! The operating system as st needs it: directories, files, sockets, processes and terminals.
//!
//! What differs by system is in `sys/`, behind types of this crate's own.

pub mod clock;
#[cfg(any(test, windows))]
mod command_line;
pub mod darwin;
pub mod dirs;
pub mod failures;
pub mod files;
pub mod frame;
pub mod hook_post;
pub mod job;
pub mod log_file;
pub mod mailbox;
pub mod process;
pub mod programs;
pub mod random;
pub mod stored;
pub mod subprocess;
mod sys;

pub use sys::kernel::{look_names_up_without_modules, return_large_blocks_when_freed};
pub use sys::{
    descriptors, network, permissions, poll, pty, signal, socket, spawn, stdio, tty, user,
};
