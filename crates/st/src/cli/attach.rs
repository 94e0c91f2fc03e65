//! `st attach`.

pub mod pane;
mod remote;

use std::cell::OnceCell;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use st_core::listing::{Listing, State};
use st_core::text::one_line;
use st_daemon::config::Config;
use st_daemon::control::Request;
use st_link::machines::Machine;
use st_os::dirs::Dirs;
use st_term::attach::{Ending, Mode, Options, Signals, attach, surrounding_terminal};
use st_term::keys::KeyPress;
use st_term::record::Record;

use super::ls::all::urgency;
use crate::alerts::Alerts;
use crate::console::{self, Console};
use crate::remote::{Remote, runtime};
use crate::{daemon, output, target};

#[derive(clap::Args)]
pub struct Args {
    /// A name, an id, the start of either, MACHINE:TERM, or a tmux pane as st ls shows it
    /// [default: the one that has waited longest]
    #[arg(value_name = "TERM")]
    terminal: Option<String>,
    /// Watch, and type nothing
    #[arg(long)]
    read_only: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let wanted = args.terminal.map_or_else(|| most_urgent(&dirs), Ok)?;
    let window = || {
        let window = Window::this("a script can use st read and st send")?;
        ensure!(
            args.read_only || !target::is_under_agent(),
            "a program under an agent could answer a permission dialog this way, so it may only \
             attach with --read-only; st send types for it"
        );
        Ok(window)
    };
    if let Some((machine, there)) = target::elsewhere(&dirs, &wanted)? {
        return window()?.attach_on(&dirs, &machine, there, args.read_only);
    }
    let unknown = match daemon::find_terminal(&dirs, &wanted) {
        Ok(record) => return window()?.attach(&dirs, &record, args.read_only),
        Err(unknown) => unknown,
    };
    let listing = daemon::ask(&dirs, &Request::List).unwrap_or_default();
    let other = pane::find(&listing, &wanted)?.ok_or(unknown)?;
    // A key binding of tmux's has no terminal, and switching needs none.
    if std::env::var_os("TMUX").is_none() || target::is_under_agent() {
        window()?;
    }
    pane::go_to(other, args.read_only).map(|()| ExitCode::SUCCESS)
}

/// The terminal that most needs a person, or else the newest that still runs.
fn most_urgent(dirs: &Dirs) -> Result<String> {
    let Listing { mut terminals, elsewhere, .. } = daemon::ask(dirs, &Request::List)?;
    let around = surrounding_terminal(dirs).map(|record| record.id);
    terminals.retain(|terminal| Some(&terminal.id) != around.as_ref());
    let urgent = terminals.iter().find(|terminal| {
        let state = terminal.agent.as_ref().map(|agent| agent.state);
        matches!(state, Some(State::Waiting | State::Failed | State::Done))
    });
    let in_pane = elsewhere.iter().find(|it| it.pane.is_some() && it.agent.state == State::Waiting);
    if let Some(other) = in_pane
        && urgent.is_none_or(|it| urgency(Some(&other.agent)) < urgency(it.agent.as_ref()))
    {
        return Ok(other.pid.to_string());
    }
    let newest = terminals.iter().max_by_key(|it| (it.exit_code.is_none(), it.started));
    let chosen = urgent.or(newest).context("there is no terminal to attach to; st starts one")?;
    Ok(chosen.id.to_string())
}

/// The terminal that this command runs in.
pub struct Window {
    mode: Mode,
    pub detach_key: u8,
    /// It is attached by a press of Enter, whose repeats must not reach the program.
    pub after_enter: bool,
    /// Made once, however often the window is attached: a signal's handlers cannot be taken back.
    outside: OnceCell<(Signals, Alerts)>,
}

impl Window {
    /// `otherwise` says what to do when there is none.
    pub fn this(otherwise: &str) -> Result<Self> {
        ensure!(
            io::stdin().is_terminal(),
            "attaching needs a terminal on standard input; {otherwise}"
        );
        let config = Config::load()?;
        let detach_key = match std::env::var("ST_DETACH_KEY").ok().filter(|key| !key.is_empty()) {
            None => config.detach_key,
            Some(key) => {
                (key.parse().ok().and_then(KeyPress::control_byte)).with_context(|| {
                    format!("ST_DETACH_KEY is {key:?}; set it to a control key such as C-q")
                })?
            }
        };
        let mode = match std::env::var("ST_ATTACH").unwrap_or_default().as_str() {
            _ if !st_os::tty::CAN_BE_LENT => Mode::Streamed,
            "" => config.attach_mode,
            "lent" => Mode::Lent,
            "streamed" => Mode::Streamed,
            other => bail!("ST_ATTACH is {other:?}; set it to lent or streamed"),
        };
        Ok(Self { mode, detach_key, after_enter: false, outside: OnceCell::new() })
    }

    pub fn outside(&self, dirs: &Dirs) -> Result<&(Signals, Alerts)> {
        if let Some(outside) = self.outside.get() {
            return Ok(outside);
        }
        let outside = (Signals::catch()?, Alerts::listen(dirs)?);
        Ok(self.outside.get_or_init(|| outside))
    }

    /// Gives the program's own status if it ends, and success on detaching.
    pub fn attach(&self, dirs: &Dirs, record: &Record, read_only: bool) -> Result<ExitCode> {
        self.show(dirs, record, read_only).map(status)
    }

    /// `None` on detaching.
    pub fn show(&self, dirs: &Dirs, record: &Record, read_only: bool) -> Result<Option<i32>> {
        let ending = self.visit(dirs, record, read_only)?;
        if ending == Ending::Detached {
            say_detached(&record.name, record.run_id.as_deref().unwrap_or(record.id.as_str()));
        }
        Ok(if let Ending::Exited(code) = ending { Some(code) } else { None })
    }

    /// As `attach`, on another machine.
    pub fn attach_on(
        &self,
        dirs: &Dirs,
        machine: &Machine,
        wanted: &str,
        read_only: bool,
    ) -> Result<ExitCode> {
        let code = self.visit_on(dirs, machine, wanted, read_only)?;
        if code.is_none() {
            let name = one_line(&format!("{}:{wanted}", machine.name));
            say_detached(&name, &name);
        }
        Ok(status(code))
    }

    /// Says nothing on detaching, and then gives `None`.
    pub fn visit_on(
        &self,
        dirs: &Dirs,
        machine: &Machine,
        wanted: &str,
        read_only: bool,
    ) -> Result<Option<i32>> {
        if !read_only {
            target::only_for_people(dirs, "type on another machine")?;
        }
        // Alerts come through the daemon.
        let _ = st_daemon::control::tell(dirs, &Request::Summary);
        let connected = runtime().block_on(Remote::connect(dirs, machine));
        let (there, events) =
            connected.with_context(|| format!("cannot reach {}", machine.name))?;
        let terminal = &there.terminal(wanted)?.id;
        let read_only = read_only || there.session.welcome().device.read_only;
        if !read_only {
            there.stamp()?;
        }
        let Self { detach_key, after_enter, .. } = *self;
        let far = remote::Far { dirs, machine, terminal, read_only, detach_key, after_enter };
        let (signals, alerts) = self.outside(dirs)?;
        alerts.set_shown(Some((Some(machine.name.clone()), terminal.clone())));
        let mut first = Some((there.session.clone(), events));
        loop {
            let ending = far.show(Console::open(signals, alerts)?, first.take());
            match ending.with_context(|| format!("cannot stay attached on {}", machine.name))? {
                remote::Ending::Exited(code) => return Ok(Some(code)),
                remote::Ending::Signalled if console::goes_on(signals) => {}
                _ => return Ok(None),
            }
        }
    }

    /// Says nothing on detaching.
    pub fn visit(&self, dirs: &Dirs, record: &Record, read_only: bool) -> Result<Ending> {
        if !read_only {
            st_term::environment::ssh_agent::follow(dirs, &record.id);
        }
        let Self { mode, detach_key, after_enter, .. } = *self;
        let options = Options { mode, read_only, detach_key, after_enter };
        let (signals, alerts) = self.outside(dirs)?;
        alerts.set_shown(Some((None, record.id.clone())));
        match attach(dirs, record, options, signals, &alerts.unsent)? {
            Ending::Overflowed => bail!(
                "{} has {} MiB of input that its program has not read, so the rest of the paste \
                 was dropped and this window detached; to go back: st attach {}",
                record.name,
                st_term::protocol::MAX_PASTE >> 20,
                record.id
            ),
            Ending::Lost => {
                bail!("the holder of {} was killed; st restore reopens it", record.name)
            }
            ending => Ok(ending),
        }
    }
}

fn status(code: Option<i32>) -> ExitCode {
    code.map_or(ExitCode::SUCCESS, |code| ExitCode::from(u8::try_from(code).unwrap_or(1)))
}

fn say_detached(name: &str, id: &str) {
    output::say(format_args!("Detached from {name}. To go back: st attach {id}"));
}
