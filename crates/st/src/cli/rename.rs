//! `st rename`.

use std::process::ExitCode;

use anyhow::Result;
use st_core::wire;
use st_os::dirs::Dirs;
use st_term::client::Client;
use st_term::protocol::Request;
use st_term::record::{Record, check_name};

use crate::remote::Remote;
use crate::{daemon, target};

#[derive(clap::Args)]
pub struct Args {
    /// A name, an id, the start of either, or MACHINE:TERM
    #[arg(value_name = "TERM")]
    terminal: String,
    /// What to call it from now on
    name: String,
}

pub fn run(Args { terminal, name }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    if let Some((machine, wanted)) = target::elsewhere(&dirs, &terminal)? {
        target::only_for_people(&dirs, "change anything on another machine")?;
        let remote = Remote::open(&dirs, &machine)?;
        remote
            .act(wire::Request::Rename { terminal: remote.terminal(wanted)?.id.clone(), name })?;
        return Ok(ExitCode::SUCCESS);
    }
    let id = daemon::find_terminal(&dirs, &terminal)?.id;
    let _naming = st_term::launch::lock_names(&dirs)?;
    check_name(&name, Record::live(&dirs).iter().filter(|other| other.id != id))?;
    let mut holder = Client::connect(&dirs, &id)?;
    holder.ask(&Request::Rename { name })?;
    // It has written its record by the time that it answers again.
    holder.info()?;
    Ok(ExitCode::SUCCESS)
}
