//! Sums over requests.

use st_core::run::{Amount, Usage};

use crate::ledger::{Kept, PricedRequest, Settlement};
use crate::prices::{self, NanoUsd};

/// Tokens and money. `unpriced` counts the requests that `nano_usd` leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    pub tokens: u64,
    pub nano_usd: NanoUsd,
    pub unpriced: u64,
}

impl Sum {
    pub fn of(tokens: u64, nano_usd: Option<NanoUsd>) -> Self {
        Self { tokens, nano_usd: nano_usd.unwrap_or(0), unpriced: nano_usd.is_none().into() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            nano_usd: self.nano_usd.saturating_add(other.nano_usd),
            unpriced: self.unpriced + other.unpriced,
        }
    }

    pub fn amount(self) -> Amount {
        Amount {
            tokens: self.tokens,
            usd: (self.unpriced == 0).then(|| prices::to_usd(self.nano_usd)),
        }
    }
}

/// Requests that have ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub forwarded: u64,
    pub rejected: u64,
    pub unknown: u64,
    /// Requests for which the provider reported more than their reservation.
    pub overran: u64,
    pub usage: Usage,
    pub settled: Sum,
    /// The reservations of the unknown ones.
    pub kept: Sum,
}

impl Tally {
    pub fn add(&mut self, priced: &PricedRequest, settlement: &Settlement) {
        match *settlement {
            Settlement::Unsent => return,
            Settlement::Rejected { .. } => self.rejected += 1,
            Settlement::Unknown { kept, .. } => {
                let whole = Kept { tokens: priced.tokens, nano_usd: priced.nano_usd };
                let Kept { tokens, nano_usd } = kept.unwrap_or(whole);
                self.unknown += 1;
                self.kept = self.kept.plus(Sum::of(tokens, nano_usd));
            }
            Settlement::Answered { usage, nano_usd, .. } => {
                self.usage += usage;
                self.settled = self.settled.plus(Sum::of(usage.total(), nano_usd));
                self.overran +=
                    u64::from(usage.total() > priced.tokens || nano_usd > priced.nano_usd);
            }
        }
        self.forwarded += 1;
    }

    /// What counts against the limits for good.
    pub fn charged(&self) -> Sum {
        self.settled.plus(self.kept)
    }
}
