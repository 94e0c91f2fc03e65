//! What agents have spent, counted from their own transcripts.
//!
//! Each transcript is read once into a `Scan`, which lists its requests, and from then on only what
//! is added to it. Sums are made from scans, with each request counted once however many hold it.

mod accounts;
mod agents;
mod cache;
mod database;
mod files;
mod json;
pub mod lines;
mod once;
mod reading;
mod report;
mod scan;
mod session;
pub mod status_line;
mod subscriptions;
mod tally;

pub use accounts::{Account, Contained};
pub use reading::requests;
pub use report::{Query, report};
pub use session::Session;
pub use subscriptions::Subscriptions;
