//! `st agent`: the per-user daemon that knows every terminal and every agent's state.

pub mod config;
pub mod control;
pub mod conversations;
pub mod devices;
mod hook_upkeep;
pub mod hub;
pub mod instance;
pub mod log;
mod meter;
pub mod notifiers;
pub mod relay;
mod run;
mod runs;
pub mod service;
mod service_manager;
pub mod usage;

pub use run::run;
