//! From typed text to a started turn: seeing the text arrive, pressing Enter, and seeing it taken.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use st_core::listing::State;
use st_core::time::Timestamp;
use st_core::tracker::names_an_agent;
use tokio::time::{Instant, sleep};

use super::look::{Look, Place};
use super::{Act, DRAWING, LOOK_PAUSE, Refused, Typist, has_changed, press};

/// How long an agent has to show the text, and then to take it. A busy machine needs all of it.
const AGENT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long any other program has to show the text before Enter follows anyway.
const OTHER_ECHO: Duration = Duration::from_millis(100);
/// Agents take an Enter that follows text more closely than this for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(150);
/// How long all of the screen must rest after a `/command`. Enter takes the selected suggestion, and
/// until Gemini CLI has narrowed its list, that is `/clear`.
const SUGGESTING: Duration = Duration::from_millis(700);
/// An agent that has drawn since Enter, and holds the text this much later, has dropped the key.
const DROPPED: Duration = Duration::from_millis(1500);
const MOST_ENTERS: usize = 4;
/// A prompt box that still starts with this many of the text's characters has not taken it.
const HEAD_CHARS: usize = 12;
/// Agents show a placeholder for a longer paste.
const UNFOLDED_BYTES: usize = 150;
/// How long a shell has to start the agent that it was told to, so that the next send finds that.
const LAUNCH: Duration = Duration::from_secs(2);

impl Typist<'_> {
    /// Waits until the text has changed the place that it went to, and that has come to rest.
    pub(super) async fn until_shown(&mut self, text: &str, before: &Look) -> Result<()> {
        let began = Instant::now();
        if before.place == Place::NoAgent {
            while began.elapsed() < OTHER_ECHO && self.holder.read().await?.silent_since_key {
                sleep(LOOK_PAUSE).await;
            }
            return Ok(());
        }
        let (mut last, mut changed_at) = (shown(before), None::<Instant>);
        let (mut screen, mut drew_at) = (before.text.clone(), began);
        loop {
            let look = self.look_unless_interrupted(before).await?;
            if look.text != screen {
                (screen, drew_at) = (look.text.clone(), Instant::now());
            }
            let counts = is_same_place(before, &look)
                && (!matches!(before.place, Place::Reported { .. }) || echoes(text, before, &look));
            if counts && shown(&look) != last {
                (last, changed_at) = (shown(&look), Some(Instant::now()));
            }
            // Outside a prompt box, a spinner would never let the screen rest.
            let is_box = matches!(before.place, Place::PromptBox(_));
            let is_suggesting = |at: Instant| {
                is_command(text) && drew_at.elapsed() < SUGGESTING && at.elapsed() < DRAWING
            };
            let has_rested = |at: Instant| at.elapsed() >= BEFORE_ENTER && !is_suggesting(at);
            let is_overdue = began.elapsed() > DRAWING;
            if changed_at.is_some_and(|at| has_rested(at) || !is_box && is_overdue)
                || is_overdue && (self.force || text.trim().is_empty())
            {
                return Ok(());
            }
            ensure!(began.elapsed() < AGENT_TIMEOUT, Refused::NotShown);
            sleep(LOOK_PAUSE).await;
        }
    }

    /// Fails if a dialog has opened since `before`. While Codex draws a frame, a numbered list in its
    /// prompt box looks like one. But nothing reports that, and it goes with no key.
    async fn look_unless_interrupted(&mut self, before: &Look) -> Result<Look> {
        let mut look = self.look().await?;
        let (typed, give_up) = (look.screen.typed, Instant::now() + DRAWING);
        while has_become_dialog(before, &look) {
            let may_pass = Instant::now() < give_up && !self.hub.may_be_asking(self.terminal);
            ensure!(may_pass, Refused::Interrupted);
            sleep(LOOK_PAUSE).await;
            look = self.look().await?;
            ensure!(look.screen.typed == typed, Refused::Interrupted);
        }
        Ok(look)
    }

    /// Presses `key` if the keyboard is where it was `before`. Gives the terminal as it then was.
    pub(super) async fn press_guarded(&mut self, key: &str, before: &Look) -> Result<Look> {
        let give_up = Instant::now() + DRAWING;
        loop {
            let look = self.look_unless_interrupted(before).await?;
            if is_same_place(before, &look) {
                match self.type_in(press(key), Some(look.unchanged())).await {
                    Err(error) if has_changed(&error) => {}
                    pressed => return pressed.map(|()| look),
                }
            }
            ensure!(Instant::now() < give_up, Refused::Interrupted);
            sleep(LOOK_PAUSE).await;
        }
    }

    pub(super) async fn submit(&mut self, text: &str, act: Act, before: &Look) -> Result<()> {
        if before.place == Place::NoAgent {
            return self.submit_to_other(text).await;
        }
        if act < Act::Write {
            // Keys before it may have moved on to another dialog, or to none.
            let look = self.until_allowed(act).await?;
            let typed = self.press_guarded("Enter", &look).await?;
            return if typed.has_draft() {
                self.until_taken(text, before, typed).await
            } else {
                Ok(())
            };
        }
        let typed = self.press_guarded("Enter", before).await?;
        self.until_taken(text, before, typed).await
    }

    async fn submit_to_other(&mut self, text: &str) -> Result<()> {
        let is_dialog = matches!(self.look().await?.place, Place::Dialog { .. });
        ensure!(!is_dialog, Refused::Interrupted);
        self.type_in(press("Enter"), None).await?;
        let command = text.rsplit(['&', ';']).next().unwrap_or_default();
        let program = command.split_whitespace().find(|word| !word.contains('='));
        let give_up = Instant::now() + LAUNCH;
        while program.is_some_and(names_an_agent)
            && Instant::now() < give_up
            && self.look().await.is_ok_and(|look| look.place == Place::NoAgent)
        {
            sleep(LOOK_PAUSE).await;
        }
        Ok(())
    }

    /// `typed` is the terminal as Enter found it.
    async fn until_taken(&mut self, text: &str, before: &Look, mut typed: Look) -> Result<()> {
        let (began, turn) = (Instant::now(), self.turn());
        let (mut enters, mut drew_at) = (1, None::<Instant>);
        while began.elapsed() < AGENT_TIMEOUT {
            sleep(LOOK_PAUSE).await;
            // The text may have been the command to exit.
            let Ok(look) = self.look().await else { return Ok(()) };
            let has_reacted = self.turn().is_some_and(|now| Some(now) != turn);
            if has_reacted || look.screen.exit_code.is_some() || has_left(before, &typed, &look) {
                return Ok(());
            }
            if !look.screen.silent_since_key {
                drew_at.get_or_insert_with(Instant::now);
            }
            // A command may open a menu at once, where a second Enter would pick.
            let may_repeat = enters < MOST_ENTERS
                && !text.is_empty()
                && !is_command(text)
                && matches!(look.place, Place::PromptBox(_));
            if may_repeat && drew_at.take_if(|at| at.elapsed() > DROPPED).is_some() {
                match self.type_in(press("Enter"), Some(look.unchanged())).await {
                    Err(error) if has_changed(&error) => {}
                    pressed => (enters, typed) = pressed.map(|()| (enters + 1, look))?,
                }
            }
        }
        bail!(Refused::NotTaken)
    }

    /// The agent's state and when that began, unless typing alone could have led to it.
    fn turn(&self) -> Option<(State, Timestamp)> {
        let agent = self.hub.agent(self.terminal)?;
        (!matches!(agent.state, State::Idle | State::Unknown)).then_some((agent.state, agent.since))
    }
}

fn is_command(text: &str) -> bool {
    text.trim_start().starts_with('/')
}

/// What typing changes.
fn shown(look: &Look) -> (String, Option<usize>) {
    match &look.place {
        // A suggestion in the box may be the very text.
        Place::PromptBox(it) => (it.content.clone(), look.cursor.map(|cursor| cursor.col)),
        _ => (look.text.clone(), None),
    }
}

/// Whether a screen that is otherwise unknown now has the end of `text`, or may have folded it away.
fn echoes(text: &str, before: &Look, now: &Look) -> bool {
    let squash = |text: &str| text.chars().filter(|it| it.is_alphanumeric()).collect::<Vec<_>>();
    let letters = squash(text);
    let end = &letters[letters.len().saturating_sub(HEAD_CHARS)..];
    let count = |shown: &str| squash(shown).windows(end.len()).filter(|it| *it == end).count();
    let may_be_folded = text.contains('\n') || text.len() > UNFOLDED_BYTES;
    match now.place {
        // A box that was drawn only after the text was typed holds its placeholder if that was lost.
        Place::PromptBox(_) => now.has_draft(),
        _ => end.is_empty() || may_be_folded || count(&now.text) > count(&before.text),
    }
}

fn has_become_dialog(before: &Look, now: &Look) -> bool {
    let is_dialog = |look: &Look| matches!(look.place, Place::Dialog { .. });
    is_dialog(now) && !is_dialog(before)
}

fn is_same_place(before: &Look, now: &Look) -> bool {
    match (&before.place, &now.place) {
        (Place::PromptBox(_), now) => matches!(now, Place::PromptBox(_)),
        (Place::Dialog { is_question: was, .. }, Place::Dialog { is_question, .. }) => {
            was == is_question
        }
        (Place::Dialog { .. }, _) | (_, Place::Dialog { .. } | Place::NoAgent) => false,
        // The text itself has voided the report, or the box has appeared since.
        _ => true,
    }
}

/// Whether the text that stood in `typed` has gone from where it was typed.
fn has_left(before: &Look, typed: &Look, now: &Look) -> bool {
    match (&typed.place, &now.place) {
        (Place::PromptBox(typed), Place::PromptBox(now)) => {
            let head: String = typed.content.chars().take(HEAD_CHARS).collect();
            let is_as_before =
                matches!(&before.place, Place::PromptBox(it) if it.content == now.content);
            !now.content.starts_with(&head) || is_as_before && now.content != typed.content
        }
        (Place::PromptBox(_), Place::Dialog { .. } | Place::NoAgent) => true,
        // A redraw may be caught halfway, with the text still to be seen.
        (Place::PromptBox(it), _) => {
            !now.screen.silent_since_key && !now.text.contains(it.drawing.trim_end())
        }
        _ => now.text != typed.text || now.cursor != typed.cursor,
    }
}
