//! One pass over the ledger: sums by agent and model, and each request looked for in the transcripts.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::{Serialize, Serializer};
use st_core::run::{Amount, Limits, Usage};
use st_core::time::Timestamp;
use st_gate::budget::{BudgetState, Sum, Tally};
use st_gate::control;
use st_gate::ledger::{Cause, Endpoint, Entry, Line, PricedRequest, Settlement};

use crate::observe::Observation;
use crate::plan::Plan;
use crate::store::RunDir;

/// Refusals with other reasons than this many are only counted.
const MAX_REASONS: usize = 20;

#[derive(Clone, Copy, Default)]
pub struct Spend {
    pub ended: Tally,
    pub refused: u64,
    pub in_flight: u64,
    pub flying: Sum,
}

#[derive(Serialize)]
pub struct Unobserved {
    pub why: Absence,
    #[serde(flatten)]
    pub spend: Spend,
}

/// Why a request is in no transcript.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Absence {
    Auxiliary,
    Compaction,
    TokenCount,
    Rejected,
    CutOff,
    InFlight,
    Unexplained,
}

#[derive(Serialize)]
pub struct Change {
    pub at: Timestamp,
    pub by: String,
    pub from: Limits,
    pub to: Limits,
}

#[derive(Serialize)]
pub struct Refusals {
    pub cause: Cause,
    pub reason: String,
    pub count: u64,
}

#[derive(Default)]
pub struct LedgerSummary {
    pub state: BudgetState,
    pub total: Spend,
    pub agents: BTreeMap<Option<String>, Spend>,
    pub models: BTreeMap<String, Spend>,
    pub changes: Vec<Change>,
    pub refusals: Vec<Refusals>,
    pub unobserved: Vec<Unobserved>,
    pub unrecorded: u64,
    pub miscounted: u64,
    /// The observed messages that no request has been matched with yet.
    unmatched: HashMap<[u8; 32], Usage>,
    /// The same for those with no id, which are matched by their counters. Oldest last.
    unnamed: Vec<Usage>,
    open: BTreeMap<u64, PricedRequest>,
}

impl LedgerSummary {
    pub fn read(run: &RunDir, plan: &Plan, observed: &Observation) -> Result<Self> {
        let messages = observed.transcripts.iter().flat_map(|transcript| &transcript.messages);
        let unmatched = messages.map(|message| (message.sha256, message.usage)).collect();
        let unnamed =
            observed.transcripts.iter().flat_map(|it| &it.unnamed).rev().copied().collect();
        let mut ledger = Self { unmatched, unnamed, ..Self::default() };
        ledger.state = control::replay(&run.gate(), &plan.gate, |line| ledger.take(line))?;
        ledger.end_open(ledger.state.ended.is_none());
        ledger.unobserved.sort_by_key(|group| group.why);
        // A reply that is still streaming can be in a transcript before its id is in the ledger.
        let unmatched = ledger.unmatched.len() + ledger.unnamed.len();
        ledger.unrecorded = (unmatched as u64).saturating_sub(ledger.total.in_flight);
        Ok(ledger)
    }

    fn take(&mut self, Line { at, entry }: &Line) {
        match entry {
            Entry::Reserved { n, priced } => drop(self.open.insert(*n, priced.clone())),
            Entry::Settled { n, settlement } => {
                if let Some(priced) =
                    self.open.remove(n).filter(|_| *settlement != Settlement::Unsent)
                {
                    self.add(&priced, Some(settlement));
                }
            }
            Entry::Opened => self.end_open(false),
            Entry::Limits { by, from, to } => {
                self.changes.push(Change { at: *at, by: by.clone(), from: *from, to: *to });
            }
            Entry::Refused { claim, refusal } => {
                // Until a request has got past that check, the agent that it names may not exist.
                if matches!(refusal.cause, Cause::Limit | Cause::Unpriced | Cause::Model) {
                    self.agents.entry(claim.agent.clone()).or_default().refused += 1;
                }
                let (cause, reason) = (refusal.cause, refusal.reason.clone());
                let has_room = self.refusals.len() < MAX_REASONS;
                match self.refusals.iter_mut().find(|listed| listed.reason == reason) {
                    Some(listed) => listed.count += 1,
                    None => self.refusals.extend(has_room.then_some(Refusals {
                        cause,
                        reason,
                        count: 1,
                    })),
                }
            }
            _ => {}
        }
    }

    fn end_open(&mut self, gate_runs: bool) {
        let lost = Settlement::unknown("");
        for priced in std::mem::take(&mut self.open).values() {
            self.add(priced, (!gate_runs).then_some(&lost));
        }
    }

    /// No settlement means that it is in flight.
    fn add(&mut self, priced: &PricedRequest, settlement: Option<&Settlement>) {
        self.total.add(priced, settlement);
        self.agents.entry(priced.claim.agent.clone()).or_default().add(priced, settlement);
        self.models.entry(priced.model.clone()).or_default().add(priced, settlement);
        let Some(why) = self.absence(priced, settlement) else { return };
        let index =
            self.unobserved.iter().position(|group| group.why == why).unwrap_or_else(|| {
                self.unobserved.push(Unobserved { why, spend: Spend::default() });
                self.unobserved.len() - 1
            });
        self.unobserved[index].spend.add(priced, settlement);
    }

    /// `None` when a transcript shows the request.
    fn absence(
        &mut self,
        priced: &PricedRequest,
        settlement: Option<&Settlement>,
    ) -> Option<Absence> {
        let mut find = |message: &Option<String>| {
            let hash: [u8; 32] = hex::decode(message.as_ref()?).ok()?.try_into().ok()?;
            self.unmatched.remove(&hash)
        };
        match settlement {
            None => Some(Absence::InFlight),
            Some(Settlement::Rejected { .. } | Settlement::Unsent) => Some(Absence::Rejected),
            Some(Settlement::Unknown { message, .. }) => {
                find(message).is_none().then_some(Absence::CutOff)
            }
            Some(Settlement::Answered { usage, message, .. }) => {
                if let Some(observed) = find(message) {
                    self.miscounted += u64::from(observed != *usage);
                    return None;
                }
                if let Some(at) = self.unnamed.iter().rposition(|seen| seen == usage) {
                    self.unnamed.remove(at);
                    return None;
                }
                Some(match (priced.endpoint, priced.claim.class.as_deref()) {
                    (Endpoint::CountTokens, _) => Absence::TokenCount,
                    (_, Some("auxiliary")) => Absence::Auxiliary,
                    (_, Some("compaction")) => Absence::Compaction,
                    _ => Absence::Unexplained,
                })
            }
        }
    }
}

impl Spend {
    fn add(&mut self, priced: &PricedRequest, settlement: Option<&Settlement>) {
        match settlement {
            Some(settlement) => self.ended.add(priced, settlement),
            None => {
                self.in_flight += 1;
                self.flying = self.flying.plus(Sum::of(priced.tokens, priced.nano_usd));
            }
        }
    }

    pub fn forwarded(&self) -> u64 {
        self.ended.forwarded + self.in_flight
    }

    /// Whether the provider has given figures for every request.
    pub fn is_whole(&self) -> bool {
        self.ended.unknown + self.in_flight == 0
    }

    pub fn reserved(&self) -> Amount {
        self.ended.kept.plus(self.flying).amount()
    }
}

impl Serialize for Spend {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown {
            forwarded: u64,
            refused: u64,
            rejected: u64,
            in_flight: u64,
            unknown: u64,
            overran: u64,
            usage: Option<Usage>,
            usd: Option<f64>,
            usage_is_whole: bool,
            reserved: Amount,
        }
        let Tally { rejected, unknown, overran, usage, settled, .. } = self.ended;
        // With nothing reported and something outstanding, zeros would be a lie.
        let has_figures = self.is_whole() || settled.tokens > 0;
        let shown = Shown {
            forwarded: self.forwarded(),
            refused: self.refused,
            rejected,
            in_flight: self.in_flight,
            unknown,
            overran,
            usage: has_figures.then_some(usage),
            usd: settled.amount().usd.filter(|_| has_figures),
            usage_is_whole: self.is_whole(),
            reserved: self.reserved(),
        };
        shown.serialize(serializer)
    }
}
