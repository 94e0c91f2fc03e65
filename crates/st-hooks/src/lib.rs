//! Plans and applies byte-exact edits to the agents' hook settings.
//!
//! A plan is pure: old text in, new text out (`plan`, `editor`, `splice`, `agents`). [`Installer`]
//! reads the files, and `apply` is the only place that writes them. Everything here blocks.

mod agents;
mod apply;
pub mod auto;
mod command;
mod disk;
mod editor;
mod fresh;
mod installer;
pub mod introduction;
mod lasting;
mod managed;
mod plan;
mod receipt;
mod record;
mod report;
mod set;
mod source;
mod splice;
mod status;
mod status_line;
mod surroundings;
#[cfg(test)]
mod tests;

pub use agents::others::UNSUPPORTED;
pub use fresh::add_to;
pub use installer::Installer;
pub use report::{Effect, Refusal, Report};
pub use set::Goal;
pub use status::{AgentStatus, Standing, Status, Warning};
pub use surroundings::Surroundings;
