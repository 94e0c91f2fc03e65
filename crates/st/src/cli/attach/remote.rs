//! Showing a terminal of another machine. The link may come and go; a key is typed on time or never.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use st_core::ids::TerminalId;
use st_core::text::one_line;
use st_core::wire::{self, Event, Refusal, Request};
use st_link::machines::{Machine, Retries};
use st_link::session::{Events, Failed, Incoming, Refused, Session};
use st_os::dirs::Dirs;
use st_os::mailbox::Mailbox;
use st_term::input::{Input, InputReader, PASTE_END, RepeatedEnter};
use st_term::mirror::Mirror;
use st_term::screen::Scrollback;
use st_term::screen::modes::Modes;
use st_term::size::Size;

use crate::cli::ls::table::cut;
use crate::console::{Console, Woke};
use crate::remote::{BEAT, runtime};

const VIEW: u32 = 1;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a note about dropped keys stays.
const NOTE_TIME: Duration = Duration::from_secs(5);
/// After this long without input, a paste's end mark is taken to be lost.
const END_MARK_TIMEOUT: Duration = Duration::from_secs(2);
const NO_HISTORY: Scrollback = Scrollback { since: 0, budget: 0 };

enum Mail {
    Connected(Session),
    Incoming(Incoming),
    Lost,
    /// Trying again would change nothing.
    Over(anyhow::Error),
    Typed {
        seq: u32,
        outcome: Result<()>,
    },
}

pub enum Ending {
    Detached,
    Signalled,
    Exited(i32),
}

pub struct Far<'a> {
    pub dirs: &'a Dirs,
    pub machine: &'a Machine,
    pub terminal: &'a TerminalId,
    pub read_only: bool,
    pub detach_key: u8,
    pub after_enter: bool,
}

struct Attached<'a, 'w> {
    far: &'a Far<'a>,
    console: Console<'w>,
    mailbox: Mailbox<Mail>,
    session: Option<Session>,
    is_stale: bool,
    mirror: Mirror,
    size: Size,
    /// The window's modes. `None` until something is drawn.
    shown: Option<Modes>,
    /// The window shows the mirror and nothing else, so it can be given the program's own output.
    is_exact: bool,
    needs_drawing: bool,
    note: Option<(String, Instant)>,
    input: InputReader,
    input_at: Instant,
    repeated_enter: RepeatedEnter,
    /// The latest input, and the latest whose outcome is known.
    seq: u32,
    answered: u32,
    /// Some input since the link was last whole was not typed, or may not have been.
    dropped: bool,
}

impl Far<'_> {
    pub fn show(&self, console: Console<'_>, first: Option<(Session, Events)>) -> Result<Ending> {
        let mailbox = Mailbox::new()?;
        let stay = stay_connected(self.dirs.clone(), self.machine.clone(), first, mailbox.clone());
        let connection = runtime().spawn(stay);
        let mut attached = Attached {
            far: self,
            size: console.size(),
            console,
            mailbox,
            session: None,
            is_stale: false,
            mirror: Mirror::default(),
            shown: None,
            is_exact: false,
            needs_drawing: false,
            note: None,
            input: InputReader::default(),
            input_at: Instant::now(),
            repeated_enter: RepeatedEnter::new(self.after_enter, Instant::now()),
            seq: 0,
            answered: 0,
            dropped: false,
        };
        let ending = attached.run();
        attached.end_paste();
        connection.abort();
        if let Some(modes) = attached.shown {
            modes.write_undo(attached.size.cols, &mut attached.console.farewell);
            attached.console.farewell.extend_from_slice(b"\x1b[23;0t\r\n\x1b[J");
        }
        ending
    }
}

async fn stay_connected(
    dirs: Dirs,
    machine: Machine,
    mut first: Option<(Session, Events)>,
    mailbox: Mailbox<Mail>,
) {
    let mut retries = Retries::up_to(LONGEST_PAUSE);
    loop {
        let connected = match first.take() {
            Some(first) => Ok(first),
            None => machine.connect(&dirs, None, BEAT).await,
        };
        match connected {
            Ok((session, mut events)) => {
                retries.succeeded();
                mailbox.post(Mail::Connected(session));
                while let Some(incoming) = events.recv().await {
                    if !matches!(incoming, Incoming::Event(Event::Listing { .. }, _)) {
                        mailbox.post(Mail::Incoming(incoming));
                    }
                }
            }
            Err(error) if matches!(error.downcast_ref(), Some(Refused(it)) if *it != Refusal::Busy) =>
            {
                return mailbox.post(Mail::Over(error));
            }
            Err(_) => {}
        }
        mailbox.post(Mail::Lost);
        retries.pause().await;
    }
}

impl Attached<'_, '_> {
    fn run(&mut self) -> Result<Ending> {
        loop {
            let note_ends =
                self.note.as_ref().map(|(_, at)| NOTE_TIME.saturating_sub(at.elapsed()));
            let woke = self.console.wait(&self.mailbox, note_ends);
            if self.size != self.console.size() {
                self.size = self.console.size();
                self.fit();
                self.redraw();
            }
            for mail in self.mailbox.take() {
                if let Some(code) = self.take(mail)? {
                    self.draw();
                    return Ok(Ending::Exited(code));
                }
            }
            match woke {
                Woke::Keys(keys) if self.take_keys(&keys) => return Ok(Ending::Detached),
                Woke::Closed => return Ok(Ending::Detached),
                Woke::Signalled => return Ok(Ending::Signalled),
                Woke::Keys(_) | Woke::Other => {}
            }
            if self.note.take_if(|(_, at)| at.elapsed() >= NOTE_TIME).is_some() {
                self.redraw();
            }
            self.draw();
        }
    }

    /// Gives the exit code when the program has ended.
    fn take(&mut self, mail: Mail) -> Result<Option<i32>> {
        match mail {
            Mail::Connected(session) => self.open_view(session),
            Mail::Lost if self.session.is_none() && self.is_stale => {}
            Mail::Lost => {
                self.dropped |= self.answered < self.seq;
                self.session = None;
                self.set_stale(true);
            }
            Mail::Over(error) => return Err(error),
            Mail::Typed { seq, outcome } => {
                self.answered = self.answered.max(seq);
                // What follows a refusal is refused for its sake, and the first says why.
                if let Some(failed) = outcome.err().and_then(|it| it.downcast::<Failed>().ok())
                    && self.note.is_none()
                {
                    self.say(failed.message);
                }
            }
            Mail::Incoming(Incoming::Stale(is_stale)) => self.set_stale(is_stale),
            Mail::Incoming(Incoming::Event(event, body)) => match event {
                Event::Repaint { size, afresh, .. } => {
                    self.mirror.repaint(size, afresh);
                    self.redraw();
                }
                Event::Output { .. } => self.take_output(&body),
                Event::ViewClosed { exit_code: None, .. } => bail!("the terminal has gone"),
                Event::ViewClosed { exit_code, .. } => return Ok(exit_code),
                Event::Refused { reason } => bail!(Refused(reason)),
                _ => {}
            },
        }
        Ok(None)
    }

    fn open_view(&mut self, session: Session) {
        self.session = Some(session.clone());
        self.answered = self.seq;
        self.fit();
        let terminal = self.far.terminal.clone();
        let opened = session.ask(Request::OpenView { view: VIEW, terminal, history_bytes: None });
        let mailbox = self.mailbox.clone();
        runtime().spawn(async move {
            mailbox.post(match opened.await {
                Ok(_) => Mail::Incoming(Incoming::Stale(false)),
                Err(error) if error.is::<Failed>() => Mail::Over(error),
                Err(_) => return,
            });
        });
    }

    fn set_stale(&mut self, is_stale: bool) {
        let is_stale = is_stale || self.session.is_none();
        if std::mem::replace(&mut self.is_stale, is_stale) != is_stale {
            self.redraw();
        }
        if !is_stale && std::mem::take(&mut self.dropped) {
            self.say("Connected again. Keys that you pressed meanwhile were dropped.".into());
        }
    }

    fn say(&mut self, note: String) {
        self.note = Some((note, Instant::now()));
        self.redraw();
    }

    /// Gives the terminal this window's size.
    fn fit(&self) {
        if let Some(session) = self.session.as_ref().filter(|_| !self.far.read_only) {
            let size = wire::Size { cols: self.size.cols, rows: self.size.rows };
            session.tell(Request::Resize { terminal: self.far.terminal.clone(), size });
        }
    }

    fn take_output(&mut self, output: &[u8]) {
        let whole = self.mirror.take(output);
        if self.is_exact {
            self.console.write(&whole);
            self.shown = Some(self.mirror.screen.modes());
        } else {
            self.needs_drawing = true;
        }
        if let Some(session) = &self.session {
            session.tell(Request::Ack { view: VIEW, bytes: output.len() as u32 });
        }
    }

    /// Says whether the detach key was among them.
    fn take_keys(&mut self, keys: &[u8]) -> bool {
        let detach = Input::Byte(self.far.detach_key);
        // On its own it is a key even inside a paste, whose end mark may never come.
        if InputReader::default().next(keys) == (detach, keys.len()) {
            return true;
        }
        if std::mem::replace(&mut self.input_at, Instant::now()).elapsed() > END_MARK_TIMEOUT {
            self.input = InputReader::default();
        }
        let (mut rest, mut meant, mut detaches, mut is_typed) = (keys, Vec::new(), false, false);
        while !rest.is_empty() && !detaches {
            let (input, length) = self.input.next(rest);
            detaches = input == detach;
            if !detaches && !self.repeated_enter.catches(input, self.input_at) {
                is_typed |= input.key().is_some();
                meant.extend_from_slice(&rest[..length]);
            }
            rest = &rest[length..];
        }
        self.console.pasting = self.input.is_pasting();
        if self.is_stale {
            self.dropped |= is_typed && !self.far.read_only;
        } else if !meant.is_empty() {
            if is_typed && self.mirror.screen.size() != self.size {
                self.fit();
            }
            self.send(&meant);
        }
        detaches
    }

    fn send(&mut self, keys: &[u8]) {
        let Some(session) = self.session.as_ref().filter(|_| !self.far.read_only) else { return };
        self.seq += 1;
        let (seq, terminal) = (self.seq, self.far.terminal.clone());
        let stamp = session.stamp(self.answered);
        let typed = session.ask_with(Request::Input { terminal, seq, stamp }, keys);
        let mailbox = self.mailbox.clone();
        runtime().spawn(async move {
            mailbox.post(Mail::Typed { seq, outcome: typed.await.map(drop) });
        });
    }

    /// The program would otherwise take all later keys for the paste. Keys that came with the detach
    /// key get a moment to leave, too.
    fn end_paste(&mut self) {
        if self.input.is_pasting() && !self.is_stale {
            self.send(PASTE_END);
        }
        if let Some(session) = self.session.as_ref().filter(|_| !self.is_stale)
            && self.answered < self.seq
        {
            let (terminal, seq) = (self.far.terminal.clone(), self.seq);
            // A `seq` that was typed already types nothing, and is answered after those before it.
            let flushed = session.ask(Request::Input { terminal, seq, stamp: session.stamp(0) });
            let _ = runtime().block_on(async { tokio::time::timeout(BEAT, flushed).await });
        }
    }

    fn redraw(&mut self) {
        (self.is_exact, self.needs_drawing) = (false, true);
    }

    fn draw(&mut self) {
        if !std::mem::take(&mut self.needs_drawing) {
            return;
        }
        let (screen, mut bytes) = (&self.mirror.screen, Vec::new());
        if self.mirror.is_whole() {
            match self.shown.replace(screen.modes()) {
                Some(shown) => screen.write_catch_up(shown, self.size, NO_HISTORY, &mut bytes),
                None => {
                    bytes.extend_from_slice(b"\x1b[22;0t");
                    screen.write_repaint(self.size, Scrollback::ALL, &mut bytes);
                }
            }
        }
        let name = &self.far.machine.name;
        let stale = format!("{name} is out of reach. This screen is stale; keys are dropped.");
        let banner = self.is_stale.then_some(&stale).or(self.note.as_ref().map(|(note, _)| note));
        if let Some(banner) = banner {
            let text = cut(&format!(" st: {} ", one_line(banner)), self.size.cols.into());
            bytes.extend(format!("\x1b7\x1b[H\x1b(B\x1b[m\x1b[2K\x1b[7m{text}\x1b[m\x1b8").bytes());
        }
        self.is_exact = self.mirror.is_whole() && banner.is_none() && screen.size() == self.size;
        self.console.write(&bytes);
    }
}
