//! The questions that the first `st pair` asks.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use st_os::dirs::Dirs;

use super::route::{DEFAULT_PORT, LOOPBACK, RouteFlags};
use super::tailscale::Tailscale;
use crate::cli::notify;
use crate::output::say;

pub const WAYS: &str = "choose how the device reaches this machine. Notifications need HTTPS:
  st pair --tailscale                        through your tailnet
  st pair --url https://HOST                 behind your proxy or tunnel
  st pair --url URL --cert FILE --key FILE   with your own certificate
  st relay use URL, then st pair             from anywhere, through your relay
Without HTTPS:
  st pair --plain-http                       on this network, for a day, without notifications
  st pair --listen 127.0.0.1:7823            for a browser on this machine
For notifications alone, with nothing to set up:
  st notify add ntfy URL                     through the ntfy app";

const PLAIN_HTTP_RISK: &str = "Over plain HTTP, someone on this network could alter the app and so take over this account. \
     There are no notifications, and the pairing lasts a day.";

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Adds to `flags` the way that the user picks. False if they want notifications and no pairing.
pub fn choose_a_way(flags: &mut RouteFlags) -> Result<bool> {
    let tailscale = Tailscale::find();
    let through_tailscale = match &tailscale {
        Ok(found) => format!("HTTPS at {}", found.name),
        Err(_) => "not running on this machine".into(),
    };
    say(format_args!(
        "How will your phone reach this machine? Notifications need HTTPS (1 to 3).

  1  Tailscale          {through_tailscale}
  2  A proxy or tunnel  any that forwards HTTPS to 127.0.0.1:{DEFAULT_PORT}
  3  Own certificate    st serves HTTPS itself
  4  Plain HTTP         on this network, with no set-up; lasts a day
  5  No phone           a browser on this machine
  6  Notifications only through the ntfy app, with no set-up and no pairing

With a relay of your own, run `st relay use URL` first instead.
"
    ));
    let question = if tailscale.is_ok() { "Choose 1-6 [1]:" } else { "Choose 1-6:" };
    loop {
        match ask(question)?.as_str() {
            "" | "1" if tailscale.is_ok() => flags.tailscale = true,
            "1" => return tailscale.map(|_| true),
            "2" => flags.url = Some(ask_until_valid("Its address (https://…):")?),
            "3" => {
                let example = format!("https://HOST:{DEFAULT_PORT}");
                flags.url = Some(ask_until_valid(&format!("This machine's address ({example}):"))?);
                flags.cert = Some(ask_until_valid("Certificate file (PEM):")?);
                flags.key = Some(ask_until_valid("Key file (PEM):")?);
            }
            "4" => {
                confirm_plain_http(true)?;
                flags.plain_http = true;
            }
            "5" => flags.listen = Some(LOOPBACK),
            "6" => return Ok(false),
            _ => continue,
        }
        return Ok(true);
    }
}

/// Adds a notifier for a topic that nobody could guess.
pub fn offer_ntfy(dirs: &Dirs) -> Result<ExitCode> {
    say("The server learns when an agent needs you, and nothing else.");
    let server = ask("Its address [https://ntfy.sh]:")?;
    let server = if server.is_empty() { "https://ntfy.sh" } else { server.trim_end_matches('/') };
    let topic = format!("st-{}", st_os::random::name::<20>()?);
    notify::add_ntfy(dirs, format!("{server}/{topic}").parse()?, false)?;
    say(format_args!(
        "First install the ntfy app, and subscribe to this topic on {server}:\n\n  {topic}\n"
    ));
    Ok(ExitCode::SUCCESS)
}

pub fn confirm_plain_http(interactive: bool) -> Result<()> {
    ensure!(
        interactive,
        "this would use plain HTTP. {PLAIN_HTTP_RISK} To accept that, add --plain-http"
    );
    say(PLAIN_HTTP_RISK);
    let answer = ask("Use plain HTTP? [y/N]")?.to_lowercase();
    ensure!(answer == "y" || answer == "yes", "nothing was paired");
    Ok(())
}

fn ask_until_valid<T: std::str::FromStr<Err: std::fmt::Display>>(question: &str) -> Result<T> {
    loop {
        match ask(question)? {
            answer if answer.is_empty() => {}
            answer => match answer.parse() {
                Ok(value) => return Ok(value),
                Err(error) => say(error),
            },
        }
    }
}

fn ask(question: &str) -> Result<String> {
    eprint!("{question} ");
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        bail!("nothing was paired");
    }
    Ok(answer.trim().into())
}
