//! `st run limit`.

use std::process::ExitCode;

use anyhow::Result;
use st_os::dirs::Dirs;
use st_run::plan::Plan;
use st_run::store::RunDir;

use super::Target;
use crate::cli::limit::{Change, Limited};
pub use crate::cli::limit::{LimitArgs, limit_kind};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    change: Change,
}

pub fn run(Args { target, change }: Args) -> Result<ExitCode> {
    change.carry_out(&limited(&target.open()?)?, "st run limit", target.json)
}

/// `None` if there is no such run.
pub fn find(dirs: &Dirs, wanted: &str) -> Option<Result<Limited>> {
    st_run::plan::find(dirs, wanted).ok().map(|run| limited(&run))
}

fn limited(run: &RunDir) -> Result<Limited> {
    let (dirs, opening) = (run.dirs().clone(), (&Plan::of(run)?.gate).into());
    Ok(Limited { dirs, gate: run.gate(), opening, noun: "run", terminal: run.id().into() })
}
