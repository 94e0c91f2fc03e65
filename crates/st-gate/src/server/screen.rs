//! The checks that a request must pass before it may ask for budget, and its worst case.

use std::io::Read;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::CONTENT_ENCODING;
use hyper::http::request::Parts;
use st_core::run::LimitKind;
use tokio::sync::OwnedSemaphorePermit;

use super::door::{Door, Target};
use super::{Shared, locked};
use crate::apis::{Bounded, Ceiling};
use crate::budget::{Reply, Worst};
use crate::ledger::{Cause, Claim, Endpoint, Refusal};
use crate::prices::{self, Extras};

/// A larger request is refused. Providers take none either.
const MAX_BODY: u32 = 32 << 20;
/// Request bodies in memory at once. Further ones wait unread.
pub const MAX_BODIES: usize = 8 * MAX_BODY as usize;
/// These stand in for the figures of a model that is not in the price table.
const LARGEST_CONTEXT: u64 = 1_050_000;
const LARGEST_OUTPUT: u64 = 128_000;
/// The ceiling that a request with none is given under a limit, if its model writes that much.
const INSERTED_CEILING: u64 = 64_000;
const UNKNOWN_MODELS_CEILING: u64 = 32_000;

pub struct Upload {
    pub bytes: Bytes,
    _memory: OwnedSemaphorePermit,
}

pub struct Screened {
    pub head: Parts,
    pub body: Upload,
    pub target: Target,
    pub claim: Claim,
    pub bounded: Bounded,
    pub worst: Worst,
    /// How many of the prompt's tokens are there for want of a count.
    pub guessed: u64,
    /// Nothing but the model's context bounds its prompt.
    pub is_unmeasured: bool,
    /// The request already keeps to `worst.reply.most`, or nothing depends on its doing so.
    pub has_ceiling: bool,
}

/// Reads all of it, even of one that is too large: a client that is cut off mid-upload sees no
/// refusal, and sends it all again.
pub async fn receive(shared: &Shared, head: &Parts, mut body: Incoming) -> Result<Upload, Refusal> {
    let is_packed = head.headers.get(CONTENT_ENCODING).is_some_and(|coding| coding == "zstd");
    let declared = body.size_hint().upper().filter(|_| !is_packed);
    let size = declared.map_or(MAX_BODY, |size| size.min(MAX_BODY.into()) as u32);
    let incomplete = || Refusal::new(Cause::Shape, "the request is incomplete");
    let memory = shared.memory.clone().acquire_many_owned(size).await.map_err(|_| incomplete())?;
    let mut bytes = Vec::with_capacity(declared.map_or(0, |_| size as usize));
    while let Some(frame) = body.frame().await {
        if let Some(data) = frame.map_err(|_| incomplete())?.data_ref()
            && bytes.len() <= MAX_BODY as usize
        {
            bytes.extend_from_slice(data);
        }
    }
    // Codex and Pi compress what they send to ChatGPT's backend, which takes it plain too.
    if is_packed && bytes.len() <= MAX_BODY as usize {
        let packed = std::mem::take(&mut bytes);
        let decoder =
            ruzstd::decoding::StreamingDecoder::new(&packed[..]).map_err(|_| incomplete())?;
        decoder.take(u64::from(MAX_BODY) + 1).read_to_end(&mut bytes).map_err(|_| incomplete())?;
    }
    if bytes.len() > MAX_BODY as usize {
        let reason = format!("the request is larger than {} MiB", MAX_BODY >> 20);
        return Err(Refusal::new(Cause::Size, reason));
    }
    Ok(Upload { bytes: bytes.into(), _memory: memory })
}

pub fn screen(
    shared: &Shared,
    head: Parts,
    body: Upload,
    mut target: Target,
) -> Result<Screened, Refusal> {
    let bounded = target.api.inspect(target.endpoint, &head, &body.bytes)?;
    let Bounded { model, facts, .. } = &bounded;
    let listed = shared.door.price(model)?;
    let bound = locked(&shared.prompts).bound(model, &facts.prompt);
    let durable = locked(&shared.durable);
    let state = durable.state();
    let mut claim = target.api.claim(&head.headers);
    match &shared.door {
        Door::Sandbox(_) => {
            if let Some((_, place)) =
                facts.echoes.iter().find(|(name, _)| !state.echoes.contains(name))
            {
                return Err(Refusal::new(
                    Cause::Shape,
                    format!("the request field {place} is not allowed"),
                ));
            }
        }
        // Its conversation may have begun elsewhere, so any field of the model's messages passes.
        Door::Loopback(door) => {
            claim.class = claim.class.or((!facts.has_tools).then(|| "toolless".into()));
            if state.limits.max_quota.is_some() {
                target.barrier = Some(door.barrier_for(&target)?);
            }
        }
    }

    let context = listed.as_ref().map_or(LARGEST_CONTEXT, |price| price.context_tokens);
    let prompt = bound.map_or(context, |bound| match listed {
        Some(_) => bound.tokens.min(context),
        None => bound.tokens,
    });
    let longest = listed.as_ref().and_then(|price| price.output_tokens);
    let inserted = longest.map_or(UNKNOWN_MODELS_CEILING, |longest| longest.min(INSERTED_CEILING));
    let (longest, asked) = (longest.unwrap_or(LARGEST_OUTPUT), facts.ceiling());
    let most = asked.unwrap_or(if state.weighs() { inserted } else { longest });
    // Not every agent can be told its plan's ceiling.
    let planned = shared.door.ceiling().filter(|planned| *planned < asked.unwrap_or(longest));
    let most = planned.map_or(most, |planned| planned.min(most));
    let reply = match bounded.ceiling {
        Ceiling::AtLeast(floor) => Reply::new(floor, most, 0),
        Ceiling::BesidesReasoning(budget) => Reply::new(0, most, budget.unwrap_or(longest)),
        Ceiling::TheModels => Reply::new(longest, longest, 0),
    };
    let has_ceiling = (planned.is_none() && (asked.is_some() || !state.weighs()))
        || bounded.ceiling == Ceiling::TheModels;
    let extras =
        Extras { hour_cache: facts.hour_cache, surcharge_percent: bounded.surcharge_percent };
    let price = listed.filter(|_| facts.unpriced_option.is_none());
    if price.is_none() && target.endpoint == Endpoint::Messages && state.limits.max_usd.is_some() {
        return Err(unpriced(&shared.door, &bounded));
    }
    let guessed = prompt.saturating_sub(bound.map_or(0, |bound| bound.counted));
    let worst = Worst { prompt, reply, price, extras };
    let is_unmeasured = bound.is_none();
    Ok(Screened { head, body, target, claim, bounded, worst, guessed, is_unmeasured, has_ceiling })
}

impl Screened {
    /// Adds why the request needs so much room, where that is far more than it is likely to use.
    pub fn explain(&self, mut refusal: Refusal) -> Refusal {
        if matches!(refusal.limit, Some(LimitKind::Usd | LimitKind::Tokens)) {
            if self.is_unmeasured {
                refusal.reason +=
                    ", as it has a PDF or the like that could fill the model's context";
            } else if self.bounded.ceiling == Ceiling::TheModels {
                refusal.reason += ", as a ChatGPT login takes no limit on a reply's length";
            }
        }
        refusal
    }
}

fn unpriced(door: &Door, Bounded { model, facts, .. }: &Bounded) -> Refusal {
    let (what, cure) = match (facts.unpriced_option, door) {
        (Some(field), _) => (format!("the request field {field}"), String::new()),
        (None, Door::Sandbox(_)) => (format!("the model {model}"), String::new()),
        (None, Door::Loopback(door)) => {
            let file = prices::override_file(&door.dirs);
            (format!("the model {model}"), format!("; add its price to {}", file.display()))
        }
    };
    Refusal::new(
        Cause::Unpriced,
        format!("{what} has no known price, and there is a dollar limit{cure}"),
    )
}
