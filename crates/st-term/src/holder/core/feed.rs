//! One viewer's share of the output. A viewer that falls too far behind, and is not waited for,
//! loses its backlog and is given the present screen instead.

use std::collections::VecDeque;
use std::io::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::screen::modes::{Modes, ORIGIN, PLAIN_PEN, Switches};
use crate::screen::{Screen, Scrollback};
use crate::size::Size;

/// A backlog is dropped past this size...
const MAX_BACKLOG: usize = 1 << 20;
/// ...or past this age, if it is more than a repaint's worth.
const MAX_LAG: Duration = Duration::from_millis(500);
const REPAINT_WORTH: usize = 16 << 10;
/// The least time between two repaints.
const REPAINT_PAUSE: Duration = Duration::from_millis(25);
/// The program waits for a viewer that gets every byte once its backlog is this large.
const FULL_BACKLOG: usize = 256 << 10;
/// Repaints of a flood take a third of a slow link, so that it is mostly empty when Ctrl-C comes...
const LINK_SHARE: f64 = 1.0 / 3.0;
/// ...but are no further apart than this.
const MAX_REPAINT_PAUSE: Duration = Duration::from_millis(250);
/// How often the cursor's row is drawn between Ctrl-C and the repaint.
const PROMPT_PREVIEWS: u8 = 8;
/// A repaint carries as much missed history as the viewer took in this long.
const HISTORY_TIME: Duration = Duration::from_millis(100);
/// Alerts beyond this much are dropped while a window takes no output.
const MAX_INTERJECTION: usize = 16 << 10;
/// More than any system holds between writing to a terminal device and its reader, even with a
/// streamed terminal's unacknowledged output before it.
pub const DEVICE_BUFFER: usize = 256 << 10;

/// Where a terminal stands after some output.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub modes: Modes,
    history: u64,
}

impl Place {
    pub fn of(screen: &Screen) -> Self {
        Self { modes: screen.modes(), history: screen.history_mark() }
    }
}

/// Whole tokens only.
#[derive(Clone)]
pub struct Chunk {
    pub bytes: Rc<[u8]>,
    pub after: Place,
    pub at: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    /// Nothing is dropped: the program waits.
    Whole,
    /// A long backlog is dropped.
    Skipping,
    /// The same, over a link of this many bytes a second that cannot be emptied once it is full.
    Rationed(f64),
}

pub struct Feed {
    pub delivery: Delivery,
    /// What is being delivered, and how much of it has been.
    current: Rc<[u8]>,
    delivered: usize,
    /// Where the viewer stands after `current`.
    shown: Place,
    backlog: VecDeque<Chunk>,
    backlog_bytes: usize,
    /// What is to follow `current`, and is not the program's.
    interjection: Vec<u8>,
    /// When the viewer may be repainted, if it has missed output.
    repaint_at: Option<Instant>,
    last_repaint: Instant,
    /// How much output there has been since.
    since_repaint: usize,
    previews_left: u8,
    preview_due: bool,
    /// Bytes that have to be delivered before no change of modes can still be on its way. Changes
    /// of `switched` do not count, since those can be made again.
    unsettled: usize,
    switched: Switches,
    /// Some of what was delivered has been thrown away since the last repaint.
    abandoned: bool,
    pace: Pace,
}

impl Feed {
    pub fn new(repaint: Vec<u8>, screen: &Screen, now: Instant) -> Self {
        let mut feed = Self {
            delivery: Delivery::Skipping,
            current: Rc::default(),
            delivered: 0,
            shown: Place::default(),
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            interjection: Vec::new(),
            repaint_at: None,
            last_repaint: now,
            since_repaint: 0,
            previews_left: 0,
            preview_due: false,
            unsettled: 0,
            switched: Switches::default(),
            abandoned: false,
            pace: Pace { since: now, bytes: 0, before: 0 },
        };
        feed.make_current(repaint.into(), Place::of(screen));
        feed
    }

    pub fn push(&mut self, chunk: &Chunk) {
        self.drop_excess(chunk.at);
        self.since_repaint += chunk.bytes.len();
        self.preview_due = self.previews_left > 0;
        if !self.is_behind() {
            self.backlog_bytes += chunk.bytes.len();
            self.backlog.push_back(chunk.clone());
        }
    }

    /// No skipping drops these bytes.
    pub fn interject(&mut self, bytes: &[u8]) {
        if self.interjection.len() + bytes.len() <= MAX_INTERJECTION {
            self.interjection.extend_from_slice(bytes);
        }
    }

    fn drop_excess(&mut self, now: Instant) {
        let lagging = self.backlog.front().is_some_and(|oldest| now - oldest.at > MAX_LAG);
        let most = if lagging { REPAINT_WORTH } else { MAX_BACKLOG };
        if self.backlog_bytes > most && self.delivery != Delivery::Whole {
            self.fall_behind();
        }
    }

    /// Whether the program should wait for this viewer.
    pub fn is_full(&self) -> bool {
        self.delivery == Delivery::Whole && self.backlog_bytes >= FULL_BACKLOG
    }

    pub fn fall_behind(&mut self) {
        self.backlog = VecDeque::new();
        self.backlog_bytes = 0;
        self.repaint_at.get_or_insert(self.last_repaint + REPAINT_PAUSE);
    }

    /// The viewer pressed Ctrl-C, so what it has not seen of a flood is unwanted. Returns whether
    /// the bytes already handed to its device can be thrown away too.
    pub fn skip_flood(&mut self, now: Instant) -> bool {
        if self.backlog_bytes + self.undelivered().len() < REPAINT_WORTH && !self.is_behind() {
            return false;
        }
        self.fall_behind();
        // The program's last words come first, or they would queue behind a repaint of the flood.
        self.repaint_at = Some(now + REPAINT_PAUSE);
        (self.since_repaint, self.previews_left) = (0, PROMPT_PREVIEWS);
        self.pace = Pace { since: now, bytes: 0, before: 0 };
        self.unsettled == 0
    }

    pub fn abandon_current(&mut self) {
        (self.delivered, self.abandoned) = (self.current.len(), true);
    }

    pub fn is_behind(&self) -> bool {
        self.repaint_at.is_some()
    }

    pub fn is_drained(&self) -> bool {
        self.undelivered().is_empty() && self.backlog.is_empty() && !self.is_behind()
    }

    /// Whether there are bytes to deliver at once.
    pub fn has_output(&self) -> bool {
        !self.undelivered().is_empty() || !self.backlog.is_empty() || !self.interjection.is_empty()
    }

    /// When `refill` will have something new without more output.
    pub fn deadline(&self) -> Option<Instant> {
        self.repaint_at.filter(|_| self.undelivered().is_empty())
    }

    pub fn undelivered(&self) -> &[u8] {
        &self.current[self.delivered..]
    }

    /// The viewer's modes once it has `undelivered` too.
    pub fn modes(&self) -> Modes {
        self.shown.modes
    }

    pub fn advance(&mut self, bytes: usize, now: Instant) {
        self.delivered += bytes;
        self.unsettled = self.unsettled.saturating_sub(bytes);
        self.pace.count(bytes, now);
    }

    /// Makes the next bytes current if the last are delivered. Returns whether they are a repaint.
    pub fn refill(&mut self, screen: &Screen, view: Size, now: Instant) -> bool {
        if !self.undelivered().is_empty() {
            return false;
        }
        if !self.interjection.is_empty() {
            let bytes = std::mem::take(&mut self.interjection);
            self.make_current(bytes.into(), self.shown);
            return false;
        }
        self.drop_excess(now);
        let repaints = self.repaint_at.take_if(|at| *at <= now).is_some();
        let (bytes, after) = if repaints {
            self.repaint(screen, view, now)
        } else if let Some(chunk) = self.backlog.pop_front() {
            self.backlog_bytes -= chunk.bytes.len();
            (chunk.bytes, chunk.after)
        } else {
            (Rc::default(), self.shown)
        };
        self.make_current(bytes, after);
        repaints
    }

    fn repaint(&mut self, screen: &Screen, view: Size, now: Instant) -> (Rc<[u8]>, Place) {
        let elapsed = (now - std::mem::replace(&mut self.last_repaint, now)).as_secs_f64();
        let output = std::mem::take(&mut self.since_repaint) as f64;
        let flooded_link = match self.delivery {
            Delivery::Rationed(speed) if output > speed * elapsed => Some(speed),
            _ => None,
        };
        let budget = if flooded_link.is_some() { 0 } else { self.pace.budget(now) };
        let (mut bytes, mut after) = (Vec::new(), Place::of(screen));
        if std::mem::take(&mut self.abandoned) {
            self.shown.modes.write_switches(self.switched, &mut bytes);
        }
        let missed = Scrollback { since: self.shown.history, budget };
        screen.write_catch_up(self.shown.modes, view, missed, &mut bytes);
        if let Some(speed) = flooded_link {
            // It stays behind, and gets the last of history with the repaint after the flood.
            let pause = Duration::try_from_secs_f64(bytes.len() as f64 / (speed * LINK_SHARE));
            let pause = pause.unwrap_or(MAX_REPAINT_PAUSE).clamp(REPAINT_PAUSE, MAX_REPAINT_PAUSE);
            (self.repaint_at, after.history) = (Some(now + pause), self.shown.history);
        }
        (self.previews_left, self.preview_due) = (0, false);
        (bytes.into(), after)
    }

    /// Between Ctrl-C and the repaint, makes the cursor's row current whenever there is new output.
    /// That is the prompt, and it is short enough to hold nothing up.
    pub fn preview_prompt(&mut self, screen: &Screen, view: Size) {
        if !self.undelivered().is_empty() || !std::mem::take(&mut self.preview_due) {
            return;
        }
        let (cursor, text) = (screen.cursor(), screen.text());
        if let Some(line) = text.lines().nth(cursor.row)
            && view == screen.size()
            && !self.shown.modes.is_on(ORIGIN)
        {
            let mut bytes = PLAIN_PEN.to_vec();
            let _ = write!(bytes, "\x1b[{}H\x1b[2K{line}\x1b[{}G", cursor.row + 1, cursor.col + 1);
            self.previews_left -= 1;
            self.make_current(bytes.into(), self.shown);
        }
    }

    fn make_current(&mut self, bytes: Rc<[u8]>, after: Place) {
        self.switched |= after.modes.switches_unlike(&self.shown.modes);
        if !after.modes.is_like_but_for_switches(&self.shown.modes) {
            self.unsettled = bytes.len() + DEVICE_BUFFER;
        }
        (self.current, self.delivered, self.shown) = (bytes, 0, after);
    }
}

/// How much a viewer took lately.
struct Pace {
    since: Instant,
    bytes: usize,
    before: usize,
}

impl Pace {
    fn count(&mut self, bytes: usize, now: Instant) {
        let elapsed = now - self.since;
        if elapsed > HISTORY_TIME {
            let before = if elapsed > HISTORY_TIME * 2 { 0 } else { self.bytes };
            *self = Self { since: now, bytes: 0, before };
        }
        self.bytes += bytes;
    }

    fn budget(&mut self, now: Instant) -> usize {
        self.count(0, now);
        self.bytes.max(self.before)
    }
}

#[cfg(test)]
mod tests;
