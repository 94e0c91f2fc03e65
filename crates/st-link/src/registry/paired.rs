//! Who may connect, as a value.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::digest::sha256_bytes;
use st_core::text;
use st_core::time::Timestamp;
use st_core::wire::{DeviceInfo, Notifications, Pair, Refusal, Subscription};
use st_os::stored::Stored;
use subtle::ConstantTimeEq;

use super::ended::Ended;
use crate::base64url;
use crate::route::Route;

const INVITATION_LIFETIME: Duration = Duration::from_secs(10 * 60);
const PLAIN_HTTP_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// One more displaces the oldest.
const MAX_INVITATIONS: usize = 16;
/// One more is refused.
const MAX_DEVICES: usize = 64;
/// A longer name is cut.
const MAX_NAME: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Paired {
    pub devices: Vec<Device>,
    pub invitations: Vec<Invitation>,
    /// The latest direct route that a device joined by, which a bare `st pair` uses again. Never
    /// plain HTTP, which is chosen each time.
    pub usual_route: Option<Route>,
    #[serde(default, skip_serializing_if = "Ended::is_empty")]
    pub ended: Ended,
}

impl Stored for Paired {
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// The id of the invitation that it came by.
    pub id: String,
    pub name: String,
    #[serde(with = "base64url::key")]
    pub key: [u8; 32],
    pub read_only: bool,
    /// Though it is read-only, it may see conversations and diffs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub conversations: bool,
    pub route: Route,
    pub paired: Timestamp,
    pub expires: Option<Timestamp>,
    pub last_seen: Timestamp,
    pub notifications: Notifications,
    pub subscription: Option<Subscription>,
    /// The last one that its push service said had ended. A browser can go on offering it.
    pub ended_subscription: Option<Subscription>,
    /// Cleared by the next push that is delivered.
    pub push_failure: Option<PushFailure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PushFailure {
    pub at: Timestamp,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    pub id: String,
    #[serde(with = "base64url::key")]
    secret_sha256: [u8; 32],
    pub read_only: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub conversations: bool,
    pub route: Route,
    pub expires: Timestamp,
}

/// What an invitation lets its device do.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    pub read_only: bool,
    #[serde(default)]
    pub conversations: bool,
}

impl Device {
    /// Whether it may see conversations and diffs.
    pub fn may_read(&self) -> bool {
        !self.read_only || self.conversations
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }

    /// False, with nothing changed, for a subscription that is known to have ended.
    pub fn subscribe(&mut self, subscription: Option<Subscription>) -> bool {
        if let (Some(offered), Some(ended)) = (&subscription, &self.ended_subscription)
            && (&offered.endpoint, &offered.auth) == (&ended.endpoint, &ended.auth)
        {
            return false;
        }
        if self.subscription != subscription {
            (self.subscription, self.push_failure) = (subscription, None);
        }
        true
    }

    pub fn info(&self) -> DeviceInfo {
        DeviceInfo {
            id: self.id.clone(),
            name: self.name.clone(),
            read_only: self.read_only,
            may_read: self.may_read(),
            expires: self.expires,
            notifications: self.notifications,
            subscribed: self.subscription.is_some(),
            push_error: self.push_failure.as_ref().map(|failure| failure.reason.clone()),
        }
    }
}

impl Paired {
    /// A new invitation and its secret, which is not kept.
    pub fn invite(
        &mut self,
        route: Route,
        Access { read_only, conversations }: Access,
        now: Timestamp,
    ) -> Result<(Invitation, String)> {
        ensure!(
            self.devices.len() < MAX_DEVICES,
            "{MAX_DEVICES} devices are paired already; remove one with `st devices revoke`"
        );
        let secret = base64url::encode(st_os::random::bytes::<16>()?);
        let invitation = Invitation {
            id: st_os::random::name::<8>()?,
            secret_sha256: hash(&secret),
            read_only,
            conversations,
            route,
            expires: now.plus(INVITATION_LIFETIME),
        };
        if self.invitations.len() >= MAX_INVITATIONS {
            self.invitations.remove(0);
        }
        self.invitations.push(invitation.clone());
        Ok((invitation, secret))
    }

    /// Decides on the holder of `key`, spending the invitation that it presents. A device that
    /// pairs again takes the new invitation's terms in place of its old ones.
    pub fn admit(
        &mut self,
        key: &[u8; 32],
        pair: Option<&Pair>,
        now: Timestamp,
    ) -> Result<Device, Refusal> {
        self.drop_expired(now);
        let known = self.devices.iter().position(|device| device.key == *key);
        let invited = pair.and_then(|pair| {
            let presented = hash(&pair.secret);
            let matches = |open: &Invitation| open.secret_sha256.ct_eq(&presented).into();
            Some((self.invitations.iter().position(matches)?, pair))
        });
        let Some((index, pair)) = invited else {
            let refusal = if pair.is_some() { Refusal::BadSecret } else { Refusal::NotPaired };
            return known.map(|index| self.devices[index].clone()).ok_or(refusal);
        };
        let earlier = known.map(|index| self.devices.remove(index));
        if self.devices.len() >= MAX_DEVICES {
            return Err(Refusal::Busy);
        }
        let Invitation { id, read_only, conversations, route, .. } = self.invitations.remove(index);
        if route.listen.is_some() && !route.is_plain_http() {
            self.usual_route = Some(route.clone());
        }
        let name = text::one_line(pair.name.trim());
        let device = Device {
            id,
            name: if name.is_empty() { "device" } else { text::prefix(&name, MAX_NAME) }.into(),
            key: *key,
            read_only,
            conversations,
            expires: route.is_plain_http().then(|| now.plus(PLAIN_HTTP_LIFETIME)),
            route,
            paired: now,
            last_seen: now,
            notifications: earlier.map(|device| device.notifications).unwrap_or_default(),
            subscription: None,
            ended_subscription: None,
            push_failure: None,
        };
        self.devices.push(device.clone());
        self.ended.forget_device(key);
        Ok(device)
    }

    pub fn device(&self, id: &str) -> Option<&Device> {
        self.devices.iter().find(|device| device.id == id)
    }

    pub fn is_paired(&self, id: &str, now: Timestamp) -> bool {
        self.device(id).is_some_and(|device| !device.has_expired(now))
    }

    /// Removes a device that may not know of it, and keeps its route open to tell it.
    pub fn revoke(&mut self, id: &str, now: Timestamp) {
        for device in self.devices.extract_if(.., |device| device.id == id) {
            self.ended.add_device(device, now);
        }
    }

    /// Removes the invitation with this id, or the device that it became, and its route with it.
    pub fn remove(&mut self, id: &str) {
        self.invitations.retain(|invitation| invitation.id != id);
        self.devices.retain(|device| device.id != id);
    }

    pub fn device_mut(&mut self, id: &str) -> Option<&mut Device> {
        self.devices.iter_mut().find(|device| device.id == id)
    }

    /// The device that a person means by an id, a name or the start of an id. Ids come first,
    /// because devices choose their own names.
    pub fn find(&self, wanted: &str) -> Result<&Device> {
        let tests: [&dyn Fn(&&Device) -> bool; 3] =
            [&|device| device.id == wanted, &|device| device.name == wanted, &|device| {
                !wanted.is_empty() && device.id.starts_with(wanted)
            }];
        for test in tests {
            match self.devices.iter().filter(test).collect::<Vec<_>>()[..] {
                [] => {}
                [device] => return Ok(device),
                ref several => {
                    let ids: Vec<_> = several.iter().map(|device| device.id.as_str()).collect();
                    bail!("{wanted:?} could be any of {}; give its id", ids.join(", "))
                }
            }
        }
        bail!("no device is called {wanted:?}; `st devices` lists them")
    }

    /// The routes that some device or invitation needs.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        let invited = self.invitations.iter().map(|invitation| &invitation.route);
        self.devices.iter().map(|device| &device.route).chain(invited)
    }

    /// Those, and the routes that are open only to say that a link or a pairing has ended.
    pub fn open_routes(&self) -> impl Iterator<Item = &Route> {
        self.routes().chain(self.ended.routes())
    }

    /// Whether a page from `origin` may open the WebSocket. Only browsers send the header, and it
    /// is only their pages that this keeps out.
    pub fn allows_origin(&self, origin: Option<&str>) -> bool {
        origin.is_none_or(|origin| self.open_routes().any(|route| route.app.origin() == origin))
    }

    pub fn next_expiry(&self) -> Option<Timestamp> {
        let invited = self.invitations.iter().map(|invitation| invitation.expires);
        let paired = self.devices.iter().filter_map(|device| device.expires);
        paired.chain(invited).chain(self.ended.next_expiry()).min()
    }

    pub fn drop_expired(&mut self, now: Timestamp) {
        for invitation in self.invitations.extract_if(.., |it| it.expires <= now) {
            self.ended.add_link(invitation);
        }
        for device in self.devices.extract_if(.., |device| device.has_expired(now)) {
            let ended = device.expires.unwrap_or(now);
            self.ended.add_device(device, ended);
        }
        self.ended.drop_expired(now);
    }
}

fn hash(secret: &str) -> [u8; 32] {
    sha256_bytes(secret)
}

#[cfg(test)]
mod tests;
