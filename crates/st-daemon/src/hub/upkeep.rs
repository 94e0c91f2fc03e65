//! The hub's own tasks. With nothing changing and nothing due, neither wakes.

use std::collections::HashMap;
use std::sync::PoisonError;
use std::time::Duration;

use st_core::ids::ProcessId;
use st_core::tracker::Observation;
use st_os::stored::Stored;
use st_os::{clock, descriptors, process};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::Hub;
use super::memory::Memory;
use super::resume::Saved;

/// Under a stream of changes, a listing is published at most this often.
const PUBLISH_PAUSE: Duration = Duration::from_millis(4);
/// How long a change may stay unsaved. The next daemon finds its evidence again in any case.
const SAVE_PAUSE: Duration = Duration::from_millis(500);
/// Saves are at least this far apart, however much is announced.
const LEAST_SAVE_PAUSE: Duration = Duration::from_millis(50);
/// Where the system cannot tell of a process's end, it is looked for this often.
const EXIT_POLL: Duration = Duration::from_secs(1);

impl Hub {
    /// Publishes the listing, passes deadlines on, and watches agents' processes.
    pub(super) async fn keep_current(self) {
        let mut watches: HashMap<ProcessId, JoinHandle<()>> = HashMap::new();
        loop {
            let (processes, deadline) = {
                let knowledge = &mut *self.knowledge();
                let listing = self.publish(knowledge);
                knowledge.note_conversations(&listing);
                self.follow_choices(knowledge);
                knowledge.memory.update(&listing, clock::now());
                if knowledge.memory.unsaved {
                    self.0.unsaved.notify_one();
                }
                let deadlines = [
                    knowledge.tracker.next_deadline(),
                    knowledge.waits.next_deadline(),
                    knowledge.memory.next_deadline(),
                ];
                (knowledge.tracker.processes(), deadlines.into_iter().flatten().min())
            };
            let unwanted = watches.extract_if(|id, _| processes.binary_search(id).is_err());
            unwanted.for_each(|(_, watch)| watch.abort());
            for id in processes {
                watches.entry(id).or_insert_with(|| tokio::spawn(self.clone().watch_exit(id)));
            }
            sleep(PUBLISH_PAUSE).await;
            match deadline {
                None => self.0.changed.notified().await,
                Some(due) => {
                    let _ = timeout(due.since(clock::now()), self.0.changed.notified()).await;
                    if due <= clock::now() {
                        // The hook that a deadline waits for may be there, unread.
                        self.read_spool();
                        self.observe(Observation::Tick, clock::now());
                    }
                }
            }
        }
    }

    async fn watch_exit(self, id: ProcessId) {
        if let Ok(Some(watch)) = process::exit_watch(id)
            // Terminals need the descriptors more, since looking now and then does as well here.
            && descriptors::leaves_spare(&watch, descriptors::limit() / 4 * 3)
        {
            let _ = watch.ended().await;
        }
        while process::is_alive(id) {
            sleep(EXIT_POLL).await;
        }
        self.read_spool();
        self.observe(Observation::ProcessEnded(id), clock::now());
    }

    pub(super) async fn keep_saved(self) {
        loop {
            self.0.unsaved.notified().await;
            // Nobody is told of an announcement until it is saved.
            let _ = timeout(SAVE_PAUSE, self.0.save_now.notified()).await;
            let hub = self.clone();
            let _ = tokio::task::spawn_blocking(move || hub.save()).await;
            sleep(LEAST_SAVE_PAUSE).await;
        }
    }

    /// For evidence that is on no disk. A later daemon would believe the stored state without it, so
    /// that goes until a newer one can be written.
    pub(super) fn supersede_saved(&self, take_evidence: impl FnOnce()) {
        let _saving = self.0.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let path = Saved::path(self.dirs());
        if Saved::load(&path).is_ok() {
            let _ = std::fs::remove_file(path);
        }
        take_evidence();
    }

    pub(crate) fn save(&self) {
        let _saving = self.0.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let (saved, memory, last_hook) = {
            let mut knowledge = self.knowledge();
            let unsaved = std::mem::take(&mut knowledge.memory.unsaved);
            let memory = unsaved.then(|| knowledge.memory.clone());
            (Saved::of(&knowledge), memory, knowledge.spool.last)
        };
        let stored = saved.save(&Saved::path(self.dirs()));
        self.release_announcements(&saved.announcements, stored.is_ok());
        self.read_spool();
        if let knowledge = self.knowledge()
            && stored.is_ok()
            && knowledge.spool.last == last_hook
        {
            knowledge.spool.clear();
        }
        let remembered = memory.map_or(Ok(()), |memory| memory.save(&Memory::path(self.dirs())));
        let mut knowledge = self.knowledge();
        knowledge.memory.unsaved |= remembered.is_err();
        let problem = stored.and(remembered).err().map(|error| format!("{error:#}"));
        if knowledge.notices.get("saving").and_then(|notices| notices.first()) != problem.as_ref() {
            problem.iter().for_each(|problem| tracing::warn!("{problem}"));
            knowledge.notices.insert("saving", problem.into_iter().collect());
            knowledge.unpublished = true;
            self.0.changed.notify_one();
        }
    }
}
