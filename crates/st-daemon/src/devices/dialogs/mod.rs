//! The dialogs on waiting terminals' screens, and answering one without ever answering the next.
//!
//! An offer is a dialog as it stood at one count of typed keys. It is spent by one answer, and void
//! once anyone types in that terminal: the holder checks that in the step in which it types.

mod answer;
mod follow;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use st_core::dialog::{self, Answering, BadAnswer, Reading};
use st_core::ids::TerminalId;
use st_core::wire::{Answer, Card, Choice, Dialog, Event, FailureCode, Reply, TerminalCard};
use st_term::client::AsyncClient;
use st_term::protocol::Snapshot;
use tokio::sync::watch;

use self::answer::Answerer;
use super::failure::{DeviceResult, Failure};
use super::watched::Watched;
use crate::hub::Hub;

const IGNORED: &str = "The dialog did not take the last answer. Open the terminal.";

#[derive(Clone)]
pub struct Dialogs {
    hub: Hub,
    waiting: Arc<Mutex<BTreeMap<TerminalId, Waiting>>>,
    offered: Watched<Offered>,
}

/// What devices are shown.
#[derive(Clone, Default, PartialEq)]
pub struct Offered {
    dialogs: Vec<Dialog>,
    cards: Vec<TerminalCard>,
}

#[derive(Default)]
struct Waiting {
    offer: Option<Offer>,
    /// The card that says why there is no offer.
    excuse: Option<Card>,
    /// The id of the offer that is being answered. The states on the way are not offered.
    answering: Option<String>,
    /// What was last answered here. While it stays on the screen, another key would outlive it.
    answered: Option<Reading>,
}

struct Offer {
    id: String,
    reading: Reading,
    /// The choices of its `Dialog`, each with its control on the card.
    plain: Vec<(Option<u32>, Choice)>,
    typed: u64,
    made: Instant,
}

impl Dialogs {
    pub fn start(hub: Hub) -> Self {
        let dialogs = Self { hub, waiting: Arc::default(), offered: Watched::default() };
        tokio::spawn(dialogs.clone().supervise());
        dialogs
    }

    pub fn watch(&self) -> watch::Receiver<Offered> {
        self.offered.watch()
    }

    /// Answers with one of a `Dialog`'s choices.
    pub async fn pick(&self, id: &str, choice: u32) -> DeviceResult {
        let answer = |offer: &Offer| {
            let control = offer.plain.get(choice as usize).and_then(|(control, _)| *control)?;
            Some(Answer { control, ..Answer::default() })
        };
        self.carry_out(id, answer).await
    }

    pub async fn answer(&self, id: &str, answer: Answer) -> DeviceResult {
        self.carry_out(id, |_| Some(answer)).await
    }

    async fn carry_out(
        &self,
        id: &str,
        answer: impl FnOnce(&Offer) -> Option<Answer>,
    ) -> DeviceResult {
        let (terminal, offer, answering) = self.spend(id, answer)?;
        let (outcome, ignored) = match Answerer::start(self, &terminal, &offer).await {
            Ok(mut answerer) => {
                let outcome = answerer.carry_out(answering).await;
                let ignored = answerer.last.filter(|_| outcome.is_err());
                (outcome, ignored)
            }
            Err(failure) => (Err(failure), None),
        };
        self.edit(&terminal, |waiting| {
            if waiting.answering.take_if(|answering| answering == id).is_some() {
                waiting.answered = ignored;
            }
        });
        outcome.map(|()| Reply::Done)
    }

    /// Of two taps on one offer, only the first gets past this.
    fn spend(
        &self,
        id: &str,
        answer: impl FnOnce(&Offer) -> Option<Answer>,
    ) -> DeviceResult<(TerminalId, Offer, Answering)> {
        let mut all = self.waiting();
        let is_it = |offer: &Offer| offer.id == id;
        let found = all.iter_mut().find(|(_, waiting)| waiting.offer.as_ref().is_some_and(is_it));
        let (terminal, waiting) = found.ok_or_else(stale)?;
        let offer = waiting.offer.as_ref().ok_or_else(stale)?;
        let answering = (answer(offer).ok_or(BadAnswer::NotOffered))
            .and_then(|answer| Answering::new(&offer.reading, answer))
            .map_err(|error| Failure::invalid(error.to_string()))?;
        let offer = waiting.offer.take().ok_or_else(stale)?;
        waiting.answering = Some(offer.id.clone());
        let terminal = terminal.clone();
        self.publish(&all);
        Ok((terminal, offer, answering))
    }

    async fn read(
        &self,
        holder: &mut AsyncClient,
        terminal: &TerminalId,
    ) -> Result<(Snapshot, Option<Reading>)> {
        let screen = holder.read().await?;
        let reading = self
            .hub
            .agent(terminal)
            .and_then(|agent| dialog::read(agent.kind.parse().ok()?, &agent.prompts, &screen.text));
        Ok((screen, reading))
    }

    /// Does nothing for a terminal that no longer waits.
    fn edit(&self, terminal: &TerminalId, edit: impl FnOnce(&mut Waiting)) {
        let mut all = self.waiting();
        let Some(waiting) = all.get_mut(terminal) else { return };
        let offered = |waiting: &Waiting| {
            (waiting.offer.as_ref().map(|offer| offer.id.clone()), waiting.excuse.clone())
        };
        let before = offered(waiting);
        edit(waiting);
        if offered(waiting) != before {
            self.publish(&all);
        }
    }

    fn publish(&self, all: &BTreeMap<TerminalId, Waiting>) {
        let dialogs = all.iter().filter_map(|(id, waiting)| waiting.offer.as_ref()?.dialog(id));
        let cards = all.iter().filter_map(|(id, waiting)| {
            let offered = waiting.offer.as_ref().map(|offer| offer.reading.card(&offer.id));
            let card = offered.or_else(|| waiting.excuse.clone())?;
            Some(TerminalCard { terminal: id.clone(), card })
        });
        self.offered.publish(Offered { dialogs: dialogs.collect(), cards: cards.collect() });
    }

    fn waiting(&self) -> MutexGuard<'_, BTreeMap<TerminalId, Waiting>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Offered {
    pub fn card(&self, terminal: &TerminalId) -> Option<&Card> {
        self.cards.iter().find(|it| it.terminal == *terminal).map(|it| &it.card)
    }

    pub fn event(&self) -> Event {
        Event::Dialogs { dialogs: self.dialogs.clone(), cards: self.cards.clone() }
    }
}

impl Waiting {
    /// Takes in an offer, or the excuse for none. An offer keeps its id while nothing has changed.
    fn see(&mut self, seen: Result<Offer, Option<Card>>) {
        let is_answered =
            |offer: &Offer| self.answered.as_ref().is_some_and(|it| it.looks_like(&offer.reading));
        let is_old = |offer: &Offer| {
            let old = self.offer.as_ref();
            old.is_some_and(|old| {
                old.typed == offer.typed && old.reading.looks_like(&offer.reading)
            })
        };
        (self.offer, self.excuse) = match seen {
            _ if self.answering.is_some() => (None, None),
            Ok(offer) if is_answered(&offer) => {
                (None, Some(without_controls(&offer.reading, IGNORED)))
            }
            Ok(offer) if is_old(&offer) => return,
            Ok(offer) => (Some(offer), None),
            Err(excuse) => (None, excuse),
        };
    }
}

impl Offer {
    fn dialog(&self, terminal: &TerminalId) -> Option<Dialog> {
        self.plain.iter().any(|(control, _)| control.is_some()).then(|| Dialog {
            id: self.id.clone(),
            terminal: terminal.clone(),
            prompt: self.reading.prompt.clone(),
            question: self.reading.question.clone(),
            choices: self.plain.iter().map(|(_, choice)| choice.clone()).collect(),
        })
    }
}

fn without_controls(reading: &Reading, reason: &str) -> Card {
    Card { controls: Vec::new(), reason: Some(reason.into()), ..reading.card("") }
}

fn stale() -> Failure {
    Failure::new(
        FailureCode::Stale,
        "That prompt is no longer on the screen, so nothing was typed.",
    )
}
