//! Anthropic's Messages API.

pub mod claude_code;
mod known;
mod meter;
mod quota;

use hyper::header::AUTHORIZATION;
use hyper::http::request::Parts;
use hyper::{HeaderMap, Response, StatusCode};
use st_core::label;
use st_core::time::Timestamp;

use super::edit::Object;
use super::meter::Reader;
use super::{
    Api, Bounded, Ceiling, Counting, Exchange, Failure, KeyForm, Provider, Reading, TokenForm,
};
use crate::ledger::{Cause, Claim, Endpoint, Refusal};

const TOKEN_PREFIX: &str = "sk-ant-oat";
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
        prefix: TOKEN_PREFIX,
        made_by: "claude setup-token",
    }),
};

pub struct Anthropic;

impl Api for Anthropic {
    fn provider(&self) -> &'static Provider {
        &PROVIDER
    }

    fn endpoint(&self, head: &Parts) -> Result<Endpoint, Refusal> {
        let known = matches!(head.uri.query(), None | Some("beta=true"));
        match super::posted_to(head) {
            Some("/messages") if known => Ok(Endpoint::Messages),
            Some("/messages/count_tokens") if known => Ok(Endpoint::CountTokens),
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

    fn is_login(&self, headers: &HeaderMap) -> bool {
        let bearer =
            headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        bearer.is_some_and(|token| token.starts_with(TOKEN_PREFIX))
    }

    fn inspect(&self, endpoint: Endpoint, _: &Parts, body: &[u8]) -> Result<Bounded, Refusal> {
        let facts = super::read(&known::GRAMMAR, body)?;
        let model = facts.model.clone().ok_or_else(|| super::missing("model"))?;
        if endpoint == Endpoint::Messages && facts.ceiling().is_none() {
            return Err(super::missing("max_tokens"));
        }
        // The API wants the ceiling above the budget for thinking.
        let ceiling = Ceiling::AtLeast(facts.thinking_budget.unwrap_or(0).saturating_add(1));
        Ok(Bounded { model, facts, ceiling, surcharge_percent: US_ONLY_SURCHARGE_PERCENT })
    }

    fn rewrite(&self, _: &Bounded, body: &[u8], ceiling: Option<u64>) -> Option<String> {
        let (ceiling, mut request) = (ceiling?, Object::parse(body));
        request.set(&["max_tokens"], ceiling);
        Some(request.to_string())
    }

    fn counting(&self, head: &Parts, body: &[u8]) -> Option<Counting> {
        let query = head.uri.query().map_or(String::new(), |query| format!("?{query}"));
        Some(Counting {
            path: format!("{}/count_tokens{query}", head.uri.path()),
            body: Object::parse(body).only(known::COUNTED).to_string(),
            field: "input_tokens",
        })
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<meter::Events>::default()
    }

    /// Its "overloaded" is 529 alone.
    fn is_rejection(&self, status: StatusCode) -> bool {
        matches!(status.as_u16(), 300..=407 | 409..=498 | 529)
    }

    /// An error that says nothing of quota used none, and the next request asks again.
    fn quota(&self, exchange: &Exchange, now: Timestamp) -> Option<Result<Reading, String>> {
        let Exchange { status, answered, .. } = exchange;
        (status.is_success() || quota::is_present(answered)).then(|| quota::parse(answered, now))
    }

    /// Claude Code shows a 402's message word for word and does not retry it. A 400 it sends again,
    /// and after a 413 it drops images or compacts.
    fn error(&self, failure: Failure, message: &str) -> Response<String> {
        let kind = match failure {
            Failure::Refused(Cause::Credential) => "authentication_error",
            Failure::Refused(Cause::Path) => "not_found_error",
            Failure::Refused(Cause::Size) => "request_too_large",
            Failure::Refused(_) => "billing_error",
            Failure::Final | Failure::Transient(_) => "api_error",
        };
        let body =
            serde_json::json!({"type": "error", "error": {"type": kind, "message": message}});
        failure.reply(StatusCode::PAYMENT_REQUIRED, &body)
    }
}
