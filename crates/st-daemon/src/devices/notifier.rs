//! Deciding when news becomes a notification, and what it says.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use st_core::agent::AgentKind;
use st_core::listing::{Agent, Listing, Prompt, PromptKind};
use st_core::tracker::{Announcement, News};
use st_core::usage::UsageWindow;
use st_core::wire::{Alert, PushKind};
use st_link::push::Notice;
use st_os::clock;
use tokio::sync::watch;

use super::wording::{plain_text, time_until, with_durations};
use super::{Devices, desktop};
use crate::config::Config;
use crate::hub::announcements::PendingAnnouncement;
use crate::notifiers;

pub const TEST_BODY: &str = "Notifications from this machine work.";
/// A bell costs less than a push, so it waits at most this long after a key.
const PRESENCE_FOR_ALERTS: Duration = Duration::from_secs(3);
const LIMIT_WAIT: Duration = Duration::from_secs(2);

struct Notifier {
    devices: Devices,
    /// `ST_NOTIFY_HOLD`, which overrules the setting.
    presence: Option<Duration>,
}

pub async fn run(devices: Devices) {
    let chosen = std::env::var("ST_NOTIFY_HOLD").ok().and_then(|seconds| seconds.parse().ok());
    let presence = chosen.map(Duration::from_secs);
    let notifier = Arc::new(Notifier { devices: devices.clone(), presence });
    // What happened while no daemon ran is announced at once. A damaged file is logged elsewhere.
    devices.0.registry.load().await.ok();
    loop {
        // A device replaces an agent's notification with its next, so those keep their order.
        let mut by_agent: BTreeMap<String, Vec<PendingAnnouncement>> = BTreeMap::new();
        for pending in devices.0.hub.take_announcements().await {
            by_agent.entry(tag(&pending.announcement)).or_default().push(pending);
        }
        for in_order in by_agent.into_values() {
            let notifier = notifier.clone();
            tokio::spawn(async move {
                for pending in in_order {
                    if let Err(error) = notifier.notify(&pending).await {
                        tracing::warn!("cannot notify: {error:#}");
                    }
                    notifier.devices.0.hub.told(&pending);
                }
            });
        }
    }
}

fn tag(announcement: &Announcement) -> String {
    match &announcement.terminal {
        // The turn's own news must not replace it.
        Some(terminal) if matches!(announcement.news, News::Warning(_)) => {
            format!("{terminal}-limit")
        }
        Some(terminal) => terminal.to_string(),
        None => match announcement.shared_session() {
            Some(session) => format!("session-{session}"),
            None => format!("pid-{}", announcement.pid.unwrap_or_default()),
        },
    }
}

pub async fn test(devices: &Devices, device: &str) -> Result<()> {
    let notice = Notice {
        kind: PushKind::Test,
        machine: devices.identity()?.id(),
        terminal: None,
        tag: "test".into(),
        title: format!("st · {}", devices.0.name),
        body: TEST_BODY.into(),
        still_true: Arc::new(|| true),
    };
    devices.0.pusher.test(device, &notice).await
}

impl Notifier {
    async fn notify(&self, pending: &PendingAnnouncement) -> Result<()> {
        let announcement = &pending.announcement;
        // With a mistake in the settings, too much is better than nothing. `st doctor` names it.
        let config = Config::load().unwrap_or_default();
        let presence = self.presence.unwrap_or(config.notification_hold);
        let shared = &self.devices.0;
        if !self.outlasts_typing(announcement, presence.min(PRESENCE_FOR_ALERTS)).await {
            return Ok(());
        }
        await_limit(announcement, shared.hub.listing()).await;
        let (kind, title, body) = words(announcement, &shared.hub.listing().borrow());
        let alert = Alert { kind, terminal: announcement.terminal.clone(), title, body };
        shared.alerts.raise(alert.clone());
        if !self.outlasts_typing(announcement, presence).await {
            return Ok(());
        }
        let (dirs, listing) = (shared.hub.dirs(), shared.hub.listing());
        let Alert { title, body, .. } = &alert;
        let is_wanted = config.notify_on.contains(&kind.chosen_as());
        let push = async {
            if !shared.registry.current().devices.is_empty() {
                let news = announcement.clone();
                let notice = Notice {
                    kind,
                    machine: self.devices.identity()?.id(),
                    terminal: announcement.terminal.clone(),
                    tag: tag(announcement),
                    title: format!("{title} · {}", shared.name),
                    body: body.clone(),
                    still_true: Arc::new(move || is_still_true(&news, &listing.borrow())),
                };
                shared.pusher.announce(&notice, |device| pending.mark(dirs, device)).await;
            }
            Ok(())
        };
        let show = async {
            if is_wanted && desktop::is_on(dirs)? {
                shared
                    .desktop
                    .tell(title.clone(), body.clone(), pending.mark(dirs, "desktop"))
                    .await;
            }
            Ok(())
        };
        let post = async {
            if !is_wanted {
                return Ok(());
            }
            let now = shared.hub.listing().borrow().clone();
            let news = notifiers::News {
                alert: &alert,
                name: find(announcement, &now).and_then(|it| it.1),
            };
            let still_true = || is_still_true(announcement, &shared.hub.listing().borrow());
            shared.notifiers.announce(news, &still_true, |it| pending.mark(dirs, it)).await
        };
        let (pushed, shown, posted): (Result<()>, Result<()>, _) = tokio::join!(push, show, post);
        pushed.and(shown).and(posted)
    }

    /// Waits while someone is typing in the terminal, and says whether it is still news then.
    async fn outlasts_typing(&self, announcement: &Announcement, presence: Duration) -> bool {
        // A warning is not on the agent's screen, so being there is not seeing it.
        let is_on_screen = !matches!(announcement.news, News::Warning(_));
        let Some(terminal) = announcement.terminal.as_ref().filter(|_| is_on_screen) else {
            return true;
        };
        let hub = &self.devices.0.hub;
        while let Some(typed) = hub.last_typed(terminal) {
            // A prompt may be left unanswered by someone who saw it. The end of a turn is just seen.
            if typed > announcement.at && !matches!(announcement.news, News::Waiting(_)) {
                return false;
            }
            let Some(rest) = presence.checked_sub(clock::now().since(typed)) else { break };
            tokio::time::sleep(rest).await;
            let listing = hub.listing().borrow().clone();
            // Whoever ended the terminal meanwhile has seen it.
            let is_open = listing.terminals.iter().any(|it| it.id == *terminal);
            if !is_open || !is_still_true(announcement, &listing) {
                return false;
            }
        }
        true
    }
}

/// The agent as it is now, and what to call it.
fn find<'a>(
    announcement: &Announcement,
    listing: &'a Listing,
) -> Option<(&'a Agent, Option<&'a str>)> {
    if let Some(id) = &announcement.terminal {
        let terminal = listing.terminals.iter().find(|terminal| terminal.id == *id)?;
        return Some((terminal.agent.as_ref()?, Some(&terminal.name)));
    }
    let found = listing.elsewhere.iter().find(|found| announcement.is_about(found))?;
    let directory = found.cwd.as_ref().and_then(|cwd| Path::new(cwd).file_name()?.to_str());
    Some((&found.agent, directory))
}

/// The window of its subscription that the agent has used up.
fn limit(announcement: &Announcement, listing: &Listing) -> Option<UsageWindow> {
    find(announcement, listing)?.0.usage.as_ref()?.limit
}

/// An agent reports a failure just before it writes down the limit that caused it.
async fn await_limit(announcement: &Announcement, mut listing: watch::Receiver<Arc<Listing>>) {
    let error = &announcement.agent.error;
    if announcement.news == News::Failed && error.as_ref().is_some_and(|it| it.contains("limit")) {
        let is_known = listing.wait_for(|listing| limit(announcement, listing).is_some());
        let _ = tokio::time::timeout(LIMIT_WAIT, is_known).await;
    }
}

fn is_still_true(announcement: &Announcement, listing: &Listing) -> bool {
    let then = &announcement.agent;
    match (find(announcement, listing), &announcement.news) {
        (_, News::LimitReset(_)) => true,
        (_, News::Warning(reason)) => listing.runs.iter().any(|run| {
            let warning = run.budget.as_ref().and_then(|budget| budget.warning.as_ref());
            warning.is_some_and(|warning| warning.reason == *reason)
        }),
        (Some((now, _)), News::Waiting(prompt)) => now.prompts.iter().any(|it| it.id == prompt.id),
        (Some((now, _)), _) => (now.state, now.since) == (then.state, then.since),
        // A one-shot agent exits with its turn, and that turn has still ended.
        (None, news) => !matches!(news, News::Waiting(_)),
    }
}

fn words(announcement: &Announcement, listing: &Listing) -> (PushKind, String, String) {
    let agent = &announcement.agent;
    let program = agent.kind.parse().map_or(agent.kind.as_str(), |kind: AgentKind| kind.title());
    let terminal =
        listing.terminals.iter().find(|it| Some(&it.id) == announcement.terminal.as_ref());
    let name = terminal.map(|terminal| terminal.name.as_str());
    let name = name.or_else(|| find(announcement, listing)?.1).unwrap_or(program);
    match &announcement.news {
        News::Waiting(prompt) => {
            (PushKind::Waiting, format!("{name} is waiting"), describe(prompt, program))
        }
        News::Done => {
            let reply = agent.last_reply.as_deref().map(plain_text).filter(|it| !it.is_empty());
            let body = reply.unwrap_or_else(|| format!("{program} has finished."));
            (PushKind::Done, format!("{name} is done"), body)
        }
        News::LimitReset(limit) => {
            (PushKind::Done, format!("{name} can go on"), format!("{program}'s {limit} has reset."))
        }
        News::Warning(reason) => {
            (PushKind::Warning, format!("{name} is near a limit"), reason.clone())
        }
        News::Failed => {
            let error = match limit(announcement, listing) {
                Some(limit) => {
                    format!("limit reached, resets in {}", time_until(limit.resets, clock::wall()))
                }
                None => agent.error.as_deref().unwrap_or("an error").replace('_', " "),
            };
            (PushKind::Failed, format!("{name} failed"), format!("{program} stopped: {error}"))
        }
    }
}

fn describe(prompt: &Prompt, program: &str) -> String {
    let cut = if prompt.cut { "…" } else { "" };
    match (prompt.kind, &prompt.tool, &prompt.detail) {
        (PromptKind::Permission, Some(tool), Some(detail)) => format!("{tool}: {detail}{cut}"),
        (PromptKind::Permission, Some(tool), None) => format!("{program} asks to use {tool}."),
        (PromptKind::Plan, _, Some(detail)) => format!("Plan: {}{cut}", plain_text(detail)),
        (PromptKind::Limit, _, Some(detail)) => with_durations(detail, clock::wall()),
        (_, _, Some(detail)) => format!("{detail}{cut}"),
        (PromptKind::Permission, ..) => format!("{program} asks for permission."),
        (PromptKind::Question, ..) => format!("{program} has a question."),
        (PromptKind::Plan, ..) => format!("{program} has a plan to approve."),
        (PromptKind::Limit, ..) => format!("{program} has reached a limit."),
    }
}
