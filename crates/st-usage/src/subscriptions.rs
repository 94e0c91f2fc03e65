//! The latest that is known of each subscription.

use serde::{Deserialize, Serialize};
use st_core::agent::AgentKind;
use st_core::time::Timestamp;
use st_core::usage::SubscriptionUsage;

use crate::accounts::Account;
use crate::scan::Reading;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Subscriptions(Vec<SubscriptionUsage>);

fn is_same(one: &SubscriptionUsage, other: &SubscriptionUsage) -> bool {
    (one.agent, &one.account, &one.name) == (other.agent, &other.account, &other.name)
}

impl Subscriptions {
    /// From all of one account's readings.
    pub(crate) fn of<'a>(account: &Account, readings: impl Iterator<Item = &'a Reading>) -> Self {
        let (mut all, mut label) = (Self::default(), None);
        for Reading { name, at, windows } in readings.cloned() {
            let (agent, label) = (account.agent, label.get_or_insert_with(|| account.label()));
            all.take(SubscriptionUsage { agent, account: label.clone(), name, at, windows });
        }
        all
    }

    fn take(&mut self, mut reading: SubscriptionUsage) {
        let Some(known) = self.0.iter_mut().find(|known| is_same(known, &reading)) else {
            return self.0.push(reading);
        };
        if known.at < reading.at {
            std::mem::swap(known, &mut reading);
        }
        // Claude Code's refusal names only the window that is used up.
        if known.agent == AgentKind::Claude {
            let mut others = reading.windows;
            others.retain(|other| known.windows.iter().all(|it| it.minutes != other.minutes));
            known.windows.extend(others);
            known.windows.sort_by_key(|window| window.minutes);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        other.0.iter().cloned().for_each(|reading| self.take(reading));
        self.0.sort_by_key(|it| (it.agent, it.account.clone(), it.name.clone()));
    }

    /// Those that have a window still running.
    pub fn current(&self, now: Timestamp) -> Self {
        Self(self.0.iter().cloned().filter_map(|it| it.current(now)).collect())
    }

    /// What these say of the subscriptions that `other` has.
    pub fn among(&self, other: &Self) -> Self {
        Self(self.0.iter().filter(|it| other.has(it)).cloned().collect())
    }

    pub fn has(&self, subscription: &SubscriptionUsage) -> bool {
        self.0.iter().any(|known| is_same(known, subscription))
    }

    pub fn list(&self) -> &[SubscriptionUsage] {
        &self.0
    }
}
