//! Hooks from a daemon that serves many sessions, where ancestry names the wrong terminal or none.
//!
//! A Codex terminal reports `working` just before the daemon runs the prompt's hook. A session is
//! placed in the one terminal that has just done so, and in none when several could be meant.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::recognise::Role;
use super::{Tracked, Tracker};
use crate::agent::AgentKind;
use crate::bounded::push_within;
use crate::hook::HookMessage;
use crate::ids::{ProcessId, TerminalId};
use crate::time::Moment;

/// How long before the hook a terminal's turn may have begun.
const LEAD: Duration = Duration::from_secs(10);
/// The same for a terminal's first turn, which waits for its MCP servers to start.
const FIRST_LEAD: Duration = Duration::from_secs(60);
/// How long a session waits for reports that are still on their way.
const FIRST_TRY: Duration = Duration::from_millis(250);
/// How long it then waits for other sessions to claim their own terminals.
const LAST_TRY: Duration = Duration::from_secs(3);
/// Beyond these, the oldest session, or a session's oldest message, is forgotten.
const MAX_UNPLACED: usize = 32;
const MAX_PENDING: usize = 32;
/// More background commands than this are counted as this many.
const MAX_COMMANDS: usize = 64;
/// How much of a session's id Codex can be set to put in its title.
const ID_IN_TITLE: usize = 29;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unplaced {
    session: String,
    daemon: ProcessId,
    /// Its latest prompt.
    prompted: Moment,
    #[serde(rename = "held")]
    pending: Vec<HookMessage>,
    /// None once it is given up on, until its next prompt. Its terminal's reports speak for it.
    pub due: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    turn: Moment,
    /// The session came to this terminal with that turn, on the evidence of timing alone.
    guessed: bool,
}

/// A Codex in a terminal whose work may run in a shared daemon, and so outlive that terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedSession {
    pub program: Option<ProcessId>,
    pub daemon: Option<ProcessId>,
    /// None without hooks, and until a session is tied to the terminal.
    pub id: Option<String>,
    pub is_busy: bool,
    pub has_commands: bool,
    pub has_had_a_turn: bool,
}

/// A Codex outside every terminal may be its daemon, under a command line that is not known here.
pub fn is_shared(kind: AgentKind, role: Option<Role>, in_terminal: bool) -> bool {
    role == Some(Role::Service) || (kind == AgentKind::Codex && !in_terminal)
}

pub fn is_prompt(message: &HookMessage) -> bool {
    message.event.name == "UserPromptSubmit" && message.event.subagent_id.is_none()
}

impl Tracker {
    /// Those that lose their program when `terminal` ends, which one in a tmux pane does not.
    pub fn shared_sessions(&self, terminal: &TerminalId) -> Vec<SharedSession> {
        let here = self.agents.iter().filter(|agent| agent.is_in(terminal) && !agent.in_pane);
        let describe = |agent: &Tracked| SharedSession {
            program: agent.process,
            daemon: agent.daemon,
            id: agent.state.session_id.clone(),
            is_busy: agent.state.is_busy(),
            has_commands: agent.state.background() > 0,
            has_had_a_turn: agent.state.has_had_a_turn(),
        };
        here.filter(|agent| agent.takes_shared_hooks()).map(describe).collect()
    }

    /// Whether a session that has just been prompted may yet be tied to a terminal.
    pub fn is_placing_sessions(&self) -> bool {
        self.unplaced.iter().any(|session| session.due.is_some())
    }

    /// Whether this Codex session is known to be shown in a terminal.
    pub fn is_in_a_terminal(&self, session: &str) -> bool {
        let found = self.with_session(AgentKind::Codex, session);
        found.is_some_and(|index| self.agents[index].terminal.is_some())
    }

    /// The process whose children are the commands of the Codex in `terminal`, and its session. None
    /// during a turn, when a command need not be in the background.
    pub fn command_owner(&self, terminal: &TerminalId) -> Option<(ProcessId, String)> {
        let agent = &self.agents[self.front(terminal)?];
        let rests = agent.state.kind == Some(AgentKind::Codex) && !agent.state.is_in_a_turn();
        agent.daemon.or(agent.reporter).zip(agent.state.session_id.clone()).filter(|_| rests)
    }

    pub(super) fn commands_found(&mut self, session: &str, mut processes: Vec<ProcessId>) {
        processes.truncate(MAX_COMMANDS);
        if let Some(index) = self.with_session(AgentKind::Codex, session) {
            self.agents[index].state.command_processes = processes;
        }
    }

    pub(super) fn session_stopped(&mut self, session: &str, at: Moment) {
        self.unplaced.retain(|waiting| waiting.session != session);
        if let Some(index) = self.with_session(AgentKind::Codex, session) {
            let agent = &mut self.agents[index];
            agent.state.stopped(at);
            agent.orphaned = agent.terminal.is_none().then_some(at);
        }
    }

    pub(super) fn shared_hook(&mut self, message: HookMessage, daemon: ProcessId) {
        let Some(session) = message.event.session_id.clone() else { return };
        let (name, at) = (message.event.name.as_str(), message.at);
        let prompts = is_prompt(&message);
        let may_move = self.unplaced.iter().any(|it| it.session == session && it.due.is_some());
        if let Some(index) = self.with_session(message.agent, &session).filter(|_| !may_move) {
            let agent = &mut self.agents[index];
            if agent.reporter.is_none() {
                agent.daemon = Some(daemon);
            }
            let turn = agent.state.reported_turn();
            if prompts && let Some(turn) = turn {
                agent.claim_turn(turn, false);
            }
            // A prompt that its terminal knows nothing of: the session may have been resumed in another.
            if !prompts || turn.is_some() || !self.could_be_in_a_terminal(message.agent) {
                return self.deliver(index, &message);
            }
        }
        let starts = prompts || name == "SessionStart";
        if let Some(waiting) = self.unplaced.iter_mut().find(|other| other.session == session) {
            if starts && waiting.due.is_none() {
                (waiting.prompted, waiting.due) = (at, Some(at.plus(FIRST_TRY)));
            }
            if waiting.due.is_some() {
                push_within(&mut waiting.pending, message, MAX_PENDING);
            }
        } else if starts && self.could_be_in_a_terminal(message.agent) {
            let due = Some(at.plus(FIRST_TRY));
            let waiting = Unplaced { session, daemon, prompted: at, pending: vec![message], due };
            push_within(&mut self.unplaced, waiting, MAX_UNPLACED);
        } else if name != "SessionEnd"
            && Some(name) != message.agent.profile().notify_event
            && (starts || !self.could_be_in_a_terminal(message.agent))
        {
            let index = self.add_elsewhere(message.agent, daemon, at);
            self.deliver(index, &message);
        }
    }

    fn could_be_in_a_terminal(&self, kind: AgentKind) -> bool {
        kind == AgentKind::Codex && self.agents.iter().any(Tracked::takes_shared_hooks)
    }

    pub(super) fn with_session(&self, kind: AgentKind, session: &str) -> Option<usize> {
        self.agents.iter().position(|agent| {
            agent.state.kind == Some(kind) && agent.state.session_id.as_deref() == Some(session)
        })
    }

    fn add_elsewhere(&mut self, kind: AgentKind, daemon: ProcessId, at: Moment) -> usize {
        let index = self.add_agent(None, kind, at);
        (self.agents[index].process, self.agents[index].reporter) = (Some(daemon), Some(daemon));
        index
    }

    pub(super) fn place_sessions(&mut self, now: Moment) {
        let is_due = |waiting: &Unplaced| waiting.due.is_some_and(|due| due <= now);
        while let Some(index) = self.unplaced.iter().position(is_due) {
            let waiting = self.unplaced.remove(index);
            self.place(waiting, now);
        }
    }

    fn place(&mut self, mut waiting: Unplaced, now: Moment) {
        let before = self.with_session(AgentKind::Codex, &waiting.session);
        let candidates = self.candidates(&waiting);
        let turn_of = |index| candidates.iter().find(|(it, _)| *it == index).map(|(_, turn)| *turn);
        let (unclaimed, claimed): (Vec<_>, Vec<_>) = candidates
            .iter()
            .copied()
            .partition(|(index, turn)| !self.agents[*index].claimed(*turn));
        let titled = self.agents.iter().position(|agent| self.title_names(agent, &waiting.session));
        let has_rival = self.unplaced.iter().any(|other| {
            other.due.is_some() && self.candidates(other).iter().any(|its| unclaimed.contains(its))
        });
        let contested: Vec<usize> = (claimed.iter().map(|(index, _)| *index))
            .filter(|index| self.agents[*index].claim.as_ref().is_some_and(|claim| claim.guessed))
            .collect();
        let own = unclaimed.iter().map(|(index, _)| *index).find(|index| Some(*index) == before);
        let index = match (titled.or(own), unclaimed.as_slice()) {
            (Some(index), _) => index,
            (None, [(index, _)]) if !has_rival => *index,
            (None, []) if before.is_some() || contested.is_empty() => before.unwrap_or_else(|| {
                self.add_elsewhere(AgentKind::Codex, waiting.daemon, waiting.prompted)
            }),
            (None, _) => {
                let last_try = waiting.prompted.plus(LAST_TRY);
                waiting.due = (now < last_try).then(|| now.plus(FIRST_TRY));
                if unclaimed.is_empty() {
                    // Two sessions fit one turn, so the first may have been placed wrongly.
                    contested.into_iter().for_each(|index| self.unplace(index, waiting.daemon));
                    waiting.due = None;
                }
                if waiting.due.is_none() {
                    waiting.pending.clear();
                }
                return push_within(&mut self.unplaced, waiting, MAX_UNPLACED);
            }
        };
        if self.agents[index].reporter.is_none() {
            self.agents[index].daemon = Some(waiting.daemon);
        }
        if let Some(turn) = turn_of(index).or(self.agents[index].state.reported_turn()) {
            self.agents[index].claim_turn(turn, titled.is_none() && Some(index) != before);
        }
        waiting.pending.iter().for_each(|message| self.deliver(index, message));
        match before.filter(|before| *before != index) {
            Some(before) if self.agents[before].terminal.is_none() => {
                drop(self.agents.remove(before))
            }
            Some(before) => self.agents[before].state.forget_session(),
            None => {}
        }
    }

    /// The agents whose turn began just before the session's prompt, and when it did.
    fn candidates(&self, waiting: &Unplaced) -> Vec<(usize, Moment)> {
        let agents = self.agents.iter().enumerate().filter(|(_, agent)| agent.takes_shared_hooks());
        let turns = agents.filter_map(|(index, agent)| {
            // A prompt on the command line needs no Enter.
            let launch = Some(agent.found).filter(|_| agent.in_pane && agent.state.is_unheard());
            let turn = agent.state.turn_reported_around(waiting.prompted).or(launch)?;
            let is_first = agent.state.session_id.is_none()
                && (launch.is_some() || agent.state.reported_turn() == Some(turn));
            let lead = if is_first { FIRST_LEAD } else { LEAD };
            (waiting.prompted.since(turn) < lead).then_some((index, turn))
        });
        turns.collect()
    }

    fn title_names(&self, agent: &Tracked, session: &str) -> bool {
        let terminal = agent.terminal.as_ref().and_then(|id| self.terminals.get(id));
        let title = terminal.and_then(|terminal| terminal.title.as_deref());
        let named =
            session.get(..ID_IN_TITLE).zip(title).is_some_and(|(id, title)| title.contains(id));
        named && agent.takes_shared_hooks()
    }

    fn unplace(&mut self, index: usize, daemon: ProcessId) {
        let agent = &mut self.agents[index];
        if let Some(session) = agent.state.session_id.clone() {
            agent.state.forget_session();
            let given_up = Unplaced {
                session,
                daemon,
                prompted: agent.active,
                pending: Vec::new(),
                due: None,
            };
            push_within(&mut self.unplaced, given_up, MAX_UNPLACED);
        }
    }
}

impl Tracked {
    fn takes_shared_hooks(&self) -> bool {
        self.state.kind == Some(AgentKind::Codex)
            && self.terminal.is_some()
            && self.reporter.is_none()
    }

    fn claimed(&self, turn: Moment) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.turn == turn)
    }

    fn claim_turn(&mut self, turn: Moment, guessed: bool) {
        if !self.claimed(turn) {
            self.claim = Some(Claim { turn, guessed });
        }
    }
}
