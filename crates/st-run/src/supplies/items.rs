//! The items that `--with` names, and which of them a project calls for.

use std::path::{Path, PathBuf};

use anyhow::Result;
use st_git::owners_git;
use st_sandbox::Mount;
use st_sandbox::proxy::Host;

use super::site::Site;
use super::{Layer, caches, dependencies, registries, toolchains, versions};

/// Brings nothing, and takes back what a profile named before it.
pub const NONE: &str = "none";
pub(super) const TOOLS: &str = "tools";
pub(super) const REGISTRIES: &str = "registries";
const GIT_IDENTITY: &str = "git-identity";

/// Files that show what a project is written in.
const RUST: &[&str] = &["Cargo.toml"];
pub(super) const NODE: &[&str] = &["package.json", ".nvmrc", ".node-version"];
pub(super) const PYTHON: &[&str] = &[
    "pyproject.toml",
    "requirements.txt",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "tox.ini",
    "pytest.ini",
    "conftest.py",
    ".python-version",
    ".venv/pyvenv.cfg",
    "venv/pyvenv.cfg",
];
pub(super) const GRADLE: &[&str] = &["build.gradle", "build.gradle.kts"];
const JAVA: &[&str] = &["pom.xml", "build.gradle", "build.gradle.kts", ".java-version"];
const GO: &[&str] = &["go.mod"];

/// A name, its group, the files that call for it, and how it is found.
type Item = (&'static str, &'static str, &'static [&'static str], fn(&Site) -> Option<Offer>);

/// In the order of `PATH`.
const ITEMS: &[Item] = &[
    ("venv", TOOLS, PYTHON, dependencies::venv),
    ("node_modules", TOOLS, NODE, dependencies::node_modules),
    ("rust", TOOLS, RUST, toolchains::rust),
    ("node", TOOLS, NODE, |site| toolchains::of(site, &versions::NODE)),
    ("python", TOOLS, PYTHON, toolchains::python),
    ("java", TOOLS, JAVA, |site| toolchains::of(site, &versions::JAVA)),
    ("maven", TOOLS, &["pom.xml"], |site| toolchains::of(site, &versions::MAVEN)),
    ("gradle", TOOLS, GRADLE, |site| toolchains::of(site, &versions::GRADLE)),
    ("go", TOOLS, GO, |site| toolchains::of(site, &versions::GO)),
    ("uv", TOOLS, &["uv.lock"], |site| toolchains::program(site, "uv")),
    ("poetry", TOOLS, &["poetry.lock"], |site| toolchains::program(site, "poetry")),
    ("pnpm", TOOLS, &["pnpm-lock.yaml"], |site| toolchains::program(site, "pnpm")),
    ("yarn", TOOLS, &["yarn.lock"], |site| toolchains::program(site, "yarn")),
    ("bun", TOOLS, &["bun.lock", "bun.lockb"], |site| toolchains::program(site, "bun")),
    ("mise", TOOLS, versions::PIN_FILES, toolchains::other_pinned),
    ("cargo-cache", TOOLS, RUST, caches::cargo),
    ("npm-cache", TOOLS, NODE, caches::npm),
    ("python-cache", TOOLS, PYTHON, caches::python),
    ("maven-cache", TOOLS, JAVA, caches::maven),
    ("go-cache", TOOLS, GO, caches::go),
    ("cargo-registry", REGISTRIES, RUST, |site| hosts_of(registries::cargo(site))),
    ("npm-registry", REGISTRIES, NODE, |site| hosts_of(registries::npm(site))),
    ("python-registry", REGISTRIES, PYTHON, |site| hosts_of(registries::python(site))),
    ("maven-registry", REGISTRIES, JAVA, |site| hosts_of(registries::maven(site))),
    ("go-registry", REGISTRIES, GO, |site| hosts_of(registries::go(site))),
    (GIT_IDENTITY, GIT_IDENTITY, &[], git_identity),
];

/// One item, as it was found on this machine.
#[derive(Default)]
pub struct Offer {
    pub name: &'static str,
    /// All that enters with it, for a person to read.
    pub what: String,
    pub(super) is_wanted: bool,
    pub(super) mounts: Vec<Mount>,
    pub(super) layers: Vec<Layer>,
    /// For the front of `PATH`.
    pub(super) search: Vec<PathBuf>,
    pub(super) settings: Settings,
    pub(super) registry: Registry,
    pub(super) opens_hosts: bool,
}

/// Where a package manager is set to fetch from. Its cache is of use only with the same addresses.
#[derive(Default)]
pub(super) struct Registry {
    /// Those that the owner has set, without credentials.
    pub addresses: Vec<String>,
    pub hosts: Vec<Host>,
    pub online: Settings,
    /// Laid over those when none of the hosts is allowed, so that it does not wait for them.
    pub offline: Settings,
}

#[derive(Default)]
pub(super) struct Settings {
    pub variables: Vec<(String, String)>,
    /// By their paths in the run's directory.
    pub files: Vec<(String, String)>,
}

impl Settings {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.push((name.into(), value.to_string()));
    }

    pub fn write_in_home(&mut self, name: &str, text: String) {
        self.files.push((format!("mount/home/{name}"), text));
    }
}

impl Registry {
    /// Ends the description of an item that brings these settings.
    pub fn mention(&self) -> String {
        match &self.addresses[..] {
            [] => String::new(),
            addresses => format!("; set to use {}, with no credential", addresses.join(", ")),
        }
    }
}

/// All that `--with` takes.
pub fn names() -> impl Iterator<Item = &'static str> {
    [TOOLS, REGISTRIES, NONE].into_iter().chain(ITEMS.iter().map(|item| item.0))
}

/// What there is to ask the owner of the repository at `top` about.
pub fn offers(top: &Path) -> Result<Vec<Offer>> {
    Ok(find(top, &[], &[TOOLS, REGISTRIES, GIT_IDENTITY])?.0)
}

/// Those that `with` names, those of the `mentioned` groups that the project calls for, and notes.
pub(super) fn find(
    top: &Path,
    with: &[String],
    mentioned: &[&str],
) -> Result<(Vec<Offer>, Vec<String>)> {
    let with = with.rsplit(|it| it == NONE).next().unwrap_or_default();
    let markers = ITEMS.iter().flat_map(|item| item.2).copied().collect();
    let site = Site::of(top, &markers)?;
    let (mut offers, mut notes) = (Vec::new(), Vec::new());
    for &(name, group, markers, look) in ITEMS {
        let has = |wanted: &str| with.iter().any(|it| it == wanted);
        let is_needed = markers.is_empty() || site.calls_for(markers);
        let is_wanted = has(name) || (is_needed && has(group));
        if !(is_wanted || (is_needed && mentioned.contains(&group))) {
            continue;
        }
        match look(&site) {
            Some(offer) => offers.push(Offer { name, is_wanted, ..offer }),
            None if has(name) => notes.push(format!("there is no {name} outside /usr to bring")),
            None => {}
        }
    }
    notes.extend(site.notes.into_inner());
    Ok((offers, notes))
}

fn hosts_of(registry: Registry) -> Option<Offer> {
    let hosts: Vec<_> = registry.hosts.iter().map(ToString::to_string).collect();
    let what = format!("network access to {}{}", hosts.join(", "), registry.mention());
    (!hosts.is_empty()).then(|| Offer { what, registry, opens_hosts: true, ..Offer::default() })
}

fn git_identity(site: &Site) -> Option<Offer> {
    let ask = |key| owners_git(&site.top).args(["config", "--get", key]).text().ok();
    let (name, email) = ask("user.name").zip(ask("user.email"))?;
    let mut settings = Settings::default();
    for role in ["AUTHOR", "COMMITTER"] {
        settings.set(&format!("GIT_{role}_NAME"), &name);
        settings.set(&format!("GIT_{role}_EMAIL"), &email);
    }
    Some(Offer { what: format!("commits are by {name} <{email}>"), settings, ..Offer::default() })
}
