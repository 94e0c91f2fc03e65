//! Every agent on the machine: which terminal it is in, and what it is doing.
//!
//! The tracker reads no clock and does nothing itself. Give it observations, carry out its effects,
//! and send [`Observation::Tick`] at [`Tracker::next_deadline`]. It holds process ids and uptimes, so
//! a stored one is good only until the next reboot.

mod ancestry;
mod keyboard;
mod moves;
mod observation;
mod outside;
pub mod recognise;
mod shared;
mod terminals;
mod windows;

use std::collections::BTreeMap;

pub use keyboard::{Reader, is_tmux, names_an_agent};
pub use observation::{Announcement, Effect, News, Observation};
use serde::{Deserialize, Serialize};
pub use shared::SharedSession;

use crate::agent::AgentKind;
use crate::bounded::push_within;
use crate::ids::{Process, ProcessId, TerminalId};
use crate::listing::{Agent, Elsewhere, State};
use crate::state::{AgentState, Output};
use crate::status::Records;
use crate::time::Moment;

/// Beyond these, the agent that has been quiet longest is forgotten.
const MAX_AGENTS_IN_A_TERMINAL: usize = 8;
const MAX_AGENTS_ELSEWHERE: usize = 128;
/// How many ended processes are remembered, so that a late hook does not bring one back.
const MAX_ENDED: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    terminals: BTreeMap<TerminalId, terminals::Terminal>,
    agents: Vec<Tracked>,
    /// Sessions of a shared daemon that are not yet known to be in a terminal, or not to be.
    unplaced: Vec<shared::Unplaced>,
    ended: Vec<ProcessId>,
    serial: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Tracked {
    /// None for an agent elsewhere.
    terminal: Option<TerminalId>,
    /// The agent is gone when this ends.
    process: Option<ProcessId>,
    /// The process that runs its hooks.
    reporter: Option<ProcessId>,
    /// When it last gave any evidence. The latest in a terminal is the one in front.
    active: Moment,
    records: Records,
    /// The program is gone, and its result stays until someone has seen it.
    exited: bool,
    /// The last turn that a shared daemon's session was matched to.
    claim: Option<shared::Claim>,
    /// The shared daemon that its hooks come from.
    daemon: Option<ProcessId>,
    /// When the program that showed that daemon's session went.
    orphaned: Option<Moment>,
    /// Where that daemon says that the session works.
    #[serde(skip_serializing_if = "Option::is_none")]
    directory: Option<String>,
    /// What that daemon is yet to be asked.
    #[serde(skip)]
    unsought: Option<outside::Search>,
    /// When it was first heard of.
    found: Moment,
    /// It is in the pane that a tmux client in its terminal shows, and outlives both.
    in_pane: bool,
    /// It came into its terminal since that was last scanned.
    moved_in: bool,
    #[serde(rename = "machine")]
    state: AgentState,
}

impl Tracker {
    /// `at` is when it happened: a hook's or a signal's own time, and otherwise now.
    pub fn apply(&mut self, observation: Observation, at: Moment) -> Vec<Effect> {
        let mut effects = Vec::new();
        // Deadlines that passed first take effect first, so a replay ends as the live run would have.
        while let Some(due) = self.next_deadline().filter(|due| *due <= at) {
            self.settle(due, &mut effects);
        }
        match observation {
            Observation::TerminalOpened { terminal, root } => self.opened(terminal, root),
            Observation::TerminalClosed { terminal } => self.closed(&terminal, at),
            Observation::Commands { session, processes } => {
                self.commands_found(&session, processes)
            }
            Observation::Pane { terminal, root } => self.pane_shown(&terminal, root, at),
            Observation::SessionFound { session, directory, nearby } => {
                self.session_found(&session, directory, &nearby, at)
            }
            Observation::SessionStopped(session) => self.session_stopped(&session, at),
            Observation::Processes { terminal, tree } => self.scanned(&terminal, &tree, at),
            Observation::Hook(message) => self.hook(message),
            Observation::Signal { terminal, signal } => self.signal(&terminal, signal, at),
            Observation::Screen { terminal, text } => {
                self.agents_in(&terminal).for_each(|agent| agent.state.screen(&text, at));
            }
            Observation::Seen { terminal } => {
                self.agents_in(&terminal).for_each(|agent| agent.state.seen(at));
            }
            Observation::ProcessEnded(process) => {
                self.exited(process, at);
                push_within(&mut self.ended, process, MAX_ENDED);
            }
            Observation::EvidenceLost => {
                self.agents.iter_mut().for_each(|agent| agent.state.evidence_lost());
            }
            Observation::Tick => {}
        }
        self.settle(at, &mut effects);
        effects
    }

    /// When to send [`Observation::Tick`]. None while nothing is pending.
    pub fn next_deadline(&self) -> Option<Moment> {
        let states = self.agents.iter().filter_map(|agent| agent.state.deadline());
        states.chain(self.unplaced.iter().filter_map(|session| session.due)).min()
    }

    pub fn agent(&self, terminal: &TerminalId) -> Option<Agent> {
        self.agents[self.front(terminal)?].state.agent()
    }

    /// The process of that agent.
    pub fn agent_process(&self, terminal: &TerminalId) -> Option<ProcessId> {
        self.agents[self.front(terminal)?].process
    }

    /// Whether a dialog is open in `terminal`. This knows a moment before [`Self::agent`] says
    /// `waiting`, which waits for the hook that says what is asked.
    pub fn may_be_asking(&self, terminal: &TerminalId) -> bool {
        self.agents.iter().any(|agent| agent.is_in(terminal) && agent.state.may_be_asking())
    }

    /// Agents in no terminal. Only a session of a shared daemon has its `cwd`.
    pub fn elsewhere(&self) -> Vec<Elsewhere> {
        let outside = self.agents.iter().filter(|agent| agent.terminal.is_none());
        let listed = outside.filter(|agent| agent.is_worth_listing()).filter_map(|agent| {
            Some(Elsewhere {
                pid: agent.process?.pid,
                cwd: agent.directory.clone(),
                pane: None,
                agent: agent.state.agent()?,
            })
        });
        listed.collect()
    }

    /// The terminals that it has been told of.
    pub fn terminals(&self) -> impl Iterator<Item = &TerminalId> {
        self.terminals.keys()
    }

    /// The processes whose end it must be told of.
    pub fn processes(&self) -> Vec<ProcessId> {
        let mut all: Vec<_> = self.agents.iter().filter_map(|agent| agent.process).collect();
        all.extend(self.agents.iter().flat_map(|agent| &agent.state.command_processes));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Whether `process` is a coding agent, by its hooks or by its program.
    pub fn is_agent(&self, process: &Process) -> bool {
        self.agents.iter().any(|agent| agent.reporter == Some(process.id) && !agent.state.closed)
            || recognise::program(process).is_some()
    }

    /// Whether `process` is an agent that may leave its work to a shared daemon.
    pub fn may_share_a_daemon(process: &Process) -> bool {
        recognise::program(process).is_some_and(|(kind, _)| kind == AgentKind::Codex)
    }

    fn agents_in(&mut self, terminal: &TerminalId) -> impl Iterator<Item = &mut Tracked> {
        self.agents.iter_mut().filter(move |agent| agent.is_in(terminal))
    }

    /// The agent that a terminal is listed with. It has several when one was suspended.
    fn front(&self, terminal: &TerminalId) -> Option<usize> {
        self.latest(terminal, |agent| !agent.state.closed && agent.state.kind.is_some())
            .or_else(|| self.latest(terminal, |agent| !agent.state.closed))
    }

    fn latest(&self, terminal: &TerminalId, wanted: impl Fn(&Tracked) -> bool) -> Option<usize> {
        let here = self.agents.iter().enumerate().filter(|(_, agent)| agent.is_in(terminal));
        let found = here.filter(|(_, agent)| wanted(agent)).max_by_key(|(_, agent)| agent.active);
        found.map(|(index, _)| index)
    }

    fn add(
        &mut self,
        terminal: Option<&TerminalId>,
        kind: Option<AgentKind>,
        name: &str,
        at: Moment,
    ) -> usize {
        let limit = terminal.map_or(MAX_AGENTS_ELSEWHERE, |_| MAX_AGENTS_IN_A_TERMINAL);
        let beside = self.agents.iter().enumerate();
        let beside = beside.filter(|(_, agent)| agent.terminal.as_ref() == terminal);
        if beside.clone().count() >= limit {
            let quietest = beside.min_by_key(|(_, agent)| agent.active).map(|(index, _)| index);
            quietest.map(|index| self.agents.remove(index));
        }
        self.serial += 1;
        let mut state = AgentState::new(kind, name, self.serial, at);
        state.in_terminal = terminal.is_some();
        let terminal = terminal.cloned();
        self.agents.push(Tracked { terminal, active: at, found: at, state, ..Tracked::default() });
        self.agents.len() - 1
    }

    fn settle(&mut self, now: Moment, effects: &mut Vec<Effect>) {
        self.place_sessions(now);
        for agent in &mut self.agents {
            effects.extend(agent.search());
            for output in agent.state.settle(now) {
                effects.extend(agent.effect(output, now));
            }
        }
        self.agents.retain(|agent| !agent.exited || agent.has_a_result());
        self.agents.retain(|agent| agent.orphaned.is_none() || !agent.state.closed);
    }
}

impl Tracked {
    fn is_in(&self, terminal: &TerminalId) -> bool {
        self.terminal.as_ref() == Some(terminal)
    }

    fn has_a_result(&self) -> bool {
        matches!(self.state.current(), State::Done | State::Failed)
    }

    fn effect(&self, output: Output, at: Moment) -> Option<Effect> {
        let terminal = self.terminal.clone();
        let news = match output {
            Output::ReadScreen => return terminal.map(|terminal| Effect::ReadScreen { terminal }),
            Output::Waiting(prompt) => News::Waiting(prompt),
            Output::Done => News::Done,
            Output::Failed => News::Failed,
        };
        let (pid, agent) = (self.process.map(|process| process.pid), self.state.agent()?);
        Some(Effect::Announce(Announcement { terminal, pid, news, agent, at }))
    }
}
