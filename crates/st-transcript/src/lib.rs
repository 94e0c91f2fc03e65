//! Reading each agent's own transcript as a conversation.
//!
//! A transcript is read from its end, and only as far as is wanted. It is a claim, in a format that
//! changes often: what cannot be understood is skipped and counted. Nothing here writes.

mod agents;
mod database;
mod edits;
mod format;
mod lines;
mod places;
mod reader;
mod tools;
mod transcript;

pub use places::Environment;
pub use reader::{LastReply, Page, Reader};
pub use transcript::{Stamp, Transcript, directory, is_session_id};
