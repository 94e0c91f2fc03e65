//! Carrying agents' states from one daemon to the next.
//!
//! A stored state says how far it has read the hook spool and each holder's signals. The next daemon
//! reads on from there, in the order things happened, and so arrives where the first would have.

use std::collections::BTreeMap;
use std::path::PathBuf;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use st_core::ids::TerminalId;
use st_core::listing::{PromptKind, State};
use st_core::time::Moment;
use st_core::tracker::{Announcement, Effect, News, Observation, Tracker};
use st_os::dirs::Dirs;
use st_os::files::Durability;
use st_os::stored::Stored;
use st_os::{clock, process};
use st_term::protocol::{Event, Frame};
use st_term::record::Record;

use super::Hub;
use super::announcements::Queue;
use super::follow::CATCH_UP;
use super::knowledge::Knowledge;
use super::memory::Memory;
use super::waits::Reaction;

/// Good until the next reboot.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    boot: String,
    tracker: Tracker,
    last_hook: Option<u64>,
    last_signals: BTreeMap<TerminalId, u64>,
    reactions: BTreeMap<TerminalId, Reaction>,
    #[serde(rename = "untold")]
    pub announcements: Queue,
}

impl Stored for Saved {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Cached;
}

impl Saved {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.state.join("states.json")
    }

    pub fn of(knowledge: &Knowledge) -> Self {
        let signals = knowledge.terminals.iter().map(|(id, it)| (id.clone(), it.last_signal));
        Self {
            boot: clock::boot_id(),
            tracker: knowledge.tracker.clone(),
            last_hook: knowledge.spool.last,
            last_signals: signals.collect(),
            reactions: knowledge.waits.reactions.clone(),
            announcements: knowledge.announcements.clone(),
        }
    }
}

impl Hub {
    pub(super) async fn resume(&self) {
        let saved: Saved = self.load(&Saved::path(self.dirs()), "states");
        let ran_this_boot = saved.boot == clock::boot_id();
        let saved = if ran_this_boot { saved } else { Saved::default() };
        let memory: Memory = self.load(&Memory::path(self.dirs()), "memory");
        let survivors: Vec<_> = memory.records().filter(|it| it.is_live()).cloned().collect();
        // Unread hooks went with the sockets.
        let was_deleted = survivors.iter().any(|it| !self.dirs().terminal_socket(&it.id).exists());
        self.call_back(survivors).await;
        let records = Record::live(self.dirs());
        {
            let mut knowledge = self.knowledge();
            (knowledge.tracker, knowledge.memory) = (saved.tracker, memory);
            knowledge.waits.reactions = saved.reactions;
            knowledge.announcements = saved.announcements;
            if was_deleted {
                knowledge.apply(Observation::EvidenceLost, Moment::default());
            }
            // At the beginning of time, so that no deadline passes before the evidence is in.
            for record in &records {
                knowledge.add(record.clone(), Moment::default());
            }
            for (id, followed) in &mut knowledge.terminals {
                followed.last_signal = saved.last_signals.get(id).copied().unwrap_or(0);
            }
        }
        let signals = join_all(records.iter().map(|record| self.missed_signals(record))).await;
        self.replay(signals.concat(), saved.last_hook, ran_this_boot);
        for record in records {
            tokio::spawn(self.clone().follow(record.id, record.holder));
        }
        self.until_caught_up().await;
        self.fresh_listing().await;
    }

    /// What cannot be read is started afresh, and the listing says so.
    fn load<T: Stored + Default>(&self, path: &std::path::Path, source: &'static str) -> T {
        T::load(path).map(Option::unwrap_or_default).unwrap_or_else(|error| {
            tracing::warn!("{error:#}");
            let notice = match error.downcast_ref::<serde_json::Error>() {
                Some(_) => {
                    let kept = path.with_added_extension("damaged");
                    let _ = std::fs::rename(path, &kept);
                    format!(
                        "{} was damaged; st kept it as {} and started afresh",
                        path.display(),
                        kept.display()
                    )
                }
                None => format!("{error:#}"),
            };
            self.knowledge().notices.insert(source, vec![notice]);
            T::default()
        })
    }

    async fn missed_signals(&self, record: &Record) -> Vec<(Moment, Observation)> {
        let (terminal, mut missed) = (record.id.clone(), Vec::new());
        // Whether a program's reports can be counted on depends on what program it is.
        let tree = process::tree(record.program);
        let gather = async {
            let mut holder = self.watch_holder(&terminal).await?;
            loop {
                match holder.next().await? {
                    Frame::Message(Event::Signal { number, at, signal }) => {
                        self.knowledge().terminals.get_mut(&terminal)?.last_signal = number;
                        missed
                            .push((at, Observation::Signal { terminal: terminal.clone(), signal }));
                    }
                    Frame::Message(Event::CaughtUp { lost }) => return Some(lost),
                    _ => {}
                }
            }
        };
        let lost = tokio::time::timeout(CATCH_UP, gather).await.ok().flatten().unwrap_or(false);
        if let Some(first) = missed.first().map(|(at, _)| *at) {
            let before = [Observation::Processes { terminal, tree }].into_iter();
            let before = before.chain(lost.then_some(Observation::EvidenceLost));
            missed.splice(..0, before.map(|observation| (first, observation)));
        }
        missed
    }

    fn replay(
        &self,
        mut evidence: Vec<(Moment, Observation)>,
        last_hook: Option<u64>,
        ran_this_boot: bool,
    ) {
        let mut knowledge = self.knowledge();
        let (mut batch, now) = (knowledge.spool.resume(last_hook), clock::now());
        let booted = now.minus(now.since(Moment::default())).wall;
        // The wall clock can be set, so it decides only while an earlier boot's hooks may be left.
        let is_ours = |at: Moment| at <= now && (ran_this_boot || at.wall >= booted);
        batch.messages.retain(|message| is_ours(message.at));
        if batch.lost {
            knowledge.apply(Observation::EvidenceLost, Moment::default());
        }
        evidence
            .extend(batch.messages.into_iter().map(|it| (it.at, knowledge.commands.complete(it))));
        evidence.sort_by_key(|(at, _)| *at);
        evidence.into_iter().for_each(|(at, observation)| knowledge.apply(observation, at));
        Self::close_unfollowed(&mut knowledge);
        for ended in knowledge.tracker.processes().into_iter().filter(|id| !process::is_alive(*id))
        {
            knowledge.apply(Observation::ProcessEnded(ended), now);
        }
        let gone: Vec<_> = knowledge.memory.records().map(|record| record.id.clone()).collect();
        for id in gone {
            if !knowledge.terminals.contains_key(&id) {
                knowledge.memory.lost(self.dirs(), &id);
            }
        }
        knowledge.apply(Observation::Tick, now);

        // Of what was not yet announced or happened meanwhile, only what is still true is news.
        let mut pending = std::mem::take(&mut knowledge.announcements);
        pending.retain(|news| is_still_true(news, &knowledge));
        let mut effects = std::mem::take(&mut knowledge.effects);
        effects
            .retain(|it| !matches!(it, Effect::Announce(news) if !is_still_true(news, &knowledge)));
        (knowledge.announcements, knowledge.effects) = (pending, effects);
        self.follow_up(&mut knowledge);
    }
}

fn is_still_true(announcement: &Announcement, knowledge: &Knowledge) -> bool {
    let agent = match &announcement.terminal {
        Some(terminal) => knowledge.agent(terminal),
        None => (knowledge.tracker.elsewhere().into_iter())
            .find_map(|other| announcement.is_about(&other).then_some(other.agent)),
    };
    let Some(agent) = agent else { return matches!(announcement.news, News::LimitReset(_)) };
    match &announcement.news {
        News::LimitReset(_) => true,
        // The run behind a limit has not been read yet.
        News::Waiting(prompt) if prompt.kind == PromptKind::Limit => true,
        News::Waiting(prompt) => agent.prompts.iter().any(|open| open.id == prompt.id),
        News::Warning(_) => true,
        News::Done | News::Failed => {
            matches!(agent.state, State::Done | State::Failed)
                && agent.since == announcement.agent.since
        }
    }
}
