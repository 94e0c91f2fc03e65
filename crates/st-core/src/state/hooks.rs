//! What each hook event does to an agent's state.

use std::time::Duration;

use super::screen::Reason;
use super::{Activity, AgentState, Call, Ending, HOOK_GRACE, Phase, STALE_AFTER, Step, Verdict};
use crate::listing::PromptKind;
use crate::payload::{Background, HookEvent, Word};
use crate::time::Moment;

/// Two hooks closer together than this may be about one thing, in either order.
const SAME_OCCASION: Duration = Duration::from_secs(2);

impl AgentState {
    pub fn hook(&mut self, event: &HookEvent, at: Moment) {
        if self.is_another_sessions(event) {
            return;
        }
        self.hooked = true;
        self.stale = false;
        self.rest.resting_since = None;
        self.confirm_by.take_if(|_| event.subagent_id.is_none());
        self.overrules_stops |= event.status == Some(Word::Continued);
        self.closed &= event.name == "SessionEnd";
        if !self.in_terminal && self.profile().hooks_have_gaps {
            self.stale_at = Some(at.plus(STALE_AFTER));
        }
        if event.session_id.is_some() && !self.is_notify(&event.name) {
            self.session_id.clone_from(&event.session_id);
        }
        let cause = format!("hook:{}", event.name);
        let open_before = self.prompts.count();
        for step in (self.profile().steps)(event, &mut self.notes) {
            if matches!(step, Step::TurnEnded(..)) && event.last_reply.is_some() {
                self.last_reply.clone_from(&event.last_reply);
            }
            self.step(step, &cause, at);
        }
        let shows_dialog = matches!(self.activity(), Some(Activity::Blocked(_) | Activity::Paused));
        if shows_dialog && self.prompts.count() < open_before {
            // The terminal is about to say the same; until then it tells of no new dialog or ending.
            self.grace = Some(at.plus(HOOK_GRACE));
        }
    }

    fn is_notify(&self, event: &str) -> bool {
        self.profile().notify_event == Some(event)
    }

    /// Kimi Code ends the old session after it starts the new one, and Codex notifies for subagents
    /// and hidden threads too.
    fn is_another_sessions(&self, event: &HookEvent) -> bool {
        (event.name == "SessionEnd" || self.is_notify(&event.name))
            && self.session_id.is_some()
            && event.session_id.is_some()
            && event.session_id != self.session_id
    }

    fn step(&mut self, step: Step, cause: &str, at: Moment) {
        match step {
            Step::SessionStarted => self.session_started(cause, at),
            Step::SessionEnded { exiting } => {
                self.session_id = None;
                // A recognised program is there until its process ends.
                self.closed = exiting && !(self.recognised && self.in_terminal);
                self.at_input(cause, at);
            }
            Step::TurnStarted => self.prompt_submitted(cause, at),
            Step::TurnEnded(ending, counts) => self.turn_over(ending, counts, cause, at),
            Step::AtInput => self.at_input(cause, at),
            Step::ToolStarted(call) => self.tool_started(call, cause, at),
            Step::ToolFinished(call) => {
                self.prompts.tool_finished(&call);
                self.after_answer(cause, at);
            }
            Step::Answered(call) => {
                self.prompts.answered(&call);
                self.after_answer(cause, at);
            }
            Step::Asked(call) => self.asked(call, cause, at),
            Step::AskedAside(call) if at >= self.turn_ended => {
                self.prompts.asked_aside(call, cause, &self.series, at);
            }
            Step::AskedAside(_) => {}
            Step::DialogOpen(kind) => self.dialog_open(kind, cause, at),
            Step::Spawning { call, label } => self.work.spawning(call, label),
            Step::Spawned { call, id, label } => self.work.spawned(call, id, label),
            Step::SubagentStarted { id, label } => {
                self.work.started(id, label, at);
                cause.clone_into(&mut self.cause);
            }
            Step::SubagentStopped { id } | Step::TeammateIdle { id: Some(id) } => {
                self.subagent_stopped(id, cause, at);
            }
            Step::TeammateIdle { id: None } => {}
            Step::SubagentReturned { label } => {
                if let Some(id) = self.work.find(&label) {
                    self.subagent_stopped(id, cause, at);
                }
            }
            Step::Task(task) => self.work.task(task),
        }
    }

    /// Whether a hook from `at` decides the state, which puts an older report out of date.
    fn hook_decides(&mut self, at: Moment) -> bool {
        if self.terminal_leads() {
            return false;
        }
        self.report.take_if(|report| report.at <= at);
        true
    }

    fn session_started(&mut self, cause: &str, at: Moment) {
        self.work.tasks.clear();
        self.last_reply = None;
        // Start-up dialogs and a first prompt given as an argument come before this hook.
        let busy = matches!(self.activity(), Some(Activity::Working | Activity::Blocked(_)));
        if !busy && at >= self.turn_started.max(self.turn_ended) {
            self.prompts.clear();
            self.work.end_all(at);
            self.end_turn(Ending::Interrupted, cause, at);
        }
    }

    fn root_is_active(&mut self, cause: &str, at: Moment) {
        self.verdict.take_if(|verdict| verdict.at < at);
        self.early_stop.take_if(|stop| *stop < at);
        if at >= self.turn_ended && self.hook_decides(at) {
            self.start_turn(cause, at);
        }
    }

    fn prompt_submitted(&mut self, cause: &str, at: Moment) {
        self.root_is_active(cause, at);
        // An answer comes as a prompt. Only the title tells it from any other, or says that more is asked.
        if !self.title_asks {
            self.prompts.close_aside(at);
        }
        if self.phase == Phase::Running {
            self.wakes_by = None;
        }
        if self.terminal_leads() || !self.prompts.any_shown() {
            return;
        }
        // Either the dialog was refused, which fires no hook, or a message is queued behind it.
        if self.keys.dialog_seen() {
            self.look_soon(Reason::Doubt, at);
        } else {
            self.prompts.close_asked_by(None, at);
            cause.clone_into(&mut self.cause);
        }
    }

    fn tool_started(&mut self, call: Call, cause: &str, at: Moment) {
        match &call.owner {
            Some(subagent) => self.work.active(subagent, at),
            None => self.root_is_active(cause, at),
        }
        // An approved tool that fails fires no hook, so with nothing else to go by, the next call
        // is the sign that the dialog was answered.
        if !self.in_terminal && self.profile().hooks_have_gaps {
            self.prompts.close_asked_by(call.owner.as_deref(), at.minus(SAME_OCCASION));
            cause.clone_into(&mut self.cause);
        }
        self.prompts.tool_started(call);
    }

    fn asked(&mut self, call: Call, cause: &str, at: Moment) {
        if call.owner.is_none() {
            if at < self.turn_ended {
                return;
            }
            if !self.terminal_leads() {
                self.start_turn(cause, at);
            }
        }
        self.prompts.asked(call, cause, &self.series, at);
        let overtaken = self.report.as_ref().is_some_and(|report| report.at > at);
        if self.terminal_leads() {
            self.look_later(Reason::Request, at);
        } else if !overtaken {
            self.prompts.show_requested(at);
            self.look_soon(Reason::Request, at);
        }
    }

    fn dialog_open(&mut self, kind: PromptKind, cause: &str, at: Moment) {
        if self.prompts.any_shown() {
            return;
        }
        // The reminder may have crossed with the answer.
        let just_answered = self.keys.answered.is_some_and(|key| at.since(key) < SAME_OCCASION);
        if self.terminal_leads() || just_answered {
            self.look_soon(Reason::Unexplained, at);
        } else if at >= self.turn_ended {
            self.prompts.show(kind, &self.series, at);
            cause.clone_into(&mut self.cause);
        }
    }

    fn after_answer(&mut self, cause: &str, at: Moment) {
        if !self.terminal_leads() && !self.prompts.any_explained() && self.phase == Phase::Running {
            self.prompts.close_unexplained();
            self.report.take_if(|report| report.at <= at && report.is_blocked());
        }
        cause.clone_into(&mut self.cause);
    }

    fn turn_over(&mut self, ending: Ending, counts: Option<Background>, cause: &str, at: Moment) {
        if ending == Ending::Done && (at < self.turn_started || self.phase != Phase::Running) {
            self.early_stop = Some(at);
        }
        if at < self.turn_started {
            return;
        }
        self.prompts.end_calls_of(None, at);
        let settled = self.activity().is_some_and(Activity::is_an_ending) && self.terminal_leads();
        if !(settled && self.profile().status_covers_background) && self.work.turn_ended(counts, at)
        {
            self.expect_waking(at);
        }
        if let (Phase::Failed { kind, .. }, Ending::Failed(named)) = (&mut self.phase, &ending) {
            if kind.is_none() || named.as_deref().is_some_and(|named| named != "unknown") {
                kind.clone_from(named);
            }
            cause.clone_into(&mut self.cause);
            if settled || at.since(self.turn_ended) < SAME_OCCASION {
                return;
            }
        }
        let repeats =
            matches!((&self.phase, &ending), (Phase::Done { announced: true, .. }, Ending::Done))
                && at.since(self.turn_ended) < SAME_OCCASION;
        if repeats {
            return;
        }
        if self.hook_decides(at) {
            self.prompts.close_unexplained();
            self.await_confirmation(&ending, cause, at);
            self.end_turn(ending, cause, at);
        } else if self.phase != Phase::Running && self.activity().is_some_and(Activity::is_vague) {
            self.end_turn(ending, cause, at);
        } else {
            self.verdict = Some(Verdict { ending, cause: cause.to_owned(), at });
        }
    }

    /// Hooks run side by side, so one of the user's may yet overrule this `Stop`, and the turn then
    /// goes on with no hook to say so.
    fn await_confirmation(&mut self, ending: &Ending, cause: &str, at: Moment) {
        if *ending == Ending::Done && !self.is_notify(cause.trim_start_matches("hook:")) {
            self.stale |= self.overrules_stops;
            let within = self.profile().confirms_stop_within_ms.map(Duration::from_millis);
            self.confirm_by = within.map(|within| at.plus(within));
        }
    }

    fn at_input(&mut self, cause: &str, at: Moment) {
        let unsettled = matches!(self.phase, Phase::Running | Phase::Unknown);
        if unsettled && at >= self.turn_started && self.hook_decides(at) {
            self.prompts.close_unexplained();
            self.end_turn(Ending::Interrupted, cause, at);
        }
    }

    pub(super) fn subagent_stopped(&mut self, id: String, cause: &str, at: Moment) {
        self.prompts.end_calls_of(Some(&id), at);
        if self.work.stopped(id, at) {
            self.expect_waking(at);
            cause.clone_into(&mut self.cause);
        }
    }

    pub(super) fn expect_waking(&mut self, at: Moment) {
        let span = Duration::from_millis(self.profile().wakes_within_ms);
        self.wakes_by = Some(at.plus(span));
    }
}
