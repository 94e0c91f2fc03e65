//! Whose hook it is, by the processes above it.

use super::outside::Search;
use super::recognise::{self, Role};
use super::{Tracker, shared};
use crate::agent::AgentKind;
use crate::hook::HookMessage;
use crate::ids::{Process, TerminalId};

impl Tracker {
    pub(super) fn hook(&mut self, mut message: HookMessage) {
        message.event = message.event.bounded();
        let ancestors = std::mem::take(&mut message.ancestors);
        let (terminal, chain) = self.within_terminal(&ancestors);
        let Some(index) = self.reporter(message.agent, chain) else { return self.hinted(&message) };
        let (reporter, above) = (&chain[index], &chain[index + 1..]);
        let role = role_as(message.agent, reporter);
        if self.ended.contains(&reporter.id) {
            return;
        }
        if shared::is_shared(message.agent, role, terminal.is_some()) {
            if role == Some(Role::Service) || !self.is_nested(message.agent, reporter, above) {
                self.shared_hook(message, reporter.id);
            }
            return;
        }
        if self.is_nested(message.agent, reporter, above) {
            return;
        }
        let known = self.agents.iter().position(|agent| {
            agent.reporter == Some(reporter.id) && agent.state.kind == Some(message.agent)
        });
        let found_by_other_means = || {
            self.latest(terminal.as_ref()?, |agent| {
                let is_above = |id| chain.iter().any(|process| process.id == id);
                agent.state.kind == Some(message.agent)
                    && agent.reporter.is_none()
                    && agent.process.is_none_or(is_above)
            })
        };
        let index = match known.or_else(found_by_other_means) {
            Some(index) => index,
            None if message.event.name == "SessionEnd" => return,
            None => self.add_agent(terminal.as_ref(), message.agent, message.at),
        };
        if let Some(terminal) = terminal.as_ref().filter(|_| self.agents[index].terminal.is_none())
        {
            self.take_in(index, terminal, message.at);
        }
        let pane = terminal.and_then(|terminal| self.terminals.get(&terminal)?.pane);
        let agent = &mut self.agents[index];
        agent.in_pane |= chain.last().is_some_and(|top| Some(top.id) == pane);
        (agent.process, agent.reporter) = (Some(reporter.id), Some(reporter.id));
        agent.state.recognised |= role == Some(Role::Program);
        self.deliver(index, &message);
    }

    pub(super) fn deliver(&mut self, index: usize, message: &HookMessage) {
        let agent = &mut self.agents[index];
        agent.active = agent.active.max(message.at);
        agent.exited = false;
        if shared::is_prompt(message) {
            agent.unsought = Some(Search::Program);
        }
        agent.state.hook(&message.event, message.at);
    }

    /// The terminal that `ancestors` lead to, and those of them that are inside it.
    fn within_terminal<'a>(&self, ancestors: &'a [Process]) -> (Option<TerminalId>, &'a [Process]) {
        let found = ancestors.iter().enumerate().find_map(|(index, process)| {
            let (id, _) = (self.terminals.iter())
                .find(|(_, known)| known.root == process.id || known.pane == Some(process.id))?;
            Some((Some(id.clone()), &ancestors[..=index]))
        });
        found.unwrap_or((None, ancestors))
    }

    /// Where in `chain` the agent is: under its own name, or else the first that does any work.
    fn reporter(&self, kind: AgentKind, chain: &[Process]) -> Option<usize> {
        let is_known = |process: &Process| {
            self.agents
                .iter()
                .any(|agent| agent.reporter == Some(process.id) && agent.state.kind == Some(kind))
        };
        let nearest = chain
            .iter()
            .position(|process| is_known(process) || !recognise::is_go_between(process));
        let by_name = chain.iter().position(|process| role_as(kind, process).is_some());
        by_name.or(nearest).or(chain.len().checked_sub(1))
    }

    /// Whether an agent started `reporter`. Some agents start a second copy of themselves to do the
    /// work, and that one is not nested.
    fn is_nested(&self, kind: AgentKind, reporter: &Process, above: &[Process]) -> bool {
        let is_recognised = role_as(kind, reporter).is_some();
        let launchers = above.iter().take_while(|process| role_as(kind, process).is_some()).count();
        above.iter().enumerate().any(|(index, process)| {
            let runs_hooks = self.agents.iter().any(|agent| {
                agent.reporter == Some(process.id)
                    && (agent.state.recognised || agent.state.is_busy() || !is_recognised)
                    && !agent.state.closed
            });
            let is_program =
                recognise::program(process).is_some_and(|(_, role)| role != Role::Wrapper);
            runs_hooks || (index >= launchers && is_program)
        })
    }

    /// With no ancestors to go by, `ST_TERMINAL` is all there is.
    fn hinted(&mut self, message: &HookMessage) {
        let Some(terminal) = message.terminal.as_ref().filter(|id| self.terminals.contains_key(id))
        else {
            return;
        };
        let index = match self.front(terminal).map(|index| (index, &self.agents[index].state)) {
            None => self.add_agent(Some(terminal), message.agent, message.at),
            Some((index, state))
                if state.kind == Some(message.agent)
                    && (self.agents[index].reporter.is_none()
                        || state.session_id == message.event.session_id) =>
            {
                index
            }
            Some(_) => return,
        };
        self.deliver(index, message);
    }
}

fn role_as(kind: AgentKind, process: &Process) -> Option<Role> {
    recognise::program(process).filter(|(found, _)| *found == kind).map(|(_, role)| role)
}
