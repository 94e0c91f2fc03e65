//! Google's Gemini API.

mod known;
mod meter;

use hyper::http::request::Parts;
use hyper::{Response, StatusCode};
use serde_json::{Value, json};
use st_core::label;

use super::edit::Object;
use super::meter::Reader;
use super::{Api, Bounded, Ceiling, Counting, Failure, KeyForm, Provider};
use crate::ledger::{Cause, Endpoint, Refusal};

static PROVIDER: Provider = Provider {
    url: "https://generativelanguage.googleapis.com",
    domains: &["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com"],
    request_headers: &["accept", "user-agent", "x-goog-api-client"],
    reply_headers: &["content-type", "retry-after"],
    key: KeyForm {
        variable: "GEMINI_API_KEY",
        prefix: "AIza",
        header: "x-goog-api-key",
        scheme: "",
    },
    subscription: None,
};

pub struct Gemini;

/// The model and the method in `/models/MODEL:METHOD`.
fn called(head: &Parts) -> Option<(&str, &str)> {
    let (model, method) = super::posted_to(head)?.strip_prefix("/models/")?.split_once(':')?;
    Some((label::plain(model)?, method))
}

impl Api for Gemini {
    fn provider(&self) -> &'static Provider {
        &PROVIDER
    }

    fn endpoint(&self, head: &Parts) -> Result<Endpoint, Refusal> {
        match (called(head).map(|(_, method)| method), head.uri.query()) {
            (Some("generateContent"), None) | (Some("streamGenerateContent"), Some("alt=sse")) => {
                Ok(Endpoint::Messages)
            }
            (Some("countTokens"), None) => Ok(Endpoint::CountTokens),
            _ => Err(Refusal::new(
                Cause::Path,
                "only a model's generateContent, streamGenerateContent and countTokens are forwarded",
            )),
        }
    }

    fn inspect(&self, _: Endpoint, head: &Parts, body: &[u8]) -> Result<Bounded, Refusal> {
        let facts = super::read(&known::GRAMMAR, body)?;
        let (model, _) = called(head).ok_or_else(|| super::missing("model"))?;
        Ok(Bounded {
            model: model.into(),
            facts,
            ceiling: Ceiling::AtLeast(1),
            surcharge_percent: 0,
        })
    }

    fn rewrite(&self, _: &Bounded, body: &[u8], ceiling: Option<u64>) -> Option<String> {
        let (ceiling, mut request) = (ceiling?, Object::parse(body));
        request.set(&["generationConfig", "maxOutputTokens"], ceiling);
        Some(request.to_string())
    }

    fn counting(&self, head: &Parts, body: &[u8]) -> Option<Counting> {
        let ((model, _), (path, _)) = (called(head)?, head.uri.path().split_once(':')?);
        let mut request = Object::parse(body);
        request.set(&["model"], Value::from(format!("models/{model}")));
        Some(Counting {
            path: format!("{path}:countTokens"),
            body: format!(r#"{{"generateContentRequest":{request}}}"#),
            field: "totalTokens",
        })
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<meter::Chunks>::default()
    }

    /// Google's billing guide says that a 500 is not charged for.
    fn is_rejection(&self, status: StatusCode) -> bool {
        matches!(status.as_u16(), 300..=407 | 409..=498 | 500 | 503 | 529)
    }

    /// Gemini CLI shows a 400 and stops. After a 429 it offers another model.
    fn error(&self, failure: Failure, message: &str) -> Response<String> {
        let code = failure.status(StatusCode::BAD_REQUEST).as_u16();
        let status = match failure {
            Failure::Transient(_) => "UNAVAILABLE",
            _ => "FAILED_PRECONDITION",
        };
        let body = json!({"error": {"code": code, "message": message, "status": status}});
        failure.reply(StatusCode::BAD_REQUEST, &body)
    }
}
