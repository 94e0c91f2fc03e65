//! What only the screen tells once a turn is over: its error, the commands that it left running,
//! and a dialog that no hook or report announces.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::screen::View;
use super::{AgentState, Ending, Phase};
use crate::dialog;
use crate::screen::marks;
use crate::time::Moment;

/// How long an agent has to draw the end of a turn, or to finish a frame.
const DRAWING_TIME: Duration = Duration::from_millis(250);
/// A screen that has not come this long after a turn ended is no longer waited for.
const PATIENCE: Duration = Duration::from_secs(5);
/// A screen must say for this long that nothing runs: it may not have drawn the turn yet, or a hook
/// may be about to say how the turn ended.
const RESTING_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rest {
    /// When to read the screen.
    pub due: Option<Moment>,
    /// Until then, or until the screen is read, the end of the turn is not shown.
    #[serde(rename = "holds_until")]
    pub awaited_until: Option<Moment>,
    /// When a reading first lacked the dialog that an earlier one found.
    missed: Option<Moment>,
    /// Since when every reading has said that nothing runs, with no hook between.
    pub resting_since: Option<Moment>,
}

impl AgentState {
    /// The program wrote to its terminal.
    pub fn wrote(&mut self, at: Moment) {
        let may_tell = self.phase != Phase::Running
            || self.background() > 0
            || self.may_fail_unheard()
            || self.profile().rests_on_screen.is_some();
        if may_tell && self.kind.is_some() && self.in_terminal {
            self.rest.due.get_or_insert(at);
        }
    }

    /// Under tmux no report gets through, and Codex has no hook for a turn that fails.
    fn may_fail_unheard(&self) -> bool {
        let profile = self.profile();
        let is_told = profile.hooks_name_errors
            || profile.fails_only_on_screen
            || profile.rests_on_screen.is_some();
        self.runs_unwatched() && profile.error_on_screen.is_some() && !is_told
    }

    pub(super) fn look_at_ending(&mut self, at: Moment) {
        let profile = self.profile();
        let tells_more = match self.phase {
            Phase::Done { .. } => {
                profile.fails_only_on_screen || profile.commands_on_screen.is_some()
            }
            Phase::Failed { .. } => profile.error_on_screen.is_some(),
            _ => false,
        };
        self.rest.awaited_until = (tells_more && self.in_terminal).then(|| at.plus(PATIENCE));
        if self.in_terminal && (tells_more || profile.fails_only_on_screen) {
            self.rest.due = Some(at.plus(DRAWING_TIME));
        }
    }

    pub(super) fn read_rest(&mut self, text: &str, at: Moment) {
        let Some(kind) = self.kind.filter(|_| self.in_terminal) else { return };
        if at < self.turn_ended.plus(DRAWING_TIME) {
            self.rest.due.get_or_insert(self.turn_ended.plus(DRAWING_TIME));
            return;
        }
        let shows_error = || self.profile().error_on_screen.and_then(|find| find(text)).is_some();
        if self.may_fail_unheard() && self.view(text) == View::Plain && shows_error() {
            self.end_turn(Ending::Failed(None), "screen", at);
            return;
        }
        if self.has_come_to_rest(text, at) {
            return self.stopped_unheard(text, at);
        }
        let is_first = self.rest.awaited_until.take().is_some();
        self.read_error(text, is_first, at);
        // A dialog takes the place of the count.
        if let Some(count) = self.profile().commands_on_screen
            && !dialog::is_open(kind, text)
        {
            self.commands = Some(count(text));
        }
        let at_rest = self.phase != Phase::Running && !self.work.is_running();
        match dialog::unannounced(kind, text).filter(|_| at_rest && self.prompts.count() == 0) {
            Some(sort) => {
                self.rest.missed = None;
                self.prompts.seen_on_screen(sort, &self.series, at);
                self.cause = "screen".into();
                // The question is the news.
                if let Phase::Done { announced, .. } = &mut self.phase {
                    *announced = true;
                }
            }
            None if self.prompts.any_only_on_screen() => {
                let gone_by = self.rest.missed.get_or_insert(at).plus(DRAWING_TIME);
                if at >= gone_by {
                    self.rest.missed = None;
                    self.prompts.gone_from_screen();
                } else {
                    self.rest.due = Some(gone_by);
                }
            }
            None => {}
        }
    }

    /// Whether the screen has said for long enough that the work which hooks told of is over.
    fn has_come_to_rest(&mut self, text: &str, at: Moment) -> bool {
        let seems_busy = self.phase == Phase::Running || self.work.is_running();
        if !seems_busy || !self.profile().rests_on_screen.is_some_and(|rests| rests(text)) {
            self.rest.resting_since = None;
            return false;
        }
        let certain_by = self.rest.resting_since.get_or_insert(at).plus(RESTING_TIME);
        if at < certain_by {
            self.rest.due = Some(certain_by);
        }
        at >= certain_by
    }

    fn stopped_unheard(&mut self, text: &str, at: Moment) {
        self.rest.resting_since = None;
        self.prompts.clear();
        self.work.end_all(at);
        self.cause = "screen".into();
        if self.phase == Phase::Running {
            let failed = self.profile().error_on_screen.and_then(|find| find(text)).is_some();
            let ending = if failed { Ending::Failed(None) } else { Ending::Interrupted };
            self.end_turn(ending, "screen", at);
        }
    }

    fn read_error(&mut self, text: &str, is_first_reading: bool, at: Moment) {
        let profile = self.profile();
        let Some(shown) = profile.error_on_screen.and_then(|find| find(text)) else { return };
        if matches!(self.phase, Phase::Done { .. })
            && profile.fails_only_on_screen
            && is_first_reading
        {
            self.phase = Phase::Failed { announced: false, kind: None };
            self.cause = "screen".into();
        }
        // On a busy machine, the error can be drawn well after the screen says that nothing runs.
        if self.phase == Phase::Ready
            && self.cause == "screen"
            && profile.rests_on_screen.is_some()
            && shown.starts_with(|first: char| first.is_ascii_digit())
            && marks::error_kind(&shown).is_some()
        {
            self.phase = Phase::Failed { announced: false, kind: None };
        }
        // The hook that ends a failed turn can be lost, and then only the title says that it stopped.
        if self.phase == Phase::Ready
            && self.cause == "title:idle"
            && profile.fails_only_on_screen
            && self.turn_ended > self.turn_started
            && at < self.turn_ended.plus(PATIENCE)
        {
            (self.phase, self.cause) =
                (Phase::Failed { announced: false, kind: None }, "screen".into());
        }
        if let Phase::Failed { kind, .. } = &mut self.phase {
            if kind.as_deref().is_none_or(|kind| kind == "unknown") {
                *kind = marks::error_kind(&shown).map(Into::into).or(kind.take());
            }
            self.error_message.get_or_insert_with(|| marks::error_message(&shown));
        }
    }
}
