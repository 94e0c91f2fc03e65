//! One agent's state, as a pure function of the evidence so far.
//!
//! Hooks and the terminal race each other by a few hundred milliseconds either way. So once a
//! program that `st` recognises has been seen to report to its terminal, the terminal *leads*: it
//! says when a turn runs and when a dialog is up, and hooks say what is asked and how a turn ended.
//! Otherwise the newest evidence wins.

mod fit;
mod hooks;
mod prompts;
mod rest;
mod screen;
mod terminal;
mod turns;
mod work;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::AgentKind;
use crate::agents::{Notes, PLAIN, Profile};
use crate::evidence::{Activity, Call, Ending, Step};
use crate::ids::ProcessId;
use crate::listing::{Agent, Prompt, State};
use crate::time::Moment;

/// How long a change on the terminal waits for the hook that explains it.
const HOOK_GRACE: Duration = Duration::from_millis(2500);
/// After this long without a hook, a turn or a wait that only hooks tell of may be over.
const STALE_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    ReadScreen,
    Waiting(Prompt),
    Done,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentState {
    /// None for any other program.
    #[serde(flatten, with = "crate::agent::stored_as_kind")]
    pub kind: Option<AgentKind>,
    pub name: String,
    /// Its process is the agent's own program, whose reports can be counted on.
    pub recognised: bool,
    pub in_terminal: bool,
    pub hooked: bool,
    pub session_id: Option<String>,
    /// It said that it is exiting.
    pub closed: bool,
    /// Starts the id of each of its prompts.
    series: String,
    last_reply: Option<String>,
    error_message: Option<String>,
    notes: Notes,

    phase: Phase,
    /// What set `phase`, or closed the last prompt.
    cause: String,
    /// Older evidence than these is about a turn that is over.
    turn_started: Moment,
    turn_ended: Moment,
    /// When the latest turns began and ended.
    past_turns: Vec<(Moment, Moment)>,
    /// How a hook said that the turn ends, while the terminal still says that it runs.
    verdict: Option<Verdict>,
    /// When a hook ended a turn that the terminal had not yet told of.
    early_stop: Option<Moment>,
    prompts: prompts::Prompts,
    work: work::Work,
    /// How many background commands its terminal tells of. That is fresher than what hooks say.
    commands: Option<u32>,
    /// The processes of commands that outlived their turn. Codex shows none that needed approval.
    pub command_processes: Vec<ProcessId>,

    report: Option<terminal::Report>,
    /// The terminal speaks OSC 7501 or has been seen to tell of work, so its silence means something.
    reports_work: bool,
    /// Its title says that something is asked.
    title_asks: bool,
    keys: screen::Keys,
    look: Option<screen::Look>,
    rest: rest::Rest,

    /// Until then, the hook that explains `report` may still come.
    grace: Option<Moment>,
    /// Until then, the agent may still start a turn to read what its background work left.
    wakes_by: Option<Moment>,
    stale_at: Option<Moment>,
    /// By then a hook should confirm that the turn is over.
    confirm_by: Option<Moment>,
    /// One of the user's own hooks has kept a turn going after `Stop`.
    overrules_stops: bool,
    stale: bool,
    shown: Option<Shown>,
}

/// The root agent's turn. Dialogs and background work come on top of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Unknown,
    Ready,
    Running,
    Done {
        announced: bool,
        seen: bool,
    },
    Failed {
        announced: bool,
        kind: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Verdict {
    #[serde(rename = "outcome")]
    ending: Ending,
    cause: String,
    at: Moment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Shown {
    state: State,
    since: Moment,
    evidence: String,
    error: Option<String>,
    prompts: Vec<Prompt>,
}

impl AgentState {
    /// `serial` differs between the agents that start at one moment.
    pub fn new(kind: Option<AgentKind>, name: &str, serial: u64, at: Moment) -> Self {
        let mut state = Self {
            kind,
            name: name.to_owned(),
            series: format!("{:x}.{serial:x}", at.wall.0),
            cause: "process".into(),
            ..Self::default()
        };
        state.settle(at);
        state
    }

    fn profile(&self) -> &'static Profile {
        self.kind.map_or(&PLAIN, AgentKind::profile)
    }

    fn terminal_leads(&self) -> bool {
        self.recognised && self.reports_work && self.report.is_some()
    }

    fn activity(&self) -> Option<Activity> {
        self.report.as_ref().map(|report| report.activity)
    }

    pub fn current(&self) -> State {
        self.shown.as_ref().map_or(State::Unknown, |shown| shown.state)
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.current(), State::Working | State::Waiting)
    }

    /// Whether a dialog is open, or about to be shown as open.
    pub fn may_be_asking(&self) -> bool {
        let only_aside = self.prompts.any_aside() && !self.prompts.any_shown();
        (self.current() == State::Waiting && !only_aside)
            || matches!(self.activity(), Some(Activity::Blocked(_)))
    }

    pub fn agent(&self) -> Option<Agent> {
        let shown = self.shown.clone().filter(|_| !self.closed)?;
        Some(Agent {
            kind: self.name.clone(),
            hooked: self.hooked,
            state: shown.state,
            since: shown.since.wall,
            evidence: shown.evidence,
            stale: self.stale,
            session_id: self.session_id.clone(),
            error_message: self.error_message.clone().filter(|_| shown.error.is_some()),
            error: shown.error,
            prompt: shown.prompts.first().cloned(),
            prompts: shown.prompts,
            subagents: self.work.subagents(),
            tasks: self.work.tasks.clone(),
            background: self.background(),
            last_reply: self.last_reply.clone(),
            usage: None,
        })
    }

    pub fn background(&self) -> u32 {
        let found = self.command_processes.len().try_into().unwrap_or(u32::MAX);
        self.commands.unwrap_or(self.work.commands()).max(found)
    }

    pub fn deadline(&self) -> Option<Moment> {
        let look = self.look.as_ref().and_then(|look| look.due);
        let readings = [look, self.rest.due, self.rest.awaited_until];
        let others = [self.grace, self.wakes_by, self.stale_at, self.confirm_by];
        readings.into_iter().chain(others).flatten().min()
    }

    pub fn seen(&mut self, at: Moment) {
        let was_shown = self
            .shown
            .as_ref()
            .is_some_and(|shown| shown.state == State::Done && shown.since <= at);
        if let (Phase::Done { seen, .. }, true) = (&mut self.phase, was_shown) {
            *seen = true;
            self.cause = "seen".into();
        }
    }

    /// Some hook or report never arrived, so nothing leads until the terminal speaks again.
    pub fn evidence_lost(&mut self) {
        self.stale = true;
        self.report = None;
    }

    /// It came into a terminal or left one, so what a terminal said of it is no longer true.
    pub fn moved(&mut self, in_terminal: bool, at: Moment) {
        self.in_terminal = in_terminal;
        (self.report, self.look, self.commands, self.grace) = (None, None, None, None);
        (self.rest, self.title_asks) = (rest::Rest::default(), false);
        self.prompts.gone_from_screen();
        self.stale_at = (!in_terminal).then(|| at.plus(STALE_AFTER));
    }

    /// Its turn and its subagents were stopped from outside.
    pub fn stopped(&mut self, at: Moment) {
        self.prompts.clear();
        self.work.end_all(at);
        self.end_turn(Ending::Interrupted, "process", at);
    }

    /// Drops what hooks said, because they were another terminal's or will be.
    pub fn forget_session(&mut self) {
        (self.session_id, self.last_reply, self.verdict) = (None, None, None);
        self.prompts.clear();
        self.work = work::Work::default();
    }

    fn start_turn(&mut self, cause: &str, at: Moment) {
        if self.phase != Phase::Running {
            self.phase = Phase::Running;
            self.cause = cause.to_owned();
            self.last_reply = None;
            (self.wakes_by, self.confirm_by, self.rest.awaited_until) = (None, None, None);
            self.prompts.gone_from_screen();
            self.forget_earlier_escape(at);
        }
        self.turn_started = self.turn_started.max(at);
    }

    fn end_turn(&mut self, ending: Ending, cause: &str, at: Moment) {
        self.remember_turn(at);
        // A result that came during the turn cannot be read before its end.
        if self.wakes_by.is_some() {
            self.expect_waking(at);
        }
        self.error_message = None;
        self.phase = match ending {
            Ending::Done => Phase::Done { announced: false, seen: false },
            Ending::Failed(kind) => Phase::Failed { announced: false, kind },
            Ending::Interrupted => Phase::Ready,
        };
        self.cause = cause.to_owned();
        self.turn_ended = self.turn_ended.max(at);
        self.verdict = None;
        self.prompts.end_calls_of(None, at);
        self.work.turn_ended(None, at);
        self.look_at_ending(at);
    }

    /// Brings what is shown up to date with the evidence and the time.
    pub fn settle(&mut self, now: Moment) -> Vec<Output> {
        self.grace.take_if(|until| *until <= now);
        self.wakes_by.take_if(|until| *until <= now);
        self.rest.awaited_until.take_if(|until| *until <= now);
        self.stale |= self.stale_at.take_if(|at| *at <= now).is_some();
        let unconfirmed = self.confirm_by.take_if(|by| *by <= now).is_some();
        self.stale |= unconfirmed && matches!(self.phase, Phase::Done { seen: false, .. });
        let mut outputs = Vec::new();
        if self.follow_terminal(now) {
            self.grace = None;
            self.publish(now, &mut outputs);
        }
        let look = self.look.as_mut().and_then(|look| look.due.take_if(|due| *due <= now));
        if look.or(self.rest.due.take_if(|due| *due <= now)).is_some() {
            outputs.push(Output::ReadScreen);
        }
        if !self.is_busy() {
            self.stale_at = None;
        }
        outputs
    }

    fn publish(&mut self, now: Moment, outputs: &mut Vec<Output>) {
        let prompts = self.prompts.listed();
        let wakes = self.wakes_by.is_some() && self.current() == State::Working;
        let unread = self.rest.awaited_until.is_some() && self.is_busy();
        let mut error = None;
        let state = match &mut self.phase {
            _ if !prompts.is_empty() => State::Waiting,
            Phase::Running => State::Working,
            _ if self.work.is_running() => State::Working,
            Phase::Done { announced: false, .. } if wakes || unread => State::Working,
            Phase::Failed { announced: false, .. } if unread => State::Working,
            Phase::Done { seen: true, .. } | Phase::Ready => State::Idle,
            Phase::Done { announced, .. } => {
                outputs.extend((!std::mem::replace(announced, true)).then_some(Output::Done));
                State::Done
            }
            Phase::Failed { announced, kind } => {
                outputs.extend((!std::mem::replace(announced, true)).then_some(Output::Failed));
                error = Some(kind.clone().unwrap_or_else(|| "unknown".into()));
                State::Failed
            }
            Phase::Unknown => State::Unknown,
        };
        let unchanged =
            self.shown.take().filter(|shown| shown.state == state && outputs.is_empty());
        let (since, mut evidence) = match unchanged {
            Some(shown) if state != State::Failed => (shown.since, shown.evidence),
            Some(shown) => (shown.since, self.cause.clone()),
            None => (now, self.cause.clone()),
        };
        if let Some(hook) = self.prompts.hook() {
            hook.clone_into(&mut evidence);
        }
        outputs.extend(self.prompts.take_unannounced().into_iter().map(Output::Waiting));
        self.shown = Some(Shown { state, since, evidence, error, prompts });
    }
}
