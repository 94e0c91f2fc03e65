//! Reading the file that hooks append their events to.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use st_core::hook::HookMessage;
use st_os::dirs::Dirs;
use st_os::files::{is_at, remove_in_use};
use st_os::hook_post::{MAX_SPOOL, older_spool};

/// A longer line is no event, and is dropped.
pub const MAX_LINE: usize = 256 << 10;

pub struct Spool {
    path: PathBuf,
    older: PathBuf,
    /// The files that are or lately were the spool, oldest first. A hook that opened one may still
    /// write to it after it was renamed or removed.
    open: Vec<Tail>,
    /// When the last event that was read happened. That tells a later daemon where to go on from.
    pub last: Option<u64>,
}

struct Tail {
    file: File,
    partial: Vec<u8>,
}

#[derive(Default)]
pub struct Batch {
    pub messages: Vec<HookMessage>,
    /// Some events before these were dropped unread.
    pub lost: bool,
    /// Some came from a file that was cleared as they were written, so no later daemon could read them.
    pub is_off_disk: bool,
}

impl Spool {
    pub fn new(dirs: &Dirs) -> Self {
        Self { path: dirs.hook_spool(), older: older_spool(dirs), open: Vec::new(), last: None }
    }

    /// The events after the one at `last`.
    pub fn resume(&mut self, last: Option<u64>) -> Batch {
        let mut batch = self.read();
        let is_last = |message: &HookMessage| Some(message.at.uptime_us) == last;
        if let Some(read_before) = batch.messages.iter().position(is_last) {
            batch.messages.drain(..=read_before);
            batch.lost = false;
        }
        batch
    }

    pub fn read(&mut self) -> Batch {
        let mut batch = Batch::default();
        if !self.open.last().is_some_and(|tail| is_at(&tail.file, &self.path)) {
            // An older file that was never open here may have replaced another such.
            batch.lost = self.open_unless_open(self.older.clone());
            self.open_unless_open(self.path.clone());
        }
        for tail in &mut self.open {
            let before = batch.messages.len();
            tail.read(&mut batch.messages);
            batch.is_off_disk |= batch.messages.len() > before
                && ![&self.path, &self.older].iter().any(|path| is_at(&tail.file, path));
        }
        self.open.drain(..self.open.len().saturating_sub(2));
        self.last = batch.messages.last().map(|message| message.at.uptime_us).or(self.last);
        batch
    }

    /// Takes the events off the disk. Any that are unread can still be read, through the open files.
    pub fn clear(&self) {
        let _ = remove_in_use(&self.older);
        if self.open.last().is_some_and(|tail| is_at(&tail.file, &self.path)) {
            let _ = remove_in_use(&self.path);
        }
    }

    fn open_unless_open(&mut self, path: PathBuf) -> bool {
        let is_open = self.open.iter().any(|tail| is_at(&tail.file, &path));
        let Some(file) = File::open(path).ok().filter(|_| !is_open) else { return false };
        self.open.push(Tail { file, partial: Vec::new() });
        true
    }
}

impl Tail {
    fn read(&mut self, messages: &mut Vec<HookMessage>) {
        let _ = (&self.file).take(2 * MAX_SPOOL).read_to_end(&mut self.partial);
        let whole = self.partial.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        messages.extend(parse(&self.partial[..whole]));
        self.partial = self.partial.split_off(whole);
        if self.partial.len() > MAX_LINE {
            self.partial = Vec::new();
        }
    }
}

/// The events among these lines.
pub fn parse(lines: &[u8]) -> impl Iterator<Item = HookMessage> {
    let lines =
        lines.split(|byte| *byte == b'\n').filter(|line| (1..=MAX_LINE).contains(&line.len()));
    let messages = lines.filter_map(|line| serde_json::from_slice::<HookMessage>(line).ok());
    messages.filter(|message| message.version <= HookMessage::VERSION)
}

#[cfg(test)]
mod tests {
    use st_core::agent::AgentKind;
    use st_core::hook::HookEvent;
    use st_core::time::Moment;

    use super::*;

    fn dirs() -> (tempfile::TempDir, Dirs) {
        let root = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(root.path().into());
        dirs.create().unwrap();
        (root, dirs)
    }

    /// Twenty or so of these fill a spool.
    fn post(dirs: &Dirs, numbers: std::ops::Range<u64>) {
        for uptime_us in numbers {
            let event = HookEvent { name: "x".repeat(100_000), ..HookEvent::default() };
            let at = Moment { uptime_us, ..Moment::default() };
            st_os::hook_post::post(
                dirs,
                &HookMessage::new(AgentKind::Claude, event, at, None, vec![]),
            );
        }
    }

    fn numbers(batch: Batch) -> (Vec<u64>, bool) {
        (batch.messages.iter().map(|message| message.at.uptime_us).collect(), batch.lost)
    }

    #[test]
    fn each_event_is_read_once_and_in_order_across_rotation_and_clearing() {
        let (_root, dirs) = dirs();
        let mut spool = Spool::new(&dirs);
        for start in (0..140).step_by(7) {
            post(&dirs, start..start + 7);
            if start == 70 {
                spool.clear();
            }
            assert_eq!(numbers(spool.read()).0, (start..start + 7).collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_event_that_came_as_the_spool_was_cleared_is_known_to_be_off_the_disk() {
        let (_root, dirs) = dirs();
        let mut spool = Spool::new(&dirs);
        post(&dirs, 0..1);
        assert!(!spool.read().is_off_disk);
        post(&dirs, 1..2);
        spool.clear();
        assert!(spool.read().is_off_disk);
        post(&dirs, 2..30);
        assert!(!spool.read().is_off_disk);
    }

    #[test]
    fn a_new_daemon_goes_on_after_the_last_event_that_was_stored() {
        let (_root, dirs) = dirs();
        post(&dirs, 0..30);
        assert_eq!(numbers(Spool::new(&dirs).resume(Some(5))), ((6..30).collect(), false));
    }

    #[test]
    fn events_that_overflowed_are_known_to_be_lost() {
        let (_root, dirs) = dirs();
        post(&dirs, 0..70);
        for last in [Some(5), None] {
            let (read, lost) = numbers(Spool::new(&dirs).resume(last));
            assert!(lost && read.last() == Some(&69) && !read.contains(&6), "{read:?}");
        }
    }

    #[test]
    fn a_torn_line_does_not_take_the_next_event_with_it() {
        let (_root, dirs) = dirs();
        std::fs::write(dirs.hook_spool(), r#"{"version":1,"ag"#).unwrap();
        post(&dirs, 1..2);
        assert_eq!(numbers(Spool::new(&dirs).resume(None)), (vec![1], false));
    }
}
