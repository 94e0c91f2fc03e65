//! All that must be true before a run starts, or goes on.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use st_gate::Credential;
use st_gate::control::Order;

use crate::handover::{self, Resumption, Started, Window};
use crate::plan::Plan;
use crate::status::{Phase, Status};
use crate::store::RunDir;
use crate::{check, conversation, probe, resume, room, stop};

/// Returns once the agent runs. `credential_file` takes the place of the planned one.
pub fn start(run: &RunDir, credential_file: Option<&Path>, window: Window) -> Result<Started> {
    let (plan, id) = (Plan::of(run)?, run.id());
    match Phase::of(run) {
        Phase::Planned => {}
        Phase::Running => bail!("run {id} is running already; `st attach {id}` shows it"),
        _ => bail!(
            "run {id} has been started before, and a run starts once; `st run resume {id}` goes on with it"
        ),
    }
    let credential = ready(run, &plan, credential_file)?;
    plan.binary.check_installed(run.dirs())?;
    launch(run, &plan, &credential, None, window)
}

/// A stopped run, and how it would go on.
pub struct Resumable<'a> {
    run: &'a RunDir,
    pub plan: Plan,
    resumption: Resumption,
    /// How it will differ from what its owner may expect.
    pub notes: Vec<String>,
}

impl<'a> Resumable<'a> {
    /// A stop that nobody has confirmed, as after a reboot, is looked at first. `limits` is
    /// carried out before the agent runs.
    pub fn of(run: &'a RunDir, prompt: Option<&str>, limits: Option<Order>) -> Result<Self> {
        // Without it, the stop below could reach a run that another command has just resumed.
        let _starting = handover::start_lock(run)?;
        let (plan, id) = (Plan::of(run)?, run.id());
        match Phase::of(run) {
            Phase::Planned => bail!("run {id} was never started; `st run start {id}` starts it"),
            Phase::Running => bail!("run {id} is running already; `st attach {id}` shows it"),
            Phase::Stopped | Phase::StopUnconfirmed => {}
        }
        let receipt = stop::stop(run)?;
        ensure!(receipt.status == Status::Stopped, "{receipt}");
        resume::recover(run)?;
        let session = conversation::latest_session(run, &plan)?;
        let mut notes = Vec::new();
        if session.is_none() {
            notes.push("the run has no conversation yet, so one begins".into());
            if plan.prompt.is_some() && prompt.is_none() {
                notes.push("its first prompt is not given again; it waits to be told".into());
            }
        }
        if let Some(lack) = room::lacking(run, &plan, limits.as_ref())? {
            // Whoever gives a prompt may walk away.
            ensure!(prompt.is_none(), lack);
            notes.push(lack);
        }
        if plan.binary.check_installed(run.dirs()).is_err() {
            plan.verified_copy(run.dirs())?;
            let path = plan.binary.path.display();
            notes.push(format!("{path} has changed, so it runs st's copy of the planned program"));
        }
        let argv = plan.argv_to_resume(session.as_deref(), prompt)?;
        Ok(Self { run, plan, resumption: Resumption { argv, limits }, notes })
    }

    pub fn resume(self, credential_file: Option<&Path>, window: Window) -> Result<Started> {
        let Self { run, plan, resumption, .. } = self;
        let credential = ready(run, &plan, credential_file)?;
        launch(run, &plan, &credential, Some(resumption), window)
    }
}

fn ready(run: &RunDir, plan: &Plan, credential_file: Option<&Path>) -> Result<Credential> {
    probe::require_passed(run, plan).map_err(|error| explained(plan, error))?;
    let file = credential_file.or(plan.credential_file.as_deref());
    let credential = plan.read_credential(file)?;
    file.iter().try_for_each(|file| plan.check_unseen(file))?;
    ensure_unplanned(plan, &credential)?;
    Ok(credential)
}

fn launch(
    run: &RunDir,
    plan: &Plan,
    credential: &Credential,
    resumption: Option<Resumption>,
    window: Window,
) -> Result<Started> {
    handover::start_run(run, plan, credential, resumption, window)
        .map_err(|error| explained(plan, error))
}

/// Checking the machine means making a sandbox, so that waits until something has gone wrong.
fn explained(plan: &Plan, error: anyhow::Error) -> anyhow::Error {
    check::machine(plan.sandbox.runtime).require().err().unwrap_or(error)
}

fn ensure_unplanned(plan: &Plan, credential: &Credential) -> Result<()> {
    let is_key =
        |value: &String| value.contains(credential.expose()) && *value != plan.gate.placeholder;
    match plan.environment.iter().find(|(_, value)| is_key(value)) {
        Some((name, _)) => {
            bail!("the plan's variable {name} holds the credential; plan without it")
        }
        None => Ok(()),
    }
}
