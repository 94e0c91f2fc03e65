//! What a ledger adds up to, and whether one more request fits. No clock and no file.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use st_core::run::{Budget, LimitKind, LimitReached, LimitWarning, Limits, Quota, SubagentSpend};
use st_core::time::Timestamp;

use super::tally::{Sum, Tally};
use crate::ledger::{Cause, Claim, Entry, Line, PricedRequest, Refusal, Settlement};
use crate::prices;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BudgetState {
    pub limits: Limits,
    pub subscription: bool,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// The time between each gate's last line and the opening of the next, as across a resume.
    stopped_for: Duration,
    last_line: Timestamp,
    pub total: Tally,
    pub refused: u64,
    pub in_flight: BTreeMap<u64, PricedRequest>,
    pub last_number: u64,
    /// The provider's last word. `Unknown` closes the gate until the owner asks for another look.
    pub quota: Option<Quota>,
    /// Fields that the provider has added to its messages.
    pub echoes: BTreeSet<String>,
    /// One for each limit at most, oldest first.
    pub warnings: Vec<LimitWarning>,
    warned: u64,
    subagents: BTreeMap<String, Tally>,
    limit_reached: Option<(LimitReached, Claim)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Now,
    /// Only requests in flight stand in its way, and they may settle for less.
    Later,
}

impl BudgetState {
    pub fn apply(&mut self, Line { at, entry }: Line) {
        let before = std::mem::replace(&mut self.last_line, at);
        match entry {
            Entry::Ledger { limits, subscription, .. } => {
                (self.limits, self.subscription) = (limits, subscription);
            }
            Entry::Opened => {
                self.end(at);
                if self.started.is_some() {
                    self.stopped_for = self.stopped_for.saturating_add(at.since(before));
                }
                (self.started, self.ended) = (self.started.or(Some(at)), None);
            }
            Entry::Reserved { n, priced } => {
                // The run has moved on once the root, or whoever was refused, gets through.
                let (claim, aside) = (&priced.claim, priced.claim.may_be_auxiliary());
                self.limit_reached.take_if(|(_, refused)| {
                    !aside && (claim.agent.is_none() || claim.agent == refused.agent)
                });
                self.last_number = n;
                self.in_flight.insert(n, priced);
            }
            Entry::Settled { n, settlement } => self.settle(n, &settlement),
            Entry::Refused { claim, refusal } => self.refuse(at, claim, refusal),
            Entry::Limits { from, to, .. } => {
                self.limits = to;
                self.warnings.retain(|it| from.get(it.limit) == to.get(it.limit));
                self.limit_reached.take_if(|(reached, _)| {
                    let enough = |needed| to.get(reached.limit).is_none_or(|limit| limit >= needed);
                    from.is_raised_by(&to, reached.limit) && reached.needed.is_some_and(enough)
                });
                // The refusal's words name the limit as it was then.
                if let Some((reached, _)) = &mut self.limit_reached
                    && reached.limit != LimitKind::Quota
                    && from.get(reached.limit) != to.get(reached.limit)
                    && let Some(limit) = to.get(reached.limit)
                {
                    let limit = reached.limit.show(limit);
                    reached.reason =
                        format!("the limit of {limit} leaves too little for the next request");
                }
            }
            Entry::Quota { quota } => (self.quota, self.subscription) = (Some(quota), true),
            Entry::Warned { limit, reason } => {
                self.warned += 1;
                self.warnings.push(LimitWarning { number: self.warned, limit, reason });
            }
            Entry::Echo { field } => drop(self.echoes.insert(field)),
            Entry::QuotaRecheck { .. } => {
                self.quota = None;
                self.limit_reached.take_if(|(reached, _)| reached.limit == LimitKind::Quota);
            }
            Entry::Closed { refused } => {
                self.refused = refused;
                self.end(at);
            }
            Entry::Other => {}
        }
    }

    /// Where minutes count from: the start, moved on by the time that it has been stopped since.
    pub fn counted_from(&self) -> Option<Timestamp> {
        self.started.map(|started| started.plus(self.stopped_for))
    }

    /// The gate is gone: what it had in flight will never be settled.
    pub fn end(&mut self, at: Timestamp) {
        while let Some((&n, _)) = self.in_flight.first_key_value() {
            self.settle(n, &Settlement::unknown(""));
        }
        (self.ended, self.limit_reached) = (self.ended.or(Some(at)), None);
    }

    fn settle(&mut self, n: u64, settlement: &Settlement) {
        let Some(priced) = self.in_flight.remove(&n) else { return };
        self.total.add(&priced, settlement);
        if let Some(agent) = &priced.claim.agent {
            self.subagents.entry(agent.clone()).or_default().add(&priced, settlement);
        }
    }

    fn refuse(&mut self, at: Timestamp, claim: Claim, refusal: Refusal) {
        self.refused += 1;
        let Some(limit) = refusal.limit.filter(|_| !claim.is_auxiliary()) else { return };
        let (number, since) = match &self.limit_reached {
            // The root's own refusal says more than a child's.
            Some((_, refused)) if refused.agent.is_none() && claim.agent.is_some() => return,
            Some((reached, _)) if reached.limit == limit => (reached.number, reached.since),
            _ => (self.refused, at),
        };
        let Refusal { reason, needed, .. } = refusal;
        self.limit_reached = Some((LimitReached { number, since, limit, reason, needed }, claim));
    }

    fn flying(&self) -> Sum {
        let sums = self.in_flight.values().map(|priced| Sum::of(priced.tokens, priced.nano_usd));
        sums.fold(Sum::default(), Sum::plus)
    }

    fn forwarded(&self) -> u64 {
        self.total.forwarded + self.in_flight.len() as u64
    }

    pub fn has_unpriced(&self) -> bool {
        self.total.charged().plus(self.flying()).unpriced > 0
    }

    /// Whether a limit goes by how much a request uses.
    pub fn weighs(&self) -> bool {
        self.limits.max_tokens.is_some() || self.limits.max_usd.is_some()
    }

    /// Whether this much more would be within the limits once nothing is in flight.
    pub fn has_room_for(&self, more: Sum) -> bool {
        let after = self.total.charged().plus(more);
        self.limits.max_tokens.is_none_or(|limit| after.tokens <= limit)
            && self.limits.max_usd.is_none_or(|limit| after.nano_usd <= prices::to_nano(limit))
    }

    /// `running`: how long ago the run started.
    pub fn fit(&self, priced: &PricedRequest, running: Duration) -> Result<Fit, Refusal> {
        let reached = |kind: LimitKind, limit: u64, used: u64| {
            let reason = format!("the limit of {} is reached", kind.show(limit as f64));
            Err(Refusal::at_limit(kind, reason, Some(used as f64 + 1.0)))
        };
        let minutes = running.as_secs() / 60;
        if let Some(limit) = self.limits.max_minutes.filter(|&limit| minutes >= limit) {
            return reached(LimitKind::Minutes, limit, minutes);
        }
        if let Some(limit) = self.limits.max_requests.filter(|&limit| self.forwarded() >= limit) {
            return reached(LimitKind::Requests, limit, self.forwarded());
        }
        let (charged, flying) = (self.total.charged(), self.flying());
        let mut fit = Fit::Now;
        let mut weigh = |kind: LimitKind,
                         limit: u64,
                         [charged, flying, worst]: [u64; 3],
                         unit: fn(u64) -> f64| {
            let needed = charged.saturating_add(worst);
            if needed > limit {
                let [limit, left, worst] = [limit, limit.saturating_sub(charged), worst]
                    .map(|value| kind.show(unit(value)));
                let reason = format!(
                    "the limit of {limit} leaves {left}, and this request could use {worst}"
                );
                // Up to a whole cent, so that the figure is still enough as it is shown.
                let step = if kind == LimitKind::Usd { prices::CENT } else { 1 };
                let needed = needed.div_ceil(step).saturating_mul(step);
                return Err(Refusal::at_limit(kind, reason, Some(unit(needed))));
            }
            if needed.saturating_add(flying) > limit {
                fit = Fit::Later;
            }
            Ok(())
        };
        if let Some(limit) = self.limits.max_tokens {
            weigh(
                LimitKind::Tokens,
                limit,
                [charged.tokens, flying.tokens, priced.tokens],
                |count| count as f64,
            )?;
        }
        if let Some(limit) = self.limits.max_usd {
            let worst = priced.nano_usd.ok_or_else(|| {
                Refusal::new(
                    Cause::Unpriced,
                    "under a dollar limit, a request must have a known price",
                )
            })?;
            let amounts = [charged.nano_usd, flying.nano_usd, worst];
            weigh(LimitKind::Usd, prices::to_nano(limit), amounts, prices::to_usd)?;
        }
        Ok(fit)
    }

    pub fn budget(&self) -> Budget {
        let mut subagents = self.subagents.clone();
        for agent in self.in_flight.values().filter_map(|priced| priced.claim.agent.clone()) {
            subagents.entry(agent).or_default().forwarded += 1;
        }
        let spend = |(id, tally): (String, Tally)| SubagentSpend {
            id,
            requests: tally.forwarded,
            tokens: (tally.unknown == 0).then_some(tally.settled.tokens),
        };
        Budget {
            limits: self.limits,
            forwarded: self.forwarded(),
            refused: self.refused,
            in_flight: self.in_flight.len() as u64,
            unknown: self.total.unknown,
            settled: self.total.settled.amount(),
            reserved: self.total.kept.plus(self.flying()).amount(),
            started: self.counted_from(),
            ended: self.ended.filter(|_| self.started.is_some()),
            quota: match &self.quota {
                _ if !self.subscription => Quota::NotApplicable,
                Some(quota) => quota.clone(),
                None => Quota::Unknown { reason: "no reply has given a reading yet".into() },
            },
            limit_reached: self.limit_reached.as_ref().map(|(reached, _)| reached.clone()),
            warning: self.warnings.last().cloned(),
            subagents: subagents.into_iter().map(spend).collect(),
        }
    }
}
