//! `st read`.

use std::process::ExitCode;

use anyhow::Result;
use st_core::wire::{Reply, Request};
use st_os::dirs::Dirs;

use crate::remote::{Remote, out_of_turn};
use crate::{daemon, output, target};

#[derive(clap::Args)]
pub struct Args {
    /// A name, an id, the start of either, or MACHINE:TERM
    #[arg(value_name = "TERM")]
    terminal: String,
    /// Start with the lines that scrolled off the top
    #[arg(long)]
    scrollback: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (dirs, history) = (Dirs::open()?, args.scrollback);
    let text = match target::elsewhere(&dirs, &args.terminal)? {
        None => daemon::connect_terminal(&dirs, &args.terminal)?.read(history)?.text,
        Some((machine, wanted)) => read_on(&Remote::open(&dirs, &machine)?, wanted, history)?,
    };
    match text.trim_end_matches('\n') {
        "" => Ok(()),
        text => output::print(format_args!("{text}\n")),
    }?;
    Ok(ExitCode::SUCCESS)
}

pub fn read_on(remote: &Remote, wanted: &str, history: bool) -> Result<String> {
    let read = Request::ReadScreen { terminal: remote.terminal(wanted)?.id.clone(), history };
    let Reply::Screen { text, cut, .. } = remote.ask(read)? else { return Err(out_of_turn()) };
    if cut {
        output::say("st: from another machine, this is only the last MiB");
    }
    Ok(st_core::text::lines(&text))
}
