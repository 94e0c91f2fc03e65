//! An agent that its gate has stopped at a limit waits for its owner, whatever the hooks say.

use std::ops::RangeInclusive;
use std::path::Path;

use st_core::agent::AgentKind;
use st_core::ids::TerminalId;
use st_core::listing::{Agent, Prompt, PromptKind, State};
use st_core::run::{LimitReached, Run};
use st_core::time::Timestamp;
use st_core::tracker::{Announcement, Effect, News};
use st_os::clock;
use st_term::record::Record;

use super::Hub;
use super::knowledge::Knowledge;

/// How long after a refusal its turn may be shown as failed.
const FAILURE_LAG_MS: i64 = 5000;

impl Hub {
    /// `is_news`: nobody has been told yet that the run reached its limit.
    pub(crate) fn set_run(&self, terminal: &TerminalId, run: Run, is_news: bool) {
        self.change(|knowledge| {
            let ending =
                knowledge.limit_reached(terminal).map(|(_, reached)| reached.since..=clock::wall());
            let followed = knowledge.terminals.get_mut(terminal)?;
            followed.last_at_limit = ending.or(followed.last_at_limit.take());
            followed.run = Some(run);
            let agent = knowledge.agent(terminal).filter(|_| is_news)?;
            let prompt = agent.prompts.iter().find(|prompt| prompt.kind == PromptKind::Limit)?;
            let (news, terminal) = (News::Waiting(prompt.clone()), Some(terminal.clone()));
            let announcement = Announcement { terminal, pid: None, news, agent, at: clock::now() };
            knowledge.effects.push(Effect::Announce(announcement));
            Some(())
        });
    }

    pub(crate) fn warn_of_limit(&self, terminal: &TerminalId, reason: &str) {
        self.change(|knowledge| {
            let unheard = || knowledge.unheard(terminal, clock::wall());
            let agent = knowledge.agent(terminal).unwrap_or_else(unheard);
            let news = News::Warning(reason.into());
            let terminal = Some(terminal.clone());
            let announcement = Announcement { terminal, pid: None, news, agent, at: clock::now() };
            knowledge.effects.push(Effect::Announce(announcement));
            Some(())
        });
    }
}

impl Knowledge {
    /// An agent that only its gate has told of. A budget's command begins with its name.
    fn unheard(&self, terminal: &TerminalId, since: Timestamp) -> Agent {
        let program = self.terminals.get(terminal).and_then(|it| it.record.command.first());
        let kind = program.and_then(|it| Path::new(it).file_stem()?.to_str()?.parse().ok());
        Agent::unheard(kind.unwrap_or(AgentKind::Claude), since)
    }

    fn limit_reached(&self, terminal: &TerminalId) -> Option<(&Run, &LimitReached)> {
        let followed = self.terminals.get(terminal).filter(|it| it.exit_code.is_none())?;
        let run = followed.run.as_ref()?;
        Some((run, run.budget.as_ref()?.limit_reached.as_ref()?))
    }

    pub(super) fn with_limit_reached(
        &self,
        terminal: &TerminalId,
        agent: Option<Agent>,
    ) -> Option<Agent> {
        let Some((run, reached)) = self.limit_reached(terminal) else {
            return agent.map(|agent| self.after_limit(terminal, agent));
        };
        // The sandbox can withhold its hooks, but not the gate's word.
        let mut agent = agent.unwrap_or_else(|| self.unheard(terminal, reached.since));
        agent.prompts.push(Prompt {
            id: format!("limit-{}-{}", run.id, reached.number),
            kind: PromptKind::Limit,
            tool: None,
            detail: Some(reached.reason.clone()),
            cut: false,
            directory: None,
            deletes: Vec::new(),
            choices: Vec::new(),
        });
        if agent.state != State::Waiting {
            (agent.state, agent.since, agent.error) = (State::Waiting, reached.since, None);
            (agent.evidence, agent.stale, agent.error_message) = ("gate:limit".into(), false, None);
        }
        Some(Agent { prompt: agent.prompts.first().cloned(), ..agent })
    }

    /// The agent knows only that a request was refused, and goes on showing how to raise the limit.
    fn after_limit(&self, terminal: &TerminalId, agent: Agent) -> Agent {
        let at_limit =
            self.terminals.get(terminal).and_then(|followed| followed.last_at_limit.as_ref());
        let during = |at_limit: &RangeInclusive<Timestamp>| {
            (at_limit.start().0..=at_limit.end().0.saturating_add(FAILURE_LAG_MS))
                .contains(&agent.since.0)
        };
        // Each agent has its own name for the error.
        if !(agent.state == State::Failed && at_limit.is_some_and(during)) {
            return agent;
        }
        let message = "The turn stopped at a limit that no longer holds. Tell the agent to go on.";
        Agent { error: Some("run_limit".into()), error_message: Some(message.into()), ..agent }
    }

    /// The turn that a refusal ended is no second piece of news.
    pub(super) fn is_told_by_limit(&self, effect: &Effect) -> bool {
        let Effect::Announce(Announcement { terminal: Some(terminal), news, agent, .. }) = effect
        else {
            return false;
        };
        // The failure may come after the limit was raised, or before a new daemon has heard of the run.
        let followed = self.terminals.get(terminal);
        let has_gate = |record: &Record| record.run_id.is_some() || record.budget_id.is_some();
        let is_unheard = followed.is_some_and(|it| has_gate(&it.record) && it.run.is_none());
        let was_refused = match self.after_limit(terminal, agent.clone()).error.as_deref() {
            Some("run_limit") => true,
            Some("billing_error") => is_unheard,
            _ => false,
        };
        matches!(news, News::Done | News::Failed)
            && (was_refused || self.limit_reached(terminal).is_some())
    }
}
