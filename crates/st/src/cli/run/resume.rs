//! `st run resume`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use st_core::run::{LimitChange, LimitKind};
use st_core::text::one_line;
use st_gate::control::Order;
use st_run::start::Resumable;

use super::launch::{Launch, is_under_agent, probe_once};
use super::limit::{LimitArgs, limit_kind};
use super::open;
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// The run's id or name
    run: String,
    /// What to tell the agent; put -- before one that starts with a hyphen
    prompt: Option<String>,
    /// Stay detached, and print the id
    #[arg(short, long, alias = "detached")]
    detach: bool,
    /// A file with the API key, in place of the one in the plan
    #[arg(long, value_name = "FILE")]
    credential_file: Option<PathBuf>,
    /// Take a limit away
    #[arg(long, value_name = "LIMIT", value_parser = limit_kind())]
    remove: Vec<LimitKind>,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn run(
    Args { run, prompt, detach, credential_file, remove, limits }: Args,
) -> Result<ExitCode> {
    let run = open(&run)?;
    let launch = Launch::new(run.dirs(), detach, prompt.as_deref())?;
    let change = LimitChange { set: limits.limits(), remove, ..LimitChange::default() };
    let limits = (change != LimitChange::default()).then(|| Order {
        change,
        by: "st run resume".into(),
        may_raise: !is_under_agent(run.dirs()),
    });
    let resumable = Resumable::of(&run, prompt.as_deref(), limits)?;
    resumable.notes.iter().for_each(|note| say(format_args!("st: {}", one_line(note))));
    probe_once(&run, &resumable.plan)?;
    let started = resumable.resume(credential_file.as_deref(), launch.terminal())?;
    launch.follow(&run, &started)
}
