//! `st devices`: listing, revoking and testing paired devices.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use st_core::text::one_line;
use st_daemon::control::{self, Request};
use st_daemon::devices::control::{Action, DeviceList, Listed, Tested};
use st_os::clock;
use st_os::dirs::Dirs;

use super::ls::report::age;
use super::ls::table::{Cell, Look, lay_out};
use crate::output::{print, print_json, say};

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
    /// Cut a device off at once: its connections, its key and its notifications
    Revoke {
        /// Its name, its id or the start of its id
        device: String,
    },
    /// Send a test notification
    Test {
        /// Its name, its id or the start of its id [default: all that have notifications on]
        device: Option<String>,
    },
    /// Show notifications on this machine's own screen too
    Desktop {
        #[arg(value_parser = ["on", "off"])]
        switch: Option<String>,
    },
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    match args.command {
        None if args.json => {
            let roster: DeviceList = ask(&dirs, Action::List)?;
            print_json(&roster)?;
        }
        None => list(&ask(&dirs, Action::List)?)?,
        Some(Command::Revoke { device }) => {
            let device: Listed = ask(&dirs, Action::Revoke { device })?;
            print(format_args!("Revoked {} ({}).\n", device.name, device.id))?;
        }
        Some(Command::Test { device }) => return test(&dirs, device),
        Some(Command::Desktop { switch }) => {
            if let Some(switch) = switch {
                ask::<()>(&dirs, Action::SetDesktop { on: switch == "on" })?;
            }
            let on = ask::<DeviceList>(&dirs, Action::List)?.desktop_notifications;
            print(format_args!("Desktop notifications are {}.\n", if on { "on" } else { "off" }))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn ask<T: DeserializeOwned>(dirs: &Dirs, action: Action) -> Result<T> {
    control::ask(dirs, &Request::Devices(action))
}

fn test(dirs: &Dirs, device: Option<String>) -> Result<ExitCode> {
    let results: Vec<Tested> = ask(dirs, Action::Test { device })?;
    ensure!(!results.is_empty(), "no device has notifications on; turn them on in the app");
    let mut code = ExitCode::SUCCESS;
    for Tested { name, problem } in results {
        match problem {
            None => print(format_args!("Sent to {name}.\n"))?,
            Some(problem) => {
                say(format_args!("st: cannot notify {name}: {}", one_line(&problem)));
                code = ExitCode::FAILURE;
            }
        }
    }
    Ok(code)
}

fn list(roster: &DeviceList) -> Result<()> {
    if roster.devices.is_empty() {
        say("No device is paired. `st pair` adds one.");
    } else {
        let heading =
            ["ID", "NAME", "ACCESS", "SEEN", "NOTIFICATIONS"].map(|it| Cell::new(it, "2"));
        let rows: Vec<_> = [heading].into_iter().chain(roster.devices.iter().map(row)).collect();
        print(lay_out(&rows, Look::of_stdout()).join("\n") + "\n")?;
    }
    for device in &roster.devices {
        if let Some(failure) = &device.push_failure {
            let (ago, reason) = (age(clock::wall().since(failure.at)), one_line(&failure.reason));
            print(format_args!("! {}: a push failed {ago} ago: {reason}\n", device.name))?;
        }
    }
    for problem in roster.problems.iter().chain(&roster.desktop_problem) {
        print(format_args!("! {}\n", one_line(problem)))?;
    }
    Ok(())
}

fn row(device: &Listed) -> [Cell; 5] {
    let now = clock::wall();
    let mut access = String::from(if device.read_only { "read-only" } else { "full" });
    access.extend((device.read_only && device.conversations).then_some(" with conversations"));
    access.extend(device.expires.map(|expires| format!(", for {}", age(expires.since(now)))));
    let seen = match device.connected {
        true => "connected".into(),
        false => format!("{} ago", age(now.since(device.last_seen))),
    };
    let kinds = device.notifications.iter().flat_map(|wanted| {
        [("waiting", wanted.waiting), ("done", wanted.done), ("failed", wanted.failed)]
    });
    let kinds: Vec<_> = kinds.filter_map(|(kind, on)| on.then_some(kind)).collect();
    let notifications = if kinds.is_empty() { "off".into() } else { kinds.join(", ") };
    [&device.id, &device.name, &access, &seen, &notifications].map(|text| Cell::new(text, ""))
}
