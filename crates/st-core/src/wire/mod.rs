//! What a device and a machine say to each other inside the Noise channel (docs/protocol.md).
//!
//! `web/src/wire.ts` is generated from these types. Messages and fields may be added without a new
//! `VERSION`: readers ignore what they do not know.

mod card;
mod desk;
mod event;
mod hello;
mod input;
mod push;
mod request;

pub use card::*;
pub use desk::*;
pub use event::*;
pub use hello::*;
pub use input::*;
pub use push::*;
pub use request::*;

/// Raised only for a change that an older reader would misunderstand.
pub const VERSION: u32 = 1;
/// `Welcome::features`. docs/protocol.md says what each one adds.
pub const FEATURES: &[&str] =
    &["cards", "review", "run_plans", "stamps", "view_history", CONVERSATIONS, DESK, USAGE];
/// The feature that commands on another computer need.
pub const DESK: &str = "desk";
/// The features that a machine leaves out while its user has turned reading off.
pub const CONVERSATIONS: &str = "conversations";
pub const USAGE: &str = "usage";
pub const NOISE_SUITE: &str = "Noise_IK_25519_ChaChaPoly_SHA256";
pub const NOISE_PROLOGUE: &str = "st-link/1";

/// The most bytes of a message that one Noise frame carries.
pub const MAX_FRAGMENT: usize = 16 << 10;
/// A longer message from a device ends the connection.
pub const MAX_REQUEST: usize = 256 << 10;
/// A longer message from a machine ends the connection.
pub const MAX_EVENT: usize = 8 << 20;
/// Output bytes that a view may leave unacknowledged before the machine waits.
pub const VIEW_WINDOW: usize = 32 << 10;
/// A larger upload is refused.
pub const MAX_UPLOAD: usize = 100 << 20;

/// A message as it is framed: its JSON, then a newline and the raw body if it has one.
pub fn encode(header: &impl serde::Serialize, body: &[u8]) -> serde_json::Result<Vec<u8>> {
    let mut message = serde_json::to_vec(header)?;
    if !body.is_empty() {
        message.push(b'\n');
        message.extend_from_slice(body);
    }
    Ok(message)
}

/// A message's JSON and its raw body.
pub fn split(message: &[u8]) -> (&[u8], &[u8]) {
    match message.iter().position(|&byte| byte == b'\n') {
        Some(end) => (&message[..end], &message[end + 1..]),
        None => (message, &[]),
    }
}
