//! Reading the provider's usage figures from a reply as it passes, streamed or whole.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::prices::Billed;

/// A longer event, or unstreamed reply, passes unread. If it held the usage, that is unknown.
const MAX_BUFFER: usize = 8 << 20;

pub(super) const CUT_OFF: &str = "the reply was cut off";
pub(super) const ENDED_IN_ERROR: &str = "the stream ended in an error";
pub(super) const NO_FIGURES: &str = "the reply had no usage figures";

/// One API's events.
pub trait Reader: Send {
    /// The `data` of one event.
    fn event(&mut self, data: &[u8]);

    /// A reply that is not a stream.
    fn whole(&mut self, body: &[u8]);

    /// Whether the stream's last event has passed.
    fn is_done(&self) -> bool;

    fn outcome(&self) -> Outcome;

    /// The reply's id.
    fn id(&self) -> Option<&str>;

    /// Fields of the model's message that st does not know, which the agent may send back.
    fn novel_fields(&mut self) -> BTreeSet<String> {
        BTreeSet::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Billed(Billed),
    /// The provider said that it was too busy, before the model began.
    NotRun,
    /// The prompt's figures came, and the output's did not.
    Partial {
        why: &'static str,
        prompt: Billed,
        most_output: Option<u64>,
    },
    Unknown(&'static str),
}

pub struct Meter {
    pub reader: Box<dyn Reader>,
    /// Told by the first byte, since not every provider names a stream's content type.
    is_stream: Option<bool>,
    buffer: Vec<u8>,
    overflowed: bool,
}

impl Meter {
    pub fn new(reader: Box<dyn Reader>) -> Self {
        Self { reader, is_stream: None, buffer: Vec::new(), overflowed: false }
    }

    pub fn feed(&mut self, mut chunk: &[u8]) {
        if self.is_stream.is_none() {
            chunk = chunk.trim_ascii_start();
            self.is_stream = chunk.first().map(|first| *first != b'{');
        }
        while self.is_stream == Some(true)
            && let Some(end) = memchr::memchr(b'\n', chunk)
        {
            self.keep(&chunk[..end]);
            if let Some(data) = self.buffer.strip_prefix(b"data:").filter(|_| !self.overflowed) {
                self.reader.event(data.trim_ascii());
            }
            self.buffer.clear();
            (self.overflowed, chunk) = (false, &chunk[end + 1..]);
        }
        self.keep(chunk);
    }

    pub fn finish(&mut self) -> Outcome {
        if self.is_stream == Some(false) && !self.overflowed {
            self.reader.whole(&self.buffer);
        }
        self.reader.outcome()
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.overflowed |= self.buffer.len() + bytes.len() > MAX_BUFFER;
        if !self.overflowed {
            self.buffer.extend_from_slice(bytes);
        }
    }
}

/// Whether an error within a stream is one of the providers' ways to say "too busy".
pub(super) fn says_busy(error: &Value) -> bool {
    const WORDS: [&str; 7] = [
        "overloaded_error",
        "rate_limit_error",
        "rate_limit_exceeded",
        "server_is_overloaded",
        "slow_down",
        "RESOURCE_EXHAUSTED",
        "UNAVAILABLE",
    ];
    [&error["type"], &error["code"], &error["status"]].into_iter().any(|said| {
        said.as_str().is_some_and(|word| WORDS.contains(&word))
            || matches!(said.as_u64(), Some(429 | 503 | 529))
    })
}
