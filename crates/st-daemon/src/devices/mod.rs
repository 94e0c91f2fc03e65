//! Serving paired devices: their sessions, their requests and their notifications.

pub mod alerts;
pub mod checkup;
pub mod control;
mod conversations;
mod desktop;
mod dialogs;
mod directories;
mod drawn;
mod failure;
mod hooks;
mod input_sessions;
mod listeners;
mod local;
mod messages;
mod notifier;
mod requests;
mod reviews;
#[cfg_attr(windows, path = "no_run_plans.rs")]
mod run_plans;
mod runs;
mod scripts;
mod session;
mod startable;
mod tasks;
mod terminals;
mod typing;
mod unseen;
mod uploads;
mod usage;
mod view;
mod watched;
mod wording;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use st_core::text;
use st_link::identity::{Identity, MachineId};
use st_link::pipe::Pipe;
use st_link::push::Pusher;
use st_link::registry::Registry;
use st_link::server::Backend;
use st_link::unverified::Unverified;
use tokio::sync::{Notify, watch};

use crate::config::Config;
use crate::hub::Hub;
use crate::notifiers::Notifiers;

/// Connections that have not yet said who they are. One more displaces the oldest.
const MAX_STRANGERS: usize = 64;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// Start-up goes on after this long, so that a certificate on a stalled disk stops no command.
const OPENING_TIMEOUT: Duration = Duration::from_secs(3);
/// A longer host name is cut.
const MAX_MACHINE_NAME: usize = 32;
/// Of a refused header, this much is kept for `st pair` to show.
const MAX_HEADER_SHOWN: usize = 100;

#[derive(Clone)]
pub struct Devices(Arc<Shared>);

struct Shared {
    hub: Hub,
    name: String,
    identity: OnceLock<Identity>,
    registry: Registry,
    listeners: listeners::Listeners,
    strangers: Unverified,
    input_sessions: input_sessions::InputSessions,
    messages: messages::Messages,
    dialogs: dialogs::Dialogs,
    hooks: hooks::HookStatus,
    reviews: reviews::Reviews,
    run_plans: run_plans::RunPlans,
    startable: startable::Startable,
    desktop: desktop::Desktop,
    pusher: Pusher,
    notifiers: Notifiers,
    alerts: alerts::Alerts,
    /// The latest request that was refused for its Host or Origin.
    turned_away: watch::Sender<Option<String>>,
}

impl Devices {
    /// Returns once the ports that paired devices need are open. It opens no others.
    pub async fn start(hub: Hub) -> Self {
        let registry = Registry::new(hub.dirs());
        let devices = Self(Arc::new(Shared {
            name: machine_name(),
            identity: OnceLock::new(),
            listeners: listeners::Listeners::default(),
            strangers: Unverified::new(MAX_STRANGERS, HANDSHAKE_TIMEOUT),
            input_sessions: input_sessions::InputSessions::default(),
            messages: messages::Messages::new(),
            dialogs: dialogs::Dialogs::start(hub.clone()),
            hooks: hooks::HookStatus::start(hub.dirs().clone()),
            reviews: reviews::Reviews::default(),
            run_plans: run_plans::RunPlans::default(),
            startable: startable::Startable::new(hub.dirs().clone()),
            desktop: desktop::Desktop::default(),
            pusher: Pusher::new(registry.clone(), hub.dirs().clone()),
            notifiers: Notifiers::new(hub.dirs().clone(), machine_name()),
            alerts: alerts::Alerts::start(hub.dirs().clone()),
            turned_away: watch::Sender::default(),
            registry,
            hub,
        }));
        tokio::spawn(notifier::run(devices.clone()));
        let tried = Arc::new(Notify::new());
        tokio::spawn({
            let (devices, tried) = (devices.clone(), tried.clone());
            async move { devices.0.listeners.maintain(devices.backend(), &tried).await }
        });
        tokio::time::timeout(OPENING_TIMEOUT, tried.notified()).await.ok();
        devices
    }

    /// This machine's key, which is made when it is first needed.
    pub fn identity(&self) -> Result<&Identity> {
        if let Some(identity) = self.0.identity.get() {
            return Ok(identity);
        }
        let identity = Identity::load_or_create(self.0.hub.dirs())?;
        Ok(self.0.identity.get_or_init(|| identity))
    }

    pub fn allows_origin(&self, origin: Option<&str>) -> bool {
        let allowed = self.0.registry.current().allows_origin(origin);
        if !allowed {
            self.turned_away("Origin", origin.unwrap_or_default());
        }
        allowed
    }

    /// Serves one connection, direct or relayed, from its handshake to its end.
    pub async fn serve(&self, pipe: Pipe) {
        if let Err(error) = session::run(self, pipe).await {
            tracing::debug!("a device's connection ended: {error:#}");
        }
    }

    pub(crate) fn alerts(&self) -> &alerts::Alerts {
        &self.0.alerts
    }

    pub(crate) fn notifiers(&self) -> &Notifiers {
        &self.0.notifiers
    }

    fn backend(&self) -> Arc<dyn Backend> {
        Arc::new(self.clone())
    }
}

impl Backend for Devices {
    fn id(&self) -> Option<MachineId> {
        self.identity().ok().map(Identity::id)
    }

    fn registry(&self) -> &Registry {
        &self.0.registry
    }

    fn accept(&self, pipe: Pipe) {
        let devices = self.clone();
        tokio::spawn(async move { devices.serve(pipe).await });
    }

    fn turned_away(&self, header: &'static str, value: &str) {
        let value = text::one_line(text::prefix(value, MAX_HEADER_SHOWN));
        self.0.turned_away.send_replace(Some(format!("{header}: {value}")));
    }
}

/// `ST_MACHINE_NAME`, the setting, or the host name up to its first dot.
pub fn machine_name() -> String {
    let chosen = std::env::var("ST_MACHINE_NAME").ok().filter(|name| !name.is_empty());
    let chosen = chosen.or_else(|| Config::load().ok()?.machine_name);
    let name = chosen.unwrap_or_else(|| {
        st_os::network::host_name().split('.').next().unwrap_or_default().into()
    });
    text::prefix(&text::one_line(&name), MAX_MACHINE_NAME).into()
}
