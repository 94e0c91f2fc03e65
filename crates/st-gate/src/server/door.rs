//! How requests reach the gate, which decides who may ask and where a request goes.

use std::collections::HashSet;
use std::sync::Mutex;

use hyper::HeaderMap;
use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use st_core::label;

use super::locked;
use super::loopback::Loopback;
use crate::apis::Api;
use crate::credential::CredentialSwap;
use crate::ledger::{Cause, Endpoint, Refusal};
use crate::policy::Policy;
use crate::prices::Price;
use crate::quota::Barrier;

#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
pub enum Door {
    Sandbox(Sandbox),
    Loopback(Loopback),
}

/// A socket in a sandbox, whose agent has no credential and is not trusted.
pub struct Sandbox {
    pub api: &'static dyn Api,
    pub policy: Policy,
    pub swap: CredentialSwap,
    /// `None` for an API key.
    pub barrier: Option<Barrier>,
    pub admitted: Mutex<HashSet<String>>,
}

/// Where one request goes.
#[derive(Clone)]
pub struct Target {
    pub api: &'static dyn Api,
    pub endpoint: Endpoint,
    /// The request's path is added to it.
    pub upstream: String,
    /// As they are to be sent.
    pub headers: HeaderMap,
    /// It carries a subscription's token.
    pub is_login: bool,
    pub barrier: Option<Barrier>,
}

impl Door {
    /// `None` for a model that may be used and has no price.
    pub fn price(&self, model: &str) -> Result<Option<Price>, Refusal> {
        match self {
            Self::Loopback(door) => door.price(model),
            Self::Sandbox(Sandbox { policy, .. }) => {
                policy.prices.get(model).cloned().ok_or_else(|| {
                    let planned: Vec<&str> = policy.prices.keys().map(String::as_str).collect();
                    let (model, planned) = (label::shown(model), planned.join(" and "));
                    let reason =
                        format!("the model {model} is not in the plan, which has {planned}");
                    Refusal::new(Cause::Model, reason)
                })
            }
        }
    }

    pub fn reply_headers(&self, headers: &HeaderMap) -> HeaderMap {
        match self {
            Self::Sandbox(door) => door.passed(headers, door.api.provider().reply_headers),
            Self::Loopback(_) => super::loopback::end_to_end(headers),
        }
    }

    /// For an upstream that quotes a credential which the agent may not see.
    pub fn redact(&self, text: &str) -> String {
        match self {
            Self::Sandbox(door) => door.swap.redact(text),
            Self::Loopback(_) => text.into(),
        }
    }

    /// The longest reply that a plan allows.
    pub fn ceiling(&self) -> Option<u64> {
        match self {
            Self::Sandbox(door) => Some(door.policy.max_output_tokens),
            Self::Loopback(_) => None,
        }
    }

    pub fn allows_overage(&self) -> bool {
        matches!(self, Self::Sandbox(door) if door.policy.allow_overage)
    }

    /// The barrier that requests last went by.
    pub fn barrier(&self) -> Option<Barrier> {
        match self {
            Self::Sandbox(door) => door.barrier.clone(),
            Self::Loopback(door) => locked(&door.last_barrier).clone(),
        }
    }

    /// The command that changes limits, without their owner's name.
    pub fn limit_command(&self) -> &'static str {
        match self {
            Self::Sandbox(_) => "st run limit",
            Self::Loopback(_) => "st limit",
        }
    }
}

impl Sandbox {
    pub fn direct(&self, head: &Parts) -> Result<Target, Refusal> {
        let Self { api, policy, swap, .. } = self;
        let endpoint = api.endpoint(head)?;
        if !swap.accepts(&head.headers) {
            let reason = "the request does not carry this run's credential";
            return Err(Refusal::new(Cause::Credential, reason));
        }
        let agent = api.claim(&head.headers).agent;
        if let Some(agent) = agent.filter(|agent| !locked(&self.admitted).contains(agent)) {
            let reason = format!("subagent {agent} was not admitted to this run");
            return Err(Refusal::new(Cause::Subagent, reason));
        }
        let mut headers = self.passed(&head.headers, api.provider().request_headers);
        headers.insert(swap.name.clone(), swap.outside.clone());
        if let Some(id) = policy.workspace.as_deref().and_then(|id| HeaderValue::try_from(id).ok())
        {
            headers.insert("anthropic-workspace-id", id);
        }
        Ok(Target {
            api: *api,
            endpoint,
            upstream: policy.upstream.clone(),
            headers,
            is_login: policy.subscription,
            barrier: self.barrier.clone(),
        })
    }

    fn passed(&self, headers: &HeaderMap, allowed: &[&str]) -> HeaderMap {
        let listed = |name: &str| {
            allowed
                .iter()
                .any(|entry| name == *entry || (entry.ends_with('-') && name.starts_with(entry)))
        };
        let kept = headers
            .iter()
            .filter(|(name, value)| listed(name.as_str()) && !self.swap.is_in(value.as_bytes()));
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}
