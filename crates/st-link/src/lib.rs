//! The way to a phone: Noise channel, pairing, Web Push and the relay.
//!
//! Nothing here knows what a terminal or an agent is; the daemon joins the two.

pub mod base64url;
pub mod channel;
pub mod client;
pub mod identity;
pub mod machines;
pub mod outbound;
pub mod pairing;
pub mod pipe;
pub mod push;
pub mod reach;
pub mod registry;
pub mod relay;
pub mod route;
pub mod server;
pub mod session;
pub mod site;
pub mod tls;
pub mod transport;
pub mod unverified;
pub mod webhook;
