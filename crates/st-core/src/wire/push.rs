//! Web Push: what a device hands over, and what it is sent.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::ids::TerminalId;
use crate::time::Timestamp;

/// A browser's push subscription. Keys are unpadded base64url.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Subscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
    /// The 32-byte P-256 private key whose public half the browser subscribed with. The device
    /// makes it and gives the same one to all its machines.
    pub vapid_key: String,
    /// The app's address, without a fragment.
    pub app_url: String,
    /// The app's service worker can take a declarative push, so pushes may be `mutable`.
    #[serde(default)]
    pub mutable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Notifications {
    pub waiting: bool,
    pub done: bool,
    pub failed: bool,
}

impl Default for Notifications {
    fn default() -> Self {
        Self { waiting: true, done: true, failed: true }
    }
}

/// A push's plaintext. It is a Declarative Web Push message, so Safari shows it unaided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct PushPayload {
    /// Always 8030.
    pub web_push: u32,
    /// Safari wakes the service worker before it shows this one. The standard has it here.
    pub mutable: bool,
    pub notification: PushNotification,
    pub version: u32,
    pub kind: PushKind,
    /// The machine's id.
    pub machine: String,
    /// Null for a test, and for an agent in no `st` terminal.
    pub terminal: Option<TerminalId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct PushNotification {
    pub title: String,
    pub body: String,
    /// `<app_url>#/m/<machine>/t/<terminal>`, or `<app_url>#/m/<machine>`.
    pub navigate: String,
    /// The same for one agent, so that its newer notification replaces its older.
    pub tag: String,
    /// As in `PushPayload`. This is where iOS 18.4 looks.
    pub mutable: bool,
    pub data: PushData,
}

/// What stays with a notification that Safari shows unaided, for the app to withdraw it by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct PushData {
    pub kind: PushKind,
    pub machine: String,
    pub terminal: Option<TerminalId>,
    /// When it was sent, which orders those that share a tag.
    pub sent: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PushKind {
    Waiting,
    Done,
    Failed,
    /// A limit is nearly reached.
    Warning,
    Test,
}

impl PushKind {
    /// The kind that a person turns on to get this one. A warning is of a wait to come.
    pub fn chosen_as(self) -> Self {
        if self == Self::Warning { Self::Waiting } else { self }
    }
}
