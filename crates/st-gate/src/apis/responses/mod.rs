//! OpenAI's Responses API, on a key or at ChatGPT's backend for Codex.

mod known;
mod meter;
mod quota;

use hyper::http::request::Parts;
use hyper::{HeaderMap, Response, StatusCode};
use st_core::time::Timestamp;

use super::edit::Object;
use super::meter::Reader;
use super::{Api, Bounded, Ceiling, Counting, Exchange, Failure, Provider, Reading, openai};
use crate::ledger::{Cause, Endpoint, Refusal};

/// Only a ChatGPT login sends it.
pub const ACCOUNT_HEADER: &str = "chatgpt-account-id";

pub struct Responses;

impl Api for Responses {
    fn provider(&self) -> &'static Provider {
        &openai::PROVIDER
    }

    fn endpoint(&self, head: &Parts) -> Result<Endpoint, Refusal> {
        match openai::posted_to(head) {
            Some("/responses") => Ok(Endpoint::Messages),
            Some("/responses/input_tokens") => Ok(Endpoint::CountTokens),
            _ => Err(Refusal::new(
                Cause::Path,
                "only POST /responses and POST /responses/input_tokens are forwarded",
            )),
        }
    }

    fn is_login(&self, headers: &HeaderMap) -> bool {
        headers.contains_key(ACCOUNT_HEADER)
    }

    fn inspect(&self, _: Endpoint, head: &Parts, body: &[u8]) -> Result<Bounded, Refusal> {
        let facts = super::read(&known::GRAMMAR, body)?;
        let model = facts.model.clone().ok_or_else(|| super::missing("model"))?;
        // ChatGPT's backend has refused a ceiling at times. The API takes no lower one than these.
        let ceiling = match self.is_login(&head.headers) {
            true => Ceiling::TheModels,
            false => Ceiling::AtLeast(if facts.compacts { 20_000 } else { 16 }),
        };
        Ok(Bounded { model, facts, ceiling, surcharge_percent: 0 })
    }

    fn rewrite(&self, _: &Bounded, body: &[u8], ceiling: Option<u64>) -> Option<String> {
        let (ceiling, mut request) = (ceiling?, Object::parse(body));
        request.set(&["max_output_tokens"], ceiling);
        Some(request.to_string())
    }

    fn counting(&self, head: &Parts, body: &[u8]) -> Option<Counting> {
        let query = head.uri.query().map_or(String::new(), |query| format!("?{query}"));
        Some(Counting {
            path: format!("{}/input_tokens{query}", head.uri.path()),
            body: Object::parse(body).only(known::COUNTED).to_string(),
            field: "input_tokens",
        })
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<meter::Events>::default()
    }

    fn quota(&self, exchange: &Exchange, now: Timestamp) -> Option<Result<Reading, String>> {
        (exchange.status.is_success() || quota::is_present(exchange.answered))
            .then(|| quota::parse(exchange, now))
    }

    /// Codex shows a 400 and stops. A 402 it sends five more times.
    fn error(&self, failure: Failure, message: &str) -> Response<String> {
        openai::error(failure, StatusCode::BAD_REQUEST, message)
    }
}
