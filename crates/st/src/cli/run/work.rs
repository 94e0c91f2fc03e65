//! `st run diff`, `st run apply` and `st run rm`: what becomes of a run's work.

use std::io::{self, BufReader};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use st_core::text::one_line;
use st_run::plan::Plan;
use st_run::status::{Phase, Status};
use st_run::store::RunDir;
use st_run::work::{Collected, Vault, Work};
use st_run::{handover, stop};

use super::{Target, open, print, status};
use crate::output::{print_json, print_patch, say};

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The run's id or name
    run: String,
    /// Only this piece of work: root, worker-ID or other-files
    name: Option<String>,
    /// Only the files and how much they changed
    #[arg(long)]
    stat: bool,
}

#[derive(clap::Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    target: Target,
    /// The repository to put it in [default: the run's own, even if it has moved here]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct RmArgs {
    /// The run's id or name
    run: String,
    /// Stop it if it runs, and drop work that was not applied
    #[arg(short, long)]
    force: bool,
}

pub fn diff(args: DiffArgs) -> Result<ExitCode> {
    let run = open(&args.run)?;
    let plan = Plan::of(&run)?;
    let vault = Vault::open(&run, &plan)?;
    let Collected { work, problems } = vault.collect()?;
    let shown: Vec<&Work> = match &args.name {
        Some(name) => vec![work.iter().find(|piece| piece.name == *name).with_context(|| {
            format!(
                "run {} has no work called {}; it has {}",
                run.id(),
                one_line(name),
                names(&work)
            )
        })?],
        None => vault.unmerged(&work),
    };
    let diffs: Vec<_> = shown.iter().map(|piece| (piece, vault.diff(piece, args.stat))).collect();
    // A pager may keep this waiting, and the run needs the vault to start a worker.
    drop(vault);
    for (piece, mut git) in diffs {
        print(format_args!("# {} ({:.10})", one_line(&piece.name), piece.commit))?;
        let mut git = git.spawn().context("cannot run git")?;
        let copied = git.stdout.take().map_or(Ok(()), |diff| print_patch(BufReader::new(diff)));
        let ended = git.wait()?;
        match copied {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            copied => copied?,
        }
        ensure!(ended.success(), "git could not show {}", one_line(&piece.name));
    }
    Ok(conclude(&run, &work, &problems))
}

pub fn apply(ApplyArgs { target, repo }: ApplyArgs) -> Result<ExitCode> {
    let run = target.open()?;
    let plan = Plan::of(&run)?;
    let vault = Vault::open(&run, &plan)?;
    let repository = vault.destination(repo.as_deref())?;
    let Collected { work, mut problems } = vault.collect()?;
    let mut applied = Vec::new();
    for piece in &work {
        match vault.apply(piece, &repository) {
            Ok(branch) => applied.push(branch),
            Err(error) => problems.push(format!("{} was not applied: {error:#}", piece.name)),
        }
    }
    drop(vault);
    match target.json {
        true => print_json(&serde_json::json!({ "branches": applied, "problems": problems }))?,
        false => applied.iter().try_for_each(|applied| print(one_line(&applied.branch)))?,
    }
    Ok(conclude(&run, &work, &problems))
}

fn conclude(run: &RunDir, work: &[Work], problems: &[String]) -> ExitCode {
    problems.iter().for_each(|problem| say(format_args!("st: {}", one_line(problem))));
    if work.is_empty() && problems.is_empty() {
        say(format_args!("Run {} has changed nothing.", run.id()));
    }
    status(problems.is_empty())
}

pub fn rm(RmArgs { run, force }: RmArgs) -> Result<ExitCode> {
    let run = open(&run)?;
    let id = run.id();
    match Phase::of(&run) {
        Phase::Planned => {}
        Phase::Running if !force => bail!("run {id} is running; stop it with `st run stop {id}`"),
        _ => {
            // The run's directory is the only record of what is left to stop.
            let receipt = stop::stop(&run)?;
            let is_over = receipt.status == Status::Stopped;
            ensure!(is_over || (force && receipt.survivors.is_empty()), "{receipt}");
            if !force {
                ensure_applied(&run)
                    .map_err(|error| anyhow::anyhow!("{error:#}; --force removes it anyway"))?;
            }
        }
    }
    handover::close_terminal(&run);
    run.delete().map(|()| ExitCode::SUCCESS)
}

fn ensure_applied(run: &RunDir) -> Result<()> {
    let (id, plan) = (run.id(), Plan::of(run)?);
    let vault = Vault::open(run, &plan)?;
    let Collected { mut work, problems } = vault.collect()?;
    ensure!(problems.is_empty(), "{}", one_line(&problems.join("; ")));
    work.retain(|piece| !vault.was_applied(piece));
    ensure!(
        work.is_empty(),
        "run {id} has work that was not applied ({}); `st run apply {id}` keeps it",
        names(&work)
    );
    Ok(())
}

fn names(work: &[Work]) -> String {
    let names: Vec<_> = work.iter().map(|piece| one_line(&piece.name)).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
