//! The undocumented headers that give a subscription's quota.

use hyper::HeaderMap;
use st_core::label;
use st_core::run::{QuotaReading, QuotaWindow};
use st_core::time::Timestamp;

use crate::apis::{Reading, missing_header as missing, optional_header as optional, reset_time};

const PREFIX: &str = "anthropic-ratelimit-unified-";
const ORGANIZATION: &str = "anthropic-organization-id";
/// A higher utilization is malformed: most likely the scale has changed from 0-1 to 0-100.
const MAX_UTILIZATION: f64 = 10.0;

pub fn is_present(headers: &HeaderMap) -> bool {
    headers.keys().any(|name| name.as_str().starts_with(PREFIX))
}

/// The reading, or what is wrong with it.
pub fn parse(headers: &HeaderMap, at: Timestamp) -> Result<Reading, String> {
    let name = |suffix: &str| format!("{PREFIX}{suffix}");
    let word = |suffix, words: &[(&str, bool)]| {
        optional(headers, &name(suffix), |text| {
            words.iter().find(|word| word.0 == text).map(|word| word.1)
        })
    };
    let verdicts = [("allowed", true), ("allowed_warning", true), ("rejected", false)];
    let time = |text: &str| reset_time(text, at);
    let allowed = word("status", &verdicts)?.ok_or_else(|| missing(&name("status")))?;
    let overage = word("overage-in-use", &[("true", true), ("false", false)])? == Some(true)
        || (!allowed && word("overage-status", &verdicts)? == Some(true))
        || headers
            .get(name("representative-claim"))
            .is_some_and(|claim| allowed && claim == "overage");
    let ordinary_usage = allowed && !overage;
    let window = |span: &str| {
        let (used, reset) = (name(&format!("{span}-utilization")), name(&format!("{span}-reset")));
        let share = |text: &str| {
            text.parse::<f64>().ok().filter(|share| (0.0..=MAX_UTILIZATION).contains(share))
        };
        match (optional(headers, &used, share)?, optional(headers, &reset, time)?) {
            // Rounded, or 0.57 would be just under 57%.
            (Some(share), Some(resets)) => {
                Ok(Some(QuotaWindow { percent: (share * 1e6).round() / 1e4, resets }))
            }
            (None, None) => Ok(None),
            _ if !ordinary_usage => Ok(None),
            (None, _) => Err(missing(&used)),
            (_, None) => Err(missing(&reset)),
        }
    };
    let identifier = |text: &str| label::plain(text).map(str::to_owned);
    let quota = QuotaReading {
        at,
        organization: optional(headers, ORGANIZATION, identifier)?
            .ok_or_else(|| missing(ORGANIZATION))?,
        ordinary_usage,
        overage,
        five_hour: window("5h")?,
        seven_day: window("7d")?,
        resets: optional(headers, &name("reset"), time)?,
    };
    // A model can have a weekly window of its own, such as `7d_oi` or `seven_day_opus`.
    let claim = headers.get(name("representative-claim")).and_then(|claim| claim.to_str().ok());
    let names_a_model = claim.is_some_and(|claim| claim.starts_with("seven_day_"))
        || word("7d_oi-status", &verdicts)? == Some(false)
        || window("7d_oi").is_ok_and(|window| window.is_some_and(|it| it.percent >= 100.0));
    let has_room = [quota.five_hour, quota.seven_day].iter().flatten().all(|it| it.percent < 100.0);
    Ok(Reading { is_for_model: !ordinary_usage && names_a_model && has_room, quota })
}
