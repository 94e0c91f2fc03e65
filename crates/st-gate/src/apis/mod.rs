//! What the gate needs to know of a provider's API. Each API is one folder here.

pub mod anthropic;
pub mod chat;
mod edit;
pub mod gemini;
pub mod meter;
mod openai;
pub mod responses;
pub mod shape;
#[cfg(test)]
mod tests;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Response, StatusCode};
use serde_json::Value;
use st_core::run::QuotaReading;
use st_core::time::Timestamp;

use self::meter::Reader;
use self::shape::{Facts, Grammar};
use crate::ledger::{Cause, Claim, Endpoint, Refusal};

pub const ALL: [&dyn Api; 4] =
    [&anthropic::Anthropic, &responses::Responses, &chat::Chat, &gemini::Gemini];

/// None of it reads a clock, a file or a socket.
pub trait Api: Send + Sync {
    fn provider(&self) -> &'static Provider;

    /// Refuses every method and path that the gate cannot put a price on.
    fn endpoint(&self, head: &Parts) -> Result<Endpoint, Refusal>;

    fn claim(&self, _: &HeaderMap) -> Claim {
        Claim::default()
    }

    /// Whether the request carries a subscription's token, and not an API key.
    fn is_login(&self, _: &HeaderMap) -> bool {
        false
    }

    /// Refuses whatever could cost more than the request shows. The reason goes into the ledger, so
    /// it may name a field and never quotes one.
    fn inspect(&self, endpoint: Endpoint, head: &Parts, body: &[u8]) -> Result<Bounded, Refusal>;

    /// The body with this output ceiling, and whatever else it needs to be metered. `None` if it
    /// can leave as it is.
    fn rewrite(&self, bounded: &Bounded, body: &[u8], ceiling: Option<u64>) -> Option<String>;

    /// A free request whose reply counts this one's prompt.
    fn counting(&self, _: &Parts, _body: &[u8]) -> Option<Counting> {
        None
    }

    /// For a successful reply.
    fn reader(&self) -> Box<dyn Reader>;

    /// Whether an error with this status proves that the model did not run. After a timeout or a
    /// server's fault it may have. 503 and 529 are "overloaded".
    fn is_rejection(&self, status: StatusCode) -> bool {
        matches!(status.as_u16(), 300..=407 | 409..=498 | 503 | 529)
    }

    /// A subscription's quota, or what is wrong with the figures. `None` for a reply that has none
    /// and need not.
    fn quota(&self, _: &Exchange, _now: Timestamp) -> Option<Result<Reading, String>> {
        None
    }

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

/// A request that may leave, and what bounds its use.
pub struct Bounded {
    pub model: String,
    pub facts: Facts,
    pub ceiling: Ceiling,
    /// What the provider may add to the list price unasked.
    pub surcharge_percent: u8,
}

/// How far the length of the reply can be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ceiling {
    /// To this or more. It includes reasoning.
    AtLeast(u64),
    /// Freely, but reasoning comes on top: this much, or else as much as the model can write.
    BesidesReasoning(Option<u64>),
    /// Not at all, so the model's own maximum is reserved.
    TheModels,
}

pub struct Counting {
    /// With its query.
    pub path: String,
    pub body: String,
    /// The reply's field with the count.
    pub field: &'static str,
}

/// The heads of a request and its reply.
pub struct Exchange<'a> {
    pub asked: &'a HeaderMap,
    pub status: StatusCode,
    pub answered: &'a HeaderMap,
}

pub struct Reading {
    pub quota: QuotaReading,
    /// Its verdict is on the model that was asked for, and not on the account.
    pub is_for_model: bool,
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

/// The path of a POST, less the API's version, which some agents count as part of the base URL.
fn posted_to(head: &Parts) -> Option<&str> {
    let path = head.uri.path();
    let after = |version| path.strip_prefix(version).filter(|rest: &&str| rest.starts_with('/'));
    let bare = ["/v1", "/v1beta", "/v1alpha"].into_iter().find_map(after).unwrap_or(path);
    (head.method == Method::POST).then_some(bare)
}

fn read(grammar: &Grammar, body: &[u8]) -> Result<Facts, Refusal> {
    shape::inspect(grammar, body).map_err(|reason| Refusal::new(Cause::Shape, reason))
}

fn missing(field: &str) -> Refusal {
    Refusal::new(Cause::Shape, format!("the request field {field} is missing"))
}

impl Failure {
    /// `last_word` is the status that this API's agents show and do not retry.
    fn status(self, last_word: StatusCode) -> StatusCode {
        match self {
            Self::Refused(Cause::Credential) => StatusCode::UNAUTHORIZED,
            Self::Refused(Cause::Path) => StatusCode::NOT_FOUND,
            Self::Refused(Cause::Size) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Refused(_) | Self::Final => last_word,
            Self::Transient(status) => status,
        }
    }

    fn reply(self, last_word: StatusCode, body: &Value) -> Response<String> {
        let mut reply = Response::new(body.to_string());
        *reply.status_mut() = self.status(last_word);
        reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if !matches!(self, Self::Transient(_)) {
            reply.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        reply
    }
}

/// A header that may be absent, but not malformed or at odds with itself.
fn optional_header<T>(
    headers: &HeaderMap,
    name: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let mut values = headers.get_all(name).iter();
    let Some(first) = values.next() else { return Ok(None) };
    let parsed = first.to_str().ok().and_then(parse).filter(|_| values.all(|other| other == first));
    parsed.map(Some).ok_or_else(|| format!("the provider's {name} header is malformed"))
}

fn missing_header(name: &str) -> String {
    format!("the provider's reply has no {name} header")
}

/// Unix seconds. Overage periods are a month long, so a much later reset is malformed.
fn reset_time(text: &str, now: Timestamp) -> Option<Timestamp> {
    let time = Timestamp(text.parse::<i64>().ok()?.checked_mul(1000)?);
    (time.0 > 0 && time <= now.plus(std::time::Duration::from_secs(62 * 86_400))).then_some(time)
}
