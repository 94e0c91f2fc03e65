//! Shared terminals: the emulator, the holder process and its clients.

pub mod attach;
pub mod client;
pub mod contain;
pub mod environment;
pub mod holder;
pub mod input;
pub mod keys;
pub mod keystroke;
pub mod launch;
pub mod mirror;
pub mod processes;
pub mod protocol;
pub mod query;
pub mod record;
pub mod scan;
pub mod screen;
pub mod size;
