//! The usage figures in a message.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use st_core::label;
use st_core::run::Usage;

use super::{US_ONLY_SURCHARGE_PERCENT, known};
use crate::apis::meter::{CUT_OFF, ENDED_IN_ERROR, NO_FIGURES, Outcome, Reader, says_busy};
use crate::prices::Billed;

/// What the model may have written that the provider had yet to send when it gave up.
const UNSENT_TOKENS: u64 = 1024;
/// More unknown fields than this are not noted.
const MAX_NOVEL: usize = 16;

#[derive(Default)]
pub struct Events {
    counters: Counters,
    /// A `message_delta` has given the output count; `message_start` only opens it.
    has_final_output: bool,
    stopped: bool,
    /// With whether it said "too busy".
    failed: Option<bool>,
    id: Option<String>,
    has_begun: bool,
    content_bytes: u64,
    /// Thinking is not all shown until its block's signature has come, and nor is a tool's input.
    is_withholding: bool,
    is_garbled: bool,
    novel: BTreeSet<String>,
}

type Block<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    usage: Option<Counters>,
    #[serde(borrow)]
    content_block: Option<Block<'a>>,
    #[serde(borrow)]
    delta: Option<Block<'a>>,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    usage: Option<Counters>,
    #[serde(borrow)]
    content: Option<Vec<Block<'a>>>,
}

#[derive(Default, Deserialize)]
struct Counters {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheWrites>,
    inference_geo: Option<String>,
}

#[derive(Deserialize)]
struct CacheWrites {
    ephemeral_5m_input_tokens: Option<u64>,
    ephemeral_1h_input_tokens: Option<u64>,
}

impl Counters {
    /// Counts are cumulative, and one that is left out has not changed.
    fn then(self, newer: Self) -> Self {
        Self {
            input_tokens: newer.input_tokens.max(self.input_tokens),
            output_tokens: newer.output_tokens.max(self.output_tokens),
            cache_read_input_tokens: newer
                .cache_read_input_tokens
                .max(self.cache_read_input_tokens),
            cache_creation_input_tokens: newer
                .cache_creation_input_tokens
                .max(self.cache_creation_input_tokens),
            cache_creation: newer.cache_creation.or(self.cache_creation),
            inference_geo: newer.inference_geo.or(self.inference_geo),
        }
    }

    fn billed(&self, output_tokens: u64) -> Option<Billed> {
        // The API gives null for a cache counter when nothing was cached.
        let usage = Usage {
            input_tokens: self.input_tokens?,
            output_tokens,
            cache_read_input_tokens: self.cache_read_input_tokens.unwrap_or(0),
            cache_creation_input_tokens: self.cache_creation_input_tokens.unwrap_or(0),
        };
        let hour_writes = self.cache_creation.as_ref().and_then(|split| {
            let hour = split.ephemeral_1h_input_tokens?;
            let sum = hour.checked_add(split.ephemeral_5m_input_tokens?)?;
            (sum == usage.cache_creation_input_tokens).then_some(hour)
        });
        let us_only = self.inference_geo.as_deref() == Some("us");
        let surcharge_percent = if us_only { US_ONLY_SURCHARGE_PERCENT } else { 0 };
        Some(Billed { usage, hour_writes, surcharge_percent })
    }
}

impl Events {
    fn take_message(&mut self, message: Message) {
        (self.id, self.has_begun) = (message.id, true);
        self.counters = message.usage.unwrap_or_default();
        message.content.into_iter().flatten().for_each(|block| self.take_block(block));
    }

    fn take_block(&mut self, block: Block) {
        for (name, value) in block {
            self.content_bytes += value.get().len() as u64 * u64::from(name != "type");
            let is_known = known::is_block_field(&name) || name == "partial_json";
            if !is_known && self.novel.len() < MAX_NOVEL && label::plain(&name).is_some() {
                self.novel.insert(name);
            }
        }
    }
}

impl Reader for Events {
    fn event(&mut self, data: &[u8]) {
        let Ok(event) = serde_json::from_slice::<Event>(data) else {
            // It may have been a later count than the one already read.
            (self.has_final_output, self.is_garbled) = (false, true);
            return;
        };
        match (event.kind.as_ref(), event.message, event.usage, event.content_block.or(event.delta))
        {
            ("message_start", Some(message), ..) => self.take_message(message),
            ("content_block_start", .., Some(block)) => {
                self.is_withholding = block.get("type").is_none_or(|it| it.get() != "\"text\"");
                self.take_block(block);
            }
            ("content_block_delta", .., Some(delta)) => self.take_block(delta),
            ("content_block_stop", ..) => self.is_withholding = false,
            ("message_delta", _, Some(newer), _) => {
                self.has_final_output |= newer.output_tokens.is_some();
                self.counters = std::mem::take(&mut self.counters).then(newer);
            }
            ("message_stop", ..) => self.stopped = true,
            ("error", ..) => self.failed = Some(says_busy(&event.error)),
            _ => {}
        }
    }

    fn whole(&mut self, body: &[u8]) {
        if let Ok(message) = serde_json::from_slice(body) {
            self.take_message(message);
            (self.has_final_output, self.stopped) = (true, true);
        }
    }

    fn is_done(&self) -> bool {
        self.stopped || self.failed.is_some()
    }

    fn outcome(&self) -> Outcome {
        let output = self.counters.output_tokens.filter(|_| self.has_final_output);
        let (why, most_output) = match self.failed {
            Some(true) if !self.has_begun && !self.is_garbled => return Outcome::NotRun,
            // The provider has stopped the model, and no token that it sent is shorter than a byte.
            Some(_) => {
                let is_all_seen = !self.is_withholding && !self.is_garbled;
                (ENDED_IN_ERROR, is_all_seen.then_some(self.content_bytes + UNSENT_TOKENS))
            }
            None if !self.stopped => (CUT_OFF, None),
            None => {
                let billed = output.and_then(|output| self.counters.billed(output));
                return billed.map_or(Outcome::Unknown(NO_FIGURES), Outcome::Billed);
            }
        };
        // Some gateways open with zeros, and give the prompt's figures only at the end.
        match self.counters.billed(0).filter(|billed| billed.usage.prompt() > 0) {
            Some(prompt) => Outcome::Partial { why, prompt, most_output },
            None => Outcome::Unknown(why),
        }
    }

    fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    fn novel_fields(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.novel)
    }
}
