//! Web Push: notifications that only the phone can read, posted by the machine itself.

mod encrypt;
mod post;
mod target;
mod vapid;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use st_core::ids::TerminalId;
use st_core::text;
use st_core::time::Timestamp;
use st_core::wire::{self, PushData, PushKind, PushNotification, PushPayload, Subscription};
use st_os::clock;
use st_os::dirs::Dirs;
use tokio::sync::Semaphore;

use crate::identity::MachineId;
use crate::registry::{Device, PushFailure, Registry};
pub(crate) use post::parse_retry_after;
use post::{Poster, PushStatus};
pub use target::Target;

/// How long a push is worth delivering, for us and for the push service.
const LIFETIME: Duration = Duration::from_secs(60 * 60);
/// The pause after an outage doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Pushes being sent or retried at once. One more is dropped and shown as a failure.
const MAX_PENDING: usize = 256;
/// Longer texts are cut, which keeps a push under the 3,000 bytes that every service takes.
const MAX_TITLE: usize = 160;
const MAX_BODY: usize = 500;

/// Something to tell a device.
#[derive(Clone)]
pub struct Notice {
    pub kind: PushKind,
    pub machine: MachineId,
    pub terminal: Option<TerminalId>,
    /// Names the agent within its machine.
    pub tag: String,
    pub title: String,
    pub body: String,
    /// Asked before each retry, so that old news is never delivered.
    pub still_true: Arc<dyn Fn() -> bool + Send + Sync>,
}

#[derive(Clone)]
pub struct Pusher(Arc<Inner>);

struct Inner {
    registry: Registry,
    poster: Poster,
    pending: Semaphore,
    /// By endpoint: when its service said that it would take another push.
    quiet_until: Mutex<HashMap<String, Timestamp>>,
}

impl Pusher {
    pub fn new(registry: Registry, dirs: Dirs) -> Self {
        Self(Arc::new(Inner {
            registry,
            poster: Poster::new(dirs),
            pending: Semaphore::new(MAX_PENDING),
            quiet_until: Mutex::default(),
        }))
    }

    /// Sends `notice` to every device that wants its kind, and returns when there is no more to try.
    /// `mark` names a file for each device, which exists once the push is on its way, and keeps a
    /// later daemon from sending it again.
    pub async fn announce(&self, notice: &Notice, mark: impl Fn(&str) -> PathBuf) {
        let (inner, paired) = (&self.0, self.0.registry.current());
        let send = async |id: &str, mark: PathBuf| {
            if inner.subscription(id, notice.kind).is_none() || mark.exists() {
                return;
            }
            let Ok(_place) = inner.pending.try_acquire() else {
                return inner.record(id, Some("too many pushes are waiting"), None).await;
            };
            let mut paired = inner.registry.watch();
            tokio::select! {
                () = inner.deliver(id, notice, &mark) => {}
                _ = paired.wait_for(|paired| paired.device(id).is_none()) => {}
            }
        };
        let sends: Vec<_> = paired.devices.iter().map(|it| send(&it.id, mark(&it.id))).collect();
        futures_util::future::join_all(sends).await;
    }

    /// Sends `notice` to one device, once, and says how it went.
    pub async fn test(&self, device: &str, notice: &Notice) -> Result<()> {
        let subscription = self
            .0
            .subscription(device, notice.kind)
            .context("it has not turned notifications on; do that in the app")?;
        if let Some(wait) = self.0.imposed_wait(&subscription) {
            bail!("the push service asked for a pause; try again in {} s", wait.as_secs() + 1);
        }
        match self.0.attempt(device, &subscription, notice, None).await.problem() {
            Some(problem) => bail!("{problem}"),
            None => Ok(()),
        }
    }
}

impl Inner {
    async fn deliver(&self, device: &str, notice: &Notice, mark: &Path) {
        let deadline = clock::wall().plus(LIFETIME);
        let mut pause = FIRST_PAUSE;
        while let Some(subscription) = self.subscription(device, notice.kind) {
            if let Some(wait) = self.imposed_wait(&subscription) {
                tokio::time::sleep(wait.min(LONGEST_PAUSE)).await;
            } else if let PushStatus::Later { .. } =
                self.attempt(device, &subscription, notice, Some(mark)).await
            {
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            } else {
                return;
            }
            if clock::wall() > deadline || !(notice.still_true)() {
                return;
            }
        }
    }

    async fn attempt(
        &self,
        device: &str,
        subscription: &Subscription,
        notice: &Notice,
        mark: Option<&Path>,
    ) -> PushStatus {
        let outcome = match Target::new(subscription) {
            Err(error) => PushStatus::Rejected(format!("{error:#}")),
            Ok(target) => {
                match self.poster.post(&target, &notice.payload(&target, true), mark).await {
                    PushStatus::TooLarge => {
                        self.poster.post(&target, &notice.payload(&target, false), mark).await
                    }
                    outcome => outcome,
                }
            }
        };
        if let PushStatus::Later { after: Some(after), .. } = outcome {
            let until = clock::wall().plus(after.min(LIFETIME));
            self.quiet_until().insert(subscription.endpoint.clone(), until);
        }
        let dead = matches!(outcome, PushStatus::Gone).then(|| subscription.clone());
        self.record(device, outcome.problem(), dead).await;
        outcome
    }

    fn subscription(&self, device: &str, kind: PushKind) -> Option<Subscription> {
        let paired = self.registry.current();
        let device = paired.device(device).filter(|device| !device.has_expired(clock::wall()))?;
        device.subscription.clone().filter(|_| wants(device, kind))
    }

    fn imposed_wait(&self, subscription: &Subscription) -> Option<Duration> {
        let now = clock::wall();
        let mut quiet_until = self.quiet_until();
        quiet_until.retain(|_, until| *until > now);
        quiet_until.get(&subscription.endpoint).map(|until| until.since(now))
    }

    fn quiet_until(&self) -> MutexGuard<'_, HashMap<String, Timestamp>> {
        self.quiet_until.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes the outcome for `st devices`, and drops a `dead` subscription unless it was replaced.
    async fn record(&self, device: &str, problem: Option<&str>, dead: Option<Subscription>) {
        let (id, problem) = (device.to_owned(), problem.map(str::to_owned));
        let noted = self.registry.withdraw(move |paired| {
            let Some(device) = paired.device_mut(&id) else { return };
            if device.push_failure.as_ref().map(|failure| &failure.reason) != problem.as_ref() {
                device.push_failure =
                    problem.map(|reason| PushFailure { at: clock::wall(), reason });
            }
            if dead.is_some() && device.subscription == dead {
                device.ended_subscription = device.subscription.take();
            }
        });
        if let Err(error) = noted.await {
            tracing::warn!("cannot note how a push went: {error:#}");
        }
    }
}

fn wants(device: &Device, kind: PushKind) -> bool {
    match kind {
        PushKind::Waiting | PushKind::Warning => device.notifications.waiting,
        PushKind::Done => device.notifications.done,
        PushKind::Failed => device.notifications.failed,
        PushKind::Test => true,
    }
}

impl Notice {
    fn payload(&self, target: &Target, with_body: bool) -> PushPayload {
        let machine = self.machine.to_string();
        let terminal = self.terminal.as_ref().map(|id| format!("/t/{id}")).unwrap_or_default();
        PushPayload {
            web_push: 8030,
            mutable: target.mutable,
            notification: PushNotification {
                title: shortened(&self.title, MAX_TITLE),
                body: if with_body { shortened(&self.body, MAX_BODY) } else { String::new() },
                navigate: format!("{}#/m/{machine}{terminal}", target.app),
                tag: format!("{machine}/{}", self.tag),
                mutable: target.mutable,
                data: PushData {
                    kind: self.kind,
                    machine: machine.clone(),
                    terminal: self.terminal.clone(),
                    sent: clock::wall(),
                },
            },
            version: wire::VERSION,
            kind: self.kind,
            machine,
            terminal: self.terminal.clone(),
        }
    }
}

fn shortened(text: &str, limit: usize) -> String {
    let line = text::one_line(text);
    if line.len() <= limit { line } else { format!("{}…", text::prefix(&line, limit)) }
}
