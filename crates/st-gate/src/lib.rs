//! The way out for an agent's model traffic, within limits.
//!
//! A request is screened, waits for budget and quota, has its worst case synced to the ledger, and
//! only then leaves. Whatever fails on the way, nothing is sent. All that differs from one provider
//! to the next is in [`apis`].

pub mod apis;
pub mod budget;
pub mod control;
mod credential;
pub mod ledger;
mod policy;
pub mod prices;
mod prompts;
mod quota;
mod server;

pub use self::credential::Credential;
pub use self::policy::{Choices, Policy};
pub use self::server::{Config, Gate, LoopbackConfig, Route, UPSTREAM_HEADER, check_route};
