//! All that the daemon knows, and the listing made from it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use st_core::ids::TerminalId;
use st_core::listing::{self, Agent, Listing, State};
use st_core::review::Checkout;
use st_core::run::Run;
use st_core::signal::Signal;
use st_core::time::{Moment, Timestamp};
use st_core::tracker::{Effect, Observation, Tracker};
use st_os::dirs::Dirs;
use st_os::process;
use st_term::record::Record;

use super::announcements::Queue;
use super::choices::Choices;
use super::intake::Commands;
use super::memory::Memory;
use super::outside_panes::OutsidePanes;
use super::outside_sessions::is_shared_daemon;
use super::panes::Pane;
use super::probes::Probes;
use super::spool::Spool;
use super::waits::Waits;
use crate::conversations::Source;
use crate::meter::Spend;

pub struct Knowledge {
    pub tracker: Tracker,
    pub terminals: BTreeMap<TerminalId, Followed>,
    pub notices: BTreeMap<&'static str, Vec<String>>,
    pub memory: Memory,
    pub probes: Probes,
    pub spool: Spool,
    pub commands: Commands,
    pub waits: Waits,
    outside_panes: OutsidePanes,
    /// What the tracker has asked for, and nobody has done yet.
    pub effects: Vec<Effect>,
    pub announcements: Queue,
    pub spend: Spend,
    pub unpublished: bool,
}

/// A terminal whose holder runs.
pub struct Followed {
    pub record: Record,
    /// Where its program is now.
    pub cwd: String,
    pub exit_code: Option<i32>,
    /// The contained run that it shows, or its budget.
    pub run: Option<Run>,
    /// From when to when that run last waited at a limit.
    pub last_at_limit: Option<RangeInclusive<Timestamp>>,
    /// The conversation of the last agent in it.
    pub source: Option<Source>,
    pub pane: Pane,
    pub choices: Choices,
    pub checkout: Option<Checkout>,
    /// Its files may have changed since `checkout` was counted.
    pub needs_count: bool,
    /// The number of the last signal that the tracker was given.
    pub last_signal: u64,
    pub last_typed: Option<Moment>,
    /// Its holder has said all that happened before the daemon connected.
    pub caught_up: bool,
    /// Held for the whole of a `send`, so that two never mix. It has the holder's count of keys
    /// after the latest one, if that one left a draft on purpose, and whether it was a phone's.
    pub typing: Arc<tokio::sync::Mutex<Option<(u64, bool)>>>,
}

impl Knowledge {
    pub fn new(dirs: &Dirs) -> Self {
        Self {
            tracker: Tracker::default(),
            terminals: BTreeMap::new(),
            notices: BTreeMap::new(),
            memory: Memory::default(),
            probes: Probes::default(),
            spool: Spool::new(dirs),
            commands: Commands::default(),
            waits: Waits::default(),
            outside_panes: OutsidePanes::default(),
            effects: Vec::new(),
            announcements: Queue::default(),
            spend: Spend::default(),
            unpublished: true,
        }
    }

    pub fn apply(&mut self, observation: Observation, at: Moment) {
        if self.probes.take(&observation) {
            return;
        }
        if let Observation::Signal { terminal, signal: Signal::Key { .. } } = &observation
            && let Some(followed) = self.terminals.get_mut(terminal)
        {
            followed.last_typed = Some(at);
        }
        self.effects.extend(self.tracker.apply(observation, at));
    }

    /// Returns whether the terminal is new here.
    pub fn add(&mut self, record: Record, at: Moment) -> bool {
        if self.terminals.contains_key(&record.id) {
            return false;
        }
        let (terminal, root) = (record.id.clone(), record.program);
        self.memory.opened(&record);
        let followed = Followed {
            cwd: record.cwd.clone(),
            record,
            exit_code: None,
            run: None,
            last_at_limit: None,
            source: None,
            pane: Pane::default(),
            choices: Choices::default(),
            checkout: None,
            needs_count: false,
            last_signal: 0,
            last_typed: None,
            caught_up: false,
            typing: Arc::default(),
        };
        self.terminals.insert(terminal.clone(), followed);
        self.apply(Observation::TerminalOpened { terminal, root }, at);
        true
    }

    pub fn agent(&self, terminal: &TerminalId) -> Option<Agent> {
        self.with_limit_reached(terminal, self.tracker.agent(terminal))
    }

    pub fn listing(&self) -> Listing {
        let listed = self.terminals.values().map(|followed| {
            let Followed { record, cwd, exit_code, checkout, .. } = followed;
            listing::Terminal {
                id: record.id.clone(),
                name: record.name.clone(),
                pid: record.program.pid,
                cwd: cwd.clone(),
                command: record.command.clone(),
                started: record.started,
                exit_code: *exit_code,
                run_id: record.run_id.clone(),
                budget_id: record.budget_id.clone(),
                agent: (self.agent(&record.id))
                    .map(|it| self.with_usage(Some(&record.id), followed.choices.add_to(it))),
                git: checkout.clone(),
            }
        });
        let mut terminals: Vec<_> = listed.collect();
        terminals.sort_by_key(|terminal| (urgency(terminal.agent.as_ref()), terminal.started));
        let mut elsewhere = self.tracker.elsewhere();
        for other in &mut elsewhere {
            other.agent = self.with_usage(None, other.agent.clone());
            if other.cwd.is_none() && !is_shared_daemon(other) {
                other.cwd = process::cwd(other.pid).map(|cwd| cwd.to_string_lossy().into());
            }
        }
        self.outside_panes.add_to(&mut elsewhere);
        elsewhere.sort_by_key(|other| (urgency(Some(&other.agent)), other.pid));
        Listing {
            terminals,
            elsewhere,
            notices: self.notices.values().flatten().chain(&self.spend.problems).cloned().collect(),
            runs: self.terminals.values().filter_map(|followed| followed.run.clone()).collect(),
            restorable: self.memory.restorable(),
            subscriptions: self.spend.subscriptions.clone(),
        }
    }
}

/// Waiting first, longest first; then results that nobody has seen. The rest keep their places.
fn urgency(agent: Option<&Agent>) -> (u8, Timestamp) {
    match agent.map(|agent| (agent.state, agent.since)) {
        Some((State::Waiting, since)) => (0, since),
        Some((State::Failed, since)) => (1, since),
        Some((State::Done, since)) => (2, since),
        _ => (3, Timestamp::default()),
    }
}
