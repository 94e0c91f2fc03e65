//! Any order of asking, settling, crashing and raising keeps what the provider bills within limits.

use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use st_core::run::Usage;

use super::*;
use crate::ledger::Endpoint;
use crate::prices;

#[derive(Clone, Debug)]
enum Step {
    Ask {
        tokens: u64,
        nano_usd: u64,
    },
    /// Everything written is now on disk, and the oldest request that waited for that leaves.
    Send,
    /// The provider billed `percent` of the worst case; `told` says whether the gate learnt that.
    Finish {
        which: usize,
        percent: u64,
        told: bool,
    },
    Reject {
        which: usize,
    },
    /// A client gives up between its reservation and its departure.
    Abandon,
    /// The power fails, and only `percent` of the bytes since the last sync are kept.
    Crash {
        percent: u64,
    },
    Raise {
        requests: u64,
        tokens: u64,
        nano_usd: u64,
    },
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (1..400_u64, 1..400_u64).prop_map(|(tokens, nano_usd)| Step::Ask { tokens, nano_usd }),
        5 => Just(Step::Send),
        4 => (any::<usize>(), 0..=100_u64, prop::bool::weighted(0.8))
            .prop_map(|(which, percent, told)| Step::Finish { which, percent, told }),
        1 => any::<usize>().prop_map(|which| Step::Reject { which }),
        1 => Just(Step::Abandon),
        1 => (0..=100_u64).prop_map(|percent| Step::Crash { percent }),
        1 => (0..3_u64, 0..300_u64, 0..300_u64)
            .prop_map(|(requests, tokens, nano_usd)| Step::Raise { requests, tokens, nano_usd }),
    ]
}

fn limits([requests, tokens, nano_usd]: [u64; 3]) -> Limits {
    Limits {
        max_requests: Some(requests),
        max_tokens: Some(tokens),
        max_usd: Some(prices::to_usd(nano_usd)),
        ..Limits::default()
    }
}

fn priced(tokens: u64, nano_usd: u64) -> PricedRequest {
    let (endpoint, claim) = (Endpoint::Messages, Claim::default());
    PricedRequest { endpoint, model: "model".into(), claim, tokens, nano_usd: Some(nano_usd) }
}

struct World {
    dir: tempfile::TempDir,
    durable: Option<DurableBudget>,
    /// Requests, tokens and nanodollars.
    allowed: [u64; 3],
    /// The provider's own books, in which a request that it is still serving has its worst case.
    billed: Vec<[u64; 3]>,
    reserved: Vec<(u64, PricedRequest)>,
    /// Each request's place in `billed`, by its number.
    sent: BTreeMap<u64, usize>,
    synced: u64,
}

impl World {
    fn new(allowed: [u64; 3]) -> Self {
        let (billed, reserved, sent) = Default::default();
        let dir = tempfile::tempdir().unwrap();
        let mut world = Self { dir, durable: None, allowed, billed, reserved, sent, synced: 0 };
        world.open();
        world
    }

    fn open(&mut self) {
        let mut durable =
            DurableBudget::open(self.dir.path(), limits(self.allowed), false).unwrap();
        durable.record(Entry::Opened).unwrap();
        self.durable = Some(durable);
    }

    fn durable(&mut self) -> &mut DurableBudget {
        self.durable.as_mut().unwrap()
    }

    fn length(&self) -> u64 {
        fs::metadata(ledger::path(self.dir.path())).unwrap().len()
    }

    fn take_sent(&mut self, which: usize) -> Option<(u64, usize)> {
        let number = *self.sent.keys().nth(which.checked_rem(self.sent.len())?)?;
        self.sent.remove_entry(&number)
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Ask { tokens, nano_usd } => {
                let priced = priced(tokens, nano_usd);
                match self.durable().reserve(&priced, Duration::ZERO) {
                    Ok(Some(number)) => self.reserved.push((number, priced)),
                    Ok(None) => {
                        assert!(!self.durable().state().in_flight.is_empty(), "waits for nobody")
                    }
                    Err(refusal) => self.durable().refuse(priced.claim, refusal),
                }
            }
            Step::Send if !self.reserved.is_empty() => {
                self.synced = self.length();
                let (number, priced) = self.reserved.remove(0);
                self.sent.insert(number, self.billed.len());
                self.billed.push([1, priced.tokens, priced.nano_usd.unwrap()]);
            }
            Step::Send => {}
            Step::Finish { which, percent, told } => {
                let Some((number, index)) = self.take_sent(which) else { return };
                let [_, tokens, nano_usd] = self.billed[index].map(|worst| worst * percent / 100);
                self.billed[index] = [1, tokens, nano_usd];
                let usage = Usage { output_tokens: tokens, ..Usage::default() };
                let settlement = match told {
                    true => Settlement::Answered { usage, nano_usd: Some(nano_usd), message: None },
                    false => Settlement::unknown("cut"),
                };
                self.durable().settle(number, settlement);
            }
            Step::Reject { which } => {
                let Some((number, index)) = self.take_sent(which) else { return };
                self.billed[index] = [1, 0, 0];
                self.durable().settle(number, Settlement::Rejected { status: 429 });
            }
            Step::Abandon => {
                let Some((number, _)) = self.reserved.pop() else { return };
                self.durable().settle(number, Settlement::Unsent);
            }
            Step::Crash { percent } => {
                (self.durable, self.reserved, self.sent) = Default::default();
                let kept = self.synced + (self.length() - self.synced) * percent / 100;
                let file = File::options().write(true).open(ledger::path(self.dir.path()));
                file.unwrap().set_len(kept).unwrap();
                self.open();
            }
            Step::Raise { requests, tokens, nano_usd } => {
                let [a, b, c] = self.allowed;
                self.allowed = [a + requests, b + tokens, c + nano_usd];
                let change = LimitChange { set: limits(self.allowed), ..LimitChange::default() };
                self.durable().change(&change, "test", true).unwrap();
                self.synced = self.length();
            }
        }
    }

    fn check(&mut self) {
        let budget = self.durable().state().budget();
        let usd = budget.settled.usd.unwrap() + budget.reserved.usd.unwrap();
        let counted = [
            budget.forwarded,
            budget.settled.tokens + budget.reserved.tokens,
            prices::to_nano(usd),
        ];
        for (kind, (counted, allowed)) in counted.into_iter().zip(self.allowed).enumerate() {
            let billed: u64 = self.billed.iter().map(|request| request[kind]).sum();
            assert!(billed <= counted && counted <= allowed, "{billed} {counted} {allowed}");
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn no_order_of_requests_and_crashes_passes_a_limit(
        allowed in (1..20_u64, 200..2500_u64, 200..2500_u64),
        steps in prop::collection::vec(step(), 1..80),
    ) {
        let mut world = World::new(allowed.into());
        for step in steps {
            world.take(step);
            world.check();
        }
        let mut replayed = BudgetState::default();
        ledger::read(&ledger::path(world.dir.path()), |line| replayed.apply(line)).unwrap();
        prop_assert_eq!(&replayed, world.durable().state());
    }
}

#[test]
fn minutes_count_from_the_start_and_name_the_limit_that_would_do() {
    let mut state = BudgetState::default();
    state.limits.max_minutes = Some(2);
    assert_eq!(state.fit(&priced(1, 1), Duration::from_secs(119)), Ok(Fit::Now));
    assert!(state.fit(&priced(1, 1), Duration::from_secs(120)).is_err());
    assert_eq!(state.fit(&priced(1, 1), Duration::from_secs(610)).unwrap_err().needed, Some(11.0));
}

#[test]
fn the_time_between_a_stop_or_a_power_cut_and_a_resume_is_not_counted() {
    use st_core::time::Timestamp;
    let (mut state, at) = (BudgetState::default(), |minute: i64| Timestamp(minute * 60_000));
    for (minute, entry) in [
        (100, Entry::Opened),
        (110, Entry::Closed { refused: 0 }),
        (1000, Entry::Opened),
        (1005, Entry::Other),
        (2000, Entry::Opened),
    ] {
        state.apply(ledger::Line { at: at(minute), entry });
    }
    assert_eq!(state.budget().used(LimitKind::Minutes, at(2001)), Some(16.0));
    assert_eq!(state.started, Some(at(100)));
}

#[test]
fn a_limit_stays_reached_until_it_is_raised_far_enough() {
    let mut world = World::new([9, 100, 900]);
    let title = Claim { class: Some("auxiliary".into()), ..Claim::default() };
    let refusal = world.durable().reserve(&priced(300, 1), Duration::ZERO).unwrap_err();
    world.durable().refuse(title, refusal);
    assert_eq!(
        world.durable().state().budget().limit_reached,
        None,
        "a refused title ends no turn"
    );

    world.take(Step::Ask { tokens: 300, nano_usd: 1 });
    for (tokens, needed) in [(0, Some(300.0)), (199, Some(300.0)), (1, None)] {
        world.take(Step::Raise { requests: 1, tokens, nano_usd: 0 });
        let reached = world.durable().state().budget().limit_reached;
        assert_eq!(reached.as_ref().and_then(|reached| reached.needed), needed);
        let present = format!("the limit of {} tokens", 100 + tokens);
        assert!(reached.is_none_or(|reached| reached.reason.starts_with(&present)));
    }
}
