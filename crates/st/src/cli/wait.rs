//! `st wait`.

mod remote;

use std::io::ErrorKind;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use regex_lite::{Regex, RegexBuilder};
use st_core::listing::{Agent, State};
use st_core::text::one_line;
use st_daemon::control::{Answers, Interrupted, Request};
use st_link::machines::Machine;
use st_os::dirs::Dirs;
use st_term::client::Client;
use st_term::protocol::{self, Event, Frame, Info};
use st_term::record::Record;

use crate::remote::runtime;
use crate::{daemon, output, target};

const TIMED_OUT: u8 = 124;
const TURN_OVER: [State; 4] = [State::Waiting, State::Done, State::Failed, State::Idle];
/// The same as `LEAST_PATIENCE`, for another machine.
const LEAST_PATIENCE_AFAR: Duration = Duration::from_secs(1);
/// Even `--timeout 0` leaves this long for a look at how things stand.
const LEAST_PATIENCE: Duration = Duration::from_millis(250);
/// While a program writes, and for this long after, its screen is read every `LOOK_PAUSE`.
const ATTENTION: Duration = Duration::from_millis(500);
const LOOK_PAUSE: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("until").required(true))]
pub struct Args {
    /// Names, ids, the starts of either, or MACHINE:TERM
    #[arg(value_name = "TERM", required = true)]
    terminals: Vec<String>,
    /// Return at the first of them, and say which it was [default: wait for all]
    #[arg(long)]
    any: bool,
    /// Until its agent needs a person or its turn is over, however it ended
    #[arg(long, group = "until")]
    turn: bool,
    /// Until its agent is in one of these: working, waiting, done, failed, idle, unknown
    #[arg(long, value_name = "S[,S]", group = "until", value_delimiter = ',', value_parser = state)]
    state: Vec<State>,
    /// Until the screen matches. ^ and $ match at each line
    #[arg(long, value_name = "REGEX", group = "until", allow_hyphen_values = true, value_parser = pattern)]
    text: Option<Regex>,
    /// Until its program ends
    #[arg(long, group = "until")]
    exit: bool,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

fn state(name: &str) -> Result<State, String> {
    let found = State::ALL.into_iter().find(|state| state.name() == name);
    found.ok_or_else(|| format!("the states are {}", State::ALL.map(State::name).join(", ")))
}

fn pattern(text: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(text).multi_line(true).build()
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds, such as 30 or 0.5")
}

#[derive(Clone)]
enum Until {
    State { states: Vec<State>, turn: bool },
    Text(Regex),
    Exit,
}

enum Awaited {
    Here(Record),
    There(Machine, String),
}

/// Prints what it found: the state, the matching text or the exit code. With several terminals or
/// with `--any`, each line starts with the terminal as it was given, and a tab.
pub fn run(args: Args) -> Result<ExitCode> {
    let deadline =
        Deadline(args.timeout.and_then(|it| Instant::now().checked_add(it.max(LEAST_PATIENCE))));
    let until = match args.text {
        Some(pattern) => Until::Text(pattern),
        None if args.exit => Until::Exit,
        None if args.turn => Until::State { states: TURN_OVER.into(), turn: true },
        None => Until::State { states: args.state, turn: false },
    };
    let (dirs, (sender, outcomes)) = (Dirs::open()?, mpsc::channel());
    let all = args.terminals.iter().map(|wanted| Awaited::find(&dirs, wanted));
    for (index, awaited) in all.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
        let (dirs, until, sender) = (dirs.clone(), until.clone(), sender.clone());
        let wait =
            move || sender.send((index, awaited.wait(&dirs, &until, deadline), awaited.name()));
        std::thread::Builder::new().spawn(wait)?;
    }
    drop(sender);
    let (mut found, mut failed, mut late) = (Vec::new(), false, Vec::new());
    for (index, outcome, name) in outcomes {
        match outcome.with_context(|| format!("cannot wait for {name}")) {
            Ok(Some(what)) => found.push((index, what)),
            Ok(None) => late.push(name),
            Err(error) => {
                failed = true;
                output::say(format_args!("st: {error:#}"));
            }
        }
        if args.any && !found.is_empty() {
            (failed, late) = (false, Vec::new());
            break;
        }
    }
    found.sort();
    for (index, what) in found {
        match args.any || args.terminals.len() > 1 {
            true => output::print(format_args!("{}\t{}\n", args.terminals[index], one_line(&what))),
            false => output::print(format_args!("{what}\n")),
        }?;
    }
    if !late.is_empty() {
        output::say(format_args!("st: timed out waiting for {}", late.join(", ")));
        return Ok(ExitCode::from(TIMED_OUT));
    }
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Awaited {
    fn find(dirs: &Dirs, wanted: &str) -> Result<Self> {
        Ok(match target::elsewhere(dirs, wanted)? {
            Some((machine, there)) => Self::There(machine, there.into()),
            None => Self::Here(daemon::find_terminal(dirs, wanted)?),
        })
    }

    fn name(&self) -> String {
        match self {
            Self::Here(record) => record.name.clone(),
            Self::There(machine, wanted) => one_line(&format!("{}:{wanted}", machine.name)),
        }
    }

    /// `None` at the deadline.
    fn wait(&self, dirs: &Dirs, until: &Until, deadline: Deadline) -> Result<Option<String>> {
        match (self, until) {
            (Self::Here(record), Until::Text(pattern)) => for_text(dirs, record, pattern, deadline),
            (Self::Here(record), Until::Exit) => for_exit(dirs, record, deadline),
            (Self::Here(record), Until::State { states, turn }) => {
                for_state(dirs, record, states.clone(), *turn, deadline)
            }
            (Self::There(machine, wanted), _) => runtime().block_on(async {
                let most = deadline.left().map_or(Duration::MAX, |it| it.max(LEAST_PATIENCE_AFAR));
                let waited = tokio::time::timeout(most, remote::wait(dirs, machine, wanted, until));
                waited.await.ok().transpose()
            }),
        }
    }
}

#[derive(Clone, Copy)]
struct Deadline(Option<Instant>);

impl Deadline {
    /// Never zero, which a socket takes for no limit.
    fn left(self) -> Option<Duration> {
        self.0.map(|at| at.saturating_duration_since(Instant::now()).max(Duration::from_micros(1)))
    }

    fn has_passed(self) -> bool {
        self.0.is_some_and(|at| at <= Instant::now())
    }
}

fn for_state(
    dirs: &Dirs,
    record: &Record,
    states: Vec<State>,
    turn: bool,
    deadline: Deadline,
) -> Result<Option<String>> {
    let request = Request::Wait { terminal: record.id.clone(), states, turn };
    loop {
        match Answers::to(dirs, &request).and_then(|mut it| it.next::<Agent>(deadline.left())) {
            Ok(agent) => return Ok(Some(agent.state.name().into())),
            Err(error) if !error.is::<Interrupted>() => return Err(error),
            Err(_) if deadline.has_passed() => return Ok(None),
            Err(_) => std::thread::sleep(daemon::RECONNECT_PAUSE),
        }
    }
}

fn for_exit(dirs: &Dirs, record: &Record, deadline: Deadline) -> Result<Option<String>> {
    let mut news = watch(dirs, record)?;
    loop {
        match next_event(&mut news, deadline.left())? {
            Some(Event::Info(Info { exit_code: Some(code), .. })) => {
                return Ok(Some(code.to_string()));
            }
            _ if deadline.has_passed() => return Ok(None),
            _ => {}
        }
    }
}

fn for_text(
    dirs: &Dirs,
    record: &Record,
    pattern: &Regex,
    deadline: Deadline,
) -> Result<Option<String>> {
    let (mut news, mut terminal) = (watch(dirs, record)?, Client::connect(dirs, &record.id)?);
    let mut last_active = Instant::now();
    loop {
        terminal.set_timeout(deadline.left().map(|left| left.max(LEAST_PATIENCE)))?;
        let screen = match terminal.read(false) {
            Err(_) if deadline.has_passed() => return Ok(None),
            read => read?,
        };
        if let Some(found) = pattern.find(&screen.text) {
            return Ok(Some(found.as_str().into()));
        }
        if let Some(code) = screen.exit_code {
            bail!("its program ended with status {code}, and the text is not on its last screen");
        }
        if deadline.has_passed() {
            return Ok(None);
        }
        let soon = (last_active.elapsed() < ATTENTION).then_some(LOOK_PAUSE);
        if next_event(&mut news, soon.into_iter().chain(deadline.left()).min())?.is_some() {
            last_active = Instant::now();
        }
    }
}

fn watch(dirs: &Dirs, record: &Record) -> Result<Client> {
    let mut news = Client::connect(dirs, &record.id)?;
    news.send(&protocol::Request::Watch { after: u64::MAX })?;
    Ok(news)
}

fn next_event(news: &mut Client, patience: Option<Duration>) -> Result<Option<Event>> {
    news.set_timeout(patience)?;
    match news.receive() {
        Ok(Some(Frame::Message(event))) => Ok(Some(event)),
        Ok(Some(_)) => Ok(None),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Ok(None) | Err(_) => bail!("the terminal has gone"),
    }
}
