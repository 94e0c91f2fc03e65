//! The usage figures in a response.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use crate::apis::meter::{CUT_OFF, ENDED_IN_ERROR, NO_FIGURES, Outcome, Reader, says_busy};
use crate::apis::openai::Counters;

#[derive(Default)]
pub struct Events {
    id: Option<String>,
    /// Reasoning is an item too, which is announced before it is done.
    has_output: bool,
    ending: Option<Outcome>,
    /// A bare `error` event, which a last event with figures may yet follow.
    failure: Option<Outcome>,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    response: Option<Response>,
}

#[derive(Deserialize)]
struct Response {
    id: Option<String>,
    usage: Option<Counters>,
    #[serde(default)]
    error: Value,
}

impl Events {
    fn failed(&self, is_busy: bool) -> Outcome {
        if is_busy && !self.has_output { Outcome::NotRun } else { Outcome::Unknown(ENDED_IN_ERROR) }
    }

    fn end(&mut self, response: Response) {
        self.id = response.id.or(self.id.take());
        self.ending = Some(match response.usage.and_then(|usage| usage.billed()) {
            Some(billed) => Outcome::Billed(billed),
            None if response.error.is_null() => Outcome::Unknown(NO_FIGURES),
            None => self.failed(says_busy(&response.error)),
        });
    }
}

impl Reader for Events {
    fn event(&mut self, data: &[u8]) {
        let Ok(Event { kind, response }) = serde_json::from_slice(data) else {
            self.has_output = true;
            return;
        };
        match (kind.as_ref(), response) {
            ("response.completed" | "response.incomplete" | "response.failed", Some(response)) => {
                self.end(response);
            }
            ("error", _) => {
                let error: Value = serde_json::from_slice(data).unwrap_or_default();
                self.failure = Some(self.failed(says_busy(&error) || says_busy(&error["error"])));
            }
            (_, Some(response)) => self.id = response.id,
            (kind, None) => {
                self.has_output |= kind.starts_with("response.") && kind != "response.metadata"
            }
        }
    }

    fn whole(&mut self, body: &[u8]) {
        if let Ok(response) = serde_json::from_slice(body) {
            self.end(response);
        }
    }

    fn is_done(&self) -> bool {
        self.ending.is_some()
    }

    fn outcome(&self) -> Outcome {
        self.ending.or(self.failure).unwrap_or(Outcome::Unknown(CUT_OFF))
    }

    fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }
}
