//! When a limit is nearly reached.

use std::time::Duration;

use st_core::run::LimitKind;
use st_core::time::Timestamp;

use super::{BudgetState, Sum};
use crate::prices;

const SHARE: f64 = 0.8;

/// The limits that have had no warning and are due one, each with the words for it.
///
/// A request needs room for its worst case, so under a small limit a refusal can come before 80% is
/// spent. There the warning comes when there is no room for two more like `next`.
pub fn due(state: &BudgetState, running: Duration, next: Sum) -> Vec<(LimitKind, String)> {
    let charged = state.total.charged();
    let is_warned = |kind| state.warnings.iter().any(|warning| warning.limit == kind);
    let words = |kind: LimitKind| {
        let limit = state.limits.get(kind).filter(|it| *it > 0.0 && !is_warned(kind))?;
        let (used, ahead) = match kind {
            LimitKind::Usd => (prices::to_usd(charged.nano_usd), prices::to_usd(next.nano_usd)),
            LimitKind::Tokens => (charged.tokens as f64, next.tokens as f64),
            LimitKind::Minutes => (running.as_secs_f64() / 60.0, 0.0),
            LimitKind::Requests => (state.total.forwarded as f64, 0.0),
            LimitKind::Quota => (state.budget().used(kind, Timestamp(0))?, 0.0),
        };
        let said = format!("{} of the limit of {} is used", kind.figure(used), kind.show(limit));
        if used / limit >= SHARE {
            Some((kind, said))
        } else {
            let more = format!("{said}, and one request needs room for {}", kind.figure(ahead));
            (used + 2.0 * ahead > limit).then_some((kind, more))
        }
    };
    LimitKind::ALL.into_iter().filter_map(words).collect()
}
