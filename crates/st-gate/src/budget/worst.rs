//! The most that one request can use, and how long a reply what is left can pay for.

use super::{BudgetState, Sum};
use crate::prices::{Extras, Price};

/// The gate lowers no ceiling below this. It refuses the request instead.
const SHORTEST_REPLY: u64 = 4096;
/// Almost no reply is longer, so a ceiling goes below this only when nothing more fits.
const ROOMY_REPLY: u64 = 32_000;
/// Above that, a reply may have one part in this many of what is left. So others can run beside it,
/// and one that is cut off, and keeps its reservation, costs little.
const SHARES: u64 = 16;

#[derive(Clone, Debug)]
pub struct Worst {
    pub prompt: u64,
    pub reply: Reply,
    /// `None` when the model or an option has no price.
    pub price: Option<Price>,
    pub extras: Extras,
}

/// The output ceilings that a request can leave with.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reply {
    least: u64,
    pub most: u64,
    /// Output that no ceiling covers.
    pub besides: u64,
}

impl Reply {
    /// `floor` is the lowest ceiling that the API takes.
    pub fn new(floor: u64, most: u64, besides: u64) -> Self {
        Self { least: floor.max(SHORTEST_REPLY).min(most), most, besides }
    }
}

impl Worst {
    pub fn with_ceiling(&self, ceiling: u64) -> Sum {
        let output = ceiling.saturating_add(self.reply.besides);
        let cost = self.price.as_ref().map(|it| it.worst_case(self.prompt, output, self.extras));
        Sum::of(self.prompt.saturating_add(output), cost)
    }

    pub fn least(&self) -> Sum {
        self.with_ceiling(self.reply.least)
    }

    pub fn ceiling(&self, state: &BudgetState) -> u64 {
        let Reply { least, most, .. } = self.reply;
        let (mut affordable, mut too_many) = (0, most.saturating_mul(SHARES).saturating_add(1));
        while too_many - affordable > 1 {
            let middle = affordable.midpoint(too_many);
            match state.has_room_for(self.with_ceiling(middle)) {
                true => affordable = middle,
                false => too_many = middle,
            }
        }
        (affordable / SHARES).max(affordable.min(ROOMY_REPLY)).clamp(least, most)
    }

    /// Whether it is refused, or its reply cramped, and need not be if its prompt proved short.
    pub fn is_squeezed(&self, state: &BudgetState) -> bool {
        let roomy = ROOMY_REPLY.clamp(self.reply.least, self.reply.most);
        !state.has_room_for(self.with_ceiling(roomy))
            && state.has_room_for(Self { prompt: 0, ..self.clone() }.least())
    }
}
