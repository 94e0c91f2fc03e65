//! Reading what each running agent has spent, and keeping what is known of subscriptions.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use st_core::ids::TerminalId;
use st_core::time::Timestamp;
use st_core::usage::{AgentUsage, SubscriptionUsage, UsageWindow};
use st_gate::prices::Prices;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_usage::{Account, Session, Subscriptions};

use crate::conversations::{Conversation, Place, Source, check_allowed};

/// How often a session's further transcripts are looked for, when nothing suggests that it has any.
const SEARCH_PAUSE: Duration = Duration::from_secs(15);
/// A reset that was longer ago is no news.
const STALE_RESET: Duration = Duration::from_secs(12 * 3600);

/// An agent's terminal, if it has one, and its session.
pub(crate) type Who = (Option<TerminalId>, Option<String>);

/// It outlives the agents that reported it and the daemon, so that a reset is still told.
#[derive(Default, Serialize, Deserialize)]
struct Known {
    subscriptions: Subscriptions,
}

impl Stored for Known {
    const VERSION: u32 = 1;
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Spend {
    pub agents: BTreeMap<Who, AgentUsage>,
    pub subscriptions: Vec<SubscriptionUsage>,
    pub problems: Vec<String>,
}

pub(crate) struct Wanted {
    pub conversation: Conversation,
    /// It may have gained a transcript.
    pub has_changed: bool,
    pub has_failed: bool,
}

struct Followed {
    source: Source,
    session: Session,
    searched: Option<Instant>,
    has_failed: bool,
}

pub(crate) struct Meter {
    dirs: Dirs,
    followed: BTreeMap<Who, Followed>,
    subscriptions: Subscriptions,
}

impl Meter {
    pub fn new(dirs: &Dirs) -> Self {
        let known = Known::load(&Self::path(dirs)).inspect_err(|error| tracing::warn!("{error:#}"));
        let subscriptions = known.ok().flatten().unwrap_or_default().subscriptions;
        Self { dirs: dirs.clone(), followed: BTreeMap::new(), subscriptions }
    }

    fn path(dirs: &Dirs) -> PathBuf {
        dirs.state.join("subscriptions.json")
    }

    /// The limits that were reached and have reset by `now`. The next `read` forgets them.
    pub fn resets(&self, now: Timestamp) -> Vec<(SubscriptionUsage, UsageWindow)> {
        let limits =
            self.subscriptions.list().iter().filter_map(|it| Some((it.clone(), it.limit()?)));
        limits.filter(|(_, it)| it.resets <= now && now.since(it.resets) < STALE_RESET).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.followed.is_empty() && self.subscriptions.list().is_empty()
    }

    pub fn read(&mut self, wanted: Vec<Wanted>, now: Timestamp) -> Spend {
        let (mut spend, mut known) = (Spend::default(), self.subscriptions.current(now));
        let mut before = std::mem::take(&mut self.followed);
        if check_allowed().is_err() {
            self.keep(Subscriptions::default());
            return spend;
        }
        for Wanted { conversation, has_changed, has_failed } in wanted {
            let Conversation { terminal, source, .. } = conversation;
            let who = (terminal, source.session.clone());
            let followed = before.remove(&who).filter(|it| it.source == source);
            if let Some(mut followed) = followed.or_else(|| self.follow(source)) {
                followed.update(&self.dirs, has_changed);
                known.absorb(&followed.subscriptions().current(now));
                self.followed.insert(who, Followed { has_failed, ..followed });
            }
        }
        match Prices::load(&self.dirs) {
            Err(_) if self.followed.is_empty() => {}
            Err(error) => spend.problems.push(format!("No cost is shown: {error:#}")),
            Ok(prices) => spend.agents.extend(self.followed.iter().filter_map(|(who, it)| {
                // One that has heard of no subscription may be using an API key.
                let own = known.among(&it.subscriptions());
                // A limit on some models need not hold for the one that it uses now.
                let own = own.list().iter().filter(|one| one.name.is_none() || it.has_failed);
                let limit = own.filter_map(|one| one.limit()).max_by_key(|one| one.resets);
                Some((who.clone(), AgentUsage { limit, ..it.session.usage(&prices)? }))
            })),
        }
        spend.subscriptions = known.list().into();
        self.keep(known);
        spend
    }

    fn follow(&self, source: Source) -> Option<Followed> {
        let (agent, id) = (source.agent, source.session.clone());
        let session = match &source.place {
            Place::Run(run) => {
                Session::new(Account { agent, directory: run.into() }, String::new())
            }
            Place::Directory(directory) => {
                let account = Account { agent, directory: directory.into() };
                account.remember(&self.dirs).unwrap_or_else(|error| tracing::warn!("{error:#}"));
                Session::new(account, id?)
            }
        };
        Some(Followed { source, session, searched: None, has_failed: false })
    }

    fn keep(&mut self, subscriptions: Subscriptions) {
        if subscriptions != self.subscriptions {
            let known = Known { subscriptions };
            known.save(&Self::path(&self.dirs)).unwrap_or_else(|error| tracing::warn!("{error:#}"));
            self.subscriptions = known.subscriptions;
        }
    }
}

impl Followed {
    /// A run's quota is its gate's to tell.
    fn subscriptions(&self) -> Subscriptions {
        match self.source.place {
            Place::Run(_) => Subscriptions::default(),
            Place::Directory(_) => self.session.subscriptions(),
        }
    }

    fn update(&mut self, dirs: &Dirs, has_changed: bool) {
        if let Place::Run(run) = &self.source.place {
            let file = self.source.open_in_run(dirs, run).ok().flatten();
            return file.iter().for_each(|file| self.session.update_from(file));
        }
        let searches = has_changed || self.searched.is_none_or(|at| at.elapsed() > SEARCH_PAUSE);
        self.session.update(dirs, searches);
        if searches {
            self.searched = Some(Instant::now());
        }
    }
}
