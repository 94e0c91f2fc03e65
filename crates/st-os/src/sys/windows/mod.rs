//! Windows 10 version 1809 and later, on 64-bit processors.

pub mod abort;
pub mod clock;
mod create;
pub mod descriptors;
pub mod doorbell;
mod drives;
pub mod files;
mod handle;
pub mod kernel;
pub mod kernel_job;
mod memory;
pub mod network;
pub mod permissions;
pub mod poll;
pub mod process;
pub mod pty;
mod queue;
mod security;
pub mod signal;
pub mod socket;
pub mod spawn;
pub mod stdio;
pub mod tty;
pub mod user;
mod waking;
