//! `st run`: contained runs.

mod approve;
mod launch;
pub mod limit;
mod ls;
mod observe;
mod plan;
mod probe;
mod profile;
mod report;
mod resume;
mod start;
mod stop;
mod supplies;
mod work;

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::Result;
use st_core::agent::AgentKind;
use st_daemon::log::Log;
use st_os::dirs::Dirs;
use st_os::failures::Process;
use st_run::guests::claude::Claude;
use st_run::store::RunDir;
use st_run::{controller, inside};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run Claude Code: check, plan, probe, confirm, start and attach, in one go
    Claude(start::AgentArgs),
    /// The same for Codex
    Codex(start::AgentArgs),
    /// The same for Gemini CLI
    Gemini(start::AgentArgs),
    /// The same for opencode
    Opencode(start::AgentArgs),
    /// The same for Pi
    Pi(start::AgentArgs),
    /// The same for Kimi Code
    Kimi(start::AgentArgs),
    /// The same for Qwen Code
    Qwen(start::AgentArgs),
    /// Say whether this machine has all that a run needs
    Check(plan::Args),
    /// Write down all that a run will be, and print its id
    Plan(plan::Args),
    /// Try the planned binary and sandbox against a stand-in provider
    Probe(Target),
    /// Start a planned run and attach to it
    Start(start::Args),
    /// Go on with a stopped run's conversation, work and ledger
    Resume(resume::Args),
    /// Kill a run, look again, and print the receipt
    Stop(Target),
    /// List the runs
    Ls(ls::Args),
    /// List your profiles and the project's
    Profiles(approve::ListArgs),
    /// Let the profiles in a project's .st.toml apply
    Approve(approve::Args),
    /// Show what a run has changed
    Diff(work::DiffArgs),
    /// Bring a run's work into your repository as branches
    Apply(work::ApplyArgs),
    /// Remove a run whose work has been applied
    Rm(work::RmArgs),
    /// Show a run's spend against its limits, or change them
    Limit(limit::Args),
    /// Set a run's ledger, transcripts, quota and stop receipt side by side
    Report(Target),
    /// Add up the usage that Claude Code's transcripts show
    Observe(observe::Args),
    /// Be a run's controller
    #[command(hide = true)]
    Control { run: String },
    #[command(hide = true, subcommand)]
    Inside(Inside),
}

/// What st does in a sandbox, where it has no directories.
#[derive(clap::Subcommand)]
pub enum Inside {
    /// The token is there to be read from outside.
    Init {
        token: String,
    },
    Hook,
    Survey,
    Unfit,
    Leftovers {
        reference: String,
        known: String,
    },
}

#[derive(clap::Args)]
pub struct Target {
    /// The run's id or name
    run: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Target {
    fn open(&self) -> Result<RunDir> {
        open(&self.run)
    }
}

impl Command {
    /// Whether it is a part of a run, which must leave the daemon alone.
    pub fn is_internal(&self) -> bool {
        matches!(self, Self::Control { .. } | Self::Inside(_))
    }
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Claude(args) => start::agent(AgentKind::Claude, args),
        Command::Codex(args) => start::agent(AgentKind::Codex, args),
        Command::Gemini(args) => start::agent(AgentKind::Gemini, args),
        Command::Opencode(args) => start::agent(AgentKind::Opencode, args),
        Command::Pi(args) => start::agent(AgentKind::Pi, args),
        Command::Kimi(args) => start::agent(AgentKind::Kimi, args),
        Command::Qwen(args) => start::agent(AgentKind::Qwen, args),
        Command::Check(args) => plan::check(args),
        Command::Plan(args) => plan::run(args),
        Command::Probe(target) => probe::run(target),
        Command::Start(args) => start::run(args),
        Command::Resume(args) => resume::run(args),
        Command::Stop(target) => stop::run(target),
        Command::Ls(args) => ls::run(args),
        Command::Profiles(args) => approve::list(args),
        Command::Approve(args) => approve::run(args),
        Command::Diff(args) => work::diff(args),
        Command::Apply(args) => work::apply(args),
        Command::Rm(args) => work::rm(args),
        Command::Limit(args) => limit::run(args),
        Command::Report(target) => report::run(target),
        Command::Observe(args) => observe::run(args),
        Command::Control { run } => control(&open(&run)?),
        Command::Inside(Inside::Init { .. }) => match st_sandbox::init::run()? {},
        Command::Inside(Inside::Hook) => Ok(inside::hook::run(&Claude)),
        Command::Inside(Inside::Leftovers { reference, known }) => {
            inside::leftovers::run(&reference, &known)
        }
        Command::Inside(Inside::Unfit) => {
            inside::leftovers::print_unfit().map(|()| ExitCode::SUCCESS)
        }
        Command::Inside(Inside::Survey) => inside::survey::run().map(|()| ExitCode::SUCCESS),
    }
}

fn control(run: &RunDir) -> Result<ExitCode> {
    let process = Process::Controller { run: run.id().into() };
    Log { path: run.path().join("controller.log"), echo: false }.start(run.dirs(), process);
    let ended = controller::run(run).inspect_err(|error| tracing::error!("{error:#}"));
    ended.map(ExitCode::from)
}

fn open(id: &str) -> Result<RunDir> {
    st_run::plan::find(&Dirs::locate()?, id)
}

fn print(line: impl Display) -> Result<()> {
    crate::output::print(format_args!("{line}\n"))
}

fn status(ok: bool) -> ExitCode {
    if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
