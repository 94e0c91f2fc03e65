//! OpenAI's Chat Completions API, which most other providers speak too.

mod known;
mod meter;

use hyper::http::request::Parts;
use hyper::{Response, StatusCode};

use super::edit::Object;
use super::meter::Reader;
use super::{Api, Bounded, Ceiling, Failure, Provider, openai};
use crate::ledger::{Cause, Endpoint, Refusal};

/// It includes reasoning everywhere, and not every provider knows it.
const NEWER_CEILING: &str = "max_completion_tokens";
const OLDER_CEILING: &str = "max_tokens";

pub struct Chat;

impl Api for Chat {
    fn provider(&self) -> &'static Provider {
        &openai::PROVIDER
    }

    fn endpoint(&self, head: &Parts) -> Result<Endpoint, Refusal> {
        match openai::posted_to(head) {
            Some("/chat/completions") => Ok(Endpoint::Messages),
            _ => Err(Refusal::new(Cause::Path, "only POST /chat/completions is forwarded")),
        }
    }

    fn inspect(&self, _: Endpoint, _: &Parts, body: &[u8]) -> Result<Bounded, Refusal> {
        let facts = super::read(&known::GRAMMAR, body)?;
        let model = facts.model.clone().ok_or_else(|| super::missing("model"))?;
        let has_newer = facts.ceilings.iter().any(|(field, _)| *field == NEWER_CEILING);
        // Alibaba's older ceiling is on the answer alone.
        let ceiling = match is_named(&model, &["qwen"]) && !has_newer {
            true => Ceiling::BesidesReasoning(facts.thinking_budget),
            false => Ceiling::AtLeast(facts.thinking_budget.unwrap_or(0).saturating_add(1)),
        };
        Ok(Bounded { model, facts, ceiling, surcharge_percent: 0 })
    }

    fn rewrite(&self, bounded: &Bounded, body: &[u8], ceiling: Option<u64>) -> Option<String> {
        let Bounded { model, facts, .. } = bounded;
        let lacks_usage = facts.streams && !facts.streams_usage;
        let mut request = (lacks_usage || ceiling.is_some()).then(|| Object::parse(body))?;
        if lacks_usage {
            request.set(&["stream_options", "include_usage"], true);
        }
        if let Some(ceiling) = ceiling {
            for &(field, asked) in &facts.ceilings {
                request.set(&[field], asked.min(ceiling));
            }
            if facts.ceilings.is_empty() {
                // OpenAI's reasoning models refuse the older field.
                let is_openai = is_named(model, &["gpt-", "o1", "o3", "o4"]);
                request.set(&[if is_openai { NEWER_CEILING } else { OLDER_CEILING }], ceiling);
            }
        }
        Some(request.to_string())
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<meter::Chunks>::default()
    }

    fn error(&self, failure: Failure, message: &str) -> Response<String> {
        openai::error(failure, StatusCode::PAYMENT_REQUIRED, message)
    }
}

fn is_named(model: &str, starts: &[&str]) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model);
    starts.iter().any(|start| name.starts_with(start))
}
