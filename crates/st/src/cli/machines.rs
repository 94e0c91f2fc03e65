//! `st machines`: the machines that this computer is a device of.

use std::io::Read;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use st_core::text::{one_line, prefix};
use st_core::time::Timestamp;
use st_core::wire::{self, Pair};
use st_daemon::control::{Answers, Request};
use st_link::identity::Identity;
use st_link::machines::{Machine, Machines};
use st_link::pairing::Link;
use st_os::dirs::Dirs;

use super::ls::report::age;
use super::ls::table::{Cell, Look, lay_out};
use crate::output::{print, print_json, say};
use crate::remote::{BEAT, Remote, runtime};
use crate::target;

const MAX_NAME: usize = 32;
const MAX_LINK: u64 = 4096;
/// In a list of all of them, a machine that takes longer counts as out of reach.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Pair this computer with another machine, and print what that is called here
    Add {
        /// From st pair on that machine, in quotes; or - to read it from standard input
        link: String,
        /// What to call it in MACHINE:TERM [default: its own name]
        #[arg(long)]
        name: Option<String>,
    },
    /// End the pairing with a machine
    Forget { name: String },
}

/// A row of `st machines --json`.
#[derive(Serialize)]
pub struct Status {
    pub name: String,
    id: String,
    url: String,
    relayed: bool,
    reachable: bool,
    /// Why it is out of reach. The rest are then null.
    pub error: Option<String>,
    read_only: Option<bool>,
    expires: Option<Timestamp>,
    st_version: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    match args.command {
        None => return list(&dirs, args.json).map(|()| ExitCode::SUCCESS),
        Some(Command::Add { link, name }) => add(&dirs, link, name)?,
        Some(Command::Forget { name }) => forget(&dirs, &name)?,
    }
    let _ = Answers::if_running(&dirs, &Request::MachinesChanged);
    Ok(ExitCode::SUCCESS)
}

/// Tries every machine at once, and gives each as it answers or fails.
pub fn reach_all(dirs: &Dirs) -> Result<mpsc::Receiver<(Status, Option<Remote>)>> {
    let (sender, reached) = mpsc::channel();
    for machine in Machines::all(dirs)? {
        let (dirs, sender) = (dirs.clone(), sender.clone());
        runtime().spawn(async move {
            let outcome = tokio::time::timeout(PATIENCE, Remote::connect(&dirs, &machine)).await;
            let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("no answer in {PATIENCE:?}")));
            let welcome = outcome.as_ref().ok().map(|(remote, _)| remote.session.welcome());
            let status = Status {
                id: machine.id().to_string(),
                url: machine.url.to_string(),
                relayed: machine.relayed,
                name: machine.name,
                reachable: outcome.is_ok(),
                error: outcome.as_ref().err().map(|error| format!("{error:#}")),
                read_only: welcome.map(|it| it.device.read_only),
                expires: welcome.and_then(|it| it.device.expires),
                st_version: welcome.map(|it| it.machine.st_version.clone()),
            };
            let _ = sender.send((status, outcome.ok().map(|(remote, _)| remote)));
        });
    }
    Ok(reached)
}

fn list(dirs: &Dirs, json: bool) -> Result<()> {
    let mut all: Vec<_> = reach_all(dirs)?.into_iter().map(|(status, _)| status).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    if json {
        return print_json(&serde_json::json!({"machines": all}));
    }
    if all.is_empty() {
        say("No machine is added. Run st pair on one, and give its link to st machines add here.");
        return Ok(());
    }
    let heading = ["NAME", "ADDRESS", "STATE"].map(|it| Cell::new(it, "2"));
    let row = |it: &Status| {
        let mut state =
            it.error.clone().map_or("reachable".into(), |why| format!("out of reach: {why}"));
        state.extend((it.read_only == Some(true)).then_some(", read-only"));
        state.extend(it.expires.map(|at| format!(", for {}", age(at.since(st_os::clock::wall())))));
        let address = format!("{}{}", it.url, if it.relayed { " (relay)" } else { "" });
        [&it.name, &address, &state].map(|text| Cell::new(text, ""))
    };
    let rows: Vec<_> = [heading].into_iter().chain(all.iter().map(row)).collect();
    print(lay_out(&rows, Look { width: None, ..Look::of_stdout() }).join("\n") + "\n")
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

fn add(dirs: &Dirs, mut link: String, name: Option<String>) -> Result<()> {
    target::only_for_people(dirs, "add a machine")?;
    if link == "-" {
        link.clear();
        std::io::stdin()
            .take(MAX_LINK)
            .read_to_string(&mut link)
            .context("cannot read the link")?;
    }
    // What `st pair --json` prints will do as well.
    let document = serde_json::from_str::<serde_json::Value>(&link).unwrap_or_default();
    let link: Link = (document["url"].as_str().unwrap_or(&link).trim().parse())
        .context("cannot use that link; copy all of it from st pair, and put it in quotes")?;
    ensure!(
        link.machine_key != *Identity::load_or_create(dirs)?.public(),
        "that link is this machine's own; run st machines add on the other computer"
    );
    ensure!(
        name.as_ref()
            .is_none_or(|it| (1..=MAX_NAME).contains(&it.len()) && it.chars().all(is_plain)),
        "a machine's name is 1 to {MAX_NAME} letters, digits, dots, - and _"
    );
    // The file is locked throughout, and is known to be readable before the link is spent.
    let (name, welcome) = Machines::change(dirs, |all| {
        let earlier = all.extract_if(.., |it| it.machine_key == link.machine_key).next();
        let is_free = |name: &String| all.iter().all(|other| other.name != *name);
        let name = name.or(earlier.as_ref().map(|it| it.name.clone())).unwrap_or_else(|| {
            let own = prefix(&link.machine_name, MAX_NAME - 3).replace(|it| !is_plain(it), "-");
            let own = Some(own.trim_matches('-')).filter(|it| !it.is_empty()).unwrap_or("machine");
            let numbered = (2..).map(|number| format!("{own}-{number}"));
            [own.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
        });
        ensure!(is_free(&name), "another machine is called {name}; choose another --name");
        let machine = Machine {
            name: name.clone(),
            url: link.base.clone(),
            relayed: link.relayed,
            machine_key: link.machine_key,
            private_key: earlier.map_or(*Identity::generate()?.private(), |it| it.private_key),
        };
        let pair = Pair { secret: link.secret.clone(), name: st_daemon::devices::machine_name() };
        let paired = runtime().block_on(machine.connect(dirs, Some(pair), BEAT));
        let has_expired = link.expires.is_some_and(|at| at < st_os::clock::wall());
        let (session, _) = paired.with_context(|| match has_expired {
            true => "the link has expired; run st pair there for a new one".into(),
            false => format!("cannot pair with {name}"),
        })?;
        all.push(machine);
        Ok((name, session.welcome().clone()))
    })?;
    print(format_args!("{name}\n"))?;
    say(format_args!("Paired. st top and st ls --all show its terminals, as {name}:TERM."));
    if welcome.device.expires.is_some() {
        say("Over plain HTTP the pairing lasts a day. Through a relay, HTTPS or ssh it lasts.");
    }
    Ok(())
}

fn forget(dirs: &Dirs, name: &str) -> Result<()> {
    let machine = Machines::change(dirs, |all| {
        let found = all.extract_if(.., |it| it.name == name).next();
        found.with_context(|| format!("no machine is called {}; see st machines", one_line(name)))
    })?;
    let unpair = async {
        let (session, mut events) = machine.connect(dirs, None, BEAT).await.ok()?;
        session.tell(wire::Request::Unpair);
        while events.recv().await.is_some() {
            // It ends the connection once it has heard this, in answer to its refusal too.
            session.tell(wire::Request::Unpair);
        }
        Some(())
    };
    let told = runtime().block_on(async { tokio::time::timeout(PATIENCE, unpair).await });
    if told.ok().flatten().is_none() {
        say(format_args!(
            "This computer's key for {name} is gone, but {name} was not told. If it still lists \
             this computer, run st devices revoke there."
        ));
    }
    Ok(())
}
