//! What a reading of an account's quota permits, and for how long.

use std::time::Duration;

use st_core::run::{LimitKind, QuotaReading, QuotaWindow};
use st_core::time::Timestamp;

use crate::ledger::Refusal;

/// An older reading opens nothing.
pub const FRESH_FOR: Duration = Duration::from_secs(60);

/// A verdict that names a later reset, such as the month's end, is asked for again after this long:
/// a window may have reset meanwhile.
const VERDICT_HOLDS_FOR: Duration = Duration::from_secs(5 * 3600);

fn windows(reading: &QuotaReading) -> impl Iterator<Item = (&'static str, QuotaWindow)> {
    let named = [("five-hour", reading.five_hour), ("seven-day", reading.seven_day)];
    named.into_iter().filter_map(|(name, window)| Some((name, window?)))
}

pub fn is_recent(at: Timestamp, now: Timestamp) -> bool {
    at <= now && now.since(at) < FRESH_FOR
}

pub fn is_fresh(reading: &QuotaReading, now: Timestamp) -> bool {
    is_recent(reading.at, now)
        && reading.resets.is_none_or(|resets| resets > now)
        && windows(reading).all(|(_, window)| window.resets > now)
}

/// Two readings whose requests overlapped may be in either order, so the worse of each part stands.
pub fn worse(old: &QuotaReading, new: &QuotaReading) -> QuotaReading {
    let higher = |old: Option<QuotaWindow>, new: Option<QuotaWindow>| match (old, new) {
        (Some(old), Some(new)) if (old.resets, old.percent) > (new.resets, new.percent) => {
            Some(old)
        }
        _ => new.or(old),
    };
    let verdict = if new.ordinary_usage && !old.ordinary_usage { old } else { new };
    QuotaReading {
        at: new.at,
        five_hour: higher(old.five_hour, new.five_hour),
        seven_day: higher(old.seven_day, new.seven_day),
        ..verdict.clone()
    }
}

/// What one run accepts of its account.
#[derive(Clone, Copy)]
pub struct Terms {
    pub max_quota: Option<f64>,
    pub allow_overage: bool,
}

impl Terms {
    /// Why `reading` closes the gate now. That outlasts its freshness, up to the reset it names.
    pub fn objection(self, reading: &QuotaReading, now: Timestamp) -> Option<Refusal> {
        let closed = |reason, needed| Some(Refusal::at_limit(LimitKind::Quota, reason, needed));
        let full = |limit: f64| {
            let full = windows(reading)
                .filter(|(_, window)| window.resets > now && window.percent >= limit);
            full.max_by_key(|(_, window)| window.resets)
        };
        let resets = reading.resets.or(full(100.0).map(|(_, window)| window.resets));
        let resets = resets.map(|resets| resets.min(reading.at.plus(VERDICT_HOLDS_FOR)));
        if !reading.ordinary_usage && resets.map_or(is_fresh(reading, now), |resets| resets > now) {
            let until = resets.map_or(String::new(), |resets| format!(" until {resets}"));
            if !reading.overage {
                return closed(
                    format!("the provider permits this account no more usage{until}"),
                    None,
                );
            } else if !self.allow_overage {
                return closed(
                    format!(
                        "the account is on paid overage{until}, and the plan has no --allow-overage"
                    ),
                    None,
                );
            } else if self.max_quota.is_some() && windows(reading).count() < 2 {
                return closed(
                    format!("the account is on paid overage{until}, which is past --max-quota"),
                    Some(101.0),
                );
            }
        }
        if self.max_quota.is_some() && windows(reading).count() == 0 && is_fresh(reading, now) {
            let reason = "the provider's reply gives no window, so --max-quota cannot be kept";
            return closed(reason.into(), Some(101.0));
        }
        // Past a full window, the next request would be paid for.
        let limit = self.max_quota.or((!self.allow_overage).then_some(100.0))?;
        let (name, QuotaWindow { percent, resets }) = full(limit)?;
        let highest = windows(reading).map(|(_, window)| window.percent).fold(percent, f64::max);
        closed(
            format!("the account's {name} window is at {percent}% (limit {limit}%) until {resets}"),
            (highest < 100.0 || self.allow_overage).then_some(highest.floor() + 1.0),
        )
    }
}
