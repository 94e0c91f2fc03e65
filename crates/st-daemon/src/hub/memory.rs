//! What must be known of each terminal to open it again after a reboot.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use st_core::agent::AgentKind;
use st_core::ids::TerminalId;
use st_core::listing::{self, Listing, Restorable};
use st_core::time::Moment;
use st_os::dirs::Dirs;
use st_os::failures::{self, Kind, Process};
use st_os::stored::Stored;
use st_os::{clock, process};
use st_term::environment::account::Account;
use st_term::record::Record;

use super::RestoreDetails;

/// A shutdown ends agents and programs just before it ends their holders. So an ending counts only
/// once the terminal has outlived it by this long.
const SHUTDOWN_TIME: Duration = Duration::from_secs(10);
/// A restored agent has resumed once it has had a conversation for this long.
const RESUMED_AFTER: Duration = Duration::from_secs(10);
/// Beyond this many lost terminals, the oldest is forgotten.
const MAX_LOST: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    terminals: BTreeMap<TerminalId, Remembered>,
    #[serde(skip)]
    pub unsaved: bool,
}

impl Stored for Memory {
    const VERSION: u32 = 1;
}

#[derive(Clone, Serialize, Deserialize)]
struct Remembered {
    /// With the latest name and directory.
    record: Record,
    #[serde(flatten, with = "st_core::agent::stored_as_agent")]
    agent: Option<AgentKind>,
    session_id: Option<String>,
    finished: bool,
    /// The record's `cwd`, where that is not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    directory: Option<OsString>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    account: Option<Account>,
    /// Of a lost terminal: the latest try at resuming its agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    attempt: Option<Attempt>,
    /// Its disappearance has been recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    missed: bool,
    #[serde(skip)]
    ending_counts_at: Option<Moment>,
    #[serde(skip)]
    lost: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Attempt {
    terminal: TerminalId,
    failed: bool,
    #[serde(skip)]
    succeeds_at: Option<Moment>,
}

impl Remembered {
    fn is_being_resumed(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| !attempt.failed)
    }

    /// Keeps the bytes that the listing's text has lost. Returns whether anything changed.
    fn find_directory(&mut self) -> bool {
        let cwd = &self.record.cwd;
        let reads_alike = |exact: &OsString| exact.to_string_lossy() == **cwd;
        if !cwd.contains(char::REPLACEMENT_CHARACTER) {
            return self.directory.take().is_some();
        }
        let in_use = process::tree(self.record.program).into_iter();
        let found = in_use.filter_map(|it| Some(process::cwd(it.id.pid)?.into())).find(reads_alike);
        let found = found.or(self.directory.clone().filter(reads_alike));
        std::mem::replace(&mut self.directory, found) != self.directory
    }
}

impl Memory {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.state.join("terminals.json")
    }

    pub fn knows(&self, id: &TerminalId) -> bool {
        self.terminals.contains_key(id)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.terminals.values().map(|remembered| &remembered.record)
    }

    pub fn opened(&mut self, record: &Record) {
        if self.terminals.get(&record.id).is_none_or(|known| known.record.holder != record.holder) {
            let remembered = Remembered {
                record: record.clone(),
                agent: None,
                session_id: None,
                finished: false,
                directory: None,
                account: None,
                attempt: None,
                missed: false,
                ending_counts_at: None,
                lost: false,
            };
            self.terminals.insert(record.id.clone(), remembered);
            self.unsaved = true;
        }
    }

    /// Its holder has gone. One that ended in good order took its record with it.
    pub fn lost(&mut self, dirs: &Dirs, id: &TerminalId) {
        let Some(remembered) = self.terminals.get_mut(id) else { return };
        (remembered.lost, remembered.ending_counts_at) = (true, None);
        let is_contained = remembered.record.run_id.is_some();
        let (finished, has_session) = (remembered.finished, remembered.session_id.is_some());
        let was_ended = !Record::path(dirs, id).exists();
        if !was_ended
            && remembered.record.boot == clock::boot_id()
            && !process::may_have_ended_at_logout(remembered.record.holder)
            && !std::mem::replace(&mut remembered.missed, true)
        {
            let holder = Process::Holder { terminal: id.to_string() };
            failures::record_for(dirs, holder, Kind::Vanished, "it was ended from outside");
            self.unsaved = true;
        }
        let mut is_worth_keeping = !(finished || is_contained || was_ended);
        // Of a terminal and the one that was resuming it, one is left at most.
        if let Some(resumed) = self.resumed_in(id).cloned()
            && let Some(earlier) = self.terminals.get_mut(&resumed)
        {
            if (was_ended && earlier.is_being_resumed()) || (is_worth_keeping && has_session) {
                self.forget(dirs, &resumed);
            } else {
                (earlier.attempt, is_worth_keeping) = (None, false);
            }
        }
        if !is_worth_keeping {
            self.forget(dirs, &id.clone());
        }
        let lost = || self.terminals.values().filter(|remembered| remembered.lost);
        if lost().count() > MAX_LOST
            && let Some(oldest) = lost().map(|it| &it.record).min_by_key(|record| record.started)
        {
            self.forget(dirs, &oldest.id.clone());
        }
    }

    fn forget(&mut self, dirs: &Dirs, id: &TerminalId) {
        Record::remove(dirs, id);
        self.terminals.remove(id);
        self.unsaved = true;
    }

    /// `st restore` and `st kill` remove a lost terminal's record. Returns whether any had gone.
    pub fn forget_lost_but(&mut self, recorded: &BTreeSet<TerminalId>) -> bool {
        let before = self.terminals.len();
        self.terminals.retain(|id, remembered| !remembered.lost || recorded.contains(id));
        self.unsaved |= self.terminals.len() < before;
        self.terminals.len() < before
    }

    pub fn restore_details(&self, id: &TerminalId) -> RestoreDetails {
        let Some(Remembered { directory, account, attempt, .. }) = self.terminals.get(id).cloned()
        else {
            return RestoreDetails::default();
        };
        let failed_attempt = attempt.filter(|it| it.failed).map(|it| it.terminal);
        RestoreDetails { directory, account, failed_attempt }
    }

    /// The lost terminal whose agent was started again in `attempt`.
    pub fn resumed_in(&self, attempt: &TerminalId) -> Option<&TerminalId> {
        let is_it = |it: &Remembered| it.attempt.as_ref().is_some_and(|it| it.terminal == *attempt);
        self.terminals.iter().find_map(|(id, it)| is_it(it).then_some(id))
    }

    pub fn resuming(&mut self, lost: &TerminalId, terminal: TerminalId) {
        let runs = self.terminals.get(&terminal).is_some_and(|it| !it.lost);
        if let Some(lost) = self.terminals.get_mut(lost).filter(|_| runs) {
            lost.attempt = Some(Attempt { terminal, failed: false, succeeds_at: None });
            self.unsaved = true;
        }
    }

    /// Forgets each lost terminal whose agent has resumed, and lists again each whose agent failed
    /// to. Returns whether any is listed again.
    pub fn judge_attempts(
        &mut self,
        dirs: &Dirs,
        terminals: &[listing::Terminal],
        now: Moment,
    ) -> bool {
        let (mut resumed, mut any_failed) = (Vec::new(), false);
        for (id, lost) in &mut self.terminals {
            let Some(attempt) = lost.attempt.as_mut().filter(|it| !it.failed) else { continue };
            let Some(terminal) = terminals.iter().find(|it| it.id == attempt.terminal) else {
                continue;
            };
            if terminal.agent.as_ref().is_some_and(|agent| agent.session_id.is_some()) {
                attempt.succeeds_at.get_or_insert(now.plus(RESUMED_AFTER));
            }
            // Codex names its conversation only at the first prompt, and may be quit before it.
            let has_run =
                attempt.succeeds_at.is_some() || now.wall.since(terminal.started) > RESUMED_AFTER;
            match terminal.exit_code {
                None if attempt.succeeds_at.is_none_or(|at| at > now) => {}
                None => resumed.push(id.clone()),
                Some(0) if has_run => resumed.push(id.clone()),
                Some(_) => (attempt.failed, attempt.succeeds_at, any_failed) = (true, None, true),
            }
        }
        resumed.iter().for_each(|id| self.forget(dirs, id));
        self.unsaved |= any_failed;
        any_failed
    }

    pub fn update(&mut self, listing: &Listing, now: Moment) {
        for terminal in &listing.terminals {
            let Some(known) = self.terminals.get_mut(&terminal.id) else { continue };
            let agent = terminal.agent.as_ref();
            let kind = agent.and_then(|agent| agent.kind.parse().ok());
            let session_id =
                agent.and_then(|agent| agent.session_id.as_ref()).filter(|_| kind.is_some());
            let finished = terminal.exit_code.is_some();
            let is_ending = finished && !known.finished || kind.is_none() && known.agent.is_some();
            if is_ending && *known.ending_counts_at.get_or_insert(now.plus(SHUTDOWN_TIME)) > now {
                continue;
            }
            known.ending_counts_at = None;
            // An agent whose state was lost has no session until its next hook.
            let session_id =
                session_id.or(known.session_id.as_ref().filter(|_| kind == known.agent));
            let Record { name, cwd, .. } = &known.record;
            if (name, cwd, known.agent, known.session_id.as_ref(), known.finished)
                != (&terminal.name, &terminal.cwd, kind, session_id, finished)
            {
                let session_id = session_id.cloned();
                if (kind, &session_id) != (known.agent, &known.session_id) {
                    let running = kind.and_then(|it| Account::of_running(it, known.record.program));
                    known.account =
                        running.or(known.account.take().filter(|_| kind == known.agent));
                }
                known.session_id = session_id;
                (known.record.name, known.record.cwd) =
                    (terminal.name.clone(), terminal.cwd.clone());
                (known.agent, known.finished, self.unsaved) = (kind, finished, true);
            }
            self.unsaved |= known.find_directory();
        }
    }

    pub fn next_deadline(&self) -> Option<Moment> {
        let deadlines = self.terminals.values().flat_map(|remembered| {
            let attempt = remembered.attempt.as_ref();
            [remembered.ending_counts_at, attempt.and_then(|attempt| attempt.succeeds_at)]
        });
        deadlines.flatten().min()
    }

    pub fn restorable(&self) -> Vec<Restorable> {
        let lost = self.terminals.values().filter(|it| it.lost && !it.is_being_resumed());
        let listed = lost.cloned().map(|Remembered { record, agent, session_id, .. }| {
            let Record { id, name, cwd, command, started, budget_id, .. } = record;
            Restorable { id, name, cwd, command, started, agent, session_id, budget_id }
        });
        let mut restorable: Vec<_> = listed.collect();
        restorable.sort_by_key(|terminal| terminal.started);
        restorable
    }
}
