//! Tool calls that are under way, and the prompts that they have raised.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fit::{Fit, fit, squash};
use crate::bounded::push_within;
use crate::evidence::Call;
use crate::listing::{Prompt, PromptKind};
use crate::text;
use crate::time::Moment;

/// Beyond these, the oldest call is forgotten, and the newest prompt is not listed.
const MAX_CALLS: usize = 32;
const MAX_PROMPTS: usize = 32;
/// A request whose dialog has not appeared after this long was settled without one.
const REQUEST_LIFE: Duration = Duration::from_secs(10);
/// How much of a request is looked for on the screen, where a long one is cut.
const MATCHED_BYTES: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompts {
    calls: Vec<Call>,
    /// The one on screen comes first.
    open: Vec<Open>,
    /// Questions that have no dialog, and block nothing.
    aside: Vec<Open>,
    /// A dialog that nothing but the screen tells of.
    on_screen: Option<Open>,
    raised: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Open {
    id: String,
    call: Call,
    /// When it was asked, or last left the screen.
    at: Moment,
    /// Something says that its dialog is up. Another hook may answer a request before it is.
    shown: bool,
    announced: bool,
    /// The hook that told of it; none for a dialog that only the terminal shows.
    hook: Option<String>,
}

impl Prompts {
    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn any_shown(&self) -> bool {
        self.open.iter().any(|open| open.shown)
    }

    pub fn any_unshown(&self) -> bool {
        self.open.iter().any(|open| !open.shown)
    }

    /// Whether a hook told of any prompt.
    pub fn any_explained(&self) -> bool {
        self.open.iter().any(|open| open.hook.is_some())
    }

    pub fn shown(&self) -> Vec<Prompt> {
        self.open.iter().filter(|open| open.shown).map(Open::prompt).collect()
    }

    pub fn any_aside(&self) -> bool {
        !self.aside.is_empty()
    }

    /// Those with a dialog, and then those without.
    pub fn listed(&self) -> Vec<Prompt> {
        let others = self.on_screen.iter().chain(&self.aside).map(Open::prompt);
        self.shown().into_iter().chain(others).collect()
    }

    /// The hook behind the first prompt.
    pub fn hook(&self) -> Option<&str> {
        self.open.iter().chain(&self.aside).find(|open| open.shown)?.hook.as_deref()
    }

    pub fn front_is_a_subagents(&self) -> bool {
        self.open.first().is_some_and(|open| open.call.owner.is_some())
    }

    pub fn take_unannounced(&mut self) -> Vec<Prompt> {
        let news = self
            .open
            .iter_mut()
            .chain(&mut self.on_screen)
            .chain(&mut self.aside)
            .filter(|open| open.shown && !open.announced);
        news.map(|open| {
            open.announced = true;
            open.prompt()
        })
        .collect()
    }

    pub fn tool_started(&mut self, call: Call) {
        if call.id.is_none() || self.calls.iter().all(|known| known.id != call.id) {
            push_within(&mut self.calls, call, MAX_CALLS);
        }
    }

    pub fn tool_finished(&mut self, call: &Call) {
        if let Some(index) = self.calls.iter().position(|known| known.is(call)) {
            self.calls.remove(index);
        }
        self.answered(call);
    }

    pub fn answered(&mut self, call: &Call) {
        if let Some(index) = self.open.iter().position(|open| open.is_for(call)) {
            self.open.remove(index);
        }
    }

    /// `series` makes the prompt's id unique among agents.
    pub fn asked(&mut self, request: Call, hook: &str, series: &str, at: Moment) {
        let has_prompt = |call: &Call| self.open.iter().any(|open| open.is_for(call));
        let started = self.calls.iter().rfind(|call| request.is(call) && !has_prompt(call));
        let call = match started.cloned() {
            Some(call) if request.detail.is_none() => call,
            Some(call) => {
                let directory = call.directory.or(request.directory);
                Call { id: call.id, tool: call.tool, directory, ..request }
            }
            None if has_prompt(&request) => return,
            None => request,
        };
        let hook = Some(hook.to_owned());
        match self.open.iter_mut().find(|open| open.hook.is_none()) {
            Some(unexplained) => (unexplained.call, unexplained.hook) = (call, hook),
            None => self.raise(call, hook, series, at),
        }
    }

    pub fn any_only_on_screen(&self) -> bool {
        self.on_screen.is_some()
    }

    pub fn seen_on_screen(&mut self, kind: PromptKind, series: &str, at: Moment) {
        if self.on_screen.as_ref().is_none_or(|open| open.call.kind != kind) {
            let open = self.number(Call::unknown(kind), None, series, at);
            self.on_screen = Some(Open { shown: true, ..open });
        }
    }

    pub fn gone_from_screen(&mut self) {
        self.on_screen = None;
    }

    pub fn asked_aside(&mut self, call: Call, hook: &str, series: &str, at: Moment) {
        if self.aside.len() < MAX_PROMPTS {
            let open = self.number(call, Some(hook.to_owned()), series, at);
            self.aside.push(Open { shown: true, ..open });
        }
    }

    /// Says whether any was open.
    pub fn close_aside(&mut self, at: Moment) -> bool {
        self.aside.extract_if(.., |open| open.at <= at).count() > 0
    }

    /// Claude Code fires no request for a call that its auto mode could not check. The call's start
    /// and a message that describes it then say what is asked.
    pub fn take_as_asked(&mut self, message: &str, series: &str, at: Moment) {
        let described = self.calls.iter().max_by_key(|call| fit(call, message));
        if let Some(call) = described.filter(|_| self.awaits(message)).cloned() {
            self.asked(call, "hook:PreToolUse", series, at);
        }
    }

    /// A dialog is up: those requested, or else one that no hook has told of.
    pub fn show(&mut self, kind: PromptKind, series: &str, at: Moment) {
        self.show_requested(at);
        if self.open.is_empty() {
            self.raise(Call::unknown(kind), None, series, at);
            self.show_requested(at);
        }
    }

    pub fn show_requested(&mut self, at: Moment) {
        self.open.retain(|open| open.shown || at.since(open.at) < REQUEST_LIFE);
        self.open.iter_mut().for_each(|open| open.shown = true);
    }

    fn raise(&mut self, call: Call, hook: Option<String>, series: &str, at: Moment) {
        if let Some(same_dialog) = self.on_screen.take() {
            self.open.push(Open { call, hook, ..same_dialog });
        } else if self.open.len() < MAX_PROMPTS {
            let open = self.number(call, hook, series, at);
            self.open.push(open);
        }
    }

    fn number(&mut self, call: Call, hook: Option<String>, series: &str, at: Moment) -> Open {
        self.raised += 1;
        let id = format!("{series}-{}", self.raised);
        Open { id, call, at, shown: false, announced: false, hook }
    }

    /// No dialog is up. Prompts are kept a while, as the next dialog may be one of them.
    pub fn hide(&mut self, at: Moment) {
        self.open.retain(|open| open.hook.is_some());
        for open in self.open.iter_mut().filter(|open| open.shown && open.at <= at) {
            (open.shown, open.at) = (false, at);
        }
    }

    /// The prompt on screen was answered.
    pub fn close_front(&mut self, at: Moment) {
        if self.open.first().is_some_and(|open| open.shown && open.at <= at) {
            self.open.remove(0);
        }
    }

    pub fn close_shown(&mut self) {
        self.open.retain(|open| !open.shown);
    }

    pub fn close_unexplained(&mut self) {
        self.open.retain(|open| open.hook.is_some());
    }

    /// Closes what one agent asked no later than `at`.
    pub fn close_asked_by(&mut self, owner: Option<&str>, at: Moment) {
        self.open.retain(|open| open.call.owner.as_deref() != owner || open.at > at);
    }

    /// One agent's turn is over. A dialog that no hook told of may be anyone's, and stays.
    pub fn end_calls_of(&mut self, owner: Option<&str>, at: Moment) {
        self.calls.retain(|call| call.owner.as_deref() != owner);
        self.aside.retain(|open| open.call.owner.as_deref() != owner || open.at > at);
        self.open.retain(|open| {
            open.call.owner.as_deref() != owner || open.at > at || open.hook.is_none()
        });
    }

    pub fn clear(&mut self) {
        self.calls.clear();
        self.open.clear();
        self.aside.clear();
        self.on_screen = None;
    }

    /// Whether `message` is about a call whose request has yet to arrive.
    pub fn awaits(&self, message: &str) -> bool {
        let asked = self.open.iter().map(|open| fit(&open.call, message)).max();
        let started = self.calls.iter().map(|call| fit(call, message)).max();
        started > asked.max(Some(Fit::Tool))
    }

    /// Puts first the prompt that a status message describes best.
    pub fn follow_message(&mut self, message: &str) {
        self.promote(|call| Some(fit(call, message)).filter(|fit| *fit > Fit::None));
    }

    /// Whether `message` has moved on from the prompt that is first.
    pub fn front_gave_way(&self, before: &str, message: &str) -> bool {
        self.open.first().is_some_and(|open| fit(&open.call, message) < fit(&open.call, before))
    }

    /// Puts first the prompt that is lowest in `text`. If that displaces another, and a key could
    /// have answered that one, it closes.
    pub fn follow_screen(&mut self, text: &str, answered: bool) {
        let screen = squash(text);
        let moved = self.promote(|call| {
            let wanted = squash(call.uncut_detail()?.lines().next()?);
            let wanted = text::prefix(&wanted, MATCHED_BYTES);
            Some((screen.rfind(wanted)? + wanted.len(), wanted.len()))
                .filter(|_| !wanted.is_empty())
        });
        if moved && answered {
            self.open.remove(1);
        }
    }

    /// Moves the earliest prompt with the best score to the front, and says whether it had to.
    fn promote<S: Ord>(&mut self, score: impl Fn(&Call) -> Option<S>) -> bool {
        let scores = self
            .open
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, open)| Some((index, score(&open.call)?)));
        let best =
            scores.max_by(|one, another| one.1.cmp(&another.1)).map_or(0, |(index, _)| index);
        if best > 0 {
            self.open[..=best].rotate_right(1);
        }
        best > 0
    }
}

impl Open {
    fn is_for(&self, call: &Call) -> bool {
        self.hook.is_some() && self.call.is(call)
    }

    fn prompt(&self) -> Prompt {
        let Call { kind, tool, detail, cut, directory, deletes, .. } = self.call.clone();
        Prompt {
            id: self.id.clone(),
            kind,
            tool,
            detail,
            cut,
            directory,
            deletes,
            choices: Vec::new(),
        }
    }
}
