//! Finding terminals, and following each one's holder for as long as it runs.

use std::collections::BTreeSet;
use std::time::Duration;

use st_core::ids::{ProcessId, TerminalId};
use st_core::tracker::Observation;
use st_os::signal::Signal;
use st_os::stored::Stored;
use st_os::{clock, process};
use st_term::client::AsyncClient;
use st_term::environment::ssh_agent;
use st_term::protocol::{Event, Frame, Request};
use st_term::record::Record;
use tokio::time::{Instant, sleep};

use super::Hub;
use super::knowledge::Knowledge;

/// A holder that takes longer to say how things stand is listed by its record meanwhile.
pub const CATCH_UP: Duration = Duration::from_secs(2);
const CHECK_PAUSE: Duration = Duration::from_millis(2);
/// The pauses between tries at a holder that runs and cannot be reached.
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

impl Hub {
    /// Brings the terminals that are known in line with the records on disk.
    pub(super) async fn discover(&self) {
        let recorded = Record::ids(self.dirs());
        let (unready, unrecorded) = {
            let mut knowledge = self.knowledge();
            let unknown = |id: &&TerminalId| !knowledge.memory.knows(id);
            let new: Vec<_> = recorded.iter().filter(unknown).collect();
            new.into_iter().for_each(|id| self.adopt(&mut knowledge, id));
            if knowledge.memory.forget_lost_but(&recorded) {
                self.follow_up(&mut knowledge);
            }
            let young = clock::wall().0 - CATCH_UP.as_millis() as i64;
            let followed = || knowledge.terminals.values();
            let unready = followed().any(|it| !it.caught_up && it.record.started.0 > young);
            let unrecorded = followed().filter(|it| !recorded.contains(&it.record.id));
            (unready, unrecorded.map(|it| it.record.clone()).collect::<Vec<_>>())
        };
        if unready {
            self.until_caught_up().await;
        }
        if !unrecorded.is_empty() {
            self.call_back(unrecorded).await;
        }
    }

    pub(super) async fn until_caught_up(&self) {
        until(|| self.knowledge().terminals.values().all(|it| it.caught_up)).await;
    }

    pub(crate) async fn repair(&self) {
        let records = self.knowledge().terminals.values().map(|it| it.record.clone()).collect();
        self.call_back(records).await;
    }

    /// Has these holders put back what is missing of their files. One that is on its way out
    /// removed them itself, and is soon no longer listed.
    pub(super) async fn call_back(&self, mut records: Vec<Record>) {
        let is_whole = |record: &Record| {
            let found = Record::load(&Record::path(self.dirs(), &record.id));
            self.dirs().terminal_socket(&record.id).exists() && found.is_ok_and(|it| it.is_some())
        };
        records.retain(|record| !is_whole(record));
        records.iter().for_each(|record| process::signal(record.holder, Signal::USR1));
        let has_gone = |record: &Record| {
            !process::is_alive(record.holder)
                && !self.knowledge().terminals.contains_key(&record.id)
        };
        until(|| records.iter().all(|record| is_whole(record) || has_gone(record))).await;
    }

    pub(super) fn adopt(&self, knowledge: &mut Knowledge, id: &TerminalId) {
        let Ok(Some(record)) = Record::load(&Record::path(self.dirs(), id)) else { return };
        if !record.is_live() {
            knowledge.memory.opened(&record);
            knowledge.memory.lost(self.dirs(), id);
        } else if knowledge.add(record.clone(), clock::now()) {
            tokio::spawn(self.clone().follow(record.id, record.holder));
        }
        self.follow_up(knowledge);
    }

    pub(super) async fn watch_holder(&self, id: &TerminalId) -> Option<AsyncClient> {
        let after = self.knowledge().terminals.get(id)?.last_signal;
        let mut holder = self.holder(id).await.ok()?;
        self.may_keep(holder.socket()).ok()?;
        holder.send(&Request::Watch { after }).await.ok()?;
        Some(holder)
    }

    pub(super) async fn follow(self, id: TerminalId, holder_process: ProcessId) {
        let mut pause = Duration::ZERO;
        while process::is_alive(holder_process) {
            sleep(pause).await;
            if let Some(mut holder) = self.watch_holder(&id).await {
                self.scan(&id);
                let mut exit_code = None;
                while let Some(frame) = holder.next().await {
                    if let Frame::Message(event) = frame {
                        self.take_event(&id, event, &mut exit_code);
                    }
                }
                pause = Duration::ZERO;
                until(|| !process::is_alive(holder_process)).await;
            }
            pause = (pause * 2).clamp(FIRST_RETRY, LONGEST_RETRY);
        }
        self.read_spool();
        self.change(|knowledge| {
            knowledge.terminals.remove(&id);
            knowledge.memory.lost(self.dirs(), &id);
            knowledge.apply(Observation::TerminalClosed { terminal: id }, clock::now());
        });
    }

    /// An exit that is told of at the start waits in `exit_code` for the signals from before it.
    fn take_event(&self, id: &TerminalId, event: Event, exit_code: &mut Option<i32>) {
        match event {
            Event::Activity => {
                self.scan(id);
                self.read_choices_after_activity(id);
                return self.recount_after_activity(id);
            }
            Event::Attached => return self.seen(id),
            // A hook that ran before this may have said how the turn ended.
            _ => self.read_spool(),
        }
        self.change(|knowledge| {
            let Some(followed) = knowledge.terminals.get_mut(id) else { return };
            let (mut observed, root) = (None, followed.record.program);
            match event {
                Event::Info(info) => (followed.record, *exit_code) = (info.record, info.exit_code),
                Event::Signal { number, at, signal } => {
                    followed.last_signal = number;
                    observed = Some((Observation::Signal { terminal: id.clone(), signal }, at));
                }
                Event::CaughtUp { lost } => {
                    followed.caught_up = true;
                    observed = lost.then(|| (Observation::EvidenceLost, clock::now()));
                }
                _ => {}
            }
            let ended = followed.caught_up && followed.exit_code != *exit_code;
            if ended {
                followed.exit_code = *exit_code;
            }
            let ending = ended.then(|| (Observation::ProcessEnded(root), clock::now()));
            observed.into_iter().chain(ending).for_each(|(it, at)| knowledge.apply(it, at));
        });
    }

    /// Looks at the terminal's processes, for agents and for the directory that is in use.
    pub(super) fn scan(&self, id: &TerminalId) {
        let Some(record) = self.knowledge().terminals.get(id).map(|it| it.record.clone()) else {
            return;
        };
        ssh_agent::fall_back(self.dirs(), id);
        let (at, mut tree) = (clock::now(), process::tree(record.program));
        if record.run_id.is_none() {
            self.follow_pane(id, &tree);
            self.add_pane(id, &mut tree);
        }
        let is_own = record.run_id.is_none() && !tree.is_empty();
        // After `(cd x && claude)` the shell is somewhere else, and a conversation belongs to `x`.
        let agent = tree.iter().find(|process| self.knowledge().tracker.is_agent(process));
        let cwd =
            process::cwd(agent.map_or(record.program, |agent| agent.id).pid).filter(|_| is_own);
        self.change(|knowledge| {
            if let (Some(followed), Some(cwd)) = (knowledge.terminals.get_mut(id), cwd) {
                followed.cwd = cwd.to_string_lossy().into();
            }
            knowledge.apply(Observation::Processes { terminal: id.clone(), tree }, at);
        });
    }

    /// Tells the tracker of terminals that it knew and that are no longer there.
    pub(super) fn close_unfollowed(knowledge: &mut Knowledge) {
        let known: BTreeSet<_> = knowledge.tracker.terminals().cloned().collect();
        for terminal in known {
            if !knowledge.terminals.contains_key(&terminal) {
                knowledge.apply(Observation::TerminalClosed { terminal }, clock::now());
            }
        }
    }
}

/// Waits for something that a holder does within milliseconds, unless it is stuck.
async fn until(mut is_true: impl FnMut() -> bool) {
    let give_up = Instant::now() + CATCH_UP;
    while !is_true() && Instant::now() < give_up {
        sleep(CHECK_PAUSE).await;
    }
}
