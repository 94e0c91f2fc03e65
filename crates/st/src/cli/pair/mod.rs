//! `st pair`: inviting a device, and waiting for it to join.

mod guide;
mod qr;
mod route;
mod tailscale;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use st_daemon::devices::control::{Action, Invited, Listed, Progress};
use st_link::registry::Access;
use st_link::relay::Settings;
use st_link::route::Route;
use st_os::dirs::Dirs;
use st_os::signal::{Flag, Signal};

use self::route::{LOOPBACK, RouteFlags};
use self::tailscale::Tailscale;
use super::devices::ask;
use crate::output::{print, print_json, say, wants_color};

const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    route: RouteFlags,
    /// The device may watch, but not type, answer, start, end or install anything
    #[arg(long)]
    read_only: bool,
    /// With --read-only: it may also see agents' conversations and diffs
    #[arg(long, requires = "read_only")]
    conversations: bool,
    /// Print {"url", "expires"} and return without waiting
    #[arg(long)]
    json: bool,
}

pub fn run(Args { route: mut flags, read_only, conversations, json }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let usual: Option<Route> = ask(&dirs, Action::Prepare)?;
    let interactive = !json && guide::can_ask();
    let known = known_route(&dirs, &flags, usual, interactive)?;
    if known.is_none() && !flags.name_an_address() && !flags.plain_http {
        if interactive {
            if !guide::choose_a_way(&mut flags)? {
                return guide::offer_ntfy(&dirs);
            }
        } else {
            ensure!(json, guide::WAYS);
            say(format_args!("This link works on this machine only. For a phone, {}", guide::WAYS));
            flags.listen = Some(LOOPBACK);
        }
    }
    let served = flags.tailscale.then(|| plan_tailscale(&mut flags)).transpose()?;
    let route = known.map_or_else(|| flags.route(route::local_address), Ok)?;
    if route.is_plain_http() && !flags.plain_http {
        guide::confirm_plain_http(interactive)?;
    }

    let access = Access { read_only, conversations };
    let invited: Invited = ask(&dirs, Action::Invite { route: route.into(), access })?;
    let withdraw = || ask::<()>(&dirs, Action::Withdraw { invitation: invited.id.clone() });
    // Only once the port is ours, or Tailscale would publish whatever else listens there.
    if let Some((tailscale, target)) = served {
        tailscale.serve(&invited.route.base, &target).inspect_err(|_| drop(withdraw()))?;
    }
    if json {
        let link = serde_json::json!({"url": invited.url, "expires": invited.expires});
        print_json(&link)?;
        return Ok(ExitCode::SUCCESS);
    }

    let interrupted = Flag::raised_by(&[Signal::HUP, Signal::INT, Signal::TERM])?;
    show(&invited, access).inspect_err(|_| drop(withdraw()))?;
    let Some(device) = wait(&dirs, &invited, &interrupted)? else {
        withdraw()?;
        bail!("nothing was paired, and the link no longer works");
    };
    let terms = if device.read_only { ", read-only" } else { "" };
    print(format_args!("Paired with {} ({}{terms}).\n", device.name, device.id))?;
    say(format_args!("If that is not your device, run: st devices revoke {}", device.id));
    Ok(ExitCode::SUCCESS)
}

/// The route that needs no flags and no questions: the relay, or else the one that worked before.
fn known_route(
    dirs: &Dirs,
    flags: &RouteFlags,
    usual: Option<Route>,
    can_ask: bool,
) -> Result<Option<Route>> {
    if flags.name_an_address() {
        return Ok(None);
    }
    let relay = Settings::load_from(dirs)?;
    let relayed =
        relay.map(|it| Route { base: it.url.clone(), app: it.app.unwrap_or(it.url), listen: None });
    // A route for a browser on this machine says nothing about how a phone would get here.
    let usual = usual.filter(|route| !(can_ask && route.base.is_loopback()));
    let route = relayed.or(usual).filter(|route| !flags.plain_http || !route.base.is_secure());
    route.map(|route| flags.with_app(route)).transpose()
}

/// Puts the tailnet's address in `flags`, and gives what Tailscale is to forward to.
fn plan_tailscale(flags: &mut RouteFlags) -> Result<(Tailscale, String)> {
    let listen = flags.listen.unwrap_or(LOOPBACK);
    ensure!(
        listen.ip() == LOOPBACK.ip() && listen.port() != 0,
        "with --tailscale, --listen must be 127.0.0.1 and a fixed port"
    );
    let (tailscale, target) = (Tailscale::find()?, format!("http://{listen}"));
    flags.url = Some(tailscale.address_for(&target)?);
    Ok((tailscale, target))
}

fn show(Invited { url, route, .. }: &Invited, access: Access) -> Result<()> {
    let power = match access {
        Access { read_only: false, .. } => "type in your terminals",
        Access { conversations: true, .. } => "watch your terminals, conversations and diffs",
        _ => "watch your terminals",
    };
    // What is needed comes last, for a small window: the link on this machine, or else the code.
    let (code, is_local) = (qr::draw(url, wants_color())?, route.base.is_loopback());
    let (above, below) = if is_local { (code.as_str(), "") } else { ("", code.as_str()) };
    print(above)?;
    say(format_args!("This link works once, for ten minutes. Whoever uses it can {power}."));
    if is_local {
        say("Open the link in a browser on this machine.");
    } else if route.is_plain_http() {
        say("Scan the code with a phone on this network. The pairing lasts a day.");
    } else {
        say("Scan the code with your phone. On an iPhone, add the page to the Home Screen first,");
        say("then scan or paste it inside that app.");
    }
    if let Some(listen) = route.listen.as_ref().filter(|listen| listen.certificate.is_none())
        && route.base.is_https()
    {
        say(format_args!(
            "{} must forward to http://{}, WebSockets too.",
            route.base, listen.address
        ));
    }
    say("On another computer, give the link to st machines add, in quotes.");
    print(format_args!("\n{url}\n\n{below}"))?;
    let rows = below.lines().count() + 2;
    let is_cut = st_term::attach::own_size().is_some_and(|size| usize::from(size.rows) < rows);
    let advice = if is_cut { " Enlarge the window to see all the code." } else { "" };
    say(format_args!("Waiting for the device; Ctrl-C cancels.{advice}"));
    Ok(())
}

/// `None` when interrupted.
fn wait(dirs: &Dirs, invited: &Invited, interrupted: &Flag) -> Result<Option<Box<Listed>>> {
    let mut told = None;
    while !interrupted.is_raised() {
        match ask(dirs, Action::Progress { invitation: invited.id.clone() })? {
            Progress::Joined { device } => return Ok(Some(device)),
            Progress::Expired => bail!("the link expired unused; run `st pair` for a new one"),
            Progress::Open { turned_away: Some(header) } if told.as_ref() != Some(&header) => {
                say(format_args!(
                    "Refused a request with {header}. If that was your device, pair again with \
                     --url (or --app) set to the address that it uses."
                ));
                told = Some(header);
            }
            Progress::Open { .. } => {}
        }
        std::thread::sleep(POLL);
    }
    Ok(None)
}
