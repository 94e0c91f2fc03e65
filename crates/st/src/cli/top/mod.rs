//! `st top`: every terminal on every machine, with a preview of one, and the keys to act on it.

mod actions;
mod answers;
mod card;
mod content;
mod desk;
mod draw;
mod fleet;
mod form;
mod keys;
mod overlay;
mod preview;
mod rows;
mod start;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Color;
use st_daemon::config::Config;
use st_os::dirs::Dirs;
use st_os::mailbox::Mailbox;
use st_os::signal::Signal;
use st_term::attach::Ending;
use st_term::input::REPEAT_DELAY;
use st_term::keystroke::Keystrokes;

use self::desk::{Desk, Leave};
use self::rows::{Row, What};
use super::attach::{Window, pane};
use crate::console::{self, Console, Woke};
use crate::daemon;

/// The other screen, no cursor, no wrapping, marked pastes, and a title of its own.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[22;0t\x1b]2;st top\x07";
const MOUSE: &str = "\x1b[?1000h\x1b[?1006h";
const LEAVE: &str = "\x1b[?1006l\x1b[?1000l\x1b[23;0t\x1b[?2004l\x1b[?7h\x1b[m\x1b[?25h\x1b[?1049l";
/// Ages are in minutes, so this is all that an idle screen wakes for.
const TICK: Duration = Duration::from_secs(30);
/// An Esc that nothing follows within this time is the key.
const ESCAPE_PAUSE: Duration = Duration::from_millis(50);
/// Under a stream of changes, the screen is drawn at most this often.
const FRAME: Duration = Duration::from_millis(12);

pub fn run() -> Result<ExitCode> {
    let otherwise = "a script can use st ls --watch or st events";
    ensure!(
        std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb"),
        "st top needs a terminal; {otherwise}"
    );
    let (mut window, dirs, config) = (Window::this(otherwise)?, Dirs::open()?, Config::load()?);
    window.after_enter = true;
    let mut desk = Desk::start(&dirs, &config, window.detach_key)?;
    let (signals, alerts) = window.outside(&dirs)?;
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // The report would be lost with the other screen.
        let _ = std::io::stdout().write_all(LEAVE.as_bytes());
        let _ = std::io::stdout().flush();
        report(panic);
    }));
    loop {
        alerts.set_shown(None);
        let mut console = Console::open(signals, alerts)?;
        console.farewell = LEAVE.into();
        console.write([ENTER, if config.top_mouse { MOUSE } else { "" }].concat().as_bytes());
        let leave = show(&mut desk, &mut console)?;
        drop(console);
        desk.step_away();
        match leave {
            Leave::Quit => return Ok(ExitCode::SUCCESS),
            Leave::Suspend => st_os::job::stop_own_group(Signal::TSTP),
            Leave::Signalled if console::goes_on(signals) => {}
            Leave::Signalled => return Ok(ExitCode::SUCCESS),
            Leave::Attach(row) => {
                let outcome = attach(&dirs, &window, &desk, &row);
                if signals.finish().leave {
                    return Ok(ExitCode::SUCCESS);
                }
                desk.come_back(outcome);
            }
        }
    }
}

fn show(desk: &mut Desk, console: &mut Console<'_>) -> Result<Leave> {
    let (mut keys, mut shown) = (Keystrokes::default(), Buffer::default());
    let (in_colour, mut key_at) = (crate::output::wants_color(), Instant::now());
    let no_mail = Mailbox::<()>::new()?;
    loop {
        desk.read_mail();
        let (size, was_ready) = (console.size(), desk.reading_left() == Some(Duration::ZERO));
        let mut frame = Buffer::empty(Rect::new(0, 0, size.cols, size.rows));
        draw::everything(desk, &mut frame);
        if !in_colour {
            for cell in &mut frame.content {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        }
        console.write(&changes(&shown, &frame)?);
        shown = frame;
        let drawn_at = Instant::now();
        let reading = desk.reading_left().filter(|left| !was_ready || !left.is_zero());
        let due = reading.into_iter().chain(desk.message_left()).min();
        let patience = if keys.is_unfinished() { ESCAPE_PAUSE } else { due.unwrap_or(TICK) };
        let mut woke = console.wait(&desk.mailbox, Some(patience));
        // Mail waits for the next frame, and a key does not.
        if let (Woke::Other, Some(rest)) = (&woke, FRAME.checked_sub(drawn_at.elapsed())) {
            woke = console.wait(&no_mail, Some(rest));
        }
        let strokes = match woke {
            Woke::Keys(bytes) => {
                key_at = Instant::now();
                keys.feed(&bytes)
            }
            Woke::Other if keys.is_unfinished() && key_at.elapsed() >= ESCAPE_PAUSE => {
                keys.give_up().into_iter().collect()
            }
            Woke::Other => continue,
            Woke::Signalled => return Ok(Leave::Signalled),
            Woke::Closed => return Ok(Leave::Quit),
        };
        match strokes.into_iter().find_map(|stroke| desk.press(stroke)) {
            // Once tmux has the keys, st cannot keep a second Enter from the dialog.
            Some(Leave::Attach(row)) if row.waits_in_a_pane() => {
                return Ok(drop_keys_until_a_pause(console)?.unwrap_or(Leave::Attach(row)));
            }
            Some(leave) => return Ok(leave),
            None => {}
        }
    }
}

/// Gives a reason to leave, if one came first.
fn drop_keys_until_a_pause(console: &mut Console<'_>) -> Result<Option<Leave>> {
    let (no_mail, mut key_at) = (Mailbox::<()>::new()?, Instant::now());
    while let Some(left) = REPEAT_DELAY.checked_sub(key_at.elapsed()) {
        match console.wait(&no_mail, Some(left)) {
            Woke::Keys(_) => key_at = Instant::now(),
            Woke::Other => {}
            Woke::Signalled => return Ok(Some(Leave::Signalled)),
            Woke::Closed => return Ok(Some(Leave::Quit)),
        }
    }
    Ok(None)
}

/// The bytes that turn one frame into the next. None if they are the same.
fn changes(before: &Buffer, after: &Buffer) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let cells = if before.area == after.area {
        before.diff(after)
    } else {
        bytes.extend_from_slice(b"\x1b[m\x1b[2J");
        Buffer::empty(after.area).diff(after)
    };
    if !cells.is_empty() {
        CrosstermBackend::new(&mut bytes).draw(cells.into_iter())?;
    }
    Ok(bytes)
}

/// Gives the exit code if the program ended meanwhile.
fn attach(dirs: &Dirs, window: &Window, desk: &Desk, row: &Row) -> Result<Option<i32>> {
    let read_only = desk.is_under_agent();
    match (&row.what, &desk.sources[row.source].machine) {
        (_, Some(machine)) if desk.sources[row.source].trouble.is_some() => {
            bail!("{} is out of reach", machine.name)
        }
        (What::Terminal(it), Some(machine)) => {
            window.visit_on(dirs, machine, it.id.as_str(), read_only)
        }
        (What::Terminal(it), None) => {
            let record = daemon::find_terminal(dirs, it.id.as_str()).context("it has gone")?;
            let ending = window.visit(dirs, &record, read_only)?;
            Ok(if let Ending::Exited(code) = ending { Some(code) } else { None })
        }
        (What::Elsewhere(other), None) => pane::go_to(other, read_only).map(|()| None),
        (What::Elsewhere(_), Some(machine)) => bail!("it is in no st terminal on {}", machine.name),
        (What::Lost(lost), _) => bail!("it is lost; st restore {} reopens it", lost.id),
    }
}
