//! A contained run's life: plan, probe, controller, report and stop receipt.
//!
//! All that differs from one agent to the next is in [`guests`].

mod cache;
pub mod check;
mod collector;
pub mod controller;
mod conversation;
mod file_hash;
pub mod guests;
pub mod handover;
mod hidden;
mod hook_socket;
pub mod inside;
pub mod inventory;
mod layout;
pub mod observe;
mod places;
pub mod plan;
pub mod probe;
pub mod profiles;
pub mod repo;
pub mod report;
mod resume;
mod room;
pub mod start;
pub mod status;
pub mod stop;
pub mod store;
pub mod supplies;
mod table;
mod transcripts;
mod untrusted;
pub mod work;
mod workers;

pub use conversation::{open_transcript, read_conversation};
pub use transcripts::open_in_home;
