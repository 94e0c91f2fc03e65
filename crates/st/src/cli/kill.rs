//! `st kill`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use st_core::listing::Listing;
use st_core::text::one_line;
use st_core::tracker::Tracker;
use st_core::wire;
use st_daemon::control::Request;
use st_os::dirs::Dirs;
use st_os::process;
use st_term::client::Client;
use st_term::processes;
use st_term::record::Record;

use crate::remote::Remote;
use crate::{daemon, output, target};

#[derive(clap::Args)]
pub struct Args {
    /// Names, ids, the starts of either, or MACHINE:TERM
    #[arg(value_name = "TERM", required = true)]
    terminals: Vec<String>,
}

/// One that fails does not keep the others alive.
pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let mut code = ExitCode::SUCCESS;
    for wanted in &args.terminals {
        if let Err(error) = end_or_forget(&dirs, wanted) {
            output::say(format_args!("st: {}", one_line(&format!("{error:#}"))));
            code = ExitCode::FAILURE;
        }
    }
    let _ = st_daemon::control::tell(&dirs, &Request::List);
    Ok(code)
}

fn end_or_forget(dirs: &Dirs, wanted: &str) -> Result<()> {
    if let Some((machine, there)) = target::elsewhere(dirs, wanted)? {
        target::only_for_people(dirs, "end anything on another machine")?;
        let remote = Remote::open(dirs, &machine)?;
        let end = wire::Request::End { terminal: remote.terminal(there)?.id.clone() };
        return remote.act(end).map(drop).with_context(|| format!("cannot end {wanted}"));
    }
    match daemon::find_terminal(dirs, wanted) {
        Ok(record) => end(dirs, &record).with_context(|| format!("cannot end {wanted}")),
        Err(not_live) => {
            let listing: Listing = daemon::ask(dirs, &Request::List).unwrap_or_default();
            let lost = daemon::find_lost(&listing.restorable, wanted).ok_or(not_live)?;
            Record::remove(dirs, &lost.id);
            Ok(())
        }
    }
}

pub fn end(dirs: &Dirs, record: &Record) -> Result<()> {
    st_daemon::hub::forget_what_it_resumes(dirs, record);
    #[cfg(unix)]
    if let Some(Ok(run)) = record.run_id.as_ref().map(|id| st_run::store::RunDir::open(dirs, id)) {
        st_run::stop::await_last_reply(&run);
    }
    let kill = || Client::connect(dirs, &record.id)?.kill();
    if !process::tree(record.program).iter().any(Tracker::may_share_a_daemon) {
        kill()?;
    } else if let Err(error) =
        daemon::ask::<()>(dirs, &Request::End { terminal: record.id.clone() })
    {
        // Only st's daemon knows which session is this terminal's, but the terminal ends without it.
        if process::is_alive(record.program) {
            kill()?;
            return Err(error.context(
                "the terminal has ended, but its work may go on in Codex's shared daemon \
                 (codex agents shows it)",
            ));
        }
        return Err(error);
    }
    let daemons = processes::daemons_started_in(&record.id);
    if !daemons.is_empty() {
        output::say(format_args!(
            "st: these were started in {} and had left it, so they still run: {}",
            record.name,
            processes::describe(&daemons)
        ));
    }
    Ok(())
}
