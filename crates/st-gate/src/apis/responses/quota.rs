//! The headers in which ChatGPT's backend gives Codex's windows.

use hyper::{HeaderMap, StatusCode};
use st_core::label;
use st_core::run::{QuotaReading, QuotaWindow};
use st_core::time::Timestamp;

use super::ACCOUNT_HEADER;
use crate::apis::{Exchange, Reading, missing_header, optional_header, reset_time};

/// Which window is the primary differs by plan, so each goes by its length.
const SHORT_WINDOW_MINUTES: u64 = 24 * 60;
const WINDOWS: [&str; 2] = ["x-codex-primary", "x-codex-secondary"];

pub fn is_present(headers: &HeaderMap) -> bool {
    headers.keys().any(|name| WINDOWS.iter().any(|window| name.as_str().starts_with(window)))
}

pub fn parse(exchange: &Exchange, at: Timestamp) -> Result<Reading, String> {
    let headers = exchange.answered;
    if !is_present(headers) {
        return Err(missing_header("x-codex-primary-used-percent"));
    }
    let [mut five_hour, mut seven_day] = [None::<QuotaWindow>; 2];
    for window in WINDOWS {
        let name = |suffix: &str| format!("{window}-{suffix}");
        let (used, length, reset) =
            (name("used-percent"), name("window-minutes"), name("reset-at"));
        let percent = |text: &str| text.parse().ok().filter(|it| (0.0..=1000.0).contains(it));
        let percent: Option<f64> = optional_header(headers, &used, percent)?;
        let minutes = optional_header(headers, &length, |text| text.parse::<u64>().ok())?;
        let (percent, minutes) = match (percent, minutes) {
            // A plan with one window sends the other as zeros.
            (None | Some(0.0), None | Some(0)) => continue,
            (Some(percent), Some(minutes)) => (percent, minutes),
            (None, _) => return Err(missing_header(&used)),
            (_, None) => return Err(missing_header(&length)),
        };
        let resets = optional_header(headers, &reset, |text| reset_time(text, at))?;
        let resets = resets.ok_or_else(|| missing_header(&reset))?;
        let slot = if minutes <= SHORT_WINDOW_MINUTES { &mut five_hour } else { &mut seven_day };
        if slot.is_none_or(|other| other.percent < percent) {
            *slot = Some(QuotaWindow { percent, resets });
        }
    }
    let account = exchange.asked.get(ACCOUNT_HEADER).and_then(|it| label::plain(it.to_str().ok()?));
    let is_full = [five_hour, seven_day].iter().flatten().any(|window| window.percent >= 100.0);
    let has_credits = headers.get("x-codex-credits-has-credits");
    let has_credits = has_credits.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"true"));
    let is_stopped = is_full && exchange.status == StatusCode::TOO_MANY_REQUESTS;
    let overage = is_full && has_credits && !is_stopped;
    let quota = QuotaReading {
        at,
        organization: account.ok_or("the request names no ChatGPT account")?.into(),
        ordinary_usage: !is_stopped && !overage,
        overage,
        five_hour,
        seven_day,
        resets: None,
    };
    Ok(Reading { quota, is_for_model: false })
}
