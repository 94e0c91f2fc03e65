//! Pure types and logic: hook events, agent states and wire messages.
//!
//! Nothing here reads a clock, a file or a socket.

pub mod agent;
pub mod agents;
pub mod arguments;
mod bounded;
pub mod conversation;
pub mod dialog;
pub mod digest;
mod evidence;
pub mod focus;
pub mod hook;
pub mod ids;
pub mod label;
pub mod listing;
mod payload;
pub mod review;
pub mod run;
mod screen;
pub mod signal;
mod state;
mod status;
pub mod summary;
pub mod text;
pub mod time;
pub mod tracker;
pub mod usage;
pub mod version;
pub mod wire;
