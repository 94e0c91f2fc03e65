//! The report for a person to read.

use std::fmt;

use st_core::run::{Quota, QuotaWindow, count, dollars};
use st_core::text::one_line;

use super::{Absence, Report, Spend, Stop};
use crate::observe::Counted;
use crate::table::Table;

const FIGURES: [&str; 5] = ["REQUESTS", "TOKENS", "COST", "SEEN", "SEEN TOKENS"];

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sections = [
            ("run", vec![format!("{}, {}", self.run, self.phase)]),
            ("limits", self.limit_lines()),
            ("ledger", self.ledger_lines()),
            ("transcripts", self.observed_lines()),
            ("difference", self.difference_lines()),
            ("quota", quota_lines(&self.quota)),
            ("stop", vec![self.stop.to_string()]),
        ];
        for (mut heading, lines) in sections {
            for line in lines {
                writeln!(f, "{:13}{}", std::mem::take(&mut heading), one_line(&line))?;
            }
        }
        let mut agents = Table::new(&["AGENT", "KIND", "CLONE", "PARENT"], &FIGURES);
        for row in &self.agents {
            let word = |word: &Option<String>| one_line(word.as_deref().unwrap_or("-"));
            let id = one_line(row.id.as_deref().unwrap_or("root"));
            let words = [id, word(&row.kind), word(&row.clone), word(&row.parent)];
            agents.row(words.into_iter().chain(figures(&row.gate, row.observed)));
        }
        let mut models = Table::new(&["MODEL"], &FIGURES);
        for row in &self.models {
            models.row([row.model.clone()].into_iter().chain(figures(&row.gate, row.observed)));
        }
        write!(f, "\n{agents}\n{models}\nSEEN is what the transcripts show. ")?;
        writeln!(f, "Which agent made a request is the sandbox's word.")
    }
}

impl Report {
    fn limit_lines(&self) -> Vec<String> {
        let mut lines = vec![self.gate.limits.to_string()];
        lines.extend(self.gate.limit_changes.iter().map(|change| {
            format!("{} changed them at {} from {}", change.by, change.at, change.from)
        }));
        lines.extend(
            self.gate
                .limit_reached
                .iter()
                .map(|reached| format!("waiting for you: {}", reached.reason)),
        );
        lines
    }

    fn ledger_lines(&self) -> Vec<String> {
        let spend = &self.gate.spend;
        let (tally, reserved) = (spend.ended, spend.reserved());
        let mut lines = vec![format!(
            "{} forwarded, {} refused; tokens: {}; cost: {}",
            count(spend.forwarded()),
            count(spend.refused),
            tokens(spend),
            cost(spend)
        )];
        if tally.settled.tokens > 0 {
            lines.push(tally.usage.to_string());
        }
        if !spend.is_whole() {
            lines.push(format!(
                "{} with unknown usage and {} in flight could add up to {} tokens{}",
                tally.unknown,
                spend.in_flight,
                count(reserved.tokens),
                reserved.usd.map_or(String::new(), |usd| format!(" and {}", dollars(usd)))
            ));
        }
        if tally.overran > 0 {
            lines.push(format!("{} used more than was reserved for them", tally.overran));
        }
        let refusals = self.gate.refusals.iter();
        lines.extend(refusals.map(|group| format!("{} refused: {}", group.count, group.reason)));
        lines
    }

    fn observed_lines(&self) -> Vec<String> {
        let Some(usage) = self.observed.usage else {
            return self
                .observed
                .unknown
                .iter()
                .map(|reason| format!("unknown: {reason}"))
                .collect();
        };
        let total = format!("tokens: {}; neither complete nor authoritative", count(usage.total()));
        vec![total, usage.to_string()]
    }

    fn difference_lines(&self) -> Vec<String> {
        let differences = &self.differences;
        let unobserved = differences.unobserved.iter().map(|group| {
            let (requests, tokens) = (group.spend.forwarded(), tokens(&group.spend));
            format!("{requests} in no transcript: {}; tokens: {tokens}", group.why)
        });
        let suspect = [
            (differences.unrecorded, "in a transcript and not in the ledger"),
            (differences.miscounted, "with other counters in a transcript than the provider gave"),
        ];
        let suspect = suspect.into_iter().filter(|(messages, _)| *messages > 0);
        let lines: Vec<_> =
            unobserved.chain(suspect.map(|(messages, how)| format!("{messages} {how}"))).collect();
        if lines.is_empty() { vec!["none".into()] } else { lines }
    }
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auxiliary => "titles and other background chores",
            Self::Compaction => "compactions",
            Self::TokenCount => "token counts, which are free",
            Self::Rejected => "attempts that the provider turned down",
            Self::CutOff => "attempts that were cut off or failed",
            Self::InFlight => "still in flight",
            Self::Unexplained => "answered, then dropped, not recorded or sent by another program",
        })
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Receipt(receipt) => receipt.fmt(f),
            Self::None { status, reason } => write!(f, "{status}: {reason}"),
        }
    }
}

fn quota_lines(quota: &Quota) -> Vec<String> {
    let reading = match quota {
        Quota::NotApplicable => return vec!["not applicable to an API key".into()],
        Quota::Unknown { reason } => return vec![format!("unknown: {reason}")],
        Quota::Read(reading) => reading,
    };
    let verdict = match (reading.ordinary_usage, reading.overage) {
        (true, _) => "ordinary usage permitted",
        (_, true) => "on paid overage",
        _ => "no more usage permitted",
    };
    let window = |name, window: Option<QuotaWindow>| match window {
        Some(QuotaWindow { percent, resets }) => {
            format!("{name} window {percent}%, resets {resets}")
        }
        None => format!("{name} window not given"),
    };
    vec![
        format!("{verdict}, as of {}", reading.at),
        window("five-hour", reading.five_hour),
        window("seven-day", reading.seven_day),
        format!("organisation {}, the finest identity that replies give", reading.organization),
    ]
}

fn figures(spend: &Spend, seen: Option<Counted>) -> [String; 5] {
    let seen = |figure: fn(Counted) -> u64| seen.map_or("-".into(), |seen| count(figure(seen)));
    let (messages, seen_tokens) = (seen(|seen| seen.messages), seen(|seen| seen.usage.total()));
    [count(spend.forwarded()), tokens(spend), cost(spend), messages, seen_tokens]
}

fn tokens(spend: &Spend) -> String {
    partial(spend, count(spend.ended.settled.tokens))
}

fn cost(spend: &Spend) -> String {
    spend.ended.settled.amount().usd.map_or("unknown".into(), |usd| partial(spend, dollars(usd)))
}

fn partial(spend: &Spend, reported: String) -> String {
    match (spend.is_whole(), spend.ended.settled.tokens) {
        (true, _) => reported,
        (false, 0) => "unknown".into(),
        (false, _) => format!("{reported} + unknown"),
    }
}
