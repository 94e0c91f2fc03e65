//! Alerts for whoever sits at this machine: its own, and those of the machines that it is a device of.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use st_core::wire::{self, Alert, Event, Request};
use st_link::machines::{Machine, Machines, Retries};
use st_link::session::Incoming;
use st_os::dirs::Dirs;
use tokio::sync::{Notify, broadcast};
use tokio::task::JoinSet;

/// A listener that is further behind than this misses the oldest.
const QUEUE: usize = 32;
const BEAT: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heard {
    /// `None` for this one.
    pub machine: Option<String>,
    pub alert: Alert,
}

#[derive(Clone)]
pub(crate) struct Alerts {
    own: broadcast::Sender<Alert>,
    all: broadcast::Sender<Heard>,
    /// The first listener has come, or the machines have changed.
    changed: Arc<Notify>,
}

impl Alerts {
    pub fn start(dirs: Dirs) -> Self {
        let (own, all) = (broadcast::Sender::new(QUEUE), broadcast::Sender::new(QUEUE));
        let alerts = Self { own, all, changed: Arc::default() };
        tokio::spawn(alerts.clone().follow_machines(dirs));
        alerts
    }

    pub fn raise(&self, alert: Alert) {
        let _ = self.own.send(alert.clone());
        let _ = self.all.send(Heard { machine: None, alert });
    }

    /// For a device. Passing other machines' alerts on could send one round in a circle.
    pub fn own(&self) -> broadcast::Receiver<Alert> {
        self.own.subscribe()
    }

    pub fn all(&self) -> broadcast::Receiver<Heard> {
        let receiver = self.all.subscribe();
        if self.all.receiver_count() == 1 {
            self.machines_changed();
        }
        receiver
    }

    pub fn machines_changed(&self) {
        self.changed.notify_one();
    }

    /// No machine is connected to while nobody listens.
    async fn follow_machines(self, dirs: Dirs) {
        self.changed.notified().await;
        loop {
            let mut following = JoinSet::new();
            if self.all.receiver_count() > 0 {
                for machine in Machines::all(&dirs).unwrap_or_default() {
                    following.spawn(self.clone().follow(dirs.clone(), machine));
                }
            }
            tokio::select! {
                () = self.changed.notified() => continue,
                () = self.all.closed() => drop(following),
            }
            self.changed.notified().await;
        }
    }

    async fn follow(self, dirs: Dirs, machine: Machine) {
        let mut retries = Retries::up_to(LONGEST_PAUSE);
        loop {
            if let Ok((session, mut events)) = machine.connect(&dirs, None, BEAT).await
                && session.has(wire::DESK)
            {
                retries.succeeded();
                session.tell(Request::WatchAlerts);
                while let Some(incoming) = events.recv().await {
                    if let Incoming::Event(Event::Alert { alert }, _) = incoming {
                        let _ = self.all.send(Heard { machine: Some(machine.name.clone()), alert });
                    }
                }
            }
            retries.pause().await;
        }
    }
}
