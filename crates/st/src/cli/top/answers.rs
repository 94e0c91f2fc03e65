//! Answering the prompt that the dashboard shows, and only once it could have been read.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use st_core::wire::{Answer, ControlKind, Effect, Entry, Reply, Request, Value};
use st_term::input::REPEAT_DELAY;

use super::desk::Desk;
use super::fleet::Outcome;
use super::form::{Field, Form, Purpose};
use super::preview::Tab;

/// A key that comes sooner after a prompt was drawn was meant for whatever was there before.
const READING: Duration = Duration::from_millis(500);

impl Desk {
    /// How long until a key answers the card that is drawn. `None` unless one is in plain view.
    pub fn reading_left(&self) -> Option<Duration> {
        let is_covered = self.form.is_some() || self.help.is_some();
        let facing = self.facing.as_ref().filter(|_| !is_covered)?;
        let repeating = self.chosen_at.map(|at| REPEAT_DELAY.saturating_sub(at.elapsed()));
        let left = READING.saturating_sub(facing.since.elapsed());
        (self.card()?.id == facing.card).then(|| left.max(repeating.unwrap_or_default()))
    }

    pub fn choose_by(&mut self, effect: Effect) {
        let mut controls = self.card().into_iter().flat_map(|card| &card.controls);
        match controls.position(|it| it.effect == effect && it.kind == ControlKind::Button) {
            Some(control) => self.choose(control as u32),
            None if self.has_prompt() => self.complain("This prompt has no such choice."),
            None => self.complain("It has no prompt open."),
        }
    }

    pub fn choose(&mut self, control: u32) {
        let Some((source, _, name)) = self.selected_terminal() else { return };
        let card = self.card().cloned().unwrap_or_default();
        let Some(choice) = card.controls.get(control as usize) else {
            return self.complain("There is no such choice to make.");
        };
        let is_early = self.reading_left().is_some_and(|left| !left.is_zero());
        let Some(facing) = self.facing.as_ref().filter(|facing| facing.card == card.id) else {
            self.chosen_at = Some(Instant::now());
            self.show_tab(Tab::Prompt);
            return self.say("Nothing was answered. Read the prompt, and press again.");
        };
        if is_early {
            // So a key that is held down never answers.
            self.chosen_at = Some(Instant::now());
            return self.warn("This prompt had only just appeared. Read it, and press again.");
        }
        let entered =
            facing.entries.iter().find(|it| it.control == control).map(|it| it.value.clone());
        let words = |text: &str| {
            let purpose = Purpose::Words { card: card.id.clone(), control };
            Form::new(
                format!("{name}: {}", choice.label),
                source,
                purpose,
                vec![Field::new("", text)],
            )
        };
        match (&choice.kind, entered) {
            _ if choice.effect == Effect::Terminal => self.complain("Attach to make that choice."),
            (ControlKind::Tick { on }, entered) => {
                self.enter(
                    control,
                    Value::Tick(entered.map_or(!on, |it| it == Value::Tick(false))),
                );
            }
            (ControlKind::Field { .. }, Some(Value::Text(text))) => self.form = Some(words(&text)),
            (ControlKind::Field { text }, _) => self.form = Some(words(text)),
            (ControlKind::Words, _) => self.form = Some(words("")),
            (ControlKind::Button, _) => {
                self.chosen_at = Some(Instant::now());
                let said = format!("{name}: {}", choice.label);
                let answered = self.answer(source, card.id.clone(), control, None);
                self.say(format!("Answering {said}…"));
                self.message.iter_mut().for_each(|message| message.until = None);
                let _ = self.begin(answered.map(|work| async move {
                    work.await.map(|_| Outcome::Said(format!("Answered {said}")))
                }));
            }
        }
    }

    /// Whether the person goes on to type after this choice. Of one that has gone, that is assumed.
    pub fn may_take_words(&self, control: u32) -> bool {
        let choice = self.card().and_then(|card| card.controls.get(control as usize));
        choice.is_none_or(|it| matches!(it.kind, ControlKind::Words | ControlKind::Field { .. }))
    }

    pub fn enter(&mut self, control: u32, value: Value) {
        if let Some(facing) = &mut self.facing {
            facing.entries.retain(|entry| entry.control != control);
            facing.entries.push(Entry { control, value });
            facing.entries.sort_by_key(|entry| entry.control);
        }
    }

    pub fn answer(
        &self,
        source: usize,
        card: String,
        control: u32,
        text: Option<String>,
    ) -> Result<impl Future<Output = Result<Reply>> + use<>> {
        let session = self.session(source)?;
        let facing = self.facing.as_ref().filter(|facing| facing.card == card);
        let entries =
            facing.context("That prompt has changed, so nothing was typed.")?.entries.clone();
        let answer = Answer { control, text, entries };
        Ok(session.ask(Request::AnswerCard { card, answer, stamp: session.stamp(0) }))
    }
}
