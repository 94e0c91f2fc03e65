//! The `st attach` side: shows a holder's terminal in this process's, and puts that back as it was.

mod lent;
mod signals;
mod streamed;
mod window;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use st_core::ids::TerminalId;
use st_os::dirs::Dirs;
use st_os::mailbox::Mailbox;
use st_os::signal::Signal;
use st_os::tty::{self, Tty};

pub use self::signals::{Caught, Signals, Woken};
pub use self::window::Window;
use crate::client::Client;
use crate::protocol::{Event, Parting, Refusal, Request};
use crate::record::Record;
use crate::screen::modes::Modes;
use crate::size::Size;

/// How the window's bytes reach the holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The holder is lent the window's device.
    Lent,
    /// This process copies them. A holder too old for that is lent the device.
    Streamed,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub mode: Mode,
    pub read_only: bool,
    pub detach_key: u8,
    /// A press of Enter asked for this, so its repeats are dropped.
    pub after_enter: bool,
}

/// One stretch of showing a terminal, up to a detach or a suspension.
struct Attachment<'a> {
    holder: Client,
    window: &'a mut Window,
    signals: &'a Signals,
    options: Options,
    parting: Parting,
    /// What is to be written to the window, and is not the program's.
    alerts: &'a Mailbox<String>,
    has_alerted: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Detached,
    /// Detached, because more was pasted than the holder keeps.
    Overflowed,
    /// Detached by a signal, from a window that takes no output. Writing to it would wait for ever.
    Stalled,
    Exited(i32),
    /// The holder died.
    Lost,
}

/// The size of the terminal on standard input.
pub fn own_size() -> Option<Size> {
    Size::of(&io::stdin())
}

/// The `st` terminal that this process runs in, if any.
pub fn surrounding_terminal(dirs: &Dirs) -> Option<Record> {
    let records = Record::live(dirs);
    let ancestors = st_os::process::ancestry(std::process::id());
    let device = io::stdin().is_terminal().then(|| tty::device_number(&io::stdin()).ok()).flatten();
    // A finished terminal's device number may have gone to another one.
    let running = records.into_iter().filter(|record| st_os::process::is_alive(record.program));
    // The variable covers a multiplexer in between, whose server is no descendant of the holder.
    let named = std::env::var("ST_TERMINAL").unwrap_or_default();
    let closeness = |record: &Record| {
        let descends = ancestors.iter().any(|ancestor| ancestor.id == record.holder);
        (device == Some(record.device), descends, named == record.id.as_str())
    };
    running.max_by_key(closeness).filter(|record| closeness(record) != (false, false, false))
}

/// Shows the terminal until it is detached from. While this job is stopped the window is its
/// shell's, and when the job is continued it attaches again.
pub fn attach(
    dirs: &Dirs,
    record: &Record,
    options: Options,
    signals: &Signals,
    alerts: &Mailbox<String>,
) -> Result<Ending> {
    loop {
        let mut window = Window::take(Tty::own().context("cannot open this terminal")?)?;
        let showing = surrounding_terminal(dirs)
            .map(|outer| announce_nesting(dirs, &outer.id, &record.id))
            .transpose()?;
        let holder = Client::connect(dirs, &record.id)?;
        signals.start();
        let parting = Parting::default();
        let mut attachment = Attachment {
            holder,
            window: &mut window,
            signals,
            options,
            parting,
            alerts,
            has_alerted: false,
        };
        let ending = match options.mode {
            Mode::Lent => attachment.lend(),
            Mode::Streamed => attachment.stream(),
        };
        let Attachment { holder, parting, .. } = attachment;
        drop((holder, showing));
        if !matches!(ending, Ok(Ending::Detached | Ending::Exited(_))) && !was_refused(&ending) {
            let mut restore = b"\x1b7".to_vec();
            Modes::worst_case().write_undo(0, &mut restore);
            window.show(&[&restore[..], b"\x1b[9999H\r\n"].concat(), signals);
        }
        window.give_back(parting.pasting, signals);
        let caught = signals.finish();
        match ending? {
            _ if window.is_stalled() => return Ok(Ending::Stalled),
            Ending::Detached if parting.overflowed => return Ok(Ending::Overflowed),
            Ending::Detached if caught.leave => return Ok(Ending::Detached),
            Ending::Detached if parting.suspend || caught.suspend => {
                let note = format!("{} keeps running, and fg shows it again.\r\n", record.name);
                window.show(note.as_bytes(), signals);
                drop(window);
                st_os::job::stop_own_group(Signal::TSTP);
            }
            Ending::Detached if caught.continued => {}
            ending => return Ok(ending),
        }
    }
}

/// A holder that refused has changed nothing in the window.
fn was_refused(ending: &Result<Ending>) -> bool {
    ending.as_ref().is_err_and(|error| error.is::<Refusal>())
}

/// Tells `outer` that it now shows `inner`, unless `inner` would then be showing itself.
fn announce_nesting(dirs: &Dirs, outer: &TerminalId, inner: &TerminalId) -> Result<Client> {
    let mut connection = Client::connect(dirs, outer)?;
    connection.ask(&Request::Showing { terminal: inner.clone() })?;
    let (mut to_visit, mut visited) = (vec![inner.clone()], Vec::new());
    while let Some(shown) = to_visit.pop() {
        if shown == *outer {
            bail!(
                "that would show terminal {outer} inside itself; detach first, or use another window"
            );
        }
        if !visited.contains(&shown) {
            to_visit.extend(Client::connect(dirs, &shown)?.info()?.showing);
            visited.push(shown);
        }
    }
    Ok(connection)
}

impl Attachment<'_> {
    fn take_alerts(&mut self) -> Request {
        self.has_alerted = true;
        Request::Alert { text: self.alerts.take().concat() }
    }

    /// Gives the ending, if the event is one.
    fn take_event(&mut self, event: Event) -> Result<Option<Ending>> {
        match event {
            Event::Parting(said) => self.parting = said,
            Event::Detached => return Ok(Some(Ending::Detached)),
            Event::Exited { code } => return Ok(Some(Ending::Exited(code))),
            Event::Refused { reason: Refusal::Unsupported } if self.has_alerted => {}
            Event::Refused { reason } => return Err(reason).context("cannot attach"),
            _ => {}
        }
        Ok(None)
    }
}
