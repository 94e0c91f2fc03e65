//! `st run start`, and `st run AGENT`, which does all that comes before it too.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::agent::AgentKind;
use st_os::dirs::Dirs;
use st_run::plan::{self, Plan};
use st_run::repo::{Source, Uncommitted};
use st_run::status::Phase;
use st_run::{check, start};

use super::launch::{Launch, probe_once};
use super::open;
use super::profile::GivenFlags;
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// The run's id or name
    run: String,
    /// Stay detached, and print the id
    #[arg(short, long, alias = "detached")]
    detach: bool,
    /// A file with the API key, in place of the one in the plan
    #[arg(long, value_name = "FILE")]
    credential_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct AgentArgs {
    /// What the agent is to begin with; put -- before one that starts with a hyphen
    #[arg(value_name = "PROMPT", conflicts_with = "prompt")]
    first_prompt: Option<String>,
    /// Start without asking
    #[arg(short, long)]
    yes: bool,
    /// Stay detached, and print the id
    #[arg(short, long, alias = "detached")]
    detach: bool,
    #[command(flatten)]
    flags: GivenFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = open(&args.run)?;
    let launch = Launch::new(run.dirs(), args.detach, Plan::of(&run)?.prompt.as_deref())?;
    let started = start::start(&run, args.credential_file.as_deref(), launch.terminal())?;
    launch.follow(&run, &started)
}

pub fn agent(agent: AgentKind, args: AgentArgs) -> Result<ExitCode> {
    let AgentArgs { first_prompt, yes, detach, flags } = args;
    let dirs = Dirs::open()?;
    let mut flags = flags.resolve(&dirs, Some(agent), !yes)?;
    ensure!(flags.agent.is_none_or(|it| it == agent), "--agent names another agent than {agent}");
    (flags.agent, flags.prompt) = (Some(agent), first_prompt.or(flags.prompt));
    let launch = Launch::new(&dirs, detach, flags.prompt.as_deref())?;
    let (mut options, choices) = flags.split()?;
    // The probe or the start says what else the machine lacks, and neither makes a sandbox only to ask.
    check::for_plan(&dirs, &options).require()?;
    if !yes {
        ensure!(io::stdin().is_terminal(), "there is no terminal to ask you on; pass --yes");
        let source = Source::inspect(&dirs, &options.repo)?;
        options.include_uncommitted = options.include_uncommitted
            || (source.uncommitted != Uncommitted::None
                && confirm("You have uncommitted changes. Include them in the run?")?);
        super::supplies::ask(&source.path, &mut options.supplies)?;
    }
    let (run, plan) = plan::make(&dirs, &options, choices)?;
    let id = run.id();
    if plan.credential_file.is_none()
        && let Err(error) = plan.read_credential(None)
    {
        say(format_args!("st: the run cannot start yet: {error:#}"));
    }
    if let Err(error) = probe_once(&run, &plan) {
        return run.delete().and(Err(error));
    }
    super::plan::show(&run, &plan);
    // This comes before the question, since Ctrl-C there leaves the plan too.
    let kept =
        format!("`st run start {id}` starts this plan later, and `st run rm {id}` removes it.");
    if !yes && !confirm(&format!("\n{kept}\nStart it?"))? {
        say(format_args!("Not started."));
        return Ok(ExitCode::FAILURE);
    }
    let started =
        start::start(&run, None, launch.terminal()).map_err(|error| match Phase::of(&run) {
            Phase::Planned => anyhow::anyhow!("{error:#}\nThe plan is kept: st run start {id}"),
            _ => error,
        })?;
    launch.follow(&run, &started)
}

fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read your answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
