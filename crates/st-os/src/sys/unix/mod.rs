//! What Linux and macOS have in common.

pub mod abort;
pub mod clock;
pub mod descriptors;
pub mod doorbell;
pub mod files;
pub mod imitate;
pub mod network;
pub mod permissions;
pub mod poll;
pub mod process;
pub mod pty;
pub mod signal;
pub mod socket;
pub mod spawn;
pub mod stdio;
pub mod tty;
pub mod user;
