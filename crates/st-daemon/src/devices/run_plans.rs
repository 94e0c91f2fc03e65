//! Starting a contained run for a device: from a profile, and only as the plan that it was shown.
//!
//! st's own commands do the work, with the environment of the user's shell. So the daemon holds no
//! key once that has been done, and has no way to start a run that the desk does not have.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use st_core::text;
use st_core::wire::{FailureCode, NewRun, PlanRow, Reply};
use st_os::dirs::Dirs;
use st_os::subprocess::Subprocess;
use st_run::plan::Plan;
use st_run::profiles::Profiles;
use st_run::status::Phase;
use st_run::store::RunDir;
use st_term::environment::Environment;
use st_term::environment::login::{self, For};
use st_term::record::Record;
use tokio::task::spawn_blocking;

use super::directories;
use super::failure::{DeviceResult, Failure};
use crate::hub::Hub;

/// The plan that each device was last shown.
#[derive(Clone, Default)]
pub struct RunPlans(Arc<Mutex<HashMap<String, Plan>>>);

pub async fn profiles(hub: &Hub, cwd: &str) -> DeviceResult {
    let (dirs, directory) = (hub.dirs().clone(), directories::resolve(cwd, &st_os::dirs::home()?));
    let list = move || Profiles::of(&dirs, &directory).map(|profiles| profiles.usable());
    Ok(Reply::RunProfiles { profiles: spawn_blocking(list).await?? })
}

impl RunPlans {
    pub async fn make(&self, hub: &Hub, device: String, wanted: NewRun) -> DeviceResult {
        let (plans, dirs) = (self.clone(), hub.dirs().clone());
        let make = move || {
            // First, since it may hold the name. A phone that lost its connection has left one.
            let earlier = plans.shown().remove(&device);
            earlier.iter().for_each(|earlier| remove(&dirs, &earlier.id));
            let (plan, cautions) = make(&dirs, &wanted)?;
            let row = |(label, shown): (&str, String)| PlanRow {
                label: label.into(),
                text: text::lines(&shown),
            };
            let cautions = cautions.into_iter().map(|caution| ("caution", caution));
            let rows = plan.describe().into_iter().chain(cautions).map(row).collect();
            let run = plan.id.clone();
            let overtaken = plans.shown().insert(device, plan);
            overtaken.iter().for_each(|plan| remove(&dirs, &plan.id));
            anyhow::Ok(Reply::RunPlanned { run, rows })
        };
        Ok(spawn_blocking(make).await??)
    }

    pub async fn start(&self, hub: &Hub, device: &str, run: &str) -> DeviceResult {
        let (shown, dirs) = (self.take(device, run)?, hub.dirs().clone());
        let start = move || {
            let run = RunDir::open(&dirs, &shown.id)?;
            ensure!(Plan::of(&run)? == shown, "the plan has changed since it was shown");
            let login = login::ask(&dirs, &shown.repository.path, For::Program);
            st(&login.environment, &["start", run.id(), "--detach"])
                .inspect_err(|_| remove(&dirs, run.id()))?;
            Record::find(&dirs, run.id()).map(|terminal| terminal.id)
        };
        let terminal = spawn_blocking(start).await??;
        hub.fresh_listing().await;
        Ok(Reply::Started { terminal })
    }

    pub async fn discard(&self, hub: &Hub, device: &str, run: &str) -> DeviceResult {
        let (plan, dirs) = (self.take(device, run)?, hub.dirs().clone());
        spawn_blocking(move || remove(&dirs, &plan.id)).await?;
        Ok(Reply::Done)
    }

    /// Only once, so that a second tap starts nothing.
    fn take(&self, device: &str, run: &str) -> DeviceResult<Plan> {
        let mut shown = self.shown();
        let is_it = shown.get(device).is_some_and(|plan| plan.id == run);
        is_it.then(|| shown.remove(device)).flatten().ok_or_else(|| {
            Failure::new(FailureCode::Stale, "That plan is no longer waiting. Make it again.")
        })
    }

    fn shown(&self) -> MutexGuard<'_, HashMap<String, Plan>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A plan that has passed its probe, with the limits that the probe found not in force, or nothing.
fn make(
    dirs: &Dirs,
    NewRun { cwd, profile, prompt, name }: &NewRun,
) -> Result<(Plan, Vec<String>)> {
    let directory = directories::resolve(cwd, &st_os::dirs::home()?);
    ensure!(directory.is_dir(), "there is no directory {}", text::one_line(cwd));
    let environment = login::ask(dirs, &directory, For::Program).environment;
    let flag = |name: &str, value: &String| format!("--{name}={value}");
    let mut flags = vec![format!("--repo={}", directory.display()), flag("profile", profile)];
    flags.extend(prompt.iter().map(|prompt| flag("prompt", prompt)));
    flags.extend(name.iter().map(|name| flag("name", name)));
    let arguments = Vec::from_iter(["plan"].into_iter().chain(flags.iter().map(String::as_str)));
    let run = RunDir::open(dirs, &st(&environment, &arguments)?)?;
    let try_out = || {
        let plan = Plan::of(&run)?;
        if let Some(variable) = plan.credential_variable() {
            ensure!(
                environment.get(variable).is_some_and(|key| !key.is_empty()),
                "your login shell does not set {variable}; set it there, or give the profile a \
                 credential-file"
            );
        }
        if !st_run::probe::cached(&run, &plan)?.is_some_and(|report| report.ok) {
            st(&environment, &["probe", run.id()])?;
        }
        let report = st_run::probe::cached(&run, &plan)?;
        Ok((plan, report.map(|report| report.enforced.warnings()).unwrap_or_default()))
    };
    try_out().inspect_err(|_| remove(dirs, run.id()))
}

/// What `st run ARGUMENTS` printed, or its complaint.
fn st(environment: &Environment, arguments: &[&str]) -> Result<String> {
    let program = st_os::spawn::own_executable().context("cannot find st's own executable")?;
    let mut command = Subprocess::new(program).arg("run").args(arguments).into_command();
    environment.apply(&mut command);
    let output = command.output().context("cannot run st")?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().into());
    }
    // Cautions come before the error, and are not the cause.
    let said = String::from_utf8_lossy(&output.stderr);
    let error = said.rsplit("\nst: ").next().unwrap_or_default();
    let said = st_os::subprocess::complaint(error.as_bytes());
    Err(anyhow!("{}", said.trim_start_matches("st: ")))
}

/// One that has been started, here or at the desk, stays.
fn remove(dirs: &Dirs, id: &str) {
    if let Some(run) = RunDir::open(dirs, id).ok().filter(|run| Phase::of(run) == Phase::Planned)
        && let Err(error) = run.delete()
    {
        tracing::warn!("{error:#}");
    }
}
