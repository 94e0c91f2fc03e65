//! Bringing work out of a sandbox and into the vault.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use st_git::bundle;
use st_os::subprocess::Subprocess;
use st_sandbox::{Job, Jobs, Sandbox, paths};

use super::{Collected, Vault};
use crate::guests::WORKER;
use crate::inside::leftovers::Known;
use crate::inventory::Inventory;
use crate::repo::{CHECKOUT_INDEX, RunClone};
use crate::status::Phase;
use crate::supplies::layers;
use crate::{layout, places};

/// The work that lay in no clone.
const OTHER_FILES: &str = "other-files";
const SNAPSHOT: &str = concat!(include_str!("common.sh"), include_str!("snapshot.sh"));
const FIND_OTHER_FILES: &str = concat!(include_str!("common.sh"), include_str!("other_files.sh"));

impl Vault<'_> {
    /// Works during a run and after it, in a sandbox of its own that can only read the run's files.
    pub fn collect(&self) -> Result<Collected> {
        let phase = Phase::of(self.run);
        let mut problems = if phase == Phase::Planned { Vec::new() } else { self.save_all()? };
        if problems.iter().any(|problem| problem.contains("Permission denied")) {
            if phase == Phase::Stopped {
                // It follows no link, and nothing is left running that could swap one in.
                let open_up = Subprocess::new("chmod").args(["-R", "u+rX", "--"]);
                let _ = open_up.arg(self.run.mount()).text();
                problems = self.save_all()?;
            } else {
                problems.push("what the run made unreadable comes back once it has stopped".into());
            }
        }
        Ok(Collected { work: self.list()?, problems })
    }

    fn save_all(&self) -> Result<Vec<String>> {
        let inventory = Inventory::of(self.run)?;
        let mut sandbox = Sandbox::start(layout::for_reading(self.run, self.plan)?)?;
        sandbox.begin(None)?;
        let (mut jobs, mut outcomes) = (sandbox.jobs()?, Vec::new());
        for clone in &self.plan.clones {
            let worker = inventory.user_of(&clone.name).map(|agent| agent.id.as_str());
            outcomes.push(self.snapshot(&mut jobs, clone, worker, places::MOUNT, &[]));
        }
        let known = serde_json::to_string(&self.put_there_by_st())?;
        let job = self.job(FIND_OTHER_FILES, places::MOUNT, &[&known]);
        outcomes.push(self.store(&mut jobs, OTHER_FILES, job, &self.run.mount()));
        sandbox.end();
        Ok(outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect())
    }

    /// Saves one clone from within the running sandbox. With `publish`, the root gets the worker's
    /// result as a branch too.
    pub(crate) fn save(
        &self,
        jobs: &mut Jobs,
        clone: &RunClone,
        worker: Option<&str>,
        publish: bool,
    ) -> Result<()> {
        let branch = worker.filter(|_| publish).map(|id| format!("{WORKER}/{id}"));
        let recipient = branch.iter().flat_map(|branch| [places::PROJECT, branch]);
        self.snapshot(jobs, clone, worker, "", &recipient.collect::<Vec<_>>())
    }

    fn snapshot(
        &self,
        jobs: &mut Jobs,
        clone: &RunClone,
        worker: Option<&str>,
        mount: &str,
        recipient: &[&str],
    ) -> Result<()> {
        let (name, checkout) = match worker {
            Some(id) => (format!("{WORKER}-{id}"), String::new()),
            None if clone.inside == places::PROJECT => {
                ("root".into(), format!("{}/{CHECKOUT_INDEX}", places::VAULT))
            }
            // Any shell in the run can write in a clone that no worker has.
            None => (format!("clone-{}", clone.name), "unused".into()),
        };
        let job = self.job(SNAPSHOT, mount, &[&[&*clone.inside, &checkout], recipient].concat());
        self.store(jobs, &name, job, &clone.path)
    }

    fn job(&self, script: &str, mount: &str, more: &[&str]) -> Job {
        let common = [&*self.plan.repository.base, places::VAULT, mount];
        let arguments = common.iter().chain(more).map(|&word| word.to_owned()).collect();
        Job { script: script.into(), arguments }
    }

    /// A job that could not read everything still prints the rest, which is stored all the same.
    fn store(&self, jobs: &mut Jobs, name: &str, job: Job, from: &Path) -> Result<()> {
        let store = || {
            let mut file = tempfile::tempfile_in(self.run.path())?;
            let ran = jobs.run(job, &mut file);
            let is_empty = file.metadata()?.len() == 0;
            // What was found in a spare clone stays in the vault when a worker has emptied that.
            if is_empty && (ran.is_err() || name.starts_with("clone-")) {
                return ran;
            }
            let references = bundle::unpack(&self.run.vault(), file);
            ran.and(references.and_then(|references| self.record(name, references)))
        };
        store().with_context(|| format!("not all the work in {} came back", from.display()))
    }

    fn put_there_by_st(&self) -> Vec<Known> {
        let files = self.plan.files.iter().filter_map(|file| {
            let path = file.path.strip_prefix("mount").ok()?.into();
            Some(Known { path, sha256: Some(file.sha256.clone()) })
        });
        let mounts = self.plan.sandbox.mounts.iter().map(|mount| &mount.inside);
        let points = mounts.filter_map(|inside| {
            let under =
                |dir: &str, name| Some(Path::new(name).join(inside.strip_prefix(dir).ok()?));
            let path: PathBuf = under(paths::HOME, "home").or_else(|| under("/tmp", "tmp"))?;
            Some(Known { path, sha256: None })
        });
        files.chain(points).collect()
    }

    /// Resets `clone` to the root's current commit for the worker `id`.
    pub(crate) fn prepare(
        &self,
        jobs: &mut Jobs,
        clone: &RunClone,
        id: &str,
        used: bool,
    ) -> Result<()> {
        let (branch, state) = (format!("{WORKER}/{id}"), if used { "used" } else { "fresh" });
        let arguments = [&clone.inside, places::PROJECT, &branch, state, places::VAULT];
        let mounted = layers::in_clones(&self.plan.supplies.layers);
        let arguments = arguments.map(str::to_owned).into_iter().chain(mounted).collect();
        jobs.run(Job { script: include_str!("prepare.sh").into(), arguments }, &mut io::sink())
            .with_context(|| format!("cannot prepare the clone {}", clone.name))
    }
}
