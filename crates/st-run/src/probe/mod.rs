//! The probe: a trial run of the planned binary, sandbox and configuration against a stand-in
//! provider. It needs no credential and touches neither the run's clones nor its ledger.

mod checks;
mod provider;
mod trial;
mod window;

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use st_core::text::one_line;
use st_core::time::Timestamp;
use st_os::stored::Stored;
use st_sandbox::{Enforced, FileStamp};

pub use self::checks::Check;
use crate::plan::Plan;
use crate::store::RunDir;
use crate::{cache, check};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub ok: bool,
    pub at: Timestamp,
    /// Of the binary that was tried.
    pub sha256: String,
    pub checks: Vec<Check>,
    /// Not a check: a run may go without these limits, and says so.
    pub enforced: Enforced,
}

impl Stored for Report {
    const VERSION: u32 = 1;
}

/// Always tries afresh. The result replaces any earlier one, pass or fail.
pub fn probe(run: &RunDir, plan: &Plan) -> Result<Report> {
    check::machine(plan.sandbox.runtime).require()?;
    let entry = entry(run, plan)?;
    let seen = trial::run(run, plan).context("the probe could not run")?;
    let checks = checks::judge(plan, &seen);
    let report = Report {
        ok: checks.iter().all(|check| check.ok),
        at: st_os::clock::wall(),
        sha256: plan.binary.sha256.clone(),
        checks,
        enforced: seen.enforced,
    };
    entry.put(&report)?;
    Ok(report)
}

/// The last result for this binary, runtime and configuration, whichever run it was for.
pub fn cached(run: &RunDir, plan: &Plan) -> Result<Option<Report>> {
    Ok(entry(run, plan)?.get())
}

pub(crate) fn require_passed(run: &RunDir, plan: &Plan) -> Result<()> {
    let Some(report) = cached(run, plan)? else {
        bail!(
            "this binary, runtime and configuration have not passed a probe; run `st run probe {}`",
            run.id()
        )
    };
    report.require(plan)
}

impl Report {
    /// Fails with each property that could not be shown.
    pub fn require(&self, plan: &Plan) -> Result<()> {
        let failed = self.checks.iter().filter(|check| !check.ok);
        let failed: Vec<_> = failed.map(|check| check.name.as_str()).collect();
        if self.ok {
            return Ok(());
        }
        bail!(
            "{} {} is unsupported in this sandbox: the probe could not show {}",
            plan.guest().facts().title,
            one_line(plan.binary.declared_version.as_deref().unwrap_or("of unknown version")),
            failed.join(", ")
        )
    }
}

/// Keyed by all that the outcome depends on, without what is different in every plan.
fn entry(run: &RunDir, plan: &Plan) -> Result<cache::Entry> {
    let stamp = |path: &std::path::Path| {
        let found = fs::metadata(path).with_context(|| format!("cannot find {}", path.display()));
        found.map(|file| FileStamp::of(&file))
    };
    let argv: Vec<_> =
        plan.argv_without_prompt().iter().filter(|word| **word != plan.session_id).collect();
    let environment: BTreeMap<_, _> =
        plan.environment.iter().filter(|(_, value)| **value != plan.gate.placeholder).collect();
    let kernel = rustix::system::uname().release().to_string_lossy().into_owned();
    let programs = [stamp(&std::env::current_exe()?)?, stamp(&plan.sandbox.program)?];
    let configuration = (argv, environment, &plan.settings, &plan.tools, &plan.hidden);
    let key = (&plan.binary.sha256, &plan.sandbox, programs, kernel, configuration);
    cache::Entry::new(run.dirs(), "probe", &key)
}
