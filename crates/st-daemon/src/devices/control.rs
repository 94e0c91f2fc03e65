//! What `st pair` and `st devices` ask of the daemon.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};
use st_core::time::Timestamp;
use st_core::wire::Notifications;
use st_link::pairing::Link;
use st_link::registry::{Access, Device, PushFailure};
use st_link::route::{Address, Route};
use st_os::clock;

use super::{Devices, desktop, notifier};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// Checks that the caller may pair. Gives the usual `Option<Route>`.
    Prepare,
    /// Gives `Invited`.
    Invite {
        route: Box<Route>,
        #[serde(flatten)]
        access: Access,
    },
    /// Gives `Progress`.
    Progress {
        invitation: String,
    },
    Withdraw {
        invitation: String,
    },
    /// Gives `DeviceList`.
    List,
    /// Gives `Checkup`.
    Checkup,
    /// Gives the `Listed` device.
    Revoke {
        device: String,
    },
    /// Gives `Vec<Tested>`. With no device named, tests all of them and the desktop.
    Test {
        device: Option<String>,
    },
    SetDesktop {
        on: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Invited {
    pub id: String,
    pub url: String,
    pub expires: Timestamp,
    /// With the port that was picked.
    pub route: Route,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "progress", rename_all = "snake_case")]
pub enum Progress {
    /// `turned_away` is the Host or Origin header of a request that was refused meanwhile.
    Open {
        turned_away: Option<String>,
    },
    Joined {
        device: Box<Listed>,
    },
    Expired,
}

/// The document of `st devices --json`.
#[derive(Debug, Serialize, Deserialize)]
pub struct DeviceList {
    pub devices: Vec<Listed>,
    pub desktop_notifications: bool,
    /// Why they are not shown, though they are on.
    #[serde(default)]
    pub desktop_problem: Option<String>,
    /// Why a port that devices need is not open.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub name: String,
    pub read_only: bool,
    /// Whether it may see conversations and diffs.
    #[serde(default)]
    pub conversations: bool,
    pub connected: bool,
    pub last_seen: Timestamp,
    pub paired: Timestamp,
    pub expires: Option<Timestamp>,
    /// Where it reaches this machine.
    pub url: Address,
    /// Null when it has no push subscription.
    pub notifications: Option<Notifications>,
    pub push_failure: Option<PushFailure>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tested {
    pub name: String,
    pub problem: Option<String>,
}

impl Devices {
    pub async fn control(&self, action: Action, under_agent: bool) -> Result<Value> {
        ensure!(
            !(under_agent && matches!(action, Action::Prepare | Action::Invite { .. })),
            "a program that runs under an agent may not pair a device; run `st pair` in a shell of your own"
        );
        let (registry, dirs) = (&self.0.registry, self.0.hub.dirs());
        Ok(match action {
            Action::Prepare => to_value(&registry.load().await?.usual_route)?,
            Action::Invite { route, access } => to_value(self.invite(*route, access).await?)?,
            Action::Progress { invitation } => to_value(self.progress(&invitation).await?)?,
            Action::Withdraw { invitation } => {
                registry.withdraw(move |paired| paired.remove(&invitation)).await?;
                self.0.listeners.reconcile(&self.backend()).await;
                Value::Null
            }
            Action::List => {
                let paired = registry.load().await?;
                self.0.listeners.reconcile(&self.backend()).await;
                let desktop_notifications = desktop::is_on(dirs)?;
                to_value(DeviceList {
                    devices: paired.devices.iter().map(|device| self.listed(device)).collect(),
                    desktop_notifications,
                    desktop_problem: self.0.desktop.problem().filter(|_| desktop_notifications),
                    problems: self.0.listeners.problems().await,
                })?
            }
            Action::Checkup => to_value(self.checkup().await?)?,
            Action::Revoke { device } => to_value(self.revoke(device).await?)?,
            Action::Test { device } => to_value(self.test(device.as_deref()).await?)?,
            Action::SetDesktop { on } => {
                desktop::switch(dirs, on)?;
                Value::Null
            }
        })
    }

    async fn invite(&self, route: Route, access: Access) -> Result<Invited> {
        self.0.startable.prepare_for_pairing().await;
        let machine_key = *self.identity()?.public();
        let (invitation, secret) = self.0.listeners.invite(self.backend(), route, access).await?;
        self.0.turned_away.send_replace(None);
        let Route { app, base, listen } = invitation.route.clone();
        let (relayed, machine_name) = (listen.is_none(), self.0.name.clone());
        let expires = Some(invitation.expires);
        let link = Link { app, base, relayed, machine_key, machine_name, secret, expires };
        Ok(Invited {
            id: invitation.id,
            url: link.to_string(),
            expires: invitation.expires,
            route: invitation.route,
        })
    }

    async fn progress(&self, invitation: &str) -> Result<Progress> {
        let paired = self.0.registry.load().await?;
        Ok(match paired.device(invitation) {
            Some(device) => Progress::Joined { device: self.listed(device).into() },
            None if paired.invitations.iter().any(|open| open.id == invitation) => {
                Progress::Open { turned_away: self.0.turned_away.borrow().clone() }
            }
            None => Progress::Expired,
        })
    }

    async fn revoke(&self, wanted: String) -> Result<Listed> {
        let revoked = self.0.registry.withdraw(move |paired| {
            let device = paired.find(&wanted)?.clone();
            paired.revoke(&device.id, clock::wall());
            anyhow::Ok(device)
        });
        let device = revoked.await??;
        self.0.listeners.reconcile(&self.backend()).await;
        Ok(self.listed(&device))
    }

    async fn test(&self, wanted: Option<&str>) -> Result<Vec<Tested>> {
        let paired = self.0.registry.load().await?;
        let devices = match wanted {
            Some(wanted) => vec![paired.find(wanted)?],
            None => paired.devices.iter().filter(|it| it.subscription.is_some()).collect(),
        };
        let tested = |name: &str, outcome: Result<()>| Tested {
            name: name.into(),
            problem: outcome.err().map(|error| format!("{error:#}")),
        };
        let tests = devices
            .into_iter()
            .map(|device| async { tested(&device.name, notifier::test(self, &device.id).await) });
        let mut results = futures_util::future::join_all(tests).await;
        if wanted.is_none() && desktop::is_on(self.0.hub.dirs())? {
            results.push(tested("desktop", self.0.desktop.test(notifier::TEST_BODY).await));
        }
        Ok(results)
    }

    fn listed(&self, device: &Device) -> Listed {
        let connected = self.0.input_sessions.is_connected(&device.id);
        Listed {
            id: device.id.clone(),
            name: device.name.clone(),
            read_only: device.read_only,
            conversations: device.may_read(),
            connected,
            last_seen: if connected { clock::wall() } else { device.last_seen },
            paired: device.paired,
            expires: device.expires,
            url: device.route.base.clone(),
            notifications: device.subscription.as_ref().map(|_| device.notifications),
            push_failure: device.push_failure.clone(),
        }
    }
}
