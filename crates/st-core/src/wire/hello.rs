//! The first message each way.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Clock, Notifications};
use crate::agent::AgentKind;
use crate::time::Timestamp;

/// A device's first message. The answer is a `welcome` or a `refused` event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Hello {
    pub version: u32,
    /// Random, at most 64 bytes, and the same for every reconnect of one open page.
    pub session: String,
    pub pair: Option<Pair>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Pair {
    /// `s` of the pairing link, as it stands there.
    pub secret: String,
    /// What `st devices` calls this device.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Welcome {
    pub version: u32,
    pub machine: MachineInfo,
    pub device: DeviceInfo,
    /// The machine's clock, which all times in events are on.
    pub now: Timestamp,
    /// The highest `seq` typed for this session. Null when the machine does not know the session:
    /// it is new, or the daemon has restarted.
    pub last_input: Option<u32>,
    /// What this machine can do beyond version 1, whose machines leave it out. An older machine
    /// ignores a field that it does not know, so a device looks here before it sends one.
    #[serde(default)]
    pub features: Vec<String>,
    /// What stamps count from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub clock: Option<Clock>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct MachineInfo {
    pub id: String,
    pub name: String,
    /// `linux` or `macos`.
    pub os: String,
    pub st_version: String,
    pub home: String,
    /// The agents that `start` can start.
    pub agents: Vec<AgentKind>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct DeviceInfo {
    pub id: String,
    pub name: String,
    pub read_only: bool,
    /// Whether it may see conversations and diffs.
    #[serde(default)]
    pub may_read: bool,
    /// Set for a pairing made over plain HTTP.
    pub expires: Option<Timestamp>,
    pub notifications: Notifications,
    /// Whether the machine holds a push subscription for this device.
    pub subscribed: bool,
    /// Why the latest push was not delivered.
    pub push_error: Option<String>,
}

/// Why a machine will not talk to a device. Trying again changes nothing, except after `busy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// Never paired, revoked, or past its `expires`.
    NotPaired,
    /// The link's secret is wrong, spent or expired.
    BadSecret,
    /// The machine does not speak this `version`.
    Version,
    /// Too many devices or connections, or the machine could not store the pairing.
    Busy,
}
