//! What OpenAI's two APIs have in common.

use hyper::http::request::Parts;
use hyper::{Response, StatusCode};
use serde::Deserialize;
use st_core::label;
use st_core::run::Usage;

use super::shape::Shape::{Fact, Open};
use super::shape::{Noted, Shape};
use super::{Failure, KeyForm, Provider};
use crate::ledger::Cause;
use crate::prices::Billed;

/// The dearest case is a small model at full detail.
pub const IMAGE_TOKENS: u64 = 50_000;
/// The flexible tier costs less than the list price, and is counted at that.
pub const SERVICE_TIER: Shape = Fact(Noted::Priced(&["auto", "default", "flex"]));
pub const CACHE_OPTIONS: Shape = Open(&[("ttl", Fact(Noted::Priced(&["30m"])))]);

pub static PROVIDER: Provider = Provider {
    url: "https://api.openai.com/v1",
    domains: &["api.openai.com", "chatgpt.com"],
    request_headers: &[
        "accept",
        "chatgpt-account-id",
        "openai-beta",
        "originator",
        "session-id",
        "thread-id",
        "user-agent",
        "x-client-request-id",
        "x-codex-",
        "x-openai-",
        "x-stainless-",
    ],
    reply_headers: &[
        "content-type",
        "openai-model",
        "retry-after",
        "retry-after-ms",
        "x-codex-",
        "x-ratelimit-",
        "x-request-id",
        "x-should-retry",
    ],
    key: KeyForm {
        variable: "OPENAI_API_KEY",
        prefix: "sk-",
        header: "authorization",
        scheme: "Bearer ",
    },
    subscription: None,
};

/// As `posted_to`. Azure wants its version in the query.
pub fn posted_to(head: &Parts) -> Option<&str> {
    let is_version =
        |query: &str| query.strip_prefix("api-version=").and_then(label::plain).is_some();
    super::posted_to(head).filter(|_| head.uri.query().is_none_or(is_version))
}

/// A usage object of either API, with the names that compatible providers use too.
#[derive(Deserialize)]
pub struct Counters {
    input_tokens: Option<u64>,
    prompt_tokens: Option<u64>,
    output_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    input_tokens_details: Option<Cached>,
    prompt_tokens_details: Option<Cached>,
    /// Moonshot's.
    cached_tokens: Option<u64>,
    /// DeepSeek's.
    prompt_cache_hit_tokens: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Cached {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    /// Alibaba's.
    cache_creation_input_tokens: Option<u64>,
}

impl Counters {
    /// Input includes cached tokens. Output includes reasoning, but for a few providers, whose total does.
    pub fn billed(&self) -> Option<Billed> {
        let prompt = self.prompt_tokens.or(self.input_tokens)?;
        let output = self.completion_tokens.or(self.output_tokens)?;
        let details = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let read = details.cached_tokens.or(self.cached_tokens).or(self.prompt_cache_hit_tokens);
        let written = details.cache_write_tokens.or(details.cache_creation_input_tokens);
        let (read, written) = (read.unwrap_or(0), written.unwrap_or(0));
        let usage = Usage {
            input_tokens: prompt.checked_sub(read)?.checked_sub(written)?,
            output_tokens: output.max(self.total_tokens.unwrap_or(0).saturating_sub(prompt)),
            cache_read_input_tokens: read,
            cache_creation_input_tokens: written,
        };
        // No prompt is empty, so a zero is a server that does not count.
        (prompt > 0).then_some(Billed { usage, ..Billed::default() })
    }
}

pub fn error(failure: Failure, last_word: StatusCode, message: &str) -> Response<String> {
    let kind = match failure {
        Failure::Refused(Cause::Limit) => "billing_error",
        Failure::Refused(_) | Failure::Final => "invalid_request_error",
        Failure::Transient(_) => "server_error",
    };
    failure.reply(last_word, &serde_json::json!({"error": {"message": message, "type": kind}}))
}
