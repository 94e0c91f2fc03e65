//! Agents that come into a terminal or leave it while they run.
//!
//! A first hook can come before its terminal is known. A tmux client shows one pane and then another.
//! And a session on a shared daemon outlives the program that showed it.

use super::outside::Search;
use super::recognise::{self, Role};
use super::{Tracked, Tracker};
use crate::ids::{Process, ProcessId, TerminalId};
use crate::time::Moment;

impl Tracker {
    /// Takes in every agent that is listed elsewhere and whose process is in `tree`.
    pub(super) fn take_in_all(&mut self, terminal: &TerminalId, tree: &[&Process], at: Moment) {
        let is_here = |agent: &Tracked| {
            let process = tree.iter().find(|process| Some(process.id) == agent.process);
            let serves =
                |it: &&Process| recognise::program(it).is_some_and(|it| it.1 == Role::Service);
            agent.terminal.is_none() && process.is_some_and(|process| !serves(process))
        };
        while let Some(index) = self.agents.iter().position(is_here) {
            self.take_in(index, terminal, at);
        }
        // Its reports or its program may have been listed here meanwhile, as another agent.
        let is_kin = |one: Option<ProcessId>, other: Option<ProcessId>| {
            let process = tree.iter().find(|process| Some(process.id) == other);
            let mut above = process.into_iter().flat_map(|it| super::terminals::lineage(tree, it));
            one.is_none_or(|one| above.any(|it| it.id == one))
        };
        let twins = |(index, hooked): (usize, &Tracked)| {
            let twin = self.agents.iter().position(|other| {
                other.is_in(terminal)
                    && other.state.kind == hooked.state.kind
                    && !other.state.hooked
                    && is_kin(other.process, hooked.process)
            });
            twin.filter(|_| hooked.is_in(terminal) && hooked.moved_in).map(|twin| (index, twin))
        };
        if let Some((index, twin)) = self.agents.iter().enumerate().find_map(twins) {
            self.agents[index].records = std::mem::take(&mut self.agents[twin].records);
            self.agents[index].follow_records(at);
            self.agents.remove(twin);
        }
        self.agents_in(terminal).for_each(|agent| agent.moved_in = false);
    }

    pub(super) fn take_in(&mut self, index: usize, terminal: &TerminalId, at: Moment) {
        let agent = &mut self.agents[index];
        (agent.terminal, agent.moved_in, agent.directory) = (Some(terminal.clone()), true, None);
        agent.state.moved(true, at);
        if let Some(title) = self.terminals.get(terminal).and_then(|it| it.title.as_ref()) {
            agent.state.title(title, at);
        }
    }

    pub(super) fn pane_shown(
        &mut self,
        terminal: &TerminalId,
        root: Option<ProcessId>,
        at: Moment,
    ) {
        let Some(known) = self.terminals.get_mut(terminal) else { return };
        if std::mem::replace(&mut known.pane, root) == root {
            return;
        }
        self.agents.retain(|agent| !(agent.is_in(terminal) && agent.in_pane) || agent.state.hooked);
        self.agents_in(terminal).filter(|agent| agent.in_pane).for_each(|agent| agent.move_out(at));
    }

    pub(super) fn closed(&mut self, terminal: &TerminalId, at: Moment) {
        self.pane_shown(terminal, None, at);
        for agent in self.agents_in(terminal) {
            agent.outlive_program(at);
        }
        self.agents.retain(|agent| !agent.is_in(terminal));
        self.terminals.remove(terminal);
    }
}

impl Tracked {
    fn move_out(&mut self, at: Moment) {
        (self.terminal, self.in_pane) = (None, false);
        self.records = crate::status::Records::default();
        self.state.moved(false, at);
    }

    /// Its program has gone. Says whether its session goes on in a shared daemon.
    pub(super) fn outlive_program(&mut self, at: Moment) -> bool {
        let has_session = self.state.session_id.is_some() && self.reporter.is_none();
        let Some(daemon) = self.daemon.filter(|_| has_session) else { return false };
        (self.process, self.reporter, self.orphaned) = (Some(daemon), Some(daemon), Some(at));
        self.move_out(at);
        self.unsought = Some(Search::Directory);
        true
    }

    /// A session that has lost its program is listed only for the work that it does afterwards.
    pub(super) fn is_worth_listing(&self) -> bool {
        self.orphaned.is_none_or(|since| {
            self.state.is_busy() || (self.has_a_result() && self.active > since)
        })
    }
}
