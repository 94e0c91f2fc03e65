//! Keeping each agent's cost, context and limit current. With no agent at work, nothing is read.

use std::collections::BTreeMap;
use std::time::Duration;

use st_core::ids::TerminalId;
use st_core::listing::{Agent, Listing, State};
use st_core::time::Timestamp;
use st_core::tracker::{Announcement, Effect, News};
use st_core::usage::{AgentUsage, SubscriptionUsage, UsageSource, UsageWindow};
use st_os::clock;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::Hub;
use super::knowledge::Knowledge;
use crate::meter::{Meter, Wanted, Who};

/// Between two rounds of reading.
const PAUSE: Duration = Duration::from_millis(200);
/// After a slow round the pause is this many times its length, up to `WORKING_POLL`.
const REST: u32 = 9;
const WORKING_POLL: Duration = Duration::from_secs(2);
/// An agent may write a request down this long after its state has changed.
const WRITING_TIME: Duration = Duration::from_secs(3);
const WRITING_POLL: Duration = Duration::from_millis(500);
/// Timers stop while a machine sleeps, so a reset that is awaited is checked against the clock.
const RESET_POLL: Duration = Duration::from_secs(60);

/// A change in these may come with a request, or with a subagent's transcript.
type Signs = (State, Timestamp, Vec<String>);

fn agents(listing: &Listing) -> impl Iterator<Item = (Option<&TerminalId>, Option<u32>, &Agent)> {
    let own =
        listing.terminals.iter().filter_map(|it| Some((Some(&it.id), None, it.agent.as_ref()?)));
    own.chain(listing.elsewhere.iter().map(|it| (None, Some(it.pid), &it.agent)))
}

fn signs(listing: &Listing) -> BTreeMap<Who, Signs> {
    let signs = agents(listing).map(|(terminal, _, agent)| {
        let subagents = agent.subagents.iter().map(|subagent| subagent.id.clone()).collect();
        ((terminal.cloned(), agent.session_id.clone()), (agent.state, agent.since, subagents))
    });
    signs.collect()
}

impl Knowledge {
    /// Where a gate counts an agent's requests, the cost is its ledger's.
    pub(super) fn with_usage(&self, terminal: Option<&TerminalId>, agent: Agent) -> Agent {
        let read = self.spend.agents.get(&(terminal.cloned(), agent.session_id.clone())).cloned();
        let budget = terminal.and_then(|id| self.terminals.get(id)?.run.as_ref()?.budget.as_ref());
        let usage = budget.map(|budget| AgentUsage {
            usd: budget.settled.usd,
            priced_usd: budget.settled.usd.unwrap_or(0.0),
            tokens: budget.settled.tokens,
            complete: budget.unknown == 0 && budget.settled.usd.is_some(),
            source: UsageSource::Ledger,
            model: read.as_ref().and_then(|read| read.model.clone()),
            context: read.as_ref().and_then(|read| read.context),
            limit: read.as_ref().and_then(|read| read.limit),
        });
        Agent { usage: usage.or(read), ..agent }
    }
}

impl Hub {
    pub(super) async fn keep_metered(self) {
        let (mut listings, mut meter) = (self.listing(), Meter::new(self.dirs()));
        let mut known = BTreeMap::<Who, (Signs, Instant)>::new();
        loop {
            let (began, listing) = (Instant::now(), listings.borrow_and_update().clone());
            let stamp = |(who, signs): (Who, Signs)| {
                let same = known.get(&who).filter(|(before, _)| *before == signs);
                (who, (signs, same.map_or(began, |(_, since)| *since)))
            };
            known = signs(&listing).into_iter().map(stamp).collect();
            let is_fresh = |(_, since): &(Signs, Instant)| began - *since < WRITING_TIME;
            let wanted = Vec::from_iter(self.conversations(None).into_iter().map(|conversation| {
                let who = (conversation.terminal.clone(), conversation.source.session.clone());
                let has_failed =
                    known.get(&who).is_some_and(|((state, ..), _)| *state == State::Failed);
                Wanted {
                    conversation,
                    has_changed: known.get(&who).is_some_and(is_fresh),
                    has_failed,
                }
            }));
            if wanted.is_empty() && meter.is_empty() {
                let Ok(()) = listings.changed().await else { return };
                continue;
            }
            let now = clock::wall();
            for (subscription, window) in meter.resets(now) {
                self.announce_reset(&listing, &subscription, window);
            }
            let read = spawn_blocking(move || (meter.read(wanted, now), meter)).await;
            let Ok((spend, same_meter)) = read else { return };
            meter = same_meter;

            let resets = spend.subscriptions.iter().flat_map(|it| &it.windows).map(|it| it.resets);
            let awaits_reset = spend.subscriptions.iter().any(|it| it.limit().is_some());
            let is_working = agents(&listing).any(|(_, _, agent)| {
                agent.session_id.is_some()
                    && (agent.state == State::Working || !agent.subagents.is_empty())
            });
            let is_writing =
                known.iter().any(|((_, session), it)| session.is_some() && is_fresh(it));
            let waits = [
                is_writing.then_some(WRITING_POLL),
                is_working.then_some(WORKING_POLL),
                awaits_reset.then_some(RESET_POLL),
                resets.min().map(|reset| reset.since(now)),
            ];
            if self.knowledge().spend != spend {
                self.change(|knowledge| knowledge.spend = spend);
            }
            sleep((began.elapsed() * REST).clamp(PAUSE, WORKING_POLL)).await;
            let wait = waits.into_iter().flatten().min();
            tokio::select! {
                _ = listings.changed() => {}
                () = self.0.unmetered.notified() => {}
                () = sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }

    /// Once for an account, however many of its agents were stopped, and even if all have ended.
    fn announce_reset(
        &self,
        listing: &Listing,
        subscription: &SubscriptionUsage,
        window: UsageWindow,
    ) {
        let stopped = agents(listing).filter(|(_, _, agent)| {
            let limit = agent.usage.as_ref().and_then(|usage| usage.limit);
            agent.kind == subscription.agent.name()
                && limit.is_some_and(|it| it.resets == window.resets)
        });
        let (terminal, pid, agent) =
            match stopped.min_by_key(|(_, _, it)| it.state != State::Failed) {
                Some((terminal, pid, agent)) => (terminal.cloned(), pid, agent.clone()),
                None => (None, None, Agent::unheard(subscription.agent, window.resets)),
            };
        let news = News::LimitReset(window.name() + &subscription.which());
        let announcement = Announcement { terminal, pid, news, agent, at: clock::now() };
        self.change(|knowledge| knowledge.effects.push(Effect::Announce(announcement)));
    }
}
