//! The usage figures in generated content.

use serde::Deserialize;
use serde_json::Value;
use st_core::run::Usage;

use crate::apis::meter::{CUT_OFF, ENDED_IN_ERROR, NO_FIGURES, Outcome, Reader, says_busy};
use crate::prices::Billed;

#[derive(Default)]
pub struct Chunks {
    id: Option<String>,
    has_begun: bool,
    has_finished: bool,
    /// Every chunk may have running figures. These came with or after the finish.
    billed: Option<Billed>,
    failure: Option<Outcome>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    response_id: Option<String>,
    candidates: Option<Vec<Candidate>>,
    #[serde(default)]
    prompt_feedback: Value,
    usage_metadata: Option<Counters>,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    finish_reason: Option<String>,
}

/// The API leaves out a counter that is zero.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counters {
    prompt_token_count: u64,
    cached_content_token_count: u64,
    tool_use_prompt_token_count: u64,
    candidates_token_count: u64,
    thoughts_token_count: u64,
}

impl Counters {
    /// The prompt includes cached tokens, and the candidates leave out thoughts.
    fn billed(self) -> Option<Billed> {
        let fresh = self.prompt_token_count.checked_sub(self.cached_content_token_count)?;
        let usage = Usage {
            input_tokens: fresh.saturating_add(self.tool_use_prompt_token_count),
            output_tokens: self.candidates_token_count.saturating_add(self.thoughts_token_count),
            cache_read_input_tokens: self.cached_content_token_count,
            cache_creation_input_tokens: 0,
        };
        (self.prompt_token_count > 0).then_some(Billed { usage, ..Billed::default() })
    }
}

impl Reader for Chunks {
    fn event(&mut self, data: &[u8]) {
        let Ok(chunk) = serde_json::from_slice::<Chunk>(data) else {
            // It may have been a later count than the one already read.
            (self.billed, self.has_begun) = (None, true);
            return;
        };
        if !chunk.error.is_null() {
            let has_not_run = says_busy(&chunk.error) && !self.has_begun;
            self.failure =
                Some(if has_not_run { Outcome::NotRun } else { Outcome::Unknown(ENDED_IN_ERROR) });
        }
        self.has_begun = true;
        self.has_finished |= !chunk.prompt_feedback["blockReason"].is_null()
            || chunk.candidates.iter().flatten().any(|it| it.finish_reason.is_some());
        self.id = chunk.response_id.or(self.id.take());
        let usage = chunk.usage_metadata.filter(|_| self.has_finished);
        self.billed = usage.and_then(Counters::billed).or(self.billed);
    }

    fn whole(&mut self, body: &[u8]) {
        self.has_finished = true;
        self.event(body);
    }

    /// Its stream has no last event.
    fn is_done(&self) -> bool {
        false
    }

    fn outcome(&self) -> Outcome {
        let why = if self.has_finished { NO_FIGURES } else { CUT_OFF };
        self.billed.map(Outcome::Billed).or(self.failure).unwrap_or(Outcome::Unknown(why))
    }

    fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }
}
