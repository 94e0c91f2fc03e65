//! Stopping a run. The receipt comes from a search for survivors, never from the kill itself.
//!
//! It needs no controller and asks nothing of the sandbox.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use st_core::time::Timestamp;
use st_os::process;
use st_os::stored::Stored;
use st_sandbox::stop::Found;
use st_sandbox::wait;

use crate::observe::hook_log;
use crate::status::{Cause, Launch, Receipt, Status};
use crate::store::RunDir;

/// How long a controller gets to write its last records.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(15);

/// Claude Code writes a reply to its transcript about a tenth of a second after it ends the turn.
const WRITING_TIME: Duration = Duration::from_secs(1);

/// Returns at once unless a turn has only just ended. To kill the agent then would lose its reply.
pub fn await_last_reply(run: &RunDir) {
    let log = run.hooks();
    if let Some(rest) = hook_log::age(&log).and_then(|age| WRITING_TIME.checked_sub(age))
        && hook_log::ends_a_turn(&log)
    {
        std::thread::sleep(rest);
    }
}

/// Stops the run, or returns the receipt that it has. An unconfirmed stop is tried afresh.
pub fn stop(run: &RunDir) -> Result<Receipt> {
    let receipt = stop_because(run, Cause::Requested)?;
    if let (Status::Stopped, Ok(Some(launch))) = (receipt.status, Launch::of(run))
        && launch.is_this_boot()
        && let Ok(Some(controller)) = process::exit_watch(launch.controller)
    {
        // The ledger and the inventory are final once the controller has gone.
        wait::readable(controller, SETTLE_TIMEOUT);
    }
    Ok(receipt)
}

/// What to tell the owner of a run that has stopped.
pub fn next_steps(run: &RunDir) -> String {
    format!(
        "Its work: st run diff {0}, then st run apply {0}\n\
         To go on: st run resume {0} (the agent's own command to resume cannot reach it)",
        run.id()
    )
}

pub(crate) fn stop_because(run: &RunDir, cause: Cause) -> Result<Receipt> {
    // On a full disk even the lock may not be made, and the run must stop all the same.
    let _lock = run.lock("stop");
    if let Ok(Some(receipt)) = Receipt::of(run)
        && receipt.status == Status::Stopped
    {
        return Ok(receipt);
    }
    let launch = (Launch::of(run).transpose()).with_context(|| {
        format!("run {} was never started, so there is nothing to stop", run.id())
    })?;
    let mut receipt = Receipt {
        status: Status::Stopped,
        run: run.id().to_owned(),
        at: Timestamp::default(),
        cause,
        sandbox: launch.as_ref().ok().map(|launch| launch.sandbox.clone()),
        killed: 0,
        survivors: Vec::new(),
        reason: None,
    };
    if let Err(error) = launch.and_then(|launch| kill_and_look(&launch, &mut receipt)) {
        receipt.status = Status::StopUnconfirmed;
        receipt.reason = Some(format!("{error:#}"));
    }
    receipt.at = st_os::clock::wall();
    run.release_room();
    if let Err(error) = receipt.save(&run.receipt_file()) {
        receipt.reason.get_or_insert(format!("the receipt was not stored: {error:#}"));
    }
    Ok(receipt)
}

fn kill_and_look(launch: &Launch, receipt: &mut Receipt) -> Result<()> {
    let sandbox = &launch.sandbox;
    ensure!(
        sandbox.token.starts_with(&format!("{}-", receipt.run)),
        "its launch record names another run's sandbox, so nothing was killed"
    );
    let mut found = Found::default();
    let confirmed = st_sandbox::stop::kill_and_look(sandbox, launch.is_this_boot(), &mut found);
    (receipt.killed, receipt.survivors) = (found.killed, found.survivors);
    confirmed
}
