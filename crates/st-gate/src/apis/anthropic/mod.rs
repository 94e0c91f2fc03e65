//! Anthropic's Messages API.

mod known;
mod meter;
mod quota;
pub mod shape;

use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, Response, StatusCode};
use st_core::label;
use st_core::run::QuotaReading;
use st_core::time::Timestamp;

pub use self::meter::MessageMeter;
use super::{Api, Bounded, Failure, KeyForm, Meter, Provider, TokenForm};
use crate::ledger::{Cause, Claim, Endpoint, Refusal};
use crate::prices::Extras;

/// Inference kept in the US costs this much more. A workspace can make that the default without the
/// request showing it, so every reservation allows for it.
const US_ONLY_SURCHARGE_PERCENT: u8 = 10;

static PROVIDER: Provider = Provider {
    url: "https://api.anthropic.com",
    domains: &[
        "anthropic.com",
        "claude.ai",
        "claude.com",
        "claudeusercontent.com",
        "claudemcpclient.com",
    ],
    request_headers: &[
        "accept",
        "anthropic-beta",
        "anthropic-dangerous-direct-browser-access",
        "anthropic-version",
        "user-agent",
        "x-app",
        "x-claude-",
        "x-client-request-id",
        "x-stainless-",
    ],
    reply_headers: &[
        "anthropic-organization-id",
        "anthropic-ratelimit-",
        "content-type",
        "request-id",
        "retry-after",
        "retry-after-ms",
        "x-should-retry",
    ],
    key: KeyForm {
        variable: "ANTHROPIC_API_KEY",
        prefix: "sk-ant-",
        header: "x-api-key",
        scheme: "",
    },
    subscription: Some(TokenForm {
        variable: "CLAUDE_CODE_OAUTH_TOKEN",
        prefix: "sk-ant-oat",
        made_by: "claude setup-token",
    }),
};

pub struct Anthropic;

impl Api for Anthropic {
    fn provider(&self) -> &'static Provider {
        &PROVIDER
    }

    fn endpoint(&self, head: &Parts) -> Result<Endpoint, Refusal> {
        let known =
            head.method == Method::POST && matches!(head.uri.query(), None | Some("beta=true"));
        match head.uri.path() {
            "/v1/messages" if known => Ok(Endpoint::Messages),
            "/v1/messages/count_tokens" if known => Ok(Endpoint::CountTokens),
            _ => Err(Refusal::new(
                Cause::Path,
                "only POST /v1/messages and POST /v1/messages/count_tokens are forwarded",
            )),
        }
    }

    fn claim(&self, headers: &HeaderMap) -> Claim {
        let text = |name| {
            headers.get(name).map(|value| label::shown(value.to_str().unwrap_or("")).to_owned())
        };
        Claim {
            agent: text("x-claude-code-agent-id"),
            parent: text("x-claude-code-parent-agent-id"),
            class: text("x-claude-code-request-class"),
        }
    }

    fn inspect(&self, endpoint: Endpoint, _: &Parts, body: Bytes) -> Result<Bounded, Refusal> {
        let facts = shape::inspect(&body).map_err(|reason| Refusal::new(Cause::Shape, reason))?;
        let required =
            |field| Refusal::new(Cause::Shape, format!("the request field {field} is missing"));
        Ok(Bounded {
            prompt_tokens: facts.longest_prompt(body.len() as u64),
            model: facts.model.ok_or_else(|| required("model"))?,
            output_tokens: match endpoint {
                Endpoint::Messages => facts.max_tokens.ok_or_else(|| required("max_tokens"))?,
                Endpoint::CountTokens => 0,
            },
            extras: Extras {
                hour_cache: facts.hour_cache,
                surcharge_percent: US_ONLY_SURCHARGE_PERCENT,
            },
            unpriced_option: facts.unpriced_option,
            body,
        })
    }

    fn meter(&self, headers: &HeaderMap) -> Box<dyn Meter> {
        let is_stream = |kind: &HeaderValue| kind.as_bytes().starts_with(b"text/event-stream");
        Box::new(MessageMeter::new(headers.get(CONTENT_TYPE).is_some_and(is_stream)))
    }

    /// After a timeout or a server's fault the model may have run. 529 is "overloaded".
    fn is_rejection(&self, status: StatusCode) -> bool {
        matches!(status.as_u16(), 300..=407 | 409..=498 | 529)
    }

    /// An error that says nothing of quota used none, and the next request asks again.
    fn quota(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        now: Timestamp,
    ) -> Option<Result<QuotaReading, String>> {
        (status.is_success() || quota::is_present(headers)).then(|| quota::parse(headers, now))
    }

    /// Claude Code shows a 402's message word for word and does not retry it. A 400 it sends again.
    fn error(&self, failure: Failure, message: &str) -> Response<String> {
        let (status, kind) = match failure {
            Failure::Refused(Cause::Credential) => {
                (StatusCode::UNAUTHORIZED, "authentication_error")
            }
            Failure::Refused(Cause::Path) => (StatusCode::NOT_FOUND, "not_found_error"),
            Failure::Refused(_) => (StatusCode::PAYMENT_REQUIRED, "billing_error"),
            Failure::Final => (StatusCode::PAYMENT_REQUIRED, "api_error"),
            Failure::Transient(status) => (status, "api_error"),
        };
        let body =
            serde_json::json!({"type": "error", "error": {"type": kind, "message": message}});
        let mut reply = Response::new(body.to_string());
        *reply.status_mut() = status;
        reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if !matches!(failure, Failure::Transient(_)) {
            reply.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        reply
    }
}
