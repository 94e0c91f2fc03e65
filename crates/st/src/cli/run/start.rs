//! `st run start`, and `st run claude`, which does all that comes before it too.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_daemon::control::{self, Request};
use st_gate::Credential;
use st_os::dirs::Dirs;
use st_run::guests::Guest;
use st_run::guests::claude::Claude;
use st_run::handover::{self, Started};
use st_run::repo::{Source, Uncommitted};
use st_run::status::{Phase, Status};
use st_run::store::RunDir;
use st_run::{check, plan, probe, start, stop};

use super::plan::PlanFlags;
use super::{open, print};
use crate::cli::attach::Window;
use crate::output::say;
use crate::target::is_under_agent;

#[derive(clap::Args)]
pub struct Args {
    /// The run's id
    run: String,
    /// Stay detached, and print the id
    #[arg(short, long, alias = "detached")]
    detach: bool,
    /// A file with the API key, in place of the one in the plan
    #[arg(long, value_name = "FILE")]
    credential_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ClaudeArgs {
    /// Start without asking
    #[arg(short, long)]
    yes: bool,
    /// Stay detached, and print the id
    #[arg(short, long, alias = "detached")]
    detach: bool,
    #[command(flatten)]
    flags: PlanFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = open(&args.run)?;
    let window = window(args.detach)?;
    let started = launch(&run, args.credential_file.as_deref(), args.detach)?;
    follow(&run, &started, window)
}

pub fn claude(ClaudeArgs { yes, detach, flags }: ClaudeArgs) -> Result<ExitCode> {
    let (dirs, (mut options, choices)) = (Dirs::open()?, flags.split());
    check::all(&dirs, &options).require()?;
    let window = window(detach)?;
    if !yes {
        ensure!(io::stdin().is_terminal(), "there is no terminal to ask you on; pass --yes");
        options.include_uncommitted = options.include_uncommitted
            || (Source::inspect(&dirs, &options.repo)?.uncommitted != Uncommitted::None
                && confirm("You have uncommitted changes. Include them in the run?")?);
    }
    let (run, plan) = plan::make(&dirs, &options, choices)?;
    let id = run.id();
    if plan.credential_file.is_none()
        && let Err(error) = Credential::read(plan.guest().api(), &plan.gate, None)
    {
        say(format_args!("st: the run cannot start yet: {error:#}"));
    }
    if !probe::cached(&run, &plan)?.is_some_and(|report| report.ok) {
        say("Probing this Claude Code in this sandbox. The result is kept for next time.");
        let passed = probe::probe(&run, &plan).and_then(|report| {
            report
                .checks
                .iter()
                .filter(|check| !check.ok)
                .for_each(|check| say(format_args!("{check}")));
            report.require(&plan)
        });
        if let Err(error) = passed {
            return run.delete().and(Err(error));
        }
    }
    super::plan::show(&run, &plan);
    if !yes && !confirm("\nStart it?")? {
        say(format_args!(
            "Not started. `st run start {id}` starts it, and `st run rm {id}` removes it."
        ));
        return Ok(ExitCode::FAILURE);
    }
    let started = launch(&run, None, detach).map_err(|error| match Phase::of(&run) {
        Phase::Planned => anyhow::anyhow!("{error:#}\nThe plan is kept: st run start {id}"),
        _ => error,
    })?;
    follow(&run, &started, window)
}

fn window(detach: bool) -> Result<Option<Window>> {
    ensure!(
        detach || !is_under_agent(),
        "only its owner types into a run, so a program under an agent must pass -d"
    );
    (!detach).then(|| Window::this("-d starts the run without one")).transpose()
}

fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read your answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn launch(run: &RunDir, credential_file: Option<&Path>, detach: bool) -> Result<Started> {
    let size = st_term::attach::own_size().filter(|_| !detach).unwrap_or_default();
    let started =
        start::start(run, credential_file, handover::Window { size, expect_viewer: !detach })?;
    started
        .launch
        .enforced
        .warnings()
        .iter()
        .for_each(|warning| say(format_args!("st: {warning}")));
    for name in Claude.facts().credential_variables {
        // SAFETY: no other thread runs. A daemon started below must not inherit the credential.
        unsafe { std::env::remove_var(name) };
    }
    Ok(started)
}

fn follow(run: &RunDir, started: &Started, window: Option<Window>) -> Result<ExitCode> {
    let id = run.id();
    // A daemon that is already running looks for new terminals when it is asked for the list.
    if let Err(error) = control::tell(run.dirs(), &Request::List) {
        say(format_args!("st: run {id} is running, but its state will not show: {error:#}"));
    }
    let Some(window) = window else { return print(id).map(|()| ExitCode::SUCCESS) };
    let status = window.attach(run.dirs(), &started.terminal, false);
    if Phase::of(run) == Phase::Running {
        say(format_args!("Run {id} goes on. `st run stop {id}` stops it."));
        return status;
    }
    let receipt = stop::stop(run)?;
    ensure!(receipt.status == Status::Stopped, "{receipt}");
    say(format_args!("st: {receipt}\nIts work: st run diff {id}, then st run apply {id}"));
    Ok(status.unwrap_or(ExitCode::FAILURE))
}
