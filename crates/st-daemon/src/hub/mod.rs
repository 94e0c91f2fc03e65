//! The daemon's centre: evidence comes in from hooks, holders and processes, and listings and
//! announcements go out.

pub(crate) mod accept;
pub(crate) mod announcements;
mod checkouts;
mod choices;
mod codex_daemon;
mod conversations;
mod ending;
mod first_prompt;
mod follow;
mod intake;
mod knowledge;
mod memory;
mod outside_panes;
mod outside_sessions;
mod panes;
mod probes;
mod reopening;
mod resume;
mod run_limits;
mod send;
mod shortage;
mod spool;
mod tmux;
mod upkeep;
mod usage;
mod waits;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
pub use probes::PROBE_EVENT;
pub use reopening::{RestoreDetails, forget_what_it_resumes};
pub use send::{LONGEST_SEND, Message, Refused, Sender};
use st_core::ids::TerminalId;
use st_core::listing::{Agent, Listing, State};
use st_core::time::Moment;
use st_core::tracker::{Effect, Observation};
use st_os::dirs::Dirs;
use st_os::{clock, process};
use st_term::client::AsyncClient;
use st_term::launch;
use tokio::sync::{Notify, broadcast, watch};
pub use waits::ProgramEnded;

use self::knowledge::Knowledge;

/// A receiver that is further behind than this misses the oldest.
const LISTING_QUEUE: usize = 64;

#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    dirs: Dirs,
    /// Never held across an `await`.
    knowledge: Mutex<Knowledge>,
    listing: watch::Sender<Arc<Listing>>,
    every_listing: broadcast::Sender<Arc<Listing>>,
    changed: Notify,
    unsaved: Notify,
    save_now: Notify,
    tellable: Notify,
    uncounted: Notify,
    unmetered: Notify,
    /// Held while the state files are written, so that an older state never lands last.
    saving: Mutex<()>,
}

impl Hub {
    /// Picks up where the last daemon left off.
    pub(crate) async fn start(dirs: Dirs) -> Self {
        let hub = Self(Arc::new(Shared {
            knowledge: Mutex::new(Knowledge::new(&dirs)),
            dirs,
            listing: watch::Sender::default(),
            every_listing: broadcast::Sender::new(LISTING_QUEUE),
            changed: Notify::new(),
            unsaved: Notify::new(),
            save_now: Notify::new(),
            tellable: Notify::new(),
            uncounted: Notify::new(),
            unmetered: Notify::new(),
            saving: Mutex::new(()),
        }));
        hub.resume().await;
        hub.report_untyped_prompts();
        tokio::spawn(hub.clone().keep_current());
        tokio::spawn(hub.clone().keep_saved());
        tokio::spawn(hub.clone().keep_counted());
        tokio::spawn(hub.clone().keep_metered());
        hub
    }

    pub fn dirs(&self) -> &Dirs {
        &self.0.dirs
    }

    /// The latest listing. Changes in quick succession show as one.
    pub fn listing(&self) -> watch::Receiver<Arc<Listing>> {
        self.0.listing.subscribe()
    }

    /// When anyone last typed there: in a window, on a phone or from a script.
    pub fn last_typed(&self, terminal: &TerminalId) -> Option<Moment> {
        self.knowledge().terminals.get(terminal)?.last_typed
    }

    pub fn may_be_asking(&self, terminal: &TerminalId) -> bool {
        self.knowledge().tracker.may_be_asking(terminal)
    }

    pub fn agent(&self, terminal: &TerminalId) -> Option<Agent> {
        self.knowledge().tracker.agent(terminal)
    }

    /// Someone looked at the terminal.
    pub fn seen(&self, terminal: &TerminalId) {
        self.observe(Observation::Seen { terminal: terminal.clone() }, clock::now());
    }

    pub fn observe(&self, observation: Observation, at: Moment) {
        self.change(|knowledge| knowledge.apply(observation, at));
    }

    /// Replaces the lines that `source` has in the listing's notices.
    pub fn set_notices(&self, source: &'static str, notices: Vec<String>) {
        self.change(|knowledge| knowledge.notices.insert(source, notices));
    }

    /// The terminal is listed by the time this returns.
    pub async fn start_terminal(&self, spec: launch::Spec) -> Result<TerminalId> {
        let dirs = self.dirs().clone();
        let launch = move || st_review::start::launch(&dirs, spec);
        let record = tokio::task::spawn_blocking(launch).await??;
        self.fresh_listing().await;
        Ok(record.id)
    }

    pub async fn holder(&self, terminal: &TerminalId) -> Result<AsyncClient> {
        AsyncClient::connect(self.dirs(), terminal)
    }

    /// A listing that takes in every terminal started, and every hook run, before now.
    pub async fn fresh_listing(&self) -> Arc<Listing> {
        self.discover().await;
        self.listing_after_hooks()
    }

    /// The same, without looking for new terminals.
    pub(crate) fn listing_after_hooks(&self) -> Arc<Listing> {
        self.read_spool();
        self.publish(&mut self.knowledge())
    }

    /// Whether a coding agent is among the ancestors of `pid`. One that cannot be seen may be.
    pub fn is_under_agent(&self, pid: u32) -> bool {
        self.read_spool();
        let mut ancestors = process::ancestry(pid);
        ancestors.iter_mut().for_each(process::add_argv);
        let knowledge = self.knowledge();
        ancestors.is_empty() || ancestors.iter().skip(1).any(|it| knowledge.tracker.is_agent(it))
    }

    /// The present listing, and each later one however briefly it holds.
    pub(crate) fn every_listing(&self) -> (Arc<Listing>, broadcast::Receiver<Arc<Listing>>) {
        let mut knowledge = self.knowledge();
        (self.publish(&mut knowledge), self.0.every_listing.subscribe())
    }

    pub(crate) async fn wait(
        &self,
        terminal: TerminalId,
        states: Vec<State>,
        turn: bool,
    ) -> Result<Agent> {
        self.fresh_listing().await;
        let outcome = self.change(|knowledge| knowledge.waits.add(terminal, states, turn));
        outcome.await.context("st agent is stopping")?
    }

    /// The terminal was started on a prompt, so its agent is idle only before that turn.
    pub(crate) async fn expect_turn(&self, terminal: TerminalId) {
        self.change(|knowledge| knowledge.waits.expect_turn(terminal, clock::now()));
        self.fresh_listing().await;
    }

    /// The terminal's agent is about to be given something, so its state is about to be out of date.
    pub(crate) fn expect_reaction(&self, terminal: &TerminalId) {
        self.change(|knowledge| {
            if let Some(agent) = knowledge.agent(terminal) {
                knowledge.waits.expect_reaction(terminal, agent, clock::now());
            }
        });
    }

    fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        self.0.knowledge.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Knowledge) -> T) -> T {
        let mut knowledge = self.knowledge();
        let result = change(&mut knowledge);
        self.follow_up(&mut knowledge);
        result
    }

    /// Does what follows from a change.
    fn follow_up(&self, knowledge: &mut Knowledge) {
        knowledge.unpublished = true;
        knowledge.settle_waits(clock::now());
        let mut effects = std::mem::take(&mut knowledge.effects);
        effects.retain(|effect| !knowledge.is_told_by_limit(effect));
        let announces = effects.iter().any(|effect| matches!(effect, Effect::Announce(_)));
        if announces || self.0.every_listing.receiver_count() > 0 {
            self.publish(knowledge);
        }
        for effect in effects {
            match effect {
                Effect::Announce(announcement) => {
                    knowledge.announcements.add(announcement);
                    self.0.save_now.notify_one();
                }
                Effect::FindSession { daemon, session, was_prompted } => {
                    tokio::spawn(self.clone().find_session(daemon, session, was_prompted));
                }
                Effect::ReadScreen { terminal } => drop(tokio::spawn(self.clone().look(terminal))),
            }
        }
        self.0.changed.notify_one();
        self.0.unsaved.notify_one();
    }

    fn publish(&self, knowledge: &mut Knowledge) -> Arc<Listing> {
        if std::mem::take(&mut knowledge.unpublished) {
            let mut listing = knowledge.listing();
            if knowledge.memory.judge_attempts(self.dirs(), &listing.terminals, clock::now()) {
                listing.restorable = knowledge.memory.restorable();
            }
            if listing != **self.0.listing.borrow() {
                let listing = Arc::new(listing);
                self.0.listing.send_replace(listing.clone());
                let _ = self.0.every_listing.send(listing);
            }
        }
        self.0.listing.borrow().clone()
    }

    async fn look(self, terminal: TerminalId) {
        let asked = clock::now();
        if let Ok(screen) = async { self.holder(&terminal).await?.read().await }.await {
            let owner = self.knowledge().tracker.command_owner(&terminal);
            if let Some((owner, session)) = owner {
                let processes = codex_daemon::commands_of(owner, &session);
                self.observe(Observation::Commands { session, processes }, asked);
            }
            self.observe(Observation::Screen { terminal, text: screen.text }, asked);
        }
    }
}
