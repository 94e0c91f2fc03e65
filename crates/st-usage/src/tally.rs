//! Adding requests up, and saying what the sum leaves out.

use std::collections::{BTreeMap, BTreeSet};

use st_core::agent::AgentKind;
use st_core::run::{Usage, count};
use st_core::text::one_line;
use st_core::usage::UsageSum;
use st_gate::prices::{Billed, NanoUsd, Price, to_usd};

use crate::scan::{Figures, Request, Scan};

/// Further reasons are only counted.
const MAX_UNKNOWN: usize = 50;

#[derive(Default)]
pub struct Tally {
    usage: Usage,
    requests: u64,
    cost: NanoUsd,
    /// Tokens, by model.
    unpriced: BTreeMap<String, u64>,
    doubtful: BTreeMap<(AgentKind, Figures), u64>,
    problems: BTreeSet<String>,
}

impl Tally {
    pub fn add(&mut self, agent: AgentKind, request: &Request, model: &str, price: Option<&Price>) {
        let usage = request.usage();
        self.usage += usage;
        self.requests += u64::from(request.figures != Figures::Unrecorded);
        if request.figures != Figures::Whole {
            *self.doubtful.entry((agent, request.figures)).or_default() += 1;
        }
        match (price, usage.total()) {
            (_, 0) => {}
            (Some(price), _) => {
                let (hour_writes, surcharge_percent) =
                    (Some(request.hour_writes.into()), request.surcharge_percent);
                let cost = price.cost(&Billed { usage, hour_writes, surcharge_percent }, false);
                self.cost = self.cost.saturating_add(cost);
            }
            (None, tokens) => match self.unpriced.get_mut(model) {
                Some(sum) => *sum += tokens,
                None => drop(self.unpriced.insert(model.into(), tokens)),
            },
        }
    }

    pub fn doubt(&mut self, problem: String) {
        self.problems.insert(problem);
    }

    pub fn absorb(&mut self, other: &Self) {
        self.usage += other.usage;
        self.requests += other.requests;
        self.cost = self.cost.saturating_add(other.cost);
        for (model, tokens) in &other.unpriced {
            *self.unpriced.entry(model.clone()).or_default() += tokens;
        }
        for (kind, number) in &other.doubtful {
            *self.doubtful.entry(*kind).or_default() += number;
        }
        self.problems.extend(other.problems.iter().cloned());
    }

    pub fn sum(&self) -> UsageSum {
        let unpriced = (self.unpriced.iter()).map(|(model, tokens)| {
            format!("no price for model {model} ({} tokens)", count(*tokens))
        });
        let doubtful = self.doubtful.iter().map(|((agent, figures), number)| {
            let (noun, what) = match figures {
                Figures::Unrecorded => ("compaction", "with no usage in the transcript"),
                Figures::Missing => ("request", "with no usage figures"),
                Figures::Conflicting => {
                    ("request", "with conflicting counters, counted at the highest")
                }
                Figures::Partial | Figures::Whole => ("request", "with incomplete usage figures"),
            };
            format!("{}: {} {what}", agent.title(), plural(*number, noun))
        });
        let mut unknown =
            Vec::from_iter(unpriced.chain(doubtful).chain(self.problems.iter().cloned()));
        if unknown.len() > MAX_UNKNOWN {
            let more = unknown.split_off(MAX_UNKNOWN - 1).len();
            unknown.push(format!("and {more} more"));
        }
        let (usage, requests, priced_usd) = (self.usage, self.requests, to_usd(self.cost));
        let usd = self.unpriced.is_empty().then_some(priced_usd);
        UsageSum { usage, requests, usd, priced_usd, unknown }
    }
}

/// What could not be read of the transcript called `name`, and at about which second that was written.
pub fn problems(scan: &Scan, name: impl Fn() -> String) -> Vec<(u32, String)> {
    let (facts, progress) = (&scan.facts, scan.facts.progress);
    let modified =
        progress.stamp.map_or(0, |it| (it.modified_us / 1_000_000).try_into().unwrap_or(0));
    let damage = facts.damage.map(|it| {
        let more =
            if it.count > 1 { format!(", and {} more", it.count - 1) } else { String::new() };
        let second = if it.second > 0 { it.second } else { modified };
        (second, format!("{}:{}: malformed record{more}", name(), it.line))
    });
    let torn = (progress.is_torn)
        .then(|| (modified, format!("{}:{}: unfinished record", name(), progress.lines + 1)));
    let failure =
        facts.failure.as_ref().map(|why| (modified, format!("cannot read {}: {why}", name())));
    damage.into_iter().chain(torn).chain(failure).map(|(at, text)| (at, one_line(&text))).collect()
}

pub fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}
