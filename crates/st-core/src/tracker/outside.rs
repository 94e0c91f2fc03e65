//! Sessions of a shared daemon that no terminal shows.
//!
//! Their hooks come from the daemon, whose directory and tmux pane are those of the program that
//! happened to start it. So the daemon is asked for the session's directory, and the session is
//! tied to the one program that can be showing it.

use super::{Effect, Tracked, Tracker};
use crate::agent::AgentKind;
use crate::ids::{Process, ProcessId};
use crate::time::Moment;

impl Tracker {
    pub(super) fn session_found(
        &mut self,
        session: &str,
        directory: String,
        nearby: &[Process],
        at: Moment,
    ) {
        let Some(index) = self.with_session(AgentKind::Codex, session) else { return };
        if self.agents[index].terminal.is_some() {
            return;
        }
        self.agents[index].directory = Some(directory);
        let Some(daemon) = self.agents[index].own_daemon() else { return };
        let Some(program) = self.only_free_program(nearby) else { return };
        if self.agents[index].process == Some(program) {
            return;
        }
        // A program shows one session at a time.
        for earlier in self.agents.iter_mut().filter(|agent| agent.process == Some(program)) {
            earlier.outlive_program(at);
        }
        let agent = &mut self.agents[index];
        (agent.process, agent.reporter) = (Some(program), None);
        (agent.daemon, agent.orphaned) = (Some(daemon), None);
    }

    /// The one Codex among `nearby` that is in no terminal and runs no hooks itself.
    fn only_free_program(&self, nearby: &[Process]) -> Option<ProcessId> {
        let nearby: Vec<_> = nearby.iter().filter(|it| !self.ended.contains(&it.id)).collect();
        let is_taken = |id: ProcessId| {
            self.agents.iter().any(|agent| {
                agent.process == Some(id) && (agent.terminal.is_some() || agent.reporter.is_some())
            })
        };
        let is_free = |outer: &Process| {
            !nearby.iter().any(|process| {
                is_taken(process.id)
                    && super::terminals::lineage(&nearby, process).any(|it| it.id == outer.id)
            })
        };
        let mut free = self.outermost_agents(&nearby).into_iter().filter(|(it, ..)| is_free(it));
        free.next().filter(|_| free.next().is_none()).map(|(process, ..)| process.id)
    }
}

impl Tracked {
    /// The process that runs the hooks of a Codex outside, which may be a shared daemon.
    fn own_daemon(&self) -> Option<ProcessId> {
        let is_outside = self.state.kind == Some(AgentKind::Codex) && self.terminal.is_none();
        self.reporter.or(self.daemon).filter(|_| is_outside)
    }

    /// Asks once after each prompt, and once when its program has gone.
    pub(super) fn search(&mut self) -> Option<Effect> {
        let was_prompted = std::mem::take(&mut self.unsought)? == Search::Program;
        let session = self.state.session_id.clone()?;
        Some(Effect::FindSession { daemon: self.own_daemon()?, session, was_prompted })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    Directory,
    /// And its directory.
    Program,
}
