//! The ledger's lines. None has room for a prompt, a reply or a credential.

use serde::{Deserialize, Serialize};
use st_core::run::{LimitKind, Limits, Quota, Usage};
use st_core::time::Timestamp;

use crate::prices::NanoUsd;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub at: Timestamp,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Entry {
    /// Always the first line.
    Ledger {
        version: u32,
        limits: Limits,
        subscription: bool,
    },
    Opened,
    Reserved {
        n: u64,
        #[serde(flatten)]
        priced: PricedRequest,
    },
    Settled {
        n: u64,
        #[serde(flatten)]
        settlement: Settlement,
    },
    Refused {
        #[serde(flatten)]
        claim: Claim,
        #[serde(flatten)]
        refusal: Refusal,
    },
    Limits {
        by: String,
        from: Limits,
        to: Limits,
    },
    Quota {
        quota: Quota,
    },
    QuotaRecheck {
        by: String,
    },
    /// A limit is nearly reached.
    Warned {
        limit: LimitKind,
        reason: String,
    },
    /// The provider sent a field of this name in a message, so the agent may send it back.
    Echo {
        field: String,
    },
    Closed {
        /// All refusals so far, those too many to list included.
        refused: u64,
    },
    /// From a later st.
    #[serde(other)]
    Other,
}

/// Who a request says it is from. Anything in the sandbox can say the same, so no limit uses it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// `None` for the root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// `main`, `subagent`, `auxiliary` or `compaction`, or `toolless` where the agent does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
}

/// A request and its worst case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PricedRequest {
    pub endpoint: Endpoint,
    pub model: String,
    #[serde(flatten)]
    pub claim: Claim,
    pub tokens: u64,
    /// `None` when it has no price.
    pub nano_usd: Option<NanoUsd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    Messages,
    /// Free, and its replies carry no quota.
    CountTokens,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Settlement {
    /// The provider's own figures replace the reservation.
    Answered {
        usage: Usage,
        nano_usd: Option<NanoUsd>,
        /// SHA-256 of the provider's message id.
        message: Option<String>,
    },
    /// The provider said that it did not run the request.
    Rejected { status: u16 },
    /// No byte of it left this machine.
    Unsent,
    /// It keeps its reservation, or `kept` where the reply showed that it used no more than that.
    Unknown {
        why: String,
        message: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        kept: Option<Kept>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    pub tokens: u64,
    pub nano_usd: Option<NanoUsd>,
}

impl Settlement {
    pub fn unknown(why: impl Into<String>) -> Self {
        Self::Unknown { why: why.into(), message: None, kept: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub cause: Cause,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<LimitKind>,
    /// The lowest value of `limit` that would have let the request through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Credential,
    Path,
    Shape,
    Size,
    Model,
    Subagent,
    Unpriced,
    Limit,
    Ledger,
    #[serde(other)]
    Other,
}

impl Refusal {
    pub fn new(cause: Cause, reason: impl Into<String>) -> Self {
        Self { cause, reason: reason.into(), limit: None, needed: None }
    }

    pub fn at_limit(limit: LimitKind, reason: String, needed: Option<f64>) -> Self {
        Self { cause: Cause::Limit, reason, limit: Some(limit), needed }
    }
}

impl Claim {
    /// A title or a summary: when it is refused, the turn goes on.
    pub fn is_auxiliary(&self) -> bool {
        self.class.as_deref() == Some("auxiliary")
    }

    /// It may be a title, so its getting through does not show that the turn has.
    pub fn may_be_auxiliary(&self) -> bool {
        self.is_auxiliary() || self.class.as_deref() == Some("toolless")
    }
}
