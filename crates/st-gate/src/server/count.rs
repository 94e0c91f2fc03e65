//! Asking the provider how long a prompt is, when going by its bytes would leave no room for it.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::Method;
use serde_json::Value;

use super::admission::{self, Asking};
use super::screen::Screened;
use super::{Shared, forward, locked};
use crate::ledger::{Claim, Endpoint};

/// A count could save too little of a smaller guess.
const WORTH_COUNTING: u64 = 8192;
/// Providers call their counts estimates.
const MARGIN_PERCENT: u64 = 2;
const MARGIN_TOKENS: u64 = 1024;
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REPLY: usize = 64 << 10;

/// st makes no request of its own with a subscription's token.
pub async fn tighten(shared: &Arc<Shared>, screened: &mut Screened) {
    let Screened { target, worst, guessed, bounded, .. } = &*screened;
    let is_worth_it = target.endpoint == Endpoint::Messages
        && !target.is_login
        && *guessed >= WORTH_COUNTING
        && !bounded.facts.prompt.is_trimmed
        && worst.is_squeezed(locked(&shared.durable).state());
    if is_worth_it
        && let Ok(Some(count)) = tokio::time::timeout(TIMEOUT, count(shared, screened)).await
    {
        let margin = count / 100 * MARGIN_PERCENT + MARGIN_TOKENS;
        screened.worst.prompt = screened.worst.prompt.min(count.saturating_add(margin));
        screened.is_unmeasured = false;
    }
}

async fn count(shared: &Arc<Shared>, screened: &Screened) -> Option<u64> {
    let Screened { head, body, target, claim, bounded, .. } = screened;
    let counting = target.api.counting(head, &body.bytes)?;
    let url = format!("{}{}", target.upstream, counting.path);
    let request = forward::request(Method::POST, &url, &target.headers, counting.body.into())?;
    let claim = &Claim { class: Some("auxiliary".into()), ..claim.clone() };
    let asking = Asking { model: &bounded.model, claim, worst: None, barrier: None };
    let mut reservation = admission::admit(shared, &asking).await.ok()?;
    reservation.settlement = forward::FREE;
    let reply = shared.client.request(request).await.ok().filter(|it| it.status().is_success())?;
    let reply = Limited::new(reply.into_body(), MAX_REPLY).collect().await.ok()?.to_bytes();
    serde_json::from_slice::<Value>(&reply).ok()?[counting.field]
        .as_u64()
        .filter(|count| *count > 0)
}
