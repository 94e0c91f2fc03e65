//! A budget for an agent with no sandbox.
//!
//! Its gate is a process of its own on loopback, which lasts as long as the agent. The agent is led
//! there by variables and arguments alone, so that none of its settings change.

mod agents;
pub mod process;
mod start;
mod store;

pub use self::start::{Wanted, begin, resume};
pub use self::store::{BudgetDir, Setup};
