//! `st agent`: the daemon's life.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use st_core::listing::Listing;
use st_daemon::control::Request;
use st_daemon::instance::{self, Instance};
use st_daemon::service::{self, Caution};
use st_os::dirs::Dirs;

use crate::{daemon, output};

const PRIVACY: &str = "macOS asks on its own screen before a terminal that a device started may use \
    Documents, Desktop or Downloads, and the program waits meanwhile. Start one there before you \
    leave, or give st Full Disk Access.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start it. Any command that needs it does this too
    Start,
    /// Stop it. Terminals keep running
    Stop,
    /// Say whether it runs. Exits 1 if it does not
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Run it in the foreground
    Run {
        #[arg(long, hide = true)]
        detached: bool,
        /// Stop the one that is running first
        #[arg(long)]
        replace: bool,
    },
    /// Start it at every login, as a systemd user service, a launchd agent or a Windows task
    Install,
    /// Take that service away. Terminals keep running
    Uninstall,
}

pub fn run(command: Command) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    match command {
        Command::Start => {
            instance::start(&dirs)?;
            let pid = instance::running_process(&dirs).map(|it| format!(" as pid {}", it.pid));
            output::say(format_args!("st agent is running{}.", pid.unwrap_or_default()));
        }
        Command::Stop => output::say(match instance::stop(&dirs)? {
            Some(_) => "Stopped st agent. Terminals keep running.",
            None => "st agent was not running.",
        }),
        Command::Status { json } => return status(&dirs, json),
        Command::Run { detached, replace } => {
            if replace {
                instance::stop(&dirs)?;
            }
            st_daemon::run(dirs, detached)?;
        }
        Command::Install => {
            let executable = st_hooks::Surroundings::current()?.st();
            let path = service::install(&dirs, &executable)?;
            output::say(format_args!(
                "Installed {}. st agent now starts when you log in.",
                path.display()
            ));
            for Caution { cause, fix } in service::cautions(&dirs) {
                output::say(format_args!("Warning: {cause}. To fix it: {fix}"));
            }
            if st_os::darwin::applies() {
                output::say(PRIVACY);
            }
        }
        Command::Uninstall => output::say(match service::uninstall(&dirs)? {
            Some(path) => format!("Removed {}. Terminals keep running.", path.display()),
            None => "No service was installed.".into(),
        }),
    }
    Ok(ExitCode::SUCCESS)
}

fn status(dirs: &Dirs, as_json: bool) -> Result<ExitCode> {
    instance::replace_if_outdated(dirs)?;
    let Some(process) = instance::running_process(dirs) else {
        match as_json {
            true => output::print_json(&json!({"running": false, "pid": null})),
            false => output::print("st agent is not running. st agent start starts it.\n"),
        }?;
        return Ok(ExitCode::FAILURE);
    };
    let listing: Listing = daemon::ask(dirs, &Request::List)?;
    let (version, started) = Instance::running(dirs).map(|it| (it.version, it.started)).unzip();
    let (terminals, log) = (listing.terminals.len(), dirs.daemon_log());
    let relay = super::relay::status(dirs)?;
    if as_json {
        output::print_json(&json!({
            "running": true,
            "pid": process.pid,
            "version": version,
            "started": started,
            "terminals": terminals,
            "relay": relay,
            "log": log.to_string_lossy(),
        }))?;
    } else {
        output::print(format_args!(
            "st agent {} is running as pid {}.\nTerminals: {terminals}\nRelay: {}\nLog: {}\n",
            version.unwrap_or_default(),
            process.pid,
            relay.map_or("none".into(), |relay| relay.to_string()),
            log.display()
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
