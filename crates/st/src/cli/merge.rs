//! `st merge`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use st_core::listing::Listing;
use st_core::review::MergeResult;
use st_core::text::one_line;
use st_daemon::control::{self, Request};
use st_daemon::hub::Message;
use st_os::dirs::Dirs;
use st_review::merge::{Order, merge};
use st_review::review::Review;
use st_review::subject::Subject;
use st_term::environment::Environment;

use crate::{daemon, output};

#[derive(clap::Args)]
pub struct Args {
    /// A worktree, or its terminal
    #[arg(value_name = "TERM")]
    subject: String,
    /// Make one commit of all the work
    #[arg(long)]
    squash: bool,
    /// The commit's message [default: the first line of the task's prompt]
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// If there is a conflict, ask the worktree's agent to resolve it
    #[arg(long)]
    ask: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let listing: Listing = daemon::ask(&dirs, &Request::List)?;
    let worktree = daemon::find_subject(&dirs, &listing, &args.subject)?.into_worktree()?;
    let (name, environment) = (&worktree.name, &Environment::of_caller());
    let first_look = Some(Review::of(&dirs, &Subject::Worktree(worktree.clone()), None)?)
        .filter(|review| !review.follows_a_look() && !review.diff.files.is_empty());
    if let Some(review) = &first_look {
        let notes = review.diff.notes.iter().map(|note| one_line(note));
        let files = [super::diff::stat(&review.diff), notes.collect()].concat().join("\n  ");
        output::say(format_args!("Nobody has reviewed {name} yet. It has:\n  {files}"));
        ensure!(
            output::confirm("Merge that?") != Some(false),
            "nothing was merged; st diff {name} shows the work"
        );
    }
    let order = Order {
        review: first_look.as_ref(),
        squash: args.squash,
        message: args.message.as_deref(),
        environment,
    };
    let (target, files, text) = match merge(&dirs, &listing, name, &order)? {
        MergeResult::Conflict { target, files, request } => (target, files, request),
        MergeResult::Merged { target, commit } => {
            let _ = control::tell(&dirs, &Request::Recount);
            output::print(format_args!("{commit}\n"))?;
            let target = one_line(&target);
            output::say(format_args!(
                "Merged {name} into {target}. st discard {name} removes the worktree."
            ));
            return Ok(ExitCode::SUCCESS);
        }
    };
    let (target, files) = (one_line(&target), one_line(&files.join(", ")));
    output::say(format_args!("st: nothing was merged: {name} conflicts with {target} in {files}"));
    let mut agents =
        listing.terminals.iter().filter(|it| it.agent.is_some() && it.exit_code.is_none());
    match agents.find(|terminal| worktree.contains(&terminal.cwd)) {
        Some(terminal) if args.ask => {
            let message = Message::whole(text);
            let from = std::env::var("ST_TERMINAL").ok().and_then(|id| id.parse().ok());
            daemon::ask::<()>(
                &dirs,
                &Request::Send { terminal: terminal.id.clone(), message, from },
            )?;
            output::say(
                "Its agent has been asked to resolve that. Review and merge again afterwards.",
            );
        }
        Some(_) => output::say(format_args!("st merge {name} --ask has its agent resolve that.")),
        None => output::say(format_args!(
            "No agent runs there to ask. In {}, commit the work, run git merge {target} and resolve that. Then merge again.",
            worktree.path.display()
        )),
    }
    Ok(ExitCode::FAILURE)
}
