//! What starting a run and resuming one share: who may, the probe, and attaching.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use st_daemon::control::{self, Request};
use st_os::dirs::Dirs;
use st_run::handover::{self, Started};
use st_run::plan::Plan;
use st_run::status::{Cause, Phase, Status};
use st_run::store::RunDir;
use st_run::{probe, stop};

use super::print;
use crate::cli::attach::Window;
use crate::output::say;
use crate::target;

/// How a run is about to be started.
pub struct Launch {
    /// Where the run will be shown, if anywhere.
    window: Option<Window>,
    has_prompt: bool,
}

impl Launch {
    pub fn new(dirs: &Dirs, detach: bool, prompt: Option<&str>) -> Result<Self> {
        ensure!(
            prompt.is_none() || !is_under_agent(dirs),
            "only a person gives a run a prompt, and this command runs under an agent; `st run plan \
             --prompt` writes a plan that its owner can start"
        );
        ensure!(
            detach || !target::is_under_agent(),
            "only its owner types into a run, so a program under an agent must pass -d"
        );
        let window =
            (!detach).then(|| Window::this("-d starts the run without one")).transpose()?;
        Ok(Self { window, has_prompt: prompt.is_some() })
    }

    pub fn terminal(&self) -> handover::Window {
        let size =
            self.window.as_ref().and_then(|_| st_term::attach::own_size()).unwrap_or_default();
        handover::Window { size, expect_viewer: self.window.is_some() }
    }

    pub fn follow(self, run: &RunDir, started: &Started) -> Result<ExitCode> {
        let id = run.id();
        started.launch.enforced.warnings().iter().for_each(|it| say(format_args!("st: {it}")));
        if let Some(said) = &started.launch.limits_refused {
            say(format_args!("st: it was started without limits, because {said}"));
        }
        for name in st_run::guests::credential_variables() {
            // SAFETY: no other thread runs. A daemon started below must not inherit a credential.
            unsafe { std::env::remove_var(name) };
        }
        if self.has_prompt {
            // So that `st wait` does not take the agent for idle before it has begun.
            let expect = Request::ExpectTurn { terminal: started.terminal.id.clone() };
            let _ = control::ask::<()>(run.dirs(), &expect);
        }
        // A daemon that is already running looks for new terminals when it is asked for the list.
        if let Err(error) = control::tell(run.dirs(), &Request::List) {
            say(format_args!("st: run {id} is running, but its state will not show: {error:#}"));
        }
        let Some(window) = self.window else { return print(id).map(|()| ExitCode::SUCCESS) };
        let status = window.attach(run.dirs(), &started.terminal, false);
        if Phase::of(run) == Phase::Running {
            say(format_args!("Run {id} goes on. `st run stop {id}` stops it."));
            return status;
        }
        let receipt = stop::stop(run)?;
        ensure!(receipt.status == Status::Stopped, "{receipt}");
        // The controller has written it on the terminal of a run that ended by itself.
        if receipt.cause != Cause::Exited {
            say(format_args!("st: {receipt}\n{}", stop::next_steps(run)));
        }
        Ok(status.unwrap_or(ExitCode::FAILURE))
    }
}

/// A daemon also knows agents by their hooks. None is started, since it would inherit the credential.
pub fn is_under_agent(dirs: &Dirs) -> bool {
    target::is_under_agent()
        || (st_os::socket::connect(&dirs.control_socket()).is_ok()
            && control::ask(dirs, &Request::UnderAgent).unwrap_or(true))
}

/// Probes, unless this program has passed in this sandbox before.
pub fn probe_once(run: &RunDir, plan: &Plan) -> Result<()> {
    if probe::cached(run, plan)?.is_some_and(|report| report.ok) {
        return Ok(());
    }
    let title = plan.agent.title();
    say(format_args!("Probing this {title} in this sandbox. The result is kept for next time."));
    let report = probe::probe(run, plan)?;
    report.checks.iter().filter(|check| !check.ok).for_each(say);
    report.require(plan)
}
