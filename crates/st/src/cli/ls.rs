//! `st ls`.

pub mod all;
pub mod report;
pub mod table;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use st_core::listing::{Agent, Listing, PromptKind};
use st_daemon::control::Request;
use st_os::dirs::Dirs;
use st_os::signal::{Flag, Signal};

use self::table::Look;
use crate::daemon::{self, Listings};
use crate::output;

/// How often the times are brought up to date.
const REDRAW: Duration = Duration::from_secs(1);
const DRAWING: Duration = Duration::from_secs(1);
const LOOK_PAUSE: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON. With --watch, a document per line
    #[arg(long)]
    json: bool,
    /// Keep the list current, until interrupted
    #[arg(long)]
    watch: bool,
    /// Include every machine that st machines lists. st top keeps that current
    #[arg(long, conflicts_with = "watch")]
    all: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let print = |listing: &Listing| match args.json {
        true => output::print_json(listing),
        false => output::print(report::lines(&dirs, listing, Look::of_stdout()).join("\n") + "\n"),
    };
    let list = || if args.json { with_choices(&dirs) } else { daemon::ask(&dirs, &Request::List) };
    if args.all {
        all::print(&dirs, list, args.json)?;
    } else if !args.watch {
        print(&list()?)?;
        if !args.json {
            super::hooks::introduce(&dirs);
            // The daemon goes on with the defaults, and has nowhere to say so.
            if let Err(mistake) = st_daemon::config::Config::load() {
                output::say(format_args!("st: {mistake:#}"));
            }
        }
    } else if args.json || !io::stdout().is_terminal() {
        let mut listings = Listings::new(&dirs);
        while let Some(listing) = listings.next(None)? {
            print(&listing)?;
            output::print(if args.json { "" } else { "\n" })?;
        }
    } else {
        output::print("\x1b[?1049h\x1b[?25l")?;
        let watched = redraw_until_interrupted(&dirs);
        output::print("\x1b[?25h\x1b[?1049l")?;
        watched?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A script that has just seen `waiting` expects the choices, and a dialog is drawn after its hook.
fn with_choices(dirs: &Dirs) -> Result<Listing> {
    let give_up = Instant::now() + DRAWING;
    loop {
        let (listing, now): (Listing, _) =
            (daemon::ask(dirs, &Request::List)?, st_os::clock::wall());
        let own = listing.terminals.iter().filter(|terminal| terminal.run_id.is_none());
        let is_being_drawn = |agent: &Agent| {
            agent.prompt.as_ref().is_some_and(|prompt| prompt.kind != PromptKind::Limit)
                && now.since(agent.since) < DRAWING
                && agent.prompts.iter().all(|prompt| prompt.choices.is_empty())
        };
        if Instant::now() > give_up || !own.filter_map(|it| it.agent.as_ref()).any(is_being_drawn) {
            return Ok(listing);
        }
        std::thread::sleep(LOOK_PAUSE);
    }
}

fn redraw_until_interrupted(dirs: &Dirs) -> Result<()> {
    let interrupted = Flag::raised_by(&[Signal::HUP, Signal::INT, Signal::TERM])?;
    let (mut listings, mut listing) = (Listings::new(dirs), None);
    while !interrupted.is_raised() {
        listing = listings.next(Some(REDRAW))?.or(listing);
        let look = Look::of_stdout();
        let mut lines =
            listing.as_ref().map(|it| report::lines(dirs, it, look)).unwrap_or_default();
        if let Some(height) = look.height.filter(|height| lines.len() > *height) {
            let hidden = lines.split_off(height - 1).len();
            lines.push(format!("and {hidden} more lines"));
        }
        // Erasing after a full row would take its last character.
        output::print(format_args!("\x1b[H\x1b[K{}\x1b[J", lines.join("\n\x1b[K")))?;
    }
    Ok(())
}
