//! Reservations and limits. Every change is a ledger line first, so a replay gives the same state.

mod change;
mod state;
mod tally;
#[cfg(test)]
mod tests;
mod warning;
mod worst;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use st_core::run::{LimitChange, LimitKind, Limits};
use st_os::clock;

use self::change::ChangeErrorKind::{Invalid, MayNotRaise};
pub use self::change::{ChangeError, ChangeErrorKind};
pub use self::state::{BudgetState, Fit};
pub use self::tally::{Sum, Tally};
pub use self::worst::{Reply, Worst};
use crate::ledger::{self, Cause, Claim, Entry, Ledger, Line, PricedRequest, Refusal, Settlement};

/// Later refusals are counted and not listed, so that the sandbox cannot fill the disk with them.
const MAX_LISTED_REFUSALS: u64 = 10_000;

/// A ledger and the state that it adds up to, kept in step.
pub struct DurableBudget {
    /// Or why it takes no more lines.
    ledger: Result<Ledger, String>,
    state: BudgetState,
}

impl BudgetState {
    /// What `change` would make of the limits, or a [`ChangeError`].
    pub fn limits_after(&self, change: &LimitChange, may_raise: bool) -> Result<Limits> {
        let (from, to) = (self.limits, self.limits.changed(change));
        to.check().map_err(|problem| ChangeError::new(Invalid, problem))?;
        let raises = LimitKind::ALL.into_iter().any(|kind| from.is_raised_by(&to, kind));
        ensure!(
            may_raise || !(raises || change.recheck_quota),
            ChangeError::new(
                MayNotRaise,
                "a process under an agent may not raise a limit; run this in a terminal of your own"
            )
        );
        ensure!(
            self.subscription || (to.max_quota.is_none() && !change.recheck_quota),
            ChangeError::new(Invalid, "quota is not applicable to a run on an API key")
        );
        ensure!(
            to.max_usd.is_none() || !self.has_unpriced(),
            ChangeError::new(
                Invalid,
                "this run has sent requests with no known price, so a dollar limit could not be kept; limit its tokens instead"
            )
        );
        Ok(to)
    }
}

impl DurableBudget {
    /// `limits` and `subscription` count only for a new ledger.
    pub fn open(dir: &Path, limits: Limits, subscription: bool) -> Result<Self> {
        st_os::dirs::create_private(dir)?;
        let (path, mut state) = (ledger::path(dir), BudgetState::default());
        let ledger = Ledger::open(&path, |line| state.apply(line))?;
        let is_new = ledger.is_empty();
        let mut durable = Self { ledger: Ok(ledger), state };
        if is_new {
            durable
                .record(Entry::Ledger { version: ledger::VERSION, limits, subscription })
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(durable)
    }

    pub fn state(&self) -> &BudgetState {
        &self.state
    }

    pub fn record(&mut self, entry: Entry) -> io::Result<()> {
        let line = Line { at: clock::wall(), entry };
        self.ledger()?.append(&line)?;
        self.state.apply(line);
        Ok(())
    }

    /// For what must take effect even when it cannot be written.
    pub fn record_or_remember(&mut self, entry: Entry) {
        if self.record(entry.clone()).is_err() {
            self.state.apply(Line { at: clock::wall(), entry });
        }
    }

    /// The reservation's number, or `None` to try again when something has settled. The caller
    /// syncs before it sends.
    pub fn reserve(
        &mut self,
        priced: &PricedRequest,
        running: Duration,
    ) -> Result<Option<u64>, Refusal> {
        if self.state.fit(priced, running)? == Fit::Later {
            return Ok(None);
        }
        let n = self.state.last_number + 1;
        self.record(Entry::Reserved { n, priced: priced.clone() })
            .map_err(|error| unwritable(&error))?;
        Ok(Some(n))
    }

    /// Needs no sync: if the line is lost, the request keeps its reservation.
    pub fn settle(&mut self, n: u64, settlement: Settlement) {
        if let Err(error) = self.record(Entry::Settled { n, settlement }) {
            let settlement = Settlement::unknown(error.to_string());
            self.state.apply(Line { at: clock::wall(), entry: Entry::Settled { n, settlement } });
        }
    }

    /// Notes each limit that is nearly reached. `next` is the least that the next request will reserve.
    pub fn warn(&mut self, running: Duration, next: Sum) {
        for (limit, reason) in warning::due(&self.state, running, next) {
            self.record_or_remember(Entry::Warned { limit, reason });
        }
    }

    pub fn refuse(&mut self, claim: Claim, refusal: Refusal) {
        let entry = Entry::Refused { claim, refusal };
        if self.state.refused < MAX_LISTED_REFUSALS {
            self.record_or_remember(entry);
        } else {
            self.state.apply(Line { at: clock::wall(), entry });
        }
    }

    /// Returns once the change is on disk. Without `may_raise`, limits can only be tightened.
    pub fn change(&mut self, change: &LimitChange, by: &str, may_raise: bool) -> Result<()> {
        let (from, to) = (self.state.limits, self.state.limits_after(change, may_raise)?);
        let limits = (to != from).then(|| Entry::Limits { by: by.into(), from, to });
        let recheck = change.recheck_quota.then(|| Entry::QuotaRecheck { by: by.into() });
        let written = limits.into_iter().chain(recheck).try_for_each(|entry| self.record(entry));
        written.and_then(|()| self.sync()).context("cannot write the ledger")
    }

    pub fn syncer(&mut self) -> io::Result<Arc<File>> {
        Ok(self.ledger()?.syncer())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.syncer()?.sync_data().inspect_err(|error| self.give_up(error.to_string()))
    }

    /// After a failed sync the kernel may have dropped lines and will not say so again.
    pub fn give_up(&mut self, why: String) {
        self.ledger = Err(why);
    }

    pub fn close(&mut self) {
        self.record_or_remember(Entry::Closed { refused: self.state.refused });
        if self.sync().is_ok() {
            self.give_up("the run has ended".into());
        }
    }

    fn ledger(&mut self) -> io::Result<&mut Ledger> {
        self.ledger.as_mut().map_err(|why| io::Error::other(why.clone()))
    }
}

pub fn unwritable(error: &io::Error) -> Refusal {
    Refusal::new(
        Cause::Ledger,
        format!("the ledger cannot be written ({error}), so nothing is sent"),
    )
}
