//! A person's terminal, as `st attach` shows this one in it.

use std::time::{Duration, Instant};

use st_core::signal::Key;

use super::client::Channel;
use super::feed::{DEVICE_BUFFER, Feed};
use super::pending_queries::{PendingQueries, Reply};
use super::stops::STOPS_WITHIN;
use super::terminal::Terminal;
use super::wait_budget::WaitBudget;
use crate::input::{CTRL_Z, Input, InputReader, PASTE_END, PASTE_PAUSE, PASTE_SIZE, RepeatedEnter};
use crate::protocol::{MAX_PASTE, Parting};
use crate::screen::{Screen, Scrollback};
use crate::size::Size;

/// After this long without input, a paste's end mark is taken to be lost.
const END_MARK_TIMEOUT: Duration = Duration::from_secs(2);
/// A streamed terminal that asks for a larger window gets this.
const MAX_WINDOW: usize = DEVICE_BUFFER / 2;

/// How its bytes travel. Nothing else about it depends on this.
pub enum Link {
    /// The driver reads and writes its device.
    Lent,
    /// They are frames on its client's socket.
    Streamed { window: usize, unacknowledged: usize },
}

impl Link {
    pub fn streamed(window: usize) -> Self {
        Self::Streamed { window: window.clamp(1, MAX_WINDOW), unacknowledged: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct TtyOptions {
    pub read_only: bool,
    pub detach_key: u8,
    pub after_enter: bool,
    /// A shell takes the window if `st attach` stops.
    pub under_shell: bool,
}

pub struct AttachedTty {
    pub options: TtyOptions,
    pub size: Size,
    pub feed: Feed,
    pub queries: PendingQueries,
    /// When someone last typed here. The latest to type sets the size and answers queries.
    pub typed_at: Option<Instant>,
    pub leaving: bool,
    /// The lender's shell has taken the terminal back.
    pub displaced: bool,
    /// The output that is on its way to the window should be thrown away.
    pub discard_due: bool,
    link: Link,
    wait_budget: WaitBudget,
    input: InputReader,
    input_at: Instant,
    repeated_enter: RepeatedEnter,
    /// More of a paste, marked or not, may come until then.
    paste_until: Option<Instant>,
    suspend_pressed_at: Option<Instant>,
    parting: Parting,
}

/// What decides where an attached terminal's input goes.
#[derive(Clone, Copy)]
pub struct InputRouting {
    pub in_charge: bool,
    /// An `st attach` inside the terminal should get the detach key.
    pub nested: bool,
}

impl AttachedTty {
    pub fn new(link: Link, options: TtyOptions, size: Size, screen: &Screen, now: Instant) -> Self {
        let mut repaint = b"\x1b[22;0t".to_vec();
        screen.write_repaint(size, Scrollback::ALL, &mut repaint);
        Self {
            options,
            size,
            feed: Feed::new(repaint, screen, now),
            queries: PendingQueries::default(),
            typed_at: None,
            leaving: false,
            displaced: false,
            discard_due: false,
            link,
            wait_budget: WaitBudget::new(now),
            input: InputReader::default(),
            input_at: now,
            repeated_enter: RepeatedEnter::new(options.after_enter, now),
            paste_until: None,
            suspend_pressed_at: None,
            parting: Parting::default(),
        }
    }

    pub fn is_lent(&self) -> bool {
        matches!(self.link, Link::Lent)
    }

    pub fn deadline(&self) -> Option<Instant> {
        let all = [self.feed.deadline(), self.queries.deadline(), self.wait_budget.deadline()];
        all.into_iter().flatten().min()
    }

    /// Offers `write` the output until it takes none.
    pub fn deliver(
        &mut self,
        screen: &Screen,
        now: Instant,
        mut write: impl FnMut(&[u8]) -> usize,
    ) {
        let mut taken = 0;
        loop {
            self.feed.refill(screen, self.size, now);
            self.feed.preview_prompt(screen, self.size);
            let length = match self.feed.undelivered() {
                [] => 0,
                bytes => write(bytes),
            };
            if length == 0 {
                break;
            }
            self.feed.advance(length, now);
            taken += length;
        }
        let full = !self.feed.undelivered().is_empty();
        if taken > 0 || full {
            self.wait_budget.note(taken, full, now);
            self.feed.delivery = self.wait_budget.delivery();
        }
    }

    /// Sends a streamed terminal as much output as its window allows.
    pub fn stream(&mut self, screen: &Screen, channel: &mut Channel, now: Instant) {
        let Link::Streamed { window, mut unacknowledged } = self.link else { return };
        self.deliver(screen, now, |bytes| {
            let room = if channel.has_room() { window - unacknowledged } else { 0 };
            let length = bytes.len().min(room);
            if length > 0 {
                channel.send_bytes(&bytes[..length]);
                unacknowledged += length;
            }
            length
        });
        self.link = Link::Streamed { window, unacknowledged };
    }

    pub fn acknowledge(&mut self, bytes: usize) {
        if let Link::Streamed { unacknowledged, .. } = &mut self.link {
            *unacknowledged = unacknowledged.saturating_sub(bytes);
        }
    }

    /// `bytes` are what one read of the window gave.
    pub fn take_input(
        &mut self,
        mut bytes: &[u8],
        routing: InputRouting,
        terminal: &mut Terminal,
        now: Instant,
    ) {
        if self.leaving {
            return;
        }
        let TtyOptions { read_only, detach_key, .. } = self.options;
        let detach = (read_only || !routing.nested).then_some(Input::Byte(detach_key));
        let is_detach = |input| Some(input) == detach;
        // On its own it is a key even inside a paste, whose end mark may never come.
        let (first, length) = InputReader::default().next(bytes);
        if is_detach(first) && length == bytes.len() {
            self.paste_until = None;
            return self.leaving = true;
        }
        if now - std::mem::replace(&mut self.input_at, now) > END_MARK_TIMEOUT {
            self.input = InputReader::default();
        }
        if bytes.ends_with(PASTE_END) {
            self.paste_until = None;
        } else if bytes.len() >= PASTE_SIZE {
            self.paste_until = Some(now + PASTE_PAUSE);
        }
        if !read_only && terminal.unread.len() + bytes.len() > MAX_PASTE {
            (self.parting.overflowed, self.parting.pasting) = (true, true);
            return self.leaving = true;
        }
        while !bytes.is_empty() {
            let (input, length) = self.input.next(bytes);
            let (one, rest) = bytes.split_at(length);
            bytes = rest;
            if is_detach(input) {
                return self.leaving = true;
            }
            match (input, input.key()) {
                _ if read_only || self.repeated_enter.catches(input, now) => {}
                (Input::Reply(kind), _) => match self.queries.replied(kind) {
                    Reply::Awaited => terminal.reply(one),
                    Reply::Unasked if routing.in_charge => terminal.reply(one),
                    Reply::Unasked | Reply::TooLate => {}
                },
                (_, None) => terminal.reply(one),
                (_, Some(key)) => {
                    self.note_typing(key, now);
                    self.suspend_pressed_at = (input == Input::Byte(CTRL_Z)).then_some(now);
                    terminal.press(key, one);
                }
            }
        }
    }

    fn note_typing(&mut self, key: Key, now: Instant) {
        self.typed_at = Some(now);
        if self.feed.is_drained() {
            self.queries.expect_no_late_replies();
        }
        if key == Key::Interrupt && self.feed.skip_flood(now) {
            self.discard_due = true;
            self.feed.abandon_current();
            self.wait_budget.note(0, false, now);
        }
    }

    /// The program has stopped. If that was for a Ctrl-Z pressed here, this window's shell is wanted.
    pub fn suspend_if_asked(&mut self, now: Instant) {
        if self.suspend_pressed_at.take().is_some_and(|pressed| now - pressed < STOPS_WITHIN)
            && self.options.under_shell
        {
            (self.parting.suspend, self.leaving) = (true, true);
        }
    }

    /// What to tell `st attach`, and the bytes that undo what the program did to its window.
    pub fn close(&mut self, terminal: &mut Terminal, now: Instant) -> (Parting, Vec<u8>) {
        if self.input.is_pasting() {
            self.parting.pasting |= now - self.input_at <= END_MARK_TIMEOUT;
            // The program would otherwise take all that anyone types from now on for the paste.
            if !self.options.read_only {
                terminal.unread.extend(PASTE_END);
            }
        }
        self.parting.pasting |= self.paste_until.is_some_and(|until| now < until);
        let mut restore = self.feed.undelivered().to_vec();
        self.feed.modes().write_undo(self.size.cols, &mut restore);
        restore.extend_from_slice(b"\x1b[23;0t\r\n\x1b[J");
        (self.parting, restore)
    }
}
