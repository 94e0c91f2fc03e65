//! What a terminal's own processes and signals say about the agents in it.

use serde::{Deserialize, Serialize};

use super::recognise::{self, Role};
use super::{Tracked, Tracker};
use crate::agent::AgentKind;
use crate::evidence::Activity;
use crate::ids::{Process, ProcessId, TerminalId};
use crate::signal::Signal;
use crate::status::{Records, Report};
use crate::text;
use crate::time::Moment;

const MAX_TITLE_BYTES: usize = 128;
/// What a program that reports no `app` is listed as.
const UNNAMED: &str = "program";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terminal {
    pub root: ProcessId,
    /// The first process of the pane that a tmux client here shows.
    #[serde(default)]
    pub pane: Option<ProcessId>,
    /// It may be set before its agent is recognised.
    #[serde(default)]
    pub title: Option<String>,
    /// The agent that last exited here, and when. Its reports may still be on their way.
    #[serde(default, skip_serializing_if = "names_a_later_agent")]
    left: Option<(AgentKind, Moment)>,
}

fn names_a_later_agent(left: &Option<(AgentKind, Moment)>) -> bool {
    left.is_some_and(|(kind, _)| kind.is_later())
}

impl Tracker {
    pub(super) fn opened(&mut self, terminal: TerminalId, root: ProcessId) {
        if self.terminals.get(&terminal).is_none_or(|known| known.root != root) {
            self.agents.retain(|agent| !agent.is_in(&terminal));
            self.terminals.insert(terminal, Terminal { root, pane: None, title: None, left: None });
        }
    }

    pub(super) fn add_agent(
        &mut self,
        terminal: Option<&TerminalId>,
        kind: AgentKind,
        at: Moment,
    ) -> usize {
        let index = self.add(terminal, Some(kind), kind.name(), at);
        if let Some(title) = terminal.and_then(|id| self.terminals.get(id)?.title.as_ref()) {
            self.agents[index].state.title(title, at);
        }
        index
    }

    pub(super) fn exited(&mut self, process: ProcessId, at: Moment) {
        let root_of = self.terminals.iter().find(|(_, terminal)| terminal.root == process);
        let root_of = root_of.map(|(id, _)| id.clone());
        for agent in &mut self.agents {
            agent.state.command_processes.retain(|command| *command != process);
            agent.daemon.take_if(|daemon| *daemon == process);
            let lost_terminal =
                agent.process.is_none() && root_of.is_some() && agent.terminal == root_of;
            if agent.process != Some(process) && !lost_terminal {
                continue;
            }
            let terminal = agent.terminal.as_ref().and_then(|id| self.terminals.get_mut(id));
            if !agent.outlive_program(at) {
                agent.leave();
            }
            if let (Some(terminal), Some(kind)) = (terminal, agent.state.kind) {
                (terminal.title, terminal.left) = (None, Some((kind, at)));
            }
        }
        self.agents.retain(|agent| !agent.exited || agent.state.kind.is_none());
    }

    pub(super) fn scanned(&mut self, terminal: &TerminalId, tree: &[Process], at: Moment) {
        let Some(pane) = self.terminals.get(terminal).map(|known| known.pane) else { return };
        let tree: Vec<&Process> =
            tree.iter().filter(|process| !self.ended.contains(&process.id)).collect();
        self.take_in_all(terminal, &tree, at);
        for (process, kind, role) in self.outermost_agents(&tree) {
            let is_kin = |id: ProcessId| {
                lineage(&tree, process).any(|above| above.id == id)
                    || tree.iter().any(|other| {
                        other.id == id && lineage(&tree, other).any(|above| above.id == process.id)
                    })
            };
            let known = self.latest(terminal, |agent| {
                agent.state.kind == Some(kind) && agent.process.is_none_or(is_kin)
            });
            let index = known.unwrap_or_else(|| self.add_agent(Some(terminal), kind, at));
            let agent = &mut self.agents[index];
            if agent.reporter.is_none() {
                agent.process = Some(process.id);
                agent.state.recognised = role == Role::Program;
            } else if agent.reporter == Some(process.id) {
                agent.state.recognised |= role == Role::Program;
            }
        }
        for agent in self.agents_in(terminal) {
            let process = tree.iter().find(|process| Some(process.id) == agent.process);
            let mut above = process.into_iter().flat_map(|process| lineage(&tree, process));
            agent.in_pane |= above.any(|process| Some(process.id) == pane);
            agent.state.wrote(at);
        }
        // A report does not say which process wrote it. The shell's newest child is the likeliest.
        let Some(root) = tree.first() else { return };
        let children = tree.iter().filter(|process| process.parent == root.id.pid);
        let newest = children.max_by_key(|child| (child.id.start, child.id.pid));
        let is_shell = recognise::is_interactive_shell(root);
        let writer = newest.filter(|_| is_shell).unwrap_or(root).id;
        for agent in self.agents_in(terminal).filter(|agent| !agent.exited) {
            let is_left_over = is_shell && newest.is_none() && agent.has_a_result();
            if is_left_over && agent.is_only_reported() {
                agent.leave();
            } else {
                agent.process.get_or_insert(writer);
            }
        }
    }

    /// The agents that no other agent started. A wrapper counts only while it has started none.
    pub(super) fn outermost_agents<'a>(
        &self,
        tree: &[&'a Process],
    ) -> Vec<(&'a Process, AgentKind, Role)> {
        let mut found: Vec<(&Process, AgentKind, Role)> = Vec::new();
        for process in tree {
            let Some((kind, role)) = recognise::program(process) else { continue };
            let is_above = |id| lineage(tree, process).skip(1).any(|above| above.id == id);
            let under_busy_agent = self
                .agents
                .iter()
                .any(|agent| agent.reporter.is_some_and(is_above) && agent.state.is_busy());
            if under_busy_agent
                || found.iter().any(|(outer, _, role)| *role != Role::Wrapper && is_above(outer.id))
            {
                continue;
            }
            found.retain(|(wrapper, ..)| !is_above(wrapper.id));
            found.push((process, kind, role));
        }
        found.retain(|(.., role)| *role != Role::Service);
        found
    }

    pub(super) fn signal(&mut self, terminal: &TerminalId, signal: Signal, at: Moment) {
        let Some(known) = self.terminals.get_mut(terminal) else { return };
        match signal {
            Signal::Status { body } => {
                if let Some(report) = Report::parse(&body) {
                    self.status(terminal, report, at);
                }
            }
            Signal::Title { text } => {
                if known.left.is_none_or(|(_, left)| at > left) {
                    known.title = Some(text::prefix(&text, MAX_TITLE_BYTES).to_owned());
                }
                if let Some(index) = self.front(terminal) {
                    self.agents[index].state.title(&text, at);
                }
            }
            Signal::Key { key } => {
                if let Some(index) = self.front(terminal) {
                    self.agents[index].state.key(key, at);
                }
                self.agents
                    .retain(|agent| !(agent.exited && agent.is_in(terminal) && agent.active <= at));
            }
            // An agent whose own process is watched needs no such hint, and Pi writes prompt marks.
            Signal::ShellPrompt | Signal::Reset => {
                let keeps_results = signal == Signal::ShellPrompt;
                for agent in self.agents_in(terminal).filter(|agent| agent.is_only_reported()) {
                    agent.leave();
                }
                self.agents
                    .retain(|agent| keeps_results || !(agent.exited && agent.is_in(terminal)));
            }
        }
    }

    fn status(&mut self, terminal: &TerminalId, mut report: Report, at: Moment) {
        let app = report.app.as_deref();
        let speaks = |kind: &AgentKind| app.is_some_and(|app| kind.profile().apps.contains(&app));
        let kind = AgentKind::ALL.into_iter().find(speaks);
        let known = match (app, kind) {
            (_, Some(_)) => self.latest(terminal, |agent| agent.state.kind == kind),
            (Some(app), None) => self.latest(terminal, |agent| agent.state.name == app),
            (None, None) => self
                .latest(terminal, |agent| agent.records.summary().is_some())
                .or_else(|| self.front(terminal)),
        };
        let left = self.terminals.get(terminal).and_then(|terminal| terminal.left);
        let is_late =
            left.is_some_and(|(gone, left)| at <= left && (app.is_none() || kind == Some(gone)));
        let index = match known {
            Some(index) => index,
            None if is_late || report.activity.is_none() => return,
            None => {
                let name = kind.map(AgentKind::name).or(app).unwrap_or(UNNAMED);
                self.add(Some(terminal), kind, name, at)
            }
        };
        let root = self.terminals.get(terminal).map(|terminal| terminal.root);
        let agent = &mut self.agents[index];
        // The shell was only taken for the writer because it ran nothing at the time.
        if agent.is_only_reported() && !agent.state.is_busy() && agent.process == root {
            agent.process = None;
        }
        agent.active = agent.active.max(at);
        agent.exited = false;
        if report.activity.is_none() {
            agent.state.record_cleared(&report.id, at);
        }
        let commands = agent.state.kind.and_then(|it| it.profile().commands_in_status.as_ref());
        if let (Some(commands), Some(message)) = (commands, &report.message)
            && report.activity == Some(Activity::Working)
            && (commands.is_all_that_runs)(message)
            && agent.records.count(commands.is_command) > 0
        {
            report.activity = Some(Activity::Done);
        }
        agent.records.update(report);
        let is_known_otherwise = agent.state.recognised || agent.state.hooked;
        match agent.follow_records(at) {
            true => {}
            false if is_known_otherwise => agent.state.status_cleared(at),
            false => drop(self.agents.remove(index)),
        }
    }
}

impl Tracked {
    /// Tells its state what its records say, and says whether they say anything.
    pub(super) fn follow_records(&mut self, at: Moment) -> bool {
        let commands = self.state.kind.and_then(|it| it.profile().commands_in_status.as_ref());
        let summary = match commands {
            Some(commands) => self.records.summary_without(commands.is_command),
            None => self.records.summary(),
        };
        let Some(record) = summary else { return false };
        self.state.status(record.activity, record.message.clone(), at);
        if let Some(commands) = commands {
            self.state.commands_reported(self.records.count(commands.is_command));
        }
        true
    }

    /// Nothing but its reports says that it is there.
    fn is_only_reported(&self) -> bool {
        !self.state.recognised && !self.state.hooked && self.records.summary().is_some()
    }

    fn leave(&mut self) {
        self.exited = true;
        self.process = None;
        if !self.has_a_result() {
            self.records = Records::default();
        }
    }
}

/// `process` and its ancestors in `tree`.
pub(super) fn lineage<'a>(
    tree: &[&'a Process],
    process: &'a Process,
) -> impl Iterator<Item = &'a Process> {
    let parent = |child: &&Process| tree.iter().copied().find(|other| other.id.pid == child.parent);
    std::iter::successors(Some(process), parent).take(tree.len())
}
