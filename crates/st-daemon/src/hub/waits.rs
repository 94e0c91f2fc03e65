//! `st wait --state`, which sees every state and is not fooled by the one from before an `st send`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use st_core::ids::TerminalId;
use st_core::listing::{Agent, State};
use st_core::time::{Moment, Timestamp};
use st_term::client::Unanswered;
use tokio::sync::oneshot;

use super::knowledge::Knowledge;

/// Input that has changed nothing after this long, such as a slash command, is not going to.
const REACTION_TIME: Duration = Duration::from_secs(5);
/// An agent that was started on a prompt, and has not begun by then, is idle after all.
const STARTUP: Duration = Duration::from_secs(90);
/// What a contained run's set-up command is listed as.
const SET_UP: &str = "set-up";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("its program ended with status {code}")]
pub struct ProgramEnded {
    pub code: i32,
}

#[derive(Default)]
pub struct Waits {
    waiting: Vec<(Wait, oneshot::Sender<Result<Agent>>)>,
    pub reactions: BTreeMap<TerminalId, Reaction>,
    /// Terminals whose first turn has yet to begin, and until when it is expected.
    first_turns: BTreeMap<TerminalId, Moment>,
}

struct Wait {
    terminal: TerminalId,
    states: Vec<State>,
    /// It is for the end of a turn, which cannot come once the agent has left.
    turn: bool,
    had_agent: bool,
}

/// An agent was sent something that it has not yet acted on, so its state is about to be out of date.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reaction {
    due: Moment,
    state: State,
    since: Timestamp,
    prompt: Option<String>,
}

impl Reaction {
    fn has_come(&self, agent: &Agent) -> bool {
        let prompt = agent.prompt.as_ref().map(|prompt| &prompt.id);
        match (self.state, agent.state) {
            (State::Waiting, _) => agent.state != State::Waiting || prompt != self.prompt.as_ref(),
            (_, State::Working | State::Waiting) => true,
            (_, State::Done | State::Failed) => agent.since != self.since,
            // Typing alone turns `done` into `idle`.
            (_, State::Idle | State::Unknown) => false,
        }
    }
}

impl Waits {
    pub fn add(
        &mut self,
        terminal: TerminalId,
        states: Vec<State>,
        turn: bool,
    ) -> oneshot::Receiver<Result<Agent>> {
        let (sender, receiver) = oneshot::channel();
        self.waiting.push((Wait { terminal, states, turn, had_agent: false }, sender));
        receiver
    }

    pub fn expect_turn(&mut self, terminal: TerminalId, now: Moment) {
        self.first_turns.insert(terminal, now.plus(STARTUP));
    }

    pub fn expect_reaction(&mut self, terminal: &TerminalId, agent: Agent, now: Moment) {
        if agent.state != State::Working {
            let Agent { state, since, prompt, .. } = agent;
            let prompt = prompt.map(|prompt| prompt.id);
            let reaction = Reaction { due: now.plus(REACTION_TIME), state, since, prompt };
            self.reactions.insert(terminal.clone(), reaction);
        }
    }

    pub fn next_deadline(&self) -> Option<Moment> {
        let reactions = self.reactions.values().map(|reaction| reaction.due);
        reactions.chain(self.first_turns.values().copied()).min()
    }
}

impl Knowledge {
    pub fn settle_waits(&mut self, now: Moment) {
        let mut waits = std::mem::take(&mut self.waits);
        waits.reactions.retain(|terminal, reaction| {
            reaction.due > now && self.agent(terminal).is_some_and(|it| !reaction.has_come(&it))
        });
        waits.first_turns.retain(|terminal, due| {
            let agent = self.agent(terminal);
            // A run's set-up comes before its agent, and takes as long as it takes.
            if agent.as_ref().is_some_and(|agent| agent.kind == SET_UP) {
                *due = now.plus(STARTUP);
                return true;
            }
            let state = agent.map(|agent| agent.state);
            *due > now && !matches!(state, Some(State::Working | State::Done | State::Failed))
        });
        for (mut wait, sender) in std::mem::take(&mut waits.waiting) {
            let is_early = waits.first_turns.contains_key(&wait.terminal);
            let outcome = (!waits.reactions.contains_key(&wait.terminal))
                .then(|| self.outcome_of_wait(&mut wait, is_early));
            match outcome.flatten() {
                Some(outcome) => drop(sender.send(outcome)),
                None if sender.is_closed() => {}
                None => waits.waiting.push((wait, sender)),
            }
        }
        self.waits = waits;
    }

    fn outcome_of_wait(&self, wait: &mut Wait, is_early: bool) -> Option<Result<Agent>> {
        let agent = self.agent(&wait.terminal);
        let has_left = wait.turn && wait.had_agent && agent.is_none();
        wait.had_agent |= agent.is_some() && !is_early;
        let counts = |state| wait.states.contains(&state) && !(is_early && state == State::Idle);
        if let Some(agent) = agent.filter(|agent| counts(agent.state)) {
            return Some(Ok(agent));
        }
        match self.terminals.get(&wait.terminal).map(|followed| followed.exit_code) {
            None => Some(Err(Unanswered::Gone.into())),
            Some(Some(code)) => Some(Err(ProgramEnded { code }.into())),
            Some(None) => has_left.then(|| Err(anyhow::anyhow!("its agent has exited"))),
        }
    }
}
