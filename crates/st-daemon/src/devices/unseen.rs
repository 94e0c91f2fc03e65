//! Keeping a key from a device out of a dialog that its owner has not seen.

use std::sync::LazyLock;
use std::time::Duration;

use st_core::focus::{self, Cursor, Focus, Subject};
use st_core::ids::TerminalId;
use st_core::wire::FailureCode;
use st_os::clock;
use st_term::input::{Input, InputReader};
use st_term::protocol::{Refusal, Request, Typing, Unchanged};

use super::failure::{DeviceResult, Failure};
use super::terminals;
use crate::hub::Hub;

/// How often a key is tried at a screen that keeps being redrawn.
const ATTEMPTS: usize = 20;
/// While Codex draws a frame, its prompt box can look like a menu. So one that nothing reports gets
/// all the attempts, this far apart.
const FRAME: Duration = Duration::from_millis(50);
/// A dialog that is reported is drawn within this time, or has no need of the keyboard.
const DRAWING: Duration = Duration::from_secs(3);

/// Esc, Ctrl-C, the arrows and the wheel approve nothing, and must never be held up.
pub fn could_choose(mut bytes: &[u8]) -> bool {
    let mut reader = InputReader::default();
    while !bytes.is_empty() {
        let (input, length) = reader.next(bytes);
        let (one, rest) = bytes.split_at(length);
        let is_arrow = matches!(one, [0x1b, b'[' | b'O', .., b'A'..=b'D']);
        if !is_arrow && input.key().is_some() && !matches!(input, Input::Byte(0x1b | 0x03)) {
            return true;
        }
        bytes = rest;
    }
    false
}

/// Types at a dialog only if it is on the screen that the person had `seen`, and at a prompt box
/// only while that is there. False when there is neither, and the keys are still to be typed.
pub async fn press_if_seen(
    hub: &Hub,
    terminal: &TerminalId,
    bytes: &[u8],
    seen: impl FnOnce() -> Option<(String, Cursor)>,
) -> DeviceResult<bool> {
    let mut holder = terminals::holder(hub, terminal).await?;
    // Asked once, since what is drawn while the key waits was not seen before it was pressed.
    let seen = LazyLock::new(seen);
    for _ in 0..ATTEMPTS {
        let screen = holder.read().await?;
        let listed = hub.agent(terminal);
        let agent = listed.as_ref().and_then(|agent| agent.kind.parse().ok());
        let is_asking = agent.is_some() && hub.may_be_asking(terminal);
        let is_news = listed
            .is_some_and(|it| it.prompts.is_empty() || clock::wall().since(it.since) < DRAWING);
        let lines = match focus::read(agent, &screen.text, screen.cursor) {
            // The dialog could be drawn by the time that the key is read.
            Focus::PromptBox(_) if is_asking && is_news => break,
            Focus::PromptBox(it) => vec![it.drawing],
            Focus::Line | Focus::Unknown if !is_asking => return Ok(false),
            _ => {
                let subject = Subject::read(&screen.text, screen.cursor);
                // A list that typing filters changes with every key, and asks for no consent.
                let may_differ = !is_asking && !subject.is_numbered;
                let was_seen = seen.as_ref().is_some_and(|(text, cursor)| {
                    let focus = || focus::read(agent, text, Some(*cursor));
                    subject.is_on(text)
                        || may_differ && matches!(focus(), Focus::Dialog | Focus::Covered)
                });
                if !was_seen && is_asking {
                    break;
                } else if !was_seen {
                    tokio::time::sleep(FRAME).await;
                    continue;
                }
                subject.lines
            }
        };
        // Only the oldest mouse encoding, or a piece of a paste, is not text.
        let Ok(text) = String::from_utf8(bytes.into()) else { return Ok(false) };
        let only_if = Some(Unchanged { typed: screen.typed, lines });
        match holder.ask(&Request::Type(Typing { text, only_if, ..Typing::default() })).await {
            Err(error) if error.downcast_ref() == Some(&Refusal::Changed) => {}
            typed => return Ok(typed.map(|_| true)?),
        }
    }
    let message = "A dialog opened before you could see it, so your key was not typed.";
    Err(Failure::new(FailureCode::Unseen, message))
}
