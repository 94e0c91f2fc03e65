//! A run's ledger, observation, quota and stop receipt, side by side and never merged.

mod counted;
mod spend;
mod summary;
mod text;

use anyhow::Result;
use serde::Serialize;
use st_core::run::{LimitReached, Limits, Quota};
use st_core::time::Timestamp;

use self::spend::{Absence, LedgerSummary, Spend, Unobserved};
pub use self::summary::summary;
use crate::inventory::{Inventory, Subagent};
use crate::observe::{Counted, Observation, Sources};
use crate::plan::Plan;
use crate::status::{Phase, Receipt};
use crate::store::RunDir;
use crate::transcripts;

#[derive(Serialize)]
pub struct Report {
    run: String,
    phase: Phase,
    gate: GateView,
    observed: Observation,
    quota: Quota,
    stop: Stop,
    agents: Vec<AgentRow>,
    models: Vec<ModelRow>,
    differences: Differences,
}

#[derive(Serialize)]
struct GateView {
    #[serde(flatten)]
    spend: Spend,
    limits: Limits,
    limit_changes: Vec<spend::Change>,
    #[serde(rename = "hold")]
    limit_reached: Option<LimitReached>,
    refusals: Vec<spend::Refusals>,
    started: Option<Timestamp>,
    ended: Option<Timestamp>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Stop {
    Receipt(Box<Receipt>),
    /// Nobody has looked, so `status` is never `stopped`.
    None {
        status: Phase,
        reason: String,
    },
}

#[derive(Serialize)]
struct AgentRow {
    /// Null for the root.
    id: Option<String>,
    kind: Option<String>,
    parent: Option<String>,
    clone: Option<String>,
    started: Option<Timestamp>,
    ended: Option<Timestamp>,
    gate: Spend,
    /// Null without a transcript.
    observed: Option<Counted>,
}

#[derive(Serialize)]
struct ModelRow {
    model: String,
    gate: Spend,
    observed: Option<Counted>,
}

#[derive(Serialize)]
struct Differences {
    /// Requests that no transcript shows.
    unobserved: Vec<Unobserved>,
    /// Messages in transcripts that the gate has no record of.
    unrecorded: u64,
    /// Messages whose counters in a transcript are not the provider's.
    miscounted: u64,
}

impl Report {
    /// Only an unreadable plan or ledger is an error: nothing that the sandbox wrote can cause one.
    pub fn of(run: &RunDir) -> Result<Self> {
        let (plan, phase) = (Plan::of(run)?, Phase::of(run));
        // Before the ledger, so that every honest message is in the ledger too.
        let observed = observe_run(run, &plan)
            .unwrap_or_else(|error| Observation::unknown(format!("{error:#}")));
        let ledger = LedgerSummary::read(run, &plan, &observed)?;
        let budget = ledger.state.budget();
        let stop = match Receipt::of(run) {
            Ok(Some(receipt)) => Stop::Receipt(Box::new(receipt)),
            Ok(None) => Stop::None { status: phase, reason: "there is no receipt".into() },
            Err(error) => Stop::None { status: phase, reason: format!("{error:#}") },
        };
        let mut root = AgentRow::new(None, &ledger, &observed);
        (root.started, root.ended) = (ledger.state.started, budget.ended);
        let mut agents = vec![root];
        for Subagent { id, kind, parent, clone, started, ended, .. } in Inventory::of(run)?.agents {
            let row = AgentRow::new(Some(id), &ledger, &observed);
            agents.push(AgentRow { kind, parent, clone, started: Some(started), ended, ..row });
        }
        let observed_agents = observed.transcripts.iter().map(|transcript| &transcript.agent);
        for id in ledger.agents.keys().chain(observed_agents) {
            if agents.iter().all(|row| row.id != *id) {
                agents.push(AgentRow::new(id.clone(), &ledger, &observed));
            }
        }
        Ok(Self {
            run: run.id().into(),
            phase,
            models: model_rows(&ledger, &observed),
            agents,
            differences: Differences {
                unobserved: ledger.unobserved,
                unrecorded: ledger.unrecorded,
                miscounted: ledger.miscounted,
            },
            gate: GateView {
                spend: Spend { refused: budget.refused, ..ledger.total },
                limits: budget.limits,
                limit_changes: ledger.changes,
                limit_reached: budget.limit_reached,
                refusals: ledger.refusals,
                started: ledger.state.started,
                ended: budget.ended,
            },
            observed,
            quota: budget.quota,
            stop,
        })
    }
}

fn observe_run(run: &RunDir, plan: &Plan) -> Result<Observation> {
    let Some(guest) = plan.guest().subagents() else { return counted::observe(run, plan) };
    let transcripts::Captured { root, children, skipped } = transcripts::capture(run, plan)?;
    let mut observation = match root {
        None => Observation::unknown("the run has no transcript".into()),
        Some(root) => guest.observe(&Sources {
            root,
            children,
            hooks: Some(run.hooks()).filter(|hooks| hooks.exists()),
            session_id: Some(plan.session_id.clone()),
        })?,
    };
    skipped.into_iter().for_each(|reason| observation.doubt(reason));
    Ok(observation)
}

impl AgentRow {
    fn new(id: Option<String>, ledger: &LedgerSummary, observed: &Observation) -> Self {
        let transcript = observed.transcripts.iter().find(|transcript| transcript.agent == id);
        let (kind, parent, clone, started, ended) = Default::default();
        let gate = ledger.agents.get(&id).copied().unwrap_or_default();
        let observed = transcript.map(|transcript| transcript.seen());
        Self { id, kind, parent, clone, started, ended, gate, observed }
    }
}

fn model_rows(ledger: &LedgerSummary, observed: &Observation) -> Vec<ModelRow> {
    let row =
        |(model, &gate): (&String, &Spend)| ModelRow { model: model.clone(), gate, observed: None };
    let mut rows: Vec<ModelRow> = ledger.models.iter().map(row).collect();
    for (model, &seen) in observed.transcripts.iter().flat_map(|transcript| &transcript.models) {
        // A reply can name its model with a release date that the request left out.
        let names = [model.as_str(), st_gate::prices::undated(model)];
        let known = names.iter().find_map(|name| rows.iter().position(|row| row.model == *name));
        let index = known.unwrap_or_else(|| {
            rows.push(row((model, &Spend::default())));
            rows.len() - 1
        });
        *rows[index].observed.get_or_insert_default() += seen;
    }
    rows
}
