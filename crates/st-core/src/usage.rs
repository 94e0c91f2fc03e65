//! What agents have spent, by their own transcripts, as scripts and the phone see it.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::agent::AgentKind;
use crate::run::Usage;
use crate::time::Timestamp;

const HOUR: u32 = 60;
const DAY: u32 = 24 * HOUR;

/// What `st usage --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct UsageReport {
    pub by: Grouping,
    /// The time zone that days begin and end in.
    pub time_zone: String,
    /// Days oldest first, and anything else dearest first.
    pub rows: Vec<UsageRow>,
    pub total: UsageSum,
    pub subscriptions: Vec<SubscriptionUsage>,
    /// Always false: transcripts at list prices are not the bill.
    pub authoritative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    Day,
    Agent,
    Model,
    Project,
    Session,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct UsageRow {
    pub key: String,
    #[serde(flatten)]
    pub sum: UsageSum,
    pub agents: Vec<AgentKind>,
    /// Of a session: the directory that it began in.
    pub project: Option<String>,
    /// When its latest request was made.
    pub last: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct UsageSum {
    pub usage: Usage,
    pub requests: u64,
    /// Null when a price is missing.
    pub usd: Option<f64>,
    /// The part that has a price.
    pub priced_usd: f64,
    /// What these figures leave out.
    pub unknown: Vec<String>,
}

/// One agent's present conversation, with its subagents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct AgentUsage {
    /// Null when a price is missing.
    pub usd: Option<f64>,
    /// The part that has a price.
    pub priced_usd: f64,
    pub tokens: u64,
    /// Nothing is known to be left out.
    pub complete: bool,
    /// Where the cost and the tokens come from.
    pub source: UsageSource,
    pub model: Option<String>,
    /// Null before the first reply, and from a compaction until the next.
    pub context: Option<ContextUse>,
    /// The window of its subscription that is used up.
    pub limit: Option<UsageWindow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum UsageSource {
    Transcripts,
    Ledger,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ContextUse {
    /// The latest request's prompt and reply.
    pub tokens: u64,
    /// Null unless the agent itself names one. It may use far less than its model takes.
    pub window: Option<u64>,
}

/// What an agent last reported of its subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct SubscriptionUsage {
    pub agent: AgentKind,
    /// The directory of the account's transcripts. Null for the usual one.
    pub account: Option<String>,
    /// Set for a limit that covers only some models.
    pub name: Option<String>,
    pub at: Timestamp,
    /// Shortest first.
    pub windows: Vec<UsageWindow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct UsageWindow {
    pub minutes: Option<u32>,
    pub percent: f64,
    pub resets: Timestamp,
}

/// In cents. A `+` says that there is more, and a sum of which nothing has a price is unknown.
pub fn cost_text(priced_usd: f64, is_whole: bool) -> String {
    match (priced_usd, is_whole) {
        (..=0.0, false) => "unknown".into(),
        (..=0.0, true) => "$0.00".into(),
        (..0.005, true) => "<$0.01".into(),
        (usd, _) => format!("${usd:.2}{}", if is_whole { "" } else { "+" }),
    }
}

/// In at most five characters, such as `84k` or `12.5M`.
pub fn short_count(count: u64) -> String {
    let (unit, suffix) = match count {
        ..1_000 => return count.to_string(),
        1_000..999_500 => (1e3, 'k'),
        999_500..999_500_000 => (1e6, 'M'),
        _ => (1e9, 'B'),
    };
    let value = count as f64 / unit;
    format!("{}{suffix}", format!("{value:.*}", usize::from(value < 100.0)).trim_end_matches(".0"))
}

impl UsageSum {
    pub fn cost_text(&self) -> String {
        cost_text(self.priced_usd, self.unknown.is_empty())
    }
}

impl AgentUsage {
    pub fn cost_text(&self) -> String {
        cost_text(self.priced_usd, self.complete)
    }

    /// `42%`, or `84k` tokens where the window is not known.
    pub fn context_text(&self) -> String {
        match self.context {
            None => "-".into(),
            Some(ContextUse { tokens, window: None | Some(0) }) => short_count(tokens),
            Some(ContextUse { tokens, window: Some(window) }) => {
                format!("{}%", (tokens as f64 / window as f64 * 100.0).round())
            }
        }
    }

    pub fn limit_text(&self, now: Timestamp, zone: &TimeZone) -> Option<String> {
        let limit = self.limit.filter(|limit| limit.resets > now)?;
        Some(format!("limit reached, {}", limit.reset_text(now, zone)))
    }
}

impl SubscriptionUsage {
    /// Of the windows that are used up, the one that resets last.
    pub fn limit(&self) -> Option<UsageWindow> {
        let full = self.windows.iter().filter(|window| window.percent >= 100.0);
        full.max_by_key(|window| window.resets).copied()
    }

    /// Without the windows that have reset, of which nothing is known. `None` if that is all of them.
    pub fn current(mut self, now: Timestamp) -> Option<Self> {
        self.windows.retain(|window| window.resets > now);
        (!self.windows.is_empty()).then_some(self)
    }

    /// What tells it from its agent's usual one, to follow a word. Empty for that one.
    pub fn which(&self) -> String {
        self.name.iter().chain(&self.account).map(|it| format!(" ({it})")).collect()
    }

    /// Such as `codex 5h 42% 7d 7%`.
    pub fn brief(&self) -> String {
        let windows = self.windows.iter().map(|window| {
            let length = window.length().map(|(count, unit)| format!(" {count}{}", &unit[..1]));
            format!("{} {}%", length.unwrap_or_default(), window.percent.floor())
        });
        format!("{}{}{}", self.agent, self.which(), String::from_iter(windows))
    }

    pub fn text(&self, now: Timestamp, zone: &TimeZone) -> String {
        let windows = self.windows.iter().map(|window| {
            let (percent, resets) = (window.percent.floor(), window.reset_text(now, zone));
            format!("{} {percent}% used, {resets}", window.name())
        });
        let (title, at) = (self.agent.title(), clock_text(self.at, now, zone));
        let (which, windows) = (self.which(), Vec::from_iter(windows).join("; "));
        format!("{title}{which}, as of {at}: {windows}")
    }
}

impl UsageWindow {
    pub fn name(&self) -> String {
        self.length().map_or("limit".into(), |(count, unit)| format!("{count}-{unit} limit"))
    }

    fn length(&self) -> Option<(u32, &'static str)> {
        Some(match self.minutes? {
            minutes if minutes % DAY == 0 => (minutes / DAY, "day"),
            minutes if minutes % HOUR == 0 => (minutes / HOUR, "hour"),
            minutes => (minutes, "minute"),
        })
    }

    fn reset_text(&self, now: Timestamp, zone: &TimeZone) -> String {
        let time = clock_text(self.resets, now, zone);
        match time.rsplit_once(' ') {
            Some((day, time)) => format!("resets {day} at {time}"),
            None => format!("resets at {time}"),
        }
    }
}

/// With no more of the date than tells it from `now`.
fn clock_text(time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let [local, today] = [time, now].map(|it| {
        zone.to_datetime(jiff::Timestamp::from_millisecond(it.0).unwrap_or(jiff::Timestamp::MAX))
    });
    let form = match local.date().duration_since(today.date()).as_hours() / 24 {
        0 => "%H:%M",
        1..=6 => "%a %H:%M",
        _ => "%b %-d %H:%M",
    };
    local.strftime(form).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_told_in_the_users_zone_with_its_day_unless_that_is_today() {
        let (zone, now) = (TimeZone::fixed(jiff::tz::offset(9)), Timestamp(0));
        let resets = |hours: i64| {
            let resets = Timestamp(hours * 3_600_000);
            UsageWindow { minutes: None, percent: 100.0, resets }.reset_text(now, &zone)
        };
        assert_eq!(
            [5, 16, 24 * 7].map(resets),
            ["resets at 14:00", "resets Fri at 01:00", "resets Jan 8 at 09:00"]
        );
    }

    #[test]
    fn no_cost_that_is_unknown_or_small_reads_as_nothing() {
        let costs = [(0.0, true), (0.0, false), (0.001, true), (12.345, false)];
        let texts = costs.map(|(usd, is_whole)| cost_text(usd, is_whole));
        assert_eq!(texts, ["$0.00", "unknown", "<$0.01", "$12.35+"]);
        let counts = [999, 1_000, 84_200, 250_400, 999_600, 12_500_000_000].map(short_count);
        assert_eq!(counts, ["999", "1k", "84.2k", "250k", "1M", "12.5B"]);
    }
}
