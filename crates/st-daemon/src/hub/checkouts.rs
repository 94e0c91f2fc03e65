//! Keeping each terminal's branch and changed lines current. git runs only after something has
//! happened in a terminal, and never on a timer.

use std::collections::BTreeMap;
use std::time::Duration;

use st_core::ids::TerminalId;
use st_core::listing::{State, Terminal};
use st_core::time::Timestamp;
use st_review::subject::Subject;
use st_review::{review, start};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::Hub;

/// Between two rounds of counting.
const PAUSE: Duration = Duration::from_secs(1);
/// After a slow round the pause is this many times its length, so git gets a tenth of one core.
const REST: u32 = 9;

/// A change in any of these may come with a change of files.
type Signs = (String, Option<(State, Timestamp)>, Option<i32>);

fn signs(terminal: &Terminal) -> Signs {
    let agent = terminal.agent.as_ref().map(|agent| (agent.state, agent.since));
    (terminal.cwd.clone(), agent, terminal.exit_code)
}

impl Hub {
    /// A merge or a review has seen files that no terminal's activity told of.
    pub fn recount(&self) {
        self.knowledge().terminals.values_mut().for_each(|followed| followed.needs_count = true);
        self.0.uncounted.notify_one();
    }

    /// The terminal has printed something. An agent at rest only redraws itself.
    pub(super) fn recount_after_activity(&self, id: &TerminalId) {
        let mut knowledge = self.knowledge();
        let is_at_rest = knowledge.tracker.agent(id).is_some_and(|agent| {
            !matches!(agent.state, State::Working | State::Unknown) && agent.subagents.is_empty()
        });
        if let Some(followed) = knowledge.terminals.get_mut(id).filter(|_| !is_at_rest) {
            followed.needs_count = true;
            self.0.uncounted.notify_one();
        }
    }

    pub(super) async fn keep_counted(self) {
        let (mut listings, mut known) = (self.listing(), BTreeMap::<TerminalId, Signs>::new());
        let mut is_first = true;
        loop {
            let listing = listings.borrow_and_update().clone();
            let now: BTreeMap<_, _> =
                listing.terminals.iter().map(|it| (it.id.clone(), signs(it))).collect();
            if std::mem::take(&mut is_first) || known.keys().any(|id| !now.contains_key(id)) {
                let dirs = self.dirs().clone();
                spawn_blocking(move || start::sweep(&dirs));
            }
            let mut due = Vec::new();
            for (id, followed) in &mut self.knowledge().terminals {
                let is_due =
                    std::mem::take(&mut followed.needs_count) || known.get(id) != now.get(id);
                due.extend(
                    (is_due && followed.record.run_id.is_none()).then(|| followed.record.clone()),
                );
            }
            known = now;
            let (began, mut has_counted) = (Instant::now(), false);
            for record in due {
                let (dirs, listing, id) = (self.dirs().clone(), listing.clone(), record.id.clone());
                let count =
                    move || review::count(&dirs, &Subject::of_terminal(&dirs, &listing, &record)?);
                let checkout = spawn_blocking(count).await.ok().and_then(Result::ok);
                has_counted = true;
                if self.knowledge().terminals.get(&id).is_some_and(|it| it.checkout != checkout) {
                    self.change(|knowledge| {
                        knowledge.terminals.entry(id).and_modify(|it| it.checkout = checkout);
                    });
                }
            }
            if has_counted {
                sleep(PAUSE.max(began.elapsed() * REST)).await;
            }
            tokio::select! {
                _ = listings.changed() => {}
                () = self.0.uncounted.notified() => {}
            }
        }
    }
}
