//! `st limit`.

mod change;

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use st_budget::BudgetDir;
use st_core::listing::Listing;
use st_daemon::control::Request;
use st_daemon::log::Log;
use st_os::dirs::Dirs;
use st_os::failures::{self, Kind, Process};

#[cfg(unix)]
pub use self::change::limit_kind;
pub use self::change::{Change, LimitArgs, Limited};
use super::run::limit::find as find_run;
use crate::daemon;

#[derive(clap::Args)]
pub struct Args {
    /// A terminal's name or id, or the id of its budget or run
    #[arg(value_name = "TERM")]
    terminal: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    change: Change,
}

pub fn run(Args { terminal, json, change }: Args) -> Result<ExitCode> {
    change.carry_out(&find(&Dirs::open()?, &terminal)?, "st limit", json)
}

fn find(dirs: &Dirs, wanted: &str) -> Result<Limited> {
    let budget = match daemon::find_terminal(dirs, wanted) {
        Ok(record) => match (record.run_id, record.budget_id) {
            (Some(run), _) => return find_run(dirs, &run).context("its run has been removed")?,
            (_, Some(budget)) => BudgetDir::open(dirs, &budget)?,
            _ => bail!(
                "{} has no budget, and an agent that is running cannot be given one; start it with \
                 st new --max-usd X AGENT",
                record.name
            ),
        },
        Err(unknown) => {
            if let Some(run) = find_run(dirs, wanted) {
                return run;
            }
            let Listing { restorable, .. } = daemon::ask(dirs, &Request::List)?;
            let lost =
                daemon::find_lost(&restorable, wanted).and_then(|it| it.budget_id.as_deref());
            BudgetDir::open(dirs, lost.unwrap_or(wanted)).or(Err(unknown))?
        }
    };
    st_budget::process::revive(&budget)?;
    Ok(Limited {
        dirs: dirs.clone(),
        gate: budget.path().into(),
        opening: (&budget.setup()?).into(),
        noun: "agent",
        terminal: budget.terminal().map_or(wanted.into(), |record| record.id.to_string()),
    })
}

/// `st gate`: the process that is a budget's gate.
pub fn serve(id: &str, starter: u32) -> Result<ExitCode> {
    let budget = BudgetDir::open(&Dirs::locate()?, id)
        .context("st gate is started by st new, not by hand")?;
    let log = Log { path: budget.path().join("gate.log"), echo: false };
    log.start(budget.dirs(), Process::Gate { budget: id.into() });
    let served = st_budget::process::serve(&budget, starter);
    served.inspect_err(|error| failures::record(Kind::Fatal, error)).map(|()| ExitCode::SUCCESS)
}
