//! Typing into a terminal for a script or a phone, only where the text was meant to go.
//!
//! Where an agent may have the keyboard, text that will be submitted goes only into its prompt box.
//! The holder checks that the box is still there in the step in which it types.

mod look;
mod refused;
mod submit;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use st_core::dialog::{DEAF_DIALOG, captures_enter};
use st_core::ids::TerminalId;
use st_core::listing::State;
use st_os::clock;
use st_term::client::AsyncClient;
use st_term::keys::KeyPress;
use st_term::protocol::{MAX_TEXT, Refusal, Request, Typing, Unchanged};
use tokio::time::{Instant, sleep};

use self::look::{Look, Place};
pub use self::refused::Refused;
use super::Hub;

/// How long a send waits for an agent that is starting. A phone's later keys wait behind its text.
const STARTUP: Duration = Duration::from_secs(90);
const DEVICE_STARTUP: Duration = Duration::from_secs(20);
/// No send takes longer, unless it waits behind another.
pub const LONGEST_SEND: Duration = Duration::from_secs(180);
/// How long an agent's screen may take to agree with its reports, or to finish a redraw.
const DRAWING: Duration = Duration::from_secs(3);
/// An agent that is starting reports long before it reads keys, and on a busy machine its screen can
/// stand still for seconds in between.
const LOADING: Duration = Duration::from_secs(12);
/// Between keys, so that Esc and the next key are not read as one, or the two as a paste.
const BETWEEN_KEYS: Duration = Duration::from_millis(60);
const LOOK_PAUSE: Duration = Duration::from_millis(20);
const MAX_KEYS: usize = 256;

/// Text, then keys, then Enter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub text: String,
    pub keys: Vec<String>,
    pub enter: bool,
    /// A person vouches for a screen that st does not recognise.
    pub force: bool,
    /// It continues no draft, not even one that the last send left.
    pub stands_alone: bool,
}

impl Message {
    /// One that is submitted by itself, such as a request that st has worded.
    pub fn whole(text: String) -> Self {
        Self { text, enter: true, stands_alone: true, ..Self::default() }
    }

    /// After an interrupt, an agent may put the prompt back in its box by itself.
    fn may_draft(&self) -> bool {
        let byte = |key: &String| key.parse().ok().and_then(KeyPress::control_byte);
        !self.enter && !self.keys.iter().any(|key| matches!(byte(key), Some(0x03 | 0x1b)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// May answer a dialog with keys.
    Script,
    /// A script that runs under an agent, or in the very terminal. Never answers for a permission.
    Agent,
    /// A phone's text box. Never answers anything, and may type in a contained run.
    Device,
}

/// What a sender wants to do, from the least that can go wrong to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Act {
    /// Keys, or one character.
    Press,
    /// Text that is not submitted.
    Draft,
    /// Submit whatever is there.
    Enter,
    /// Text that Enter follows.
    Write,
}

impl Hub {
    /// An error holds a `Refused`, or the holder's `Refusal`, where it is one.
    pub async fn send(
        &self,
        terminal: &TerminalId,
        message: Message,
        sender: Sender,
    ) -> Result<()> {
        ensure!(message.text.len() <= MAX_TEXT, "the text is over {MAX_TEXT} bytes");
        ensure!(message.keys.len() <= MAX_KEYS, "that is over {MAX_KEYS} keys");
        ensure!(!(message.force && sender == Sender::Agent), Refused::ForceIsForPeople);
        self.fresh_listing().await;
        self.scan(terminal);
        let followed =
            |it: &super::knowledge::Followed| (it.typing.clone(), it.record.run_id.is_some());
        let found = self.knowledge().terminals.get(terminal).map(followed);
        let (turn, is_contained) = found.context("the terminal has gone")?;
        ensure!(!is_contained || sender == Sender::Device, Refusal::Contained);
        let mut turn = turn.lock().await;
        let holder = self.holder(terminal).await?;
        // Someone on a phone cannot know what a script has left in the box, nor the other way round.
        let is_phone = sender == Sender::Device;
        let own_draft = turn.take().filter(|(_, was_phone)| *was_phone == is_phone).map(|it| it.0);
        let own_draft = own_draft.filter(|_| !message.stands_alone);
        let (force, leaves_draft) = (message.force, message.may_draft());
        let mut typist = Typist { hub: self, terminal, sender, force, own_draft, holder };
        typist.send(message).await?;
        if leaves_draft {
            *turn = typist.holder.read().await.ok().map(|screen| (screen.typed, is_phone));
        }
        Ok(())
    }
}

struct Typist<'a> {
    hub: &'a Hub,
    terminal: &'a TerminalId,
    sender: Sender,
    force: bool,
    /// The holder's count of keys for as long as a draft is the one that the last send left.
    own_draft: Option<u64>,
    holder: AsyncClient,
}

impl Typist<'_> {
    async fn send(&mut self, Message { text, mut keys, mut enter, .. }: Message) -> Result<()> {
        let has_line_break = text.contains(['\r', '\n']);
        let is_submitted = enter || has_line_break || keys.iter().any(|key| is_enter(key));
        let act = match (text.is_empty(), is_submitted || self.sender == Sender::Device) {
            (false, true) => Act::Write,
            (true, _) if enter => Act::Enter,
            _ if text.chars().count() > 1 => Act::Draft,
            _ => Act::Press,
        };
        // After text, a last `--key Enter` submits like `--enter`, and is checked like it.
        let is_plain_enter = |key: &mut String| key.parse().is_ok_and(KeyPress::is_plain_enter);
        enter = enter || act == Act::Write && keys.pop_if(is_plain_enter).is_some();

        let before = self.type_text(&text, act, enter).await?;
        let has_agent = before.place != Place::NoAgent;
        if !text.is_empty() && (enter || !keys.is_empty()) {
            self.until_shown(&text, &before).await?;
        }
        for (index, key) in keys.iter().enumerate() {
            if act == Act::Write && has_agent && is_enter(key) {
                self.press_guarded(key, &before).await?;
            } else {
                let look = self.look().await?;
                self.may(Act::Press, &look)?;
                self.type_in(press(key), None).await?;
            }
            if has_agent && (enter || index + 1 < keys.len()) {
                sleep(BETWEEN_KEYS).await;
            }
        }
        if enter { self.submit(&text, act, &before).await } else { Ok(()) }
    }

    /// Gives the terminal as it was just before.
    async fn type_text(&mut self, text: &str, act: Act, enter: bool) -> Result<Look> {
        let give_up = Instant::now() + DRAWING;
        loop {
            let look = self.until_allowed(act).await?;
            if text.is_empty() {
                return Ok(look);
            }
            // A paste would become a draft behind a dialog, and a shell would not run its lines.
            let (paste, only_if) = match (&look.place, act) {
                (Place::NoAgent, _) => (self.sender == Sender::Device, None),
                (Place::Dialog { .. }, Act::Write) => (false, Some(look.unchanged())),
                (_, Act::Write) => (true, Some(look.unchanged())),
                (Place::PromptBox(_), Act::Draft) => (false, Some(look.unchanged())),
                _ => (false, None),
            };
            let pad = enter && matches!(look.place, Place::PromptBox(_)) && captures_enter(text);
            let text = if pad { format!("{text} ") } else { text.to_owned() };
            match self.type_in(Typing { text, paste, ..Typing::default() }, only_if).await {
                Err(error) if has_changed(&error) && Instant::now() < give_up => {}
                typed => return typed.map(|()| look),
            }
        }
    }

    /// Reports run ahead of the screen, both when a dialog opens and when it closes, and an agent
    /// that is starting loses what comes before its prompt box.
    async fn until_allowed(&mut self, act: Act) -> Result<Look> {
        let (began, mut drawn_at) = (Instant::now(), None);
        let (mut written, mut written_at) = (0, began);
        let (mut loading_at, submits) = (began, act >= Act::Enter);
        let startup = if self.sender == Sender::Device { DEVICE_STARTUP } else { STARTUP };
        loop {
            let look = self.look().await?;
            ensure!(look.screen.exit_code.is_none(), Refusal::Ended);
            if std::mem::replace(&mut written, look.screen.written) != look.screen.written {
                written_at = Instant::now();
            }
            let is_loading = match look.place {
                Place::Reported { is_starting } => {
                    look.text.trim().is_empty() || is_starting && written_at.elapsed() < LOADING
                }
                ref place => *place == Place::Starting,
            };
            let allowed = if is_loading && submits && !self.force {
                loading_at = Instant::now();
                self.may(act, &look).and(Err(Refused::NotStarted))
            } else {
                self.may(act, &look)
            };
            let may_be_drawing = loading_at.elapsed() < DRAWING;
            let is_early = match look.place {
                Place::Dialog { is_settled: true, .. } if allowed.is_ok() => {
                    drawn_at.get_or_insert_with(Instant::now).elapsed() < DEAF_DIALOG
                }
                // The latest key may yet close it.
                Place::Dialog { is_settled: true, .. } if self.hub.may_be_asking(self.terminal) => {
                    let last_key = self.hub.last_typed(self.terminal);
                    may_be_drawing && last_key.is_some_and(|at| clock::now().since(at) < DRAWING)
                }
                // With no report of it, it may be a prompt box that is half drawn.
                Place::Dialog { .. } => may_be_drawing,
                _ if is_loading && submits => allowed.is_err() && began.elapsed() < startup,
                // Its report counts only once the box has had time to show.
                Place::Reported { .. } => submits && !self.force && began.elapsed() < DRAWING,
                _ => allowed.is_err() && may_be_drawing,
            };
            if !is_early {
                return Ok(allowed.map(|()| look)?);
            }
            sleep(LOOK_PAUSE).await;
        }
    }

    fn may(&self, act: Act, look: &Look) -> Result<(), Refused> {
        let presses = act == Act::Press;
        let adds_to_a_draft = act == Act::Write
            && look.has_draft()
            && self.own_draft != Some(look.screen.typed)
            && !self.force;
        match (&look.place, self.sender) {
            (Place::PromptBox(it), _) if it.runs_commands && act == Act::Write && !self.force => {
                Err(Refused::ShellMode)
            }
            _ if adds_to_a_draft => Err(Refused::Draft),
            (Place::NoAgent | Place::PromptBox(_) | Place::Reported { .. }, _) => Ok(()),
            (Place::SharedKeys, Sender::Script) if presses => Ok(()),
            (Place::SharedKeys, _) => Err(Refused::SharedKeys),
            (Place::Dialog { .. }, Sender::Device) => Err(Refused::DialogOpen),
            (Place::Dialog { is_question: false, .. }, Sender::Agent) => Err(Refused::NotForAgents),
            (Place::Dialog { is_question, takes_text, .. }, _) => {
                let may = presses || *is_question && (act == Act::Enter || *takes_text);
                may.then_some(()).ok_or(Refused::DialogOpen)
            }
            (Place::Starting | Place::Unrecognised, Sender::Agent) => Err(Refused::NotForAgents),
            (Place::Starting | Place::Unrecognised, _) if act < Act::Enter || self.force => Ok(()),
            (Place::Starting, _) => Err(Refused::NotStarted),
            (Place::Unrecognised, _) => Err(Refused::Unrecognised),
        }
    }

    async fn type_in(&mut self, typing: Typing, only_if: Option<Unchanged>) -> Result<()> {
        let submits = typing.keys.iter().any(|key| is_enter(key))
            || !typing.paste && typing.text.contains(['\r', '\n']);
        self.hub.change(|knowledge| {
            let agent = knowledge.agent(self.terminal);
            if let Some(agent) = agent.filter(|agent| submits || agent.state == State::Waiting) {
                knowledge.waits.expect_reaction(self.terminal, agent, clock::now());
            }
        });
        let scripted = self.sender != Sender::Device;
        self.holder.ask(&Request::Type(Typing { scripted, only_if, ..typing })).await.map(drop)
    }
}

fn press(key: &str) -> Typing {
    Typing { keys: vec![key.into()], ..Typing::default() }
}

fn is_enter(key: &str) -> bool {
    key.parse().is_ok_and(KeyPress::is_enter)
}

fn has_changed(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&Refusal::Changed)
}
