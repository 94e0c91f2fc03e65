//! `st discard`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::listing::Listing;
use st_daemon::control::{self, Request};
use st_os::dirs::Dirs;
use st_review::discard;
use st_review::subject::Subject;
use st_term::record::Record;

use crate::{daemon, output};

#[derive(clap::Args)]
pub struct Args {
    /// A worktree, or its terminal
    #[arg(value_name = "TERM")]
    subject: String,
    /// Do not ask, whatever would be lost, and end an agent that is at work
    #[arg(short, long)]
    force: bool,
}

pub fn run(Args { subject, force }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let listing: Listing = daemon::ask(&dirs, &Request::List)?;
    let worktree = Subject::find(&dirs, &listing, &subject)?.into_worktree()?;
    let name = &worktree.name;
    let terminals = discard::terminals_to_end(&dirs, &listing, &worktree, force)
        .context("nothing was discarded")?;
    let own = std::env::var("ST_TERMINAL").unwrap_or_default();
    ensure!(
        terminals.iter().all(|terminal| terminal.id.as_str() != own),
        "discarding {name} ends this very terminal; run it in another"
    );
    let losses = discard::losses(&worktree)?;
    for (heading, lines) in
        [("Kept under a ref", &losses.recoverable), ("Lost for good", &losses.for_good)]
    {
        if !lines.is_empty() {
            output::say(format_args!("{heading}:\n  {}", lines.join("\n  ")));
        }
    }
    ensure!(
        force || losses.is_empty() || output::confirm(&format!("Discard {name}?")) == Some(true),
        "nothing was discarded; st discard --force {name} goes ahead"
    );
    for terminal in &terminals {
        super::kill::end(&dirs, terminal)
            .with_context(|| format!("cannot end {}", terminal.name))?;
    }
    if cfg!(windows) {
        // No directory can be removed while a process is in it.
        let _ = std::env::set_current_dir(&worktree.repository);
    }
    let kept = discard::discard(&dirs, &worktree, (!force).then_some(losses.id.as_str()))?;
    let lost = listing.restorable.iter().filter(|lost| worktree.contains(&lost.cwd));
    lost.for_each(|lost| Record::remove(&dirs, &lost.id));
    let _ = control::tell(&dirs, &Request::List);
    match kept {
        Some(reference) => {
            output::print(format_args!("{reference}\n"))?;
            output::say(format_args!(
                "Discarded {name}. To get the work back: git branch {name} {reference}"
            ));
        }
        None => output::say(format_args!("Removed {name}.")),
    }
    Ok(ExitCode::SUCCESS)
}
