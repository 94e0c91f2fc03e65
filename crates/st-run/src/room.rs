//! Whether a stopped run's limits leave it room to go on.

use anyhow::Result;
use st_core::run::LimitKind;
use st_gate::budget::BudgetState;
use st_gate::control::{self, Order};
use st_gate::ledger::Entry;

use crate::plan::Plan;
use crate::store::RunDir;

/// Says which limit would refuse the next request once `order` is carried out. Fails where the gate
/// would refuse the order itself.
pub(crate) fn lacking(run: &RunDir, plan: &Plan, order: Option<&Order>) -> Result<Option<String>> {
    // A gate that opens or closes forgets the refusal that the run was waiting on.
    let mut unbroken = BudgetState::default();
    let state = control::replay(&run.gate(), &plan.gate, |line| {
        if !matches!(line.entry, Entry::Opened | Entry::Closed { .. }) {
            unbroken.apply(line.clone());
        }
    })?;
    let limits = match order {
        Some(order) => state.limits_after(&order.change, order.may_raise)?,
        None => state.limits,
    };
    let (budget, refused) = (state.budget(), unbroken.budget().limit_reached);
    let lack = |kind: LimitKind| {
        let (limit, used) = (limits.get(kind)?, budget.used(kind, st_os::clock::wall())?);
        let needed = refused.as_ref().filter(|it| it.limit == kind).and_then(|it| it.needed);
        (used >= limit || needed.is_some_and(|needed| needed > limit)).then(|| {
            let more = needed.filter(|needed| *needed > used).unwrap_or(used);
            format!(
                "the run has used {} of {}, which leaves no room for a request; resume it with a \
                 --max-{name} above {}, or with --remove {name}",
                kind.figure(used),
                kind.show(limit),
                kind.figure(more),
                name = kind.name()
            )
        })
    };
    // A quota comes back by itself.
    Ok(LimitKind::ALL.into_iter().filter(|kind| *kind != LimitKind::Quota).find_map(lack))
}
