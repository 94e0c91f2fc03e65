//! What the gate needs to know of a provider's API. Each API is one folder here.

pub mod anthropic;

use bytes::Bytes;
use hyper::http::request::Parts;
use hyper::{HeaderMap, Response, StatusCode};
use st_core::run::QuotaReading;
use st_core::time::Timestamp;

use crate::ledger::{Cause, Claim, Endpoint, Refusal};
use crate::prices::{Billed, Extras};

pub const ALL: [&dyn Api; 1] = [&anthropic::Anthropic];

/// None of it reads a clock, a file or a socket.
pub trait Api: Send + Sync {
    fn provider(&self) -> &'static Provider;

    /// Refuses every method and path that the gate cannot put a price on.
    fn endpoint(&self, head: &Parts) -> Result<Endpoint, Refusal>;

    fn claim(&self, headers: &HeaderMap) -> Claim;

    /// Refuses whatever could cost more than the request shows. The reason goes into the ledger, so
    /// it may name a field and never quotes one.
    fn inspect(&self, endpoint: Endpoint, head: &Parts, body: Bytes) -> Result<Bounded, Refusal>;

    /// For the successful reply that has these headers.
    fn meter(&self, headers: &HeaderMap) -> Box<dyn Meter>;

    /// Whether an error with this status proves that the model did not run.
    fn is_rejection(&self, status: StatusCode) -> bool;

    /// A subscription's quota, or what is wrong with the figures. `None` for a reply that has none
    /// and need not.
    fn quota(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        now: Timestamp,
    ) -> Option<Result<QuotaReading, String>>;

    /// The gate's own error, in the provider's form.
    fn error(&self, failure: Failure, message: &str) -> Response<String>;
}

/// What of an API is plain data.
pub struct Provider {
    pub url: &'static str,
    /// With their subdomains. A request that reached one directly would pass the gate by.
    pub domains: &'static [&'static str],
    /// Headers that pass, by name or, ending in `-`, by prefix.
    pub request_headers: &'static [&'static str],
    pub reply_headers: &'static [&'static str],
    pub key: KeyForm,
    pub subscription: Option<TokenForm>,
}

/// Where an API key comes from, and how a request carries it.
pub struct KeyForm {
    pub variable: &'static str,
    /// How every credential of this provider begins.
    pub prefix: &'static str,
    /// In lower case.
    pub header: &'static str,
    /// What comes before the key in that header.
    pub scheme: &'static str,
}

/// A subscription's token, which a request carries as a bearer token.
pub struct TokenForm {
    pub variable: &'static str,
    pub prefix: &'static str,
    /// The command that makes one.
    pub made_by: &'static str,
}

/// A request that may leave, and the most that it can use.
pub struct Bounded {
    /// As it is to be sent. An API whose requests need no output ceiling can insert one.
    pub body: Bytes,
    pub model: String,
    /// `None` when only the model's context bounds the prompt.
    pub prompt_tokens: Option<u64>,
    pub output_tokens: u64,
    pub extras: Extras,
    /// A field whose value has no price in the table.
    pub unpriced_option: Option<&'static str>,
}

/// Reads the provider's usage figures from a reply as it passes.
pub trait Meter: Send {
    fn feed(&mut self, chunk: &[u8]);

    /// Whether the stream's last event has passed.
    fn is_done(&self) -> bool;

    /// The figures, or why there are none.
    fn finish(&mut self) -> Result<Billed, &'static str>;

    /// SHA-256 of the reply's id, by which a transcript's rows are matched with the ledger.
    fn message(&self) -> Option<String>;
}

/// Why the gate answers in the provider's place.
#[derive(Clone, Copy)]
pub enum Failure {
    /// The agent should show this and not try again.
    Refused(Cause),
    /// As `Refused`, for a request that was admitted.
    Final,
    /// Another try may work.
    Transient(StatusCode),
}
