//! The usage figures in a chat completion.

use serde::Deserialize;
use serde_json::Value;

use crate::apis::meter::{CUT_OFF, ENDED_IN_ERROR, NO_FIGURES, Outcome, Reader, says_busy};
use crate::apis::openai::Counters;
use crate::prices::Billed;

#[derive(Default)]
pub struct Chunks {
    id: Option<String>,
    has_begun: bool,
    has_finished: bool,
    /// Only figures that came with or after the finish: some providers send running ones.
    billed: Option<Billed>,
    failure: Option<Outcome>,
    is_done: bool,
}

#[derive(Deserialize)]
struct Chunk {
    id: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counters>,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Choice {
    finish_reason: Option<String>,
    /// Moonshot's place for it.
    usage: Option<Counters>,
}

impl Reader for Chunks {
    fn event(&mut self, data: &[u8]) {
        if data == b"[DONE]" {
            self.is_done = true;
            return;
        }
        let Ok(Chunk { id, choices, usage, error }) = serde_json::from_slice(data) else {
            // It may have been a later count than the one already read.
            (self.billed, self.has_begun) = (None, true);
            return;
        };
        if !error.is_null() {
            let has_not_run = says_busy(&error) && !self.has_begun;
            self.failure =
                Some(if has_not_run { Outcome::NotRun } else { Outcome::Unknown(ENDED_IN_ERROR) });
        }
        let choice = choices.into_iter().flatten().next();
        let reason = choice.as_ref().and_then(|choice| choice.finish_reason.as_ref());
        self.has_finished |= reason.is_some_and(|reason| !reason.is_empty());
        self.has_begun |= choice.is_some();
        self.id = id.or(self.id.take());
        let usage = usage.or(choice.and_then(|choice| choice.usage)).filter(|_| self.has_finished);
        self.billed = usage.and_then(|usage| usage.billed()).or(self.billed);
    }

    fn whole(&mut self, body: &[u8]) {
        self.has_finished = true;
        self.event(body);
    }

    fn is_done(&self) -> bool {
        self.is_done
    }

    fn outcome(&self) -> Outcome {
        let why = if self.is_done || self.has_finished { NO_FIGURES } else { CUT_OFF };
        self.billed.map(Outcome::Billed).or(self.failure).unwrap_or(Outcome::Unknown(why))
    }

    fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }
}
