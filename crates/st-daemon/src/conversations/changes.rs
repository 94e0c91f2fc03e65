//! Telling when a conversation that someone is following has to be read again.

use std::time::{Duration, Instant};

use st_os::dirs::Dirs;
use st_transcript::{Stamp, Transcript};

use super::{Conversation, Place};

/// How often a followed transcript is looked at. Nothing is looked at while nobody follows.
pub const POLL: Duration = Duration::from_millis(50);
/// How often it is searched for again, since a rewind can move it to another file.
const SEARCH_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Changes {
    conversation: Option<Conversation>,
    transcript: Option<Transcript>,
    searched: Option<Instant>,
    stamp: Option<Stamp>,
    /// A file's time is coarse, so a write just after a look may not change its stamp.
    unsettled: bool,
}

impl Changes {
    /// Whether `conversation` may read differently since the last call. True at the first.
    pub fn happened(&mut self, dirs: &Dirs, conversation: &Conversation) -> bool {
        let is_other = self.conversation.as_ref() != Some(conversation);
        if is_other || self.searched.is_none_or(|at| at.elapsed() > SEARCH_PAUSE) {
            self.conversation = Some(conversation.clone());
            (self.transcript, self.searched) = (conversation.source.find(), Some(Instant::now()));
        }
        let stamp = match &conversation.source.place {
            Place::Directory(_) => self.transcript.as_ref().map(Transcript::stamp),
            Place::Run(run) => {
                let file = conversation.source.open_in_run(dirs, run).ok();
                file.map(|file| file.iter().filter_map(|file| file.metadata().ok()).collect())
            }
        };
        let has_changed = is_other || stamp != self.stamp;
        self.stamp = stamp;
        std::mem::replace(&mut self.unsettled, has_changed) || has_changed
    }
}
