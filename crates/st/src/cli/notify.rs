//! `st notify`: notifications through ntfy, a webhook or a command.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use st_core::text::one_line;
use st_daemon::control::{self, Request};
use st_daemon::notifiers::{Action, Listed, Target};
use st_link::webhook::Endpoint;
use st_os::dirs::Dirs;

use super::ls::report::age;
use super::ls::table::{Cell, Look, lay_out};
use crate::output::{print, print_json, say};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// List them as one JSON document
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a place to be notified, and print its id
    Add {
        #[command(subcommand)]
        kind: Kind,
        /// Say which agent needs what. Whoever gets the notification can read that
        #[arg(long, global = true)]
        detail: bool,
    },
    /// List them, with their failures
    Ls,
    /// Remove one
    Rm { id: String },
    /// Send a test notification
    Test {
        /// Only through this one
        id: Option<String>,
    },
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Publish to an ntfy topic, such as https://ntfy.sh/A-LONG-RANDOM-NAME
    Ntfy { url: Endpoint },
    /// Post JSON to an address
    Webhook { url: Endpoint },
    /// Run a command, with the event as JSON on its standard input
    Command {
        #[arg(trailing_var_arg = true, required = true, value_name = "CMD")]
        command: Vec<String>,
    },
}

pub fn run(Args { command, json }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    match command.unwrap_or(Command::Ls) {
        Command::Ls => list(&ask::<Vec<_>>(&dirs, Action::List)?, json)?,
        Command::Rm { id } => ask(&dirs, Action::Remove { id })?,
        Command::Test { id } => return test(&dirs, id),
        Command::Add { kind: Kind::Ntfy { url }, detail } => {
            add_ntfy(&dirs, url, detail).map(drop)?
        }
        Command::Add { kind: Kind::Webhook { url }, detail } => {
            let readers = readers_of(&url, "");
            add(&dirs, Target::Webhook { url }, detail, &readers)?;
        }
        Command::Add { kind: Kind::Command { mut command }, detail } => {
            // After `--` every word is the command's own.
            let has_flags = !std::env::args_os().any(|argument| argument == "--");
            let is_flag = |last: &mut String| has_flags && last == "--detail";
            let detail = command.pop_if(is_flag).is_some() || detail;
            command[0] = locate(&command[0])?;
            add(
                &dirs,
                Target::Command { command },
                detail,
                "that command, and wherever it sends it",
            )?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn ask<T: DeserializeOwned>(dirs: &Dirs, action: Action) -> Result<T> {
    control::ask(dirs, &Request::Notify(action))
}

/// The daemon has a `PATH` and a directory of its own.
fn locate(program: &str) -> Result<String> {
    let found = match program.contains(std::path::is_separator) {
        true => st_os::programs::find(&std::path::absolute(program)?.to_string_lossy()),
        false => st_os::programs::find(program),
    };
    found.and_then(|path| path.into_os_string().into_string().ok()).with_context(|| {
        format!("{} is not a program that can be run; for a pipeline use sh -c", one_line(program))
    })
}

/// Gives its id.
pub fn add_ntfy(dirs: &Dirs, url: Endpoint, detail: bool) -> Result<String> {
    ensure!(
        url.names_a_topic(),
        "the address must end in a topic of up to 64 letters, digits, - and _, as in https://ntfy.sh/{}",
        st_os::random::name::<20>()?
    );
    let readers = readers_of(&url, ", anyone who may subscribe to that topic");
    add(dirs, Target::Ntfy { url }, detail, &readers)
}

fn readers_of(url: &Endpoint, others: &str) -> String {
    let on_the_way = if url.is_https() { "" } else { ", anyone on the network between" };
    format!("whoever runs {}{others}{on_the_way}", url.host())
}

fn add(dirs: &Dirs, target: Target, detail: bool, readers: &str) -> Result<String> {
    let Listed { id, .. } = ask(dirs, Action::Add { target, detail })?;
    print(format_args!("{id}\n"))?;
    say(match detail {
        true => format!(
            "This is not encrypted end to end. It will carry the names of this machine and its terminals,\n\
             agents' commands and questions, and the starts of their replies.\n\
             Who can read those: {readers}.\nst notify rm {id} stops it."
        ),
        false => "It will say only that an agent needs you. st notify test tries it.".into(),
    });
    Ok(id)
}

pub fn test(dirs: &Dirs, id: Option<String>) -> Result<ExitCode> {
    let tried: Vec<Listed> = ask(dirs, Action::Test { id })?;
    ensure!(!tried.is_empty(), "there is no notifier; st notify add makes one");
    let mut code = ExitCode::SUCCESS;
    for Listed { id, kind, failure, .. } in tried {
        match failure {
            None => print(format_args!("Sent through {id} ({kind}).\n"))?,
            Some(failure) => {
                say(format_args!("st: cannot notify through {id}: {}", one_line(&failure.reason)));
                code = ExitCode::FAILURE;
            }
        }
    }
    Ok(code)
}

fn list(all: &[Listed], json: bool) -> Result<()> {
    if json {
        return print_json(&serde_json::json!({"notifiers": all}));
    }
    if all.is_empty() {
        say("There is no notifier. st notify add makes one.");
        return Ok(());
    }
    let heading = ["ID", "KIND", "SAYS", "TARGET"].map(|it| Cell::new(it, "2"));
    let row = |it: &Listed| {
        let says = if it.detail { "detail" } else { "no detail" };
        [&it.id, &it.kind, says, &it.target].map(|text| Cell::new(text, ""))
    };
    let rows: Vec<_> = [heading].into_iter().chain(all.iter().map(row)).collect();
    print(lay_out(&rows, Look::of_stdout()).join("\n") + "\n")?;
    for (id, failure) in all.iter().filter_map(|it| Some((&it.id, it.failure.as_ref()?))) {
        let ago = age(st_os::clock::wall().since(failure.at));
        print(format_args!("! {id} failed {ago} ago: {}\n", one_line(&failure.reason)))?;
    }
    Ok(())
}
