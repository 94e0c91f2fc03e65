//! `st events`.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use st_core::ids::TerminalId;
use st_core::listing::{Agent, Listing, State};
use st_core::time::Timestamp;
use st_os::dirs::Dirs;

use crate::daemon::Listings;
use crate::output;

#[derive(Serialize)]
struct Line<'a> {
    time: Timestamp,
    event: &'static str,
    #[serde(flatten)]
    row: &'a Row<'a>,
}

/// A terminal, or an agent elsewhere.
#[derive(Serialize)]
struct Row<'a> {
    terminal: Option<&'a TerminalId>,
    name: Option<&'a str>,
    pid: u32,
    exit_code: Option<i32>,
    state: Option<State>,
    agent: Option<&'a Agent>,
}

#[derive(clap::Args)]
pub struct Args {
    /// Start with a `snapshot` line for each terminal and agent that is there already
    #[arg(long)]
    snapshot: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let mut listings = Listings::new(&dirs);
    let mut before = listings.next(None)?.unwrap_or_default();
    for row in rows(&before).iter().filter(|_| args.snapshot) {
        output::print_json(&Line { time: st_os::clock::wall(), event: "snapshot", row })?;
    }
    while let Some(after) = listings.next(None)? {
        let (old, new) = (rows(&before), rows(&after));
        for (event, row) in changes(&old, &new) {
            output::print_json(&Line { time: st_os::clock::wall(), event, row })?;
        }
        before = after;
    }
    Ok(ExitCode::SUCCESS)
}

fn rows(listing: &Listing) -> Vec<Row<'_>> {
    let terminals = listing.terminals.iter().map(|terminal| Row {
        terminal: Some(&terminal.id),
        name: Some(&terminal.name),
        pid: terminal.pid,
        exit_code: terminal.exit_code,
        state: terminal.agent.as_ref().map(|agent| agent.state),
        agent: terminal.agent.as_ref(),
    });
    let elsewhere = listing.elsewhere.iter().map(|other| Row {
        terminal: None,
        name: None,
        pid: other.pid,
        exit_code: None,
        state: Some(other.agent.state),
        agent: Some(&other.agent),
    });
    terminals.chain(elsewhere).collect()
}

fn changes<'a>(old: &'a [Row<'a>], new: &'a [Row<'a>]) -> Vec<(&'static str, &'a Row<'a>)> {
    let mut changes = Vec::new();
    for row in new {
        let before = old.iter().find(|before| before.is(row));
        let happened = [
            ("opened", before.is_none()),
            ("state", before.map_or((None, None), Row::standing) != row.standing()),
            ("renamed", before.is_some_and(|before| before.name != row.name)),
            ("exited", before.and_then(|before| before.exit_code) != row.exit_code),
        ];
        changes.extend(happened.into_iter().filter_map(|(event, did)| did.then_some((event, row))));
    }
    let closed = old.iter().filter(|before| !new.iter().any(|row| before.is(row)));
    changes.extend(closed.map(|row| ("closed", row)));
    changes
}

impl Row<'_> {
    /// Sessions elsewhere can share one process.
    fn is(&self, other: &Self) -> bool {
        let session = |row: &Self| row.agent.and_then(|agent| agent.session_id.as_ref());
        (self.pid, self.terminal) == (other.pid, other.terminal)
            && (self.terminal.is_some() || session(self) == session(other))
    }

    fn standing(&self) -> (Option<State>, Option<&str>) {
        (self.state, self.agent.and_then(|agent| Some(agent.prompt.as_ref()?.id.as_str())))
    }
}
