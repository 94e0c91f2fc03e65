//! What a program's own reports, in OSC 7501 or its title, do to its state.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::screen::Reason;
use super::{Activity, AgentState, Ending, HOOK_GRACE, Phase};
use crate::time::Moment;

/// A turn that stops this soon after Esc was stopped by it.
const KEY_EFFECT: Duration = Duration::from_secs(3);
/// A title may tell of a turn this long after its `Stop`. Qwen Code's was 80 ms late on a busy machine.
const TITLE_LAG: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub activity: Activity,
    pub at: Moment,
    /// Never shown to anyone.
    pub message: Option<String>,
    from_title: bool,
    /// A turn that stops straight from a dialog, with no work between, was refused.
    was_blocked: bool,
}

impl Report {
    pub fn is_blocked(&self) -> bool {
        matches!(self.activity, Activity::Blocked(_))
    }

    fn cause(&self) -> String {
        let source = if self.from_title { "title" } else { "status" };
        let word = match self.activity {
            Activity::Working => "working",
            Activity::Blocked(_) => "blocked",
            Activity::Idle | Activity::Resting | Activity::Paused => "idle",
            Activity::Done => "done",
            Activity::Error => "error",
        };
        format!("{source}:{word}")
    }
}

impl Activity {
    /// It says that no turn runs, and how the last one ended.
    pub fn is_an_ending(self) -> bool {
        matches!(self, Self::Idle | Self::Done | Self::Error)
    }

    /// It says that work has stopped, but not why.
    pub fn is_vague(self) -> bool {
        matches!(self, Self::Resting | Self::Paused)
    }
}

impl AgentState {
    pub fn status(&mut self, activity: Activity, message: Option<String>, at: Moment) {
        self.reported(Report { activity, at, message, from_title: false, was_blocked: false });
    }

    pub fn title(&mut self, title: &str, at: Moment) {
        let asks = (self.profile().title_asks)(title);
        if std::mem::replace(&mut self.title_asks, asks) && !asks && self.prompts.close_aside(at) {
            self.cause = "title:working".into();
        }
        let has_status = self.report.as_ref().is_some_and(|report| !report.from_title);
        let Some(activity) = (self.profile().activity_in_title)(title).filter(|_| !has_status)
        else {
            return;
        };
        // Some versions never animate the title, and then it says nothing.
        if activity != Activity::Paused || self.reports_work || self.phase == Phase::Unknown {
            self.reported(Report {
                activity,
                at,
                message: None,
                from_title: true,
                was_blocked: false,
            });
        }
    }

    /// Its reports tell of this many background commands.
    pub fn commands_reported(&mut self, count: u32) {
        self.commands = Some(count);
    }

    /// The program withdrew its status, as it does when it exits or is suspended.
    pub fn status_cleared(&mut self, at: Moment) {
        if self.report.take().is_some_and(|report| !report.activity.is_an_ending()) {
            self.prompts.clear();
            self.work.end_all(at);
            self.phase = Phase::Unknown;
            self.cause = "status:clear".into();
        }
    }

    /// Claude Code names a subagent's record after it, and fires no hook when a person stops one.
    pub fn record_cleared(&mut self, id: &str, at: Moment) {
        if self.work.subagents().iter().any(|subagent| subagent.id == id) {
            self.subagent_stopped(id.to_owned(), "status:clear", at);
        } else if self.work.knows(id) {
            // Auto mode sends a subagent back to work after its `SubagentStop`, so this is the end.
            self.expect_waking(at);
        }
    }

    fn reported(&mut self, mut report: Report) {
        let at = report.at;
        let before = self.report.clone();
        if let Some(before) = &before {
            let repeats = before.activity == report.activity && before.message == report.message;
            if at < before.at || (repeats && (self.terminal_leads() || before.is_blocked())) {
                return;
            }
            report.was_blocked = before.is_blocked();
        }
        let (activity, cause) = (report.activity, report.cause());
        let was_blocked = report.was_blocked;
        let was_paused = before.as_ref().is_some_and(|before| before.activity == Activity::Paused);
        self.reports_work |= activity == Activity::Working || !report.from_title;
        self.stale = false;
        self.closed = false;
        self.report = Some(report);
        // A hook that is newer than the report has overtaken it.
        if !self.terminal_leads() && at < self.turn_started.max(self.turn_ended) {
            self.report = before;
            return;
        }
        self.grace = None;
        match activity {
            Activity::Working => {
                if was_blocked || was_paused {
                    self.prompts.close_front(at);
                    self.cause.clone_from(&cause);
                }
                self.prompts.hide(at);
                if self.phase != Phase::Running {
                    self.verdict.take_if(|verdict| verdict.at < at);
                    self.start_turn(&cause, at);
                }
            }
            Activity::Blocked(_) => self.blocked(before.filter(Report::is_blocked), cause, at),
            Activity::Resting | Activity::Paused => {
                if activity == Activity::Resting {
                    self.prompts.close_front(at);
                    self.prompts.hide(at);
                }
                if self.phase == Phase::Running {
                    self.grace = Some(at.plus(HOOK_GRACE));
                } else if self.phase == Phase::Unknown {
                    (self.phase, self.cause) = (Phase::Ready, cause);
                }
                if self.verdict.is_none() && !was_blocked {
                    self.look_soon(Reason::Unexplained, at);
                }
            }
            Activity::Idle | Activity::Done | Activity::Error => self.ended(activity, &cause, at),
        }
    }

    fn blocked(&mut self, before: Option<Report>, cause: String, at: Moment) {
        let message = self.report.as_ref().and_then(|report| report.message.as_deref());
        if let Some(before) = before {
            let moved_on = match (before.message.as_deref(), message) {
                _ if self.prompts.hook().is_none() => self.keys.answered > Some(before.at),
                (Some(before), Some(message)) => self.prompts.front_gave_way(before, message),
                _ => false,
            };
            if moved_on {
                self.prompts.close_front(at);
            }
        }
        if self.hooked && (self.phase == Phase::Running || self.work.is_running()) {
            self.grace = Some(at.plus(HOOK_GRACE));
        }
        if message.is_none() && self.hooked {
            self.look_soon(Reason::Request, at);
        }
        self.cause = cause;
    }

    fn ended(&mut self, activity: Activity, cause: &str, at: Moment) {
        self.prompts.close_front(at);
        self.prompts.hide(at);
        if self.profile().status_covers_background && self.work.end_all(at) {
            self.expect_waking(at);
        }
        let verdict = self.verdict.take();
        // Only a hook can know better than a report that the turn failed.
        let is_over = matches!(self.phase, Phase::Done { .. })
            || (self.hooked && matches!(self.phase, Phase::Failed { .. }));
        match (activity, verdict) {
            (Activity::Idle, _) => self.end_turn(Ending::Interrupted, cause, at),
            // Codex says this again once a subagent's dialog is answered.
            (Activity::Done, _) if is_over && self.work.is_running() => {
                cause.clone_into(&mut self.cause);
            }
            (Activity::Done, _) if is_over => {}
            (Activity::Error, _) if matches!(self.phase, Phase::Failed { .. }) => {}
            (_, Some(verdict))
                if matches!(verdict.ending, Ending::Failed(_))
                    || (activity, &verdict.ending) == (Activity::Done, &Ending::Done) =>
            {
                self.end_turn(verdict.ending, &verdict.cause, at);
            }
            (Activity::Done, _) => self.end_turn(Ending::Done, cause, at),
            _ => {
                self.end_turn(Ending::Failed(None), cause, at);
                if self.hooked && self.profile().hooks_name_errors {
                    self.grace = Some(at.plus(HOOK_GRACE));
                }
            }
        }
    }

    /// Draws what follows from the standing report. False while that hangs on a hook to come.
    pub(super) fn follow_terminal(&mut self, now: Moment) -> bool {
        let Some(report) = self.report.clone() else { return true };
        let patient = self.grace.is_some();
        match report.activity {
            Activity::Blocked(kind) => {
                let message = report.message.as_deref();
                if patient && message.is_some_and(|message| self.prompts.awaits(message)) {
                    return false;
                }
                message.inspect(|message| self.prompts.take_as_asked(message, &self.series, now));
                self.prompts.show_requested(now);
                if patient && !self.prompts.any_shown() {
                    return false;
                }
                self.prompts.show(kind, &self.series, now);
                message.inspect(|message| self.prompts.follow_message(message));
                true
            }
            Activity::Error => !(patient && matches!(self.phase, Phase::Failed { kind: None, .. })),
            Activity::Resting | Activity::Paused => {
                if report.activity == Activity::Paused && self.reports_work {
                    self.prompts.show_requested(now);
                }
                self.phase != Phase::Running || self.prompts.any_shown() || self.stop(&report)
            }
            Activity::Working | Activity::Idle | Activity::Done => true,
        }
    }

    /// Ends a turn that the title says has stopped, once it is clear how.
    fn stop(&mut self, report: &Report) -> bool {
        let escaped = self
            .keys
            .escaped
            .filter(|key| *key >= self.turn_started && report.at.since(*key) < KEY_EFFECT);
        // Esc after the hook stopped a queued turn, which no hook began.
        let verdict = self.verdict.take().filter(|verdict| escaped < Some(verdict.at));
        let stopped_early = self.early_stop.is_some_and(|stop| {
            stop >= self.turn_ended && self.turn_started.since(stop) < TITLE_LAG
        });
        let (ending, cause) = match verdict {
            Some(verdict) => (verdict.ending, verdict.cause),
            None if escaped.is_some() || report.was_blocked => {
                (Ending::Interrupted, report.cause())
            }
            None if self.grace.is_some() => return false,
            None if self.hooked && !stopped_early => (Ending::Interrupted, report.cause()),
            None => (Ending::Done, report.cause()),
        };
        self.end_turn(ending, &cause, report.at);
        true
    }
}
