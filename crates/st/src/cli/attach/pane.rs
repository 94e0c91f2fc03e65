//! Going to the tmux pane of an agent that runs in no st terminal.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use st_core::listing::{Elsewhere, Listing, TmuxPane};
use st_core::text::one_line;

/// The agent elsewhere with this pid, or in this pane.
pub fn find<'a>(listing: &'a Listing, wanted: &str) -> Result<Option<&'a Elsewhere>> {
    let is_it = |other: &&Elsewhere| {
        other.pid.to_string() == wanted || other.pane.as_ref().is_some_and(|it| it.id == wanted)
    };
    let mut found = listing.elsewhere.iter().filter(is_it);
    let Some(first) = found.next() else { return Ok(None) };
    ensure!(
        found.all(|other| other.pane == first.pane),
        "several tmux servers have a pane {}; give the id that st ls shows",
        one_line(wanted)
    );
    Ok(Some(first))
}

/// Inside that tmux, switches to the pane and returns. Outside it, returns when tmux detaches.
pub fn go_to(other: &Elsewhere, read_only: bool) -> Result<()> {
    let TmuxPane { id, socket } = other.pane.as_ref().with_context(|| {
        format!("{} runs in no st terminal and no tmux pane, so use its own window", other.pid)
    })?;
    let is_inside =
        std::env::var("TMUX").is_ok_and(|own| own.rsplitn(3, ',').nth(2) == Some(socket));
    let mut tmux = Command::new("tmux");
    tmux.args(["-S", socket]);
    if is_inside {
        ensure!(!read_only, "tmux cannot switch this window to {id} for watching only");
        tmux.args(["switch-client", "-t", id]);
    } else {
        tmux.env_remove("TMUX").args(["attach-session", "-t", id]).args(read_only.then_some("-r"));
    }
    let status = tmux.status().context("cannot run tmux")?;
    ensure!(status.success(), "tmux could not go to the pane {id} of {}", one_line(socket));
    Ok(())
}
