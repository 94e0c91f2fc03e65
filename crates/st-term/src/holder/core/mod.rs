//! All that a holder decides, with no I/O and no clock of its own.
//!
//! A driver gives it each `Input` through `handle`, performs its effects, offers to write its
//! pending output, and sleeps no later than its `deadline`.

mod attached_tty;
mod client;
mod faults;
mod feed;
mod interface;
mod life;
mod output;
mod pending_queries;
mod requests;
mod signal_log;
mod stops;
mod terminal;
mod ttys;
mod view;
mod viewers;
mod wait_budget;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use st_core::time::Moment;

use self::client::{Client, Role};
pub use self::faults::catch_fault;
pub use self::interface::{ClientId, Effect, Input, TtyInput};
use self::life::Phase;
use self::stops::StopWatch;
use self::terminal::Terminal;
use crate::launch::Spec;
use crate::record::Record;

/// How long the first output waits for a viewer that is about to attach.
const EXPECT_VIEWER: Duration = Duration::from_secs(2);

pub struct Core {
    record: Record,
    terminal: Terminal,
    /// In the order of their ids.
    clients: Vec<Client>,
    effects: VecDeque<Effect>,
    /// An input came then, and no tick has followed it.
    tick_due: Option<Instant>,
    /// The program's output is left unread until then.
    reading_from: Option<Instant>,
    /// The program's terminal took less input than there was.
    input_blocked: bool,
    /// How much unread input goes if `Effect::DiscardUnread` is done.
    overtaken_input: usize,
    phase: Phase,
    stop_watch: Option<StopWatch>,
    redraw: faults::Redraw,
}

impl Core {
    /// `clock` dates signals. They are compared with hooks' times, so the time of a turn's start,
    /// which may be before a hook that the signal followed, will not do.
    pub fn new(record: Record, spec: &Spec, clock: fn() -> Moment, now: Instant) -> Self {
        let mut terminal = Terminal::new(spec.size, record.run_id.is_some(), clock);
        if !spec.greeting.is_empty() {
            terminal.absorb(spec.greeting.replace('\n', "\r\n").as_bytes(), false);
            if cfg!(windows) {
                // ConPTY takes the screen to be empty, and would draw over it. It goes into history.
                terminal.absorb(
                    &[&b"\n".repeat(usize::from(spec.size.clamped().rows) - 1), &b"\x1b[H"[..]]
                        .concat(),
                    false,
                );
            }
        }
        Self {
            record,
            terminal,
            clients: Vec::new(),
            effects: VecDeque::new(),
            tick_due: None,
            reading_from: spec.expect_viewer.then(|| now + EXPECT_VIEWER),
            input_blocked: false,
            overtaken_input: 0,
            phase: Phase::Running,
            stop_watch: None,
            redraw: faults::Redraw::default(),
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn handle(&mut self, input: Input<'_>, now: Instant) {
        self.tick_due = (!matches!(input, Input::Tick | Input::Fault)).then_some(now);
        match input {
            Input::Output(bytes) => self.share_output(bytes, now),
            Input::Stopped { by_sigstop } => self.program_stopped(by_sigstop, now),
            Input::Resuming => self.suspend_windows(now),
            Input::Exited(code) => self.program_exited(code, now),
            Input::Terminated => self.begin_ending(now),
            Input::UnreadDiscarded => {
                self.terminal.unread.drain(..std::mem::take(&mut self.overtaken_input));
            }
            Input::ProcessesEnded => self.processes_ended(now),
            Input::Connected(id) => self.clients.push(Client::new(id)),
            Input::Received(id, bytes) => self.receive(id, bytes, now),
            Input::Closed(id) => {
                if let Some(client) = self.client_mut(id) {
                    client.channel.close();
                }
            }
            Input::InBackground(id, is) => {
                if let Some(Role::Showing { in_background, .. }) =
                    self.client_mut(id).map(|client| &mut client.role)
                {
                    *in_background = is;
                }
            }
            Input::Tty(id, input) => self.handle_lent_tty(id, input, now),
            Input::Tick => self.tick(now),
            Input::Fault => {
                self.terminal.replace_screen();
                self.keep_time(now);
            }
        }
        // Ctrl-C would never get past input that the program is not reading.
        if let Some(ahead @ 1..) = self.terminal.before_interrupt.take()
            && self.input_blocked
        {
            self.overtaken_input = ahead;
            self.effects.push_back(Effect::DiscardUnread);
        }
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop_front()
    }

    /// When `Input::Tick` is due. `None` for a terminal in which nothing is happening.
    pub fn deadline(&self) -> Option<Instant> {
        let own = [
            self.tick_due,
            self.phase.deadline(),
            self.reading_from,
            self.terminal.signals.activity_deadline(),
            self.terminal.string_deadline,
            self.stop_watch.map(|watch| watch.next_look),
            self.redraw.due,
        ];
        own.into_iter().chain(self.clients.iter().map(Client::deadline)).flatten().min()
    }

    fn tick(&mut self, now: Instant) {
        if self.waits_for_a_window() {
            // The rest of an image may be what is waiting.
            self.terminal.string_deadline = None;
        }
        let ended = self.terminal.exit_code.is_some();
        if self.terminal.string_deadline.is_some_and(|due| due <= now || ended) {
            self.share_output(&[crate::scan::CAN], now);
        }
        (0..self.clients.len()).for_each(|index| self.answer_requests(index, now));
        self.look_for_stops(now);
        self.serve_viewers(now);
        self.serve_watchers(now);
        let closed = self.clients.extract_if(.., |client| client.channel.is_closed());
        self.effects.extend(closed.map(|client| Effect::Close(client.id)));
        self.keep_time(now);
    }

    /// What must go on even if the rest of every tick faults.
    fn keep_time(&mut self, now: Instant) {
        self.reading_from.take_if(|from| *from <= now);
        self.recover_from_fault(now);
        self.advance_phase(now);
    }

    fn index(&self, id: ClientId) -> Option<usize> {
        self.clients.binary_search_by_key(&id, |client| client.id).ok()
    }

    fn client(&self, id: ClientId) -> Option<&Client> {
        self.clients.get(self.index(id)?)
    }

    fn client_mut(&mut self, id: ClientId) -> Option<&mut Client> {
        self.index(id).map(|index| &mut self.clients[index])
    }
}

#[cfg(test)]
mod tests;
