//! The queue for budget and quota. A request leaves it with a reservation on disk, or a refusal.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use st_core::run::Quota;
use st_os::clock;
use st_os::files::Lock;

use super::{Shared, blocking, locked};
use crate::budget::{self, BudgetState, Fit, Sum, Worst};
use crate::ledger::{Claim, Endpoint, PricedRequest, Refusal, Settlement};
use crate::quota::{self, Barrier, Pass, Terms};

/// How often the head of the queue looks again unprompted: at the clock, and at other runs.
const RECHECK: Duration = Duration::from_millis(100);

pub struct Asking<'a> {
    pub model: &'a str,
    pub claim: &'a Claim,
    /// `None` for a count of tokens, which is free.
    pub worst: Option<&'a Worst>,
    pub barrier: Option<&'a Barrier>,
}

impl Asking<'_> {
    /// With the output ceiling that it is priced at.
    fn priced(&self, state: &BudgetState) -> (PricedRequest, u64) {
        let ceiling = self.worst.map_or(0, |worst| worst.ceiling(state));
        let (endpoint, sum) = match self.worst {
            Some(worst) => (Endpoint::Messages, worst.with_ceiling(ceiling)),
            None => (Endpoint::CountTokens, Sum::default()),
        };
        let (model, claim) = (self.model.into(), self.claim.clone());
        let nano_usd = (sum.unpriced == 0).then_some(sum.nano_usd);
        (PricedRequest { endpoint, model, claim, tokens: sum.tokens, nano_usd }, ceiling)
    }
}

/// However its request ends, it is settled when dropped.
pub struct Reservation {
    shared: Arc<Shared>,
    number: u64,
    pub ceiling: u64,
    /// The least that the conversation's next request will reserve, as far as the reply shows.
    pub next: Sum,
    /// What the ledger will say if nothing more is learnt.
    pub settlement: Settlement,
    /// Held while this request fetches the account's quota reading.
    pub fetching: Option<Lock>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let settlement = std::mem::replace(&mut self.settlement, Settlement::Unsent);
        self.shared.update(|durable| {
            durable.settle(self.number, settlement);
            durable.warn(self.shared.running(), self.next);
        });
    }
}

/// First come, first served. Dropping the future leaves the queue.
pub async fn admit(shared: &Arc<Shared>, asking: &Asking<'_>) -> Result<Reservation, Refusal> {
    let reservation = reserve_in_turn(shared, asking).await?;
    let file = locked(&shared.durable).syncer().map_err(|error| budget::unwritable(&error))?;
    if let Err(error) = blocking(move || Ok(file.sync_data()?)).await {
        locked(&shared.durable).give_up(error.to_string());
        return Err(budget::unwritable(&io::Error::other(error)));
    }
    Ok(reservation)
}

async fn reserve_in_turn(
    shared: &Arc<Shared>,
    asking: &Asking<'_>,
) -> Result<Reservation, Refusal> {
    let _turn = shared.turn.lock().await;
    let mut changes = shared.status.subscribe();
    loop {
        changes.mark_unchanged();
        let (priced, ceiling) = asking.priced(locked(&shared.durable).state());
        let fit = locked(&shared.durable).state().fit(&priced, shared.running())?;
        let pass = if fit == Fit::Now { ask_barrier(shared, asking).await } else { Pass::Wait };
        let go = match pass {
            Pass::Closed(refusal) => return Err(refusal),
            Pass::Wait => None,
            Pass::Open => Some(None),
            // A token count uses no quota and its reply holds no reading, so it leaves the fetching
            // to the next message. Waiting for one could take for ever.
            Pass::Fetch(lock) => Some((priced.endpoint == Endpoint::Messages).then_some(lock)),
        };
        if let Some(fetching) = go
            && let Some(number) =
                shared.update(|durable| durable.reserve(&priced, shared.running()))?
        {
            return Ok(Reservation {
                shared: shared.clone(),
                number,
                ceiling,
                next: Sum::default(),
                settlement: Settlement::Unsent,
                fetching,
            });
        }
        let _ = tokio::time::timeout(RECHECK, changes.changed()).await;
    }
}

async fn ask_barrier(shared: &Shared, asking: &Asking<'_>) -> Pass {
    let Some(barrier) = asking.barrier.cloned() else { return Pass::Open };
    let model = asking.model.to_owned();
    let terms = Terms {
        max_quota: shared.status.borrow().limits.max_quota,
        allow_overage: shared.door.allows_overage(),
    };
    let pass = blocking(move || barrier.pass(&model, terms, clock::wall)).await;
    // Looked at last, since a fetch that failed while the barrier was being asked has said so by now.
    match (&locked(&shared.durable).state().quota, pass) {
        (Some(Quota::Unknown { reason }), _) => Pass::Closed(quota::unreadable(reason)),
        (_, Err(error)) => Pass::Closed(quota::unreadable(&format!("{error:#}"))),
        (_, Ok(pass)) => pass,
    }
}
