//! A budget's limits and spend, as scripts and the phone see them.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::time::Timestamp;

/// What all that concerns a contained run says on Windows.
pub const NEEDS_LINUX: &str = "contained runs need Linux; install st in WSL 2 and run it there";

/// The largest limit: every count up to it is exact in JSON, and dollars fit in nanodollars.
const MAX_COUNT: u64 = 1 << 53;
const MAX_USD: f64 = 1e9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Run {
    /// The `run_id` or the `budget_id` of its terminal.
    pub id: String,
    /// Null when the ledger cannot be read; `error` then says why.
    pub budget: Option<Budget>,
    pub error: Option<String>,
    pub subagents: Vec<RunSubagent>,
    /// Null until someone has looked at whether it stopped.
    pub stop: Option<RunStop>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct RunSubagent {
    pub id: String,
    pub kind: Option<String>,
    /// Null for a child of the root.
    pub parent: Option<String>,
    pub clone: Option<String>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub requests: u64,
    /// Null when one of its requests has no usage figures.
    pub tokens: Option<u64>,
}

/// A stop receipt in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct RunStop {
    /// `stopped` or `stop-unconfirmed`.
    pub status: String,
    pub at: Timestamp,
    /// What the second look found.
    pub detail: String,
}

/// What the gate has let through so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Budget {
    pub limits: Limits,
    /// Requests sent to the provider, those in flight included.
    pub forwarded: u64,
    pub refused: u64,
    pub in_flight: u64,
    /// Requests that ended with no usage figures.
    pub unknown: u64,
    /// What the provider has reported.
    pub settled: Amount,
    /// The worst case of the requests in flight and of the unknown ones. Limits count it too.
    pub reserved: Amount,
    /// `max_minutes` counts from here.
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub quota: Quota,
    /// The refusal that the run is waiting on its owner for.
    #[serde(rename = "hold")]
    pub limit_reached: Option<LimitReached>,
    /// The latest limit to be nearly reached, until that limit is changed.
    #[serde(default)]
    pub warning: Option<LimitWarning>,
    pub subagents: Vec<SubagentSpend>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct LimitWarning {
    /// Differs for each warning of one budget.
    pub number: u64,
    pub limit: LimitKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Amount {
    pub tokens: u64,
    /// Null when some of it has no price.
    pub usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct SubagentSpend {
    pub id: String,
    pub requests: u64,
    pub tokens: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct LimitReached {
    /// Differs for each time that one run reaches a limit.
    pub number: u64,
    pub since: Timestamp,
    pub limit: LimitKind,
    pub reason: String,
    /// The lowest limit that would have let the request through. Null when raising is no cure.
    pub needed: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Quota {
    /// The run uses an API key.
    NotApplicable,
    Unknown {
        reason: String,
    },
    Read(QuotaReading),
}

/// The provider's word on a subscription, from the headers of one reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct QuotaReading {
    pub at: Timestamp,
    /// The finest identity that replies give: not a person or a seat.
    pub organization: String,
    /// Usage included in the subscription is permitted.
    pub ordinary_usage: bool,
    /// Requests are being served as paid overage.
    pub overage: bool,
    /// The provider may leave either window out.
    pub five_hour: Option<QuotaWindow>,
    pub seven_day: Option<QuotaWindow>,
    /// When the provider's present verdict lapses.
    pub resets: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct QuotaWindow {
    /// Can pass 100.
    pub percent: f64,
    pub resets: Timestamp,
}

/// Null means no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Limits {
    pub max_requests: Option<u64>,
    pub max_tokens: Option<u64>,
    pub max_usd: Option<f64>,
    pub max_minutes: Option<u64>,
    /// Percent of either subscription window.
    pub max_quota: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum LimitKind {
    Requests,
    Tokens,
    Usd,
    Minutes,
    Quota,
}

/// What the owner asks of a run's limits. Those not named stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct LimitChange {
    pub set: Limits,
    pub remove: Vec<LimitKind>,
    /// Let one request go to fetch a new quota reading.
    pub recheck_quota: bool,
}

impl LimitKind {
    pub const ALL: [Self; 5] =
        [Self::Requests, Self::Tokens, Self::Usd, Self::Minutes, Self::Quota];

    /// As in its flag, `--max-NAME`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Requests => "requests",
            Self::Tokens => "tokens",
            Self::Usd => "usd",
            Self::Minutes => "minutes",
            Self::Quota => "quota",
        }
    }

    pub fn figure(self, value: f64) -> String {
        match self {
            Self::Usd => dollars(value),
            Self::Quota => format!("{value}%"),
            _ => count(value as u64),
        }
    }

    /// `value` with its unit.
    pub fn show(self, value: f64) -> String {
        let figure = self.figure(value);
        match self {
            Self::Usd => figure,
            Self::Quota => format!("{figure} of quota"),
            _ if value == 1.0 => format!("1 {}", self.name().trim_end_matches('s')),
            _ => format!("{figure} {}", self.name()),
        }
    }
}

impl Budget {
    /// What counts against a limit, reservations included. `None` when that is unknown.
    pub fn used(&self, kind: LimitKind, now: Timestamp) -> Option<f64> {
        match (kind, &self.quota) {
            (LimitKind::Requests, _) => Some(self.forwarded as f64),
            (LimitKind::Tokens, _) => {
                Some(self.settled.tokens as f64 + self.reserved.tokens as f64)
            }
            (LimitKind::Usd, _) => Some(self.settled.usd? + self.reserved.usd?),
            (LimitKind::Minutes, _) => {
                let end = self.ended.unwrap_or(now);
                Some((end.since(self.started.unwrap_or(end)).as_secs() / 60) as f64)
            }
            (LimitKind::Quota, Quota::Read(reading)) => {
                let windows = [reading.five_hour, reading.seven_day].into_iter().flatten();
                windows.map(|window| window.percent).reduce(f64::max)
            }
            (LimitKind::Quota, _) => None,
        }
    }
}

/// With a comma between thousands.
pub fn count(number: u64) -> String {
    match (number / 1000, number % 1000) {
        (0, units) => units.to_string(),
        (thousands, units) => format!("{},{units:03}", count(thousands)),
    }
}

/// Cents, or more digits where cents would hide a small sum.
pub fn dollars(usd: f64) -> String {
    let digits = format!("{usd:.*}", if usd < 1.0 { 6 } else { 2 });
    let cents = digits.find('.').map_or(digits.len(), |point| point + 3);
    format!("${}", &digits[..digits.trim_end_matches('0').len().max(cents)])
}

impl Limits {
    pub fn get(&self, kind: LimitKind) -> Option<f64> {
        match kind {
            LimitKind::Requests => self.max_requests.map(|count| count as f64),
            LimitKind::Tokens => self.max_tokens.map(|count| count as f64),
            LimitKind::Usd => self.max_usd,
            LimitKind::Minutes => self.max_minutes.map(|count| count as f64),
            LimitKind::Quota => self.max_quota,
        }
    }

    /// Names the first limit that is out of range.
    pub fn check(&self) -> Result<(), String> {
        LimitKind::ALL.into_iter().try_for_each(|kind| {
            let most = match kind {
                LimitKind::Usd => MAX_USD,
                LimitKind::Quota => 100.0,
                _ => MAX_COUNT as f64,
            };
            match self.get(kind) {
                Some(value) if !(0.0..=most).contains(&value) => {
                    Err(format!("--max-{} must be from 0 to {most}, not {value}", kind.name()))
                }
                _ => Ok(()),
            }
        })
    }

    pub fn changed(&self, change: &LimitChange) -> Self {
        let kept = |kind| !change.remove.contains(&kind);
        let set = change.set;
        Self {
            max_requests: set
                .max_requests
                .or(self.max_requests.filter(|_| kept(LimitKind::Requests))),
            max_tokens: set.max_tokens.or(self.max_tokens.filter(|_| kept(LimitKind::Tokens))),
            max_usd: set.max_usd.or(self.max_usd.filter(|_| kept(LimitKind::Usd))),
            max_minutes: set.max_minutes.or(self.max_minutes.filter(|_| kept(LimitKind::Minutes))),
            max_quota: set.max_quota.or(self.max_quota.filter(|_| kept(LimitKind::Quota))),
        }
    }

    /// Whether `next` raises or removes this limit.
    pub fn is_raised_by(&self, next: &Self, kind: LimitKind) -> bool {
        self.get(kind).is_some_and(|old| next.get(kind).is_none_or(|new| new > old))
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = LimitKind::ALL.map(|kind| self.get(kind).map(|value| kind.show(value)));
        let shown: Vec<String> = shown.into_iter().flatten().collect();
        f.pad(&if shown.is_empty() { "none".into() } else { shown.join(", ") })
    }
}

/// The provider's four counters, which do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_read_input_tokens)
            .saturating_add(self.cache_creation_input_tokens)
    }

    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output_tokens)
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (read, written) = (self.cache_read_input_tokens, self.cache_creation_input_tokens);
        let [input, output, read, written] =
            [self.input_tokens, self.output_tokens, read, written].map(count);
        write!(f, "input {input}, output {output}, cache read {read}, cache write {written}")
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        for (sum, more) in [
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.cache_read_input_tokens, other.cache_read_input_tokens),
            (&mut self.cache_creation_input_tokens, other.cache_creation_input_tokens),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_sums_keep_their_digits() {
        assert_eq!(
            [5.0, 0.5, 0.00123, 12.345_9].map(dollars),
            ["$5.00", "$0.50", "$0.00123", "$12.35"]
        );
    }

    #[test]
    fn a_limit_that_is_no_number_or_out_of_range_is_named() {
        for usd in [f64::NAN, f64::INFINITY, -1.0] {
            let limits = Limits { max_usd: Some(usd), ..Limits::default() };
            assert!(limits.check().unwrap_err().starts_with("--max-usd"));
        }
        assert!(Limits { max_quota: Some(101.0), ..Limits::default() }.check().is_err());
    }
}
