//! The plan: all that a run will be, written down for review. Making one runs nothing of it.

pub mod binary;
mod copy;
mod describe;
mod imports;
mod listing;
mod make;
mod names;
mod node;
mod opt_ins;
mod policy;
mod prompt;
pub mod provenance;
mod surroundings;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::agent::AgentKind;
use st_core::digest::sha256;
use st_core::time::Timestamp;
use st_gate::{Credential, Policy};
use st_os::files::{Durability, read_bounded, replace_private};
use st_os::stored::Stored;
use st_sandbox::Spec;
use st_sandbox::proxy::Host;

pub use self::make::{MAX_WORKERS, Options, make};
pub(crate) use self::make::{Trial, make_trial, write_file};
pub use self::names::find;
pub(crate) use self::surroundings::OPENING;
use crate::guests::claude::Claude;
use crate::guests::providers::{self, Provider};
use crate::guests::{self, Guest};
use crate::repo::{RunClone, Source};
use crate::store::RunDir;
use crate::supplies::Supplies;

/// A plan, or a file that it lists, cannot be larger.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// In a run's directory: its home, and the files that the home began with.
const HOME: &str = "mount/home";
const PLANNED_HOME: &str = "planned-home";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub id: String,
    pub created: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default = "first_agent")]
    pub agent: AgentKind,
    #[serde(default = "first_provider")]
    pub provider: String,
    /// It ends `argv` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    pub session_id: String,
    #[serde(rename = "claude")]
    pub binary: binary::Binary,
    pub sandbox: Spec,
    pub allow_hosts: Vec<Host>,
    #[serde(default, skip_serializing_if = "Supplies::is_empty")]
    pub supplies: Supplies,
    pub gate: Policy,
    /// Where `start` reads the API key. Null for the environment.
    pub credential_file: Option<PathBuf>,
    pub repository: Source,
    /// The root's clone, then the workers'.
    pub clones: Vec<RunClone>,
    pub tools: Vec<String>,
    /// What the agent is not shown at the top of the root's clone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<String>,
    pub argv: Vec<String>,
    /// All of it, but for a subscription token, which is added at the start.
    pub environment: BTreeMap<String, String>,
    /// The contents of `etc/settings.json`.
    pub settings: serde_json::Value,
    /// The repository's own, which end `etc/instructions.md`.
    #[serde(rename = "claude_md")]
    pub instructions: Option<Hashed>,
    /// Every file that the run starts with besides its clones, relative to the run's directory.
    pub files: Vec<Hashed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hashed {
    pub path: PathBuf,
    pub sha256: String,
    pub bytes: usize,
}

impl Hashed {
    fn of(path: &str, contents: &[u8]) -> Self {
        Self { path: path.into(), sha256: sha256(contents), bytes: contents.len() }
    }
}

impl Stored for Plan {
    const VERSION: u32 = 1;
    const KEEPS_ITS_VERSION: bool = true;
    // A plan torn by a power cut fails its seal, and is made again in a moment.
    const DURABILITY: Durability = Durability::Cached;
}

impl Plan {
    pub fn guest(&self) -> &'static dyn Guest {
        // A plan for any other is refused when it is read.
        self.known_guest().unwrap_or(&Claude)
    }

    fn known_guest(&self) -> Result<&'static dyn Guest> {
        guests::of(self.agent, Provider::named(&self.provider)?)
    }

    /// The variable that a start needs to find set, if the credential is in no file.
    pub fn credential_variable(&self) -> Option<&'static str> {
        let guest = self.guest();
        let token = guest.api().provider().subscription.as_ref().filter(|_| self.gate.subscription);
        let name = token.map_or(guest.provider().key_variable, |token| token.variable);
        self.credential_file.is_none().then_some(name)
    }

    pub fn read_credential(&self, file: Option<&Path>) -> Result<Credential> {
        let guest = self.guest();
        Credential::read_from(guest.provider().key_variable, guest.api(), &self.gate, file)
    }

    pub fn worker_clones(&self) -> &[RunClone] {
        self.clones.get(1..).unwrap_or_default()
    }

    /// Writes the plan and, beside it, its hash.
    pub fn seal(&self, run: &RunDir) -> Result<()> {
        self.save(&run.plan_file())?;
        let hash = sha256(fs::read(run.plan_file())?);
        replace_private(&seal_file(run), hash.as_bytes(), Self::DURABILITY)
            .with_context(|| format!("cannot write {}", seal_file(run).display()))
    }

    /// The plan, provided that it is as `st run plan` wrote it.
    pub fn of(run: &RunDir) -> Result<Self> {
        let path = run.plan_file();
        let read = |path: &PathBuf| {
            read_bounded(path, MAX_FILE_BYTES)
                .with_context(|| format!("cannot read {}", path.display()))
        };
        let bytes = read(&path)?;
        ensure!(
            read(&seal_file(run))? == sha256(&bytes).as_bytes(),
            "{} was edited after it was made; make a new plan with `st run plan`",
            path.display()
        );
        let plan = Self::parse(&bytes, &path)?;
        ensure!(plan.id == run.id(), "{} is the plan of another run", path.display());
        plan.known_guest()?;
        plan.allow_hosts.iter().try_for_each(check_host)?;
        Ok(plan)
    }

    /// Fails if the sandbox could read `file`, through a mount or as part of a clone.
    pub(crate) fn check_unseen(&self, file: &Path) -> Result<()> {
        let Ok(file) = fs::canonicalize(file) else { return Ok(()) };
        let in_project = file.strip_prefix(&self.repository.path).ok();
        let is_cloned = in_project.is_some_and(|name| {
            self.clones.iter().any(|clone| clone.path.join(name).symlink_metadata().is_ok())
        });
        let in_layer = self.supplies.layers.iter().any(|layer| file.starts_with(&layer.host));
        ensure!(
            !is_cloned && !in_layer && !self.sandbox.shows(&file),
            "the sandbox could read {}; keep the key outside the repository and every mount",
            file.display()
        );
        Ok(())
    }

    /// Checks that the run's files and clones are still as planned.
    pub(crate) fn check_files(&self, run: &RunDir) -> Result<()> {
        self.check_etc(run)?;
        self.check_directory(run, &run.path().join(HOME))?;
        crate::repo::check_independent(&self.clones)
    }

    /// The part of that which holds however much the run has worked.
    pub(crate) fn check_etc(&self, run: &RunDir) -> Result<()> {
        self.check_directory(run, &run.etc())
    }

    fn check_directory(&self, run: &RunDir, dir: &Path) -> Result<()> {
        let planned = self.files.iter().map(|file| (run.path().join(&file.path), file));
        for (path, file) in planned.filter(|(path, _)| path.starts_with(dir)) {
            if !read_bounded(&path, MAX_FILE_BYTES).is_ok_and(|found| sha256(found) == file.sha256)
            {
                bail!("{} has changed since the plan was made; make a new plan", path.display());
            }
        }
        self.check_nothing_added(run, dir)
    }

    fn check_nothing_added(&self, run: &RunDir, dir: &Path) -> Result<()> {
        for entry in fs::read_dir(dir)? {
            let (kind, path) = entry.and_then(|entry| Ok((entry.file_type()?, entry.path())))?;
            // A start that failed early leaves the empty directories that it mounted on.
            if kind.is_dir() {
                self.check_nothing_added(run, &path)?;
                continue;
            }
            ensure!(
                self.files.iter().any(|file| run.path().join(&file.path) == path),
                "{} is not in the plan; remove it or make a new plan",
                path.display()
            );
        }
        Ok(())
    }

    /// Writes the files that the run's home began with into `home`.
    pub(crate) fn write_home(&self, run: &RunDir, home: &Path) -> Result<()> {
        for file in &self.files {
            let Ok(name) = file.path.strip_prefix(HOME) else { continue };
            let (kept, target) = (run.path().join(PLANNED_HOME).join(name), home.join(name));
            // The first release kept no copy.
            let made_again = || {
                let mut files = self.guest().home_files(&self.gate).into_iter();
                files.find(|(made, _)| Path::new(made) == name).map(|(_, contents)| contents)
            };
            let contents = read_bounded(&kept, MAX_FILE_BYTES).ok().or_else(made_again);
            let contents = contents.filter(|contents| sha256(contents) == file.sha256);
            let changed = || format!("{} has changed since the plan was made", kept.display());
            write_file(&target, &contents.with_context(changed)?)?;
            if let Ok(metadata) = kept.metadata() {
                fs::set_permissions(target, metadata.permissions())?;
            }
        }
        Ok(())
    }

    /// Keeps a copy of the home's files, which the sandbox can change.
    fn keep_home(&self, run: &RunDir) -> Result<()> {
        for name in self.files.iter().filter_map(|file| file.path.strip_prefix(HOME).ok()) {
            let kept = run.path().join(PLANNED_HOME).join(name);
            kept.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::copy(run.path().join(HOME).join(name), kept)?;
        }
        Ok(())
    }
}

/// Refuses a host at which a request would reach a model without passing the gate.
pub fn check_host(host: &Host) -> Result<()> {
    let domains = st_gate::apis::ALL.into_iter().flat_map(|api| api.provider().domains).copied();
    let mut domains = domains.chain(providers::ALL.into_iter().filter_map(Provider::host));
    ensure!(
        !domains.any(|domain| host.is_within(domain)),
        "{} is the model provider's, which a run reaches only through its gate",
        host.name()
    );
    Ok(())
}

/// The agent of a plan that names none.
fn first_agent() -> AgentKind {
    AgentKind::Claude
}

fn first_provider() -> String {
    providers::ANTHROPIC.name.into()
}

fn seal_file(run: &RunDir) -> PathBuf {
    run.path().join("plan.sha256")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_providers_host_cannot_be_planned() {
        let check = |text: &str| check_host(&text.parse().unwrap());
        assert!(check("API.Anthropic.com.").is_err() && check("claude.ai:443").is_err());
        assert!(check("api.moonshot.ai").is_err());
        check("not-claude.ai").unwrap();
    }
}
