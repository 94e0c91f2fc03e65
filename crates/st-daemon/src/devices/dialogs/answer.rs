//! Typing an answer, one guarded input at a time, and seeing that the dialog took it.

use std::time::Duration;

use st_core::dialog::{self, Answering, Basis, Input, Reading, Stuck, Then};
use st_core::ids::TerminalId;
use st_core::listing::State;
use st_core::wire::FailureCode;
use st_term::client::AsyncClient;
use st_term::protocol::{Refusal, Request, Typing, Unchanged};
use tokio::time::{Instant, sleep, timeout};

use super::{Dialogs, Offer, stale};
use crate::devices::failure::{DeviceResult, Failure};
use crate::hub::{Message, Refused, Sender};

/// How long a dialog has to show the effect of one input, or to go away once it is answered.
const REACTION: Duration = Duration::from_secs(15);
/// One reading may catch the screen half drawn, so two must agree, this far apart.
const LOOK_PAUSE: Duration = Duration::from_millis(25);
const READINGS_TO_AGREE: usize = 2;
/// Agents read keys that come closer than this as one, and an Enter after text as part of a paste.
const BETWEEN_KEYS: Duration = Duration::from_millis(60);
const AFTER_TEXT: Duration = Duration::from_millis(150);

pub struct Answerer<'a> {
    dialogs: &'a Dialogs,
    terminal: &'a TerminalId,
    holder: AsyncClient,
    /// The holder's count of keys, as long as none came from anyone else.
    typed: u64,
    /// The dialog as it was when the latest input was typed, unless something else has changed it.
    pub last: Option<Reading>,
}

impl<'a> Answerer<'a> {
    pub async fn start(
        dialogs: &'a Dialogs,
        terminal: &'a TerminalId,
        offer: &Offer,
    ) -> DeviceResult<Self> {
        sleep(dialog::DEAF_DIALOG.saturating_sub(offer.made.elapsed())).await;
        let holder = dialogs.hub.holder(terminal).await.map_err(|_| stale())?;
        Ok(Self { dialogs, terminal, holder, typed: offer.typed, last: None })
    }

    pub async fn carry_out(&mut self, mut answering: Answering) -> DeviceResult<()> {
        let reading = self.read(&answering).await.ok().flatten().ok_or_else(stale)?;
        let input = answering.next(&reading).map_err(|_| stale())?;
        let Some(mut then) = self.type_in(input, reading).await? else {
            return Err(self.last.take().map_or_else(stale, |_| unconfirmed(Stuck::OtherDialog)));
        };
        while then != Then::Answered {
            then = self.type_next(&mut answering, then).await?;
        }
        let still_there = "The answer was typed, but the dialog is still there.";
        timeout(REACTION, self.until_gone()).await.map_err(|_| unconfirmed(still_there))?;
        let next = self.read(&answering).await.ok().flatten();
        if let Some(answering) = next.and_then(|next| answering.in_the_next_field(&next)) {
            return Box::pin(self.carry_out(answering)).await;
        }
        match answering.into_message() {
            Some(text) => self.send_message(text).await,
            None => Ok(()),
        }
    }

    async fn type_next(&mut self, answering: &mut Answering, then: Then) -> DeviceResult<Then> {
        let give_up = Instant::now() + REACTION;
        let (mut earlier, mut stuck) = (None, Stuck::NotFollowing);
        while Instant::now() < give_up {
            let now = self.read(answering).await?;
            match now.clone().filter(|_| now == earlier) {
                Some(now) if then == Then::Pause || self.last.as_ref() != Some(&now) => {
                    let before = answering.clone();
                    match answering.next(&now) {
                        Ok(input) => match self.type_in(input, now).await? {
                            Some(then) => return Ok(then),
                            // An agent may draw the effect of one key in two goes.
                            None => (*answering, stuck) = (before, Stuck::OtherDialog),
                        },
                        Err(why) => stuck = why,
                    }
                }
                _ => {}
            }
            earlier = now;
            sleep(LOOK_PAUSE).await;
        }
        Err(unconfirmed(stuck))
    }

    async fn read(&mut self, answering: &Answering) -> DeviceResult<Option<Reading>> {
        let (screen, reading) = self.dialogs.read(&mut self.holder, self.terminal).await?;
        if screen.typed != self.typed {
            self.last = None;
            return Err(unconfirmed(
                "Someone typed in the terminal, so the answer was not submitted.",
            ));
        }
        let outgrown = || {
            let agent = self.dialogs.hub.agent(self.terminal)?.kind.parse().ok()?;
            answering.outgrown(agent, self.last.as_ref()?, &screen.text)
        };
        let is_certain = reading.as_ref().is_some_and(|it| it.basis != Basis::Unknown);
        Ok(if is_certain { reading } else { outgrown().or(reading) })
    }

    /// The holder types it only if nobody else has typed, and the screen still shows `reading`.
    /// `None` if it did not.
    async fn type_in(&mut self, input: Input, reading: Reading) -> DeviceResult<Option<Then>> {
        let Input { text, paste, keys, then } = input;
        let pause = if text.is_empty() { BETWEEN_KEYS } else { AFTER_TEXT };
        let count = keys.len() + usize::from(!text.is_empty());
        let only_if = Some(Unchanged { typed: self.typed, lines: reading.lines.clone() });
        let typing = Typing { text, paste, keys, only_if, ..Typing::default() };
        let typed = self.holder.ask(&Request::Type(typing)).await;
        if typed.as_ref().is_err_and(|error| error.is::<Refusal>()) {
            return Ok(None);
        }
        // With no reply, the keys may have been typed.
        (self.typed, self.last) = (self.typed + count as u64, Some(reading));
        typed?;
        if then != Then::Answered {
            sleep(pause).await;
        }
        Ok(Some(then))
    }

    async fn until_gone(&mut self) {
        let mut agreeing = 0;
        while agreeing < READINGS_TO_AGREE {
            sleep(LOOK_PAUSE).await;
            let read = self.dialogs.read(&mut self.holder, self.terminal).await;
            let Ok((screen, shown)) = read else { return };
            let stays =
                shown.zip(self.last.as_ref()).is_some_and(|(now, last)| now.looks_like(last))
                    || (screen.silent_since_key && screen.exit_code.is_none());
            agreeing = if stays { 0 } else { agreeing + 1 };
        }
    }

    /// A denial ends the turn a moment after the dialog has gone. Codex puts a message that came
    /// before then back in its prompt box.
    async fn send_message(&self, text: String) -> DeviceResult<()> {
        let is_busy = || {
            let agent = self.dialogs.hub.agent(self.terminal);
            agent.is_some_and(|agent| matches!(agent.state, State::Working | State::Waiting))
        };
        let give_up = Instant::now() + REACTION;
        while is_busy() && Instant::now() < give_up {
            sleep(LOOK_PAUSE).await;
        }
        sleep(AFTER_TEXT).await;
        let give_up = Instant::now() + REACTION;
        loop {
            let message = Message::whole(text.clone());
            match self.dialogs.hub.send(self.terminal, message, Sender::Device).await {
                Ok(_) => return Ok(()),
                Err(error)
                    if matches!(error.downcast_ref(), Some(Refused::DialogOpen))
                        && Instant::now() < give_up =>
                {
                    sleep(AFTER_TEXT).await;
                }
                Err(error) => {
                    let message = format!("It was denied, but your words were not sent: {error}.");
                    return Err(Failure::new(FailureCode::NotSubmitted, message));
                }
            }
        }
    }
}

fn unconfirmed(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureCode::Unconfirmed, format!("{why} Open the terminal."))
}
