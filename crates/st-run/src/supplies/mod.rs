//! What a run is given of its owner's so that the project can be built in it: toolchains,
//! dependencies, package registries and a git identity. Each is an item, and enters only by name.

mod caches;
mod dependencies;
mod items;
pub(crate) mod layers;
mod registries;
mod relocate;
mod site;
mod toolchains;
mod versions;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use st_core::text::steers_display;
use st_sandbox::proxy::Host;
use st_sandbox::{Mount, Runtime, paths};

pub use self::items::{NONE, Offer, names, offers};
use self::items::{REGISTRIES, TOOLS};
pub use self::layers::Layer;

const MAX_SETUP_BYTES: usize = 4000;

/// What the owner asked for.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// Items, and groups of them.
    pub with: Vec<String>,
    pub setup: Option<String>,
    pub skills: Vec<String>,
    pub commands: Vec<String>,
    pub mcp_servers: Vec<String>,
    pub imports: bool,
    /// Where the plan's flags came from, for a person to read.
    pub profiles: Vec<String>,
}

/// The part of a plan that says what was brought. Mounts, hosts, variables and files are with the
/// plan's others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Supplies {
    pub profiles: Vec<String>,
    pub brought: Vec<Brought>,
    /// The items that the project seems to need and that were not asked for.
    pub left_out: Vec<String>,
    pub layers: Vec<Layer>,
    pub setup: Option<String>,
    /// Those that the owner gave, as `NAME=VALUE`.
    pub variables: Vec<String>,
    /// Every tool of these is allowed.
    pub mcp_servers: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brought {
    pub name: String,
    pub what: String,
}

/// The wanted items, before they are merged into a plan.
#[derive(Default)]
pub(crate) struct Gathered {
    pub supplies: Supplies,
    pub mounts: Vec<Mount>,
    /// With those that the owner named.
    pub hosts: Vec<Host>,
    /// By their paths in the run's directory.
    pub files: BTreeMap<String, Vec<u8>>,
    search: Vec<PathBuf>,
    variables: BTreeMap<String, String>,
}

impl Gathered {
    pub fn new(top: &Path, wanted: &Wanted, hosts: &[Host]) -> Result<Self> {
        let mut all = Self { hosts: hosts.to_vec(), ..Self::default() };
        all.supplies.profiles.clone_from(&wanted.profiles);
        all.supplies.setup = wanted.setup.as_deref().map(checked_setup).transpose()?.flatten();
        // A set-up most often installs something.
        let needs_hosts = all.supplies.setup.is_some() && hosts.is_empty();
        let mentioned: &[_] = if needs_hosts { &[TOOLS, REGISTRIES] } else { &[TOOLS] };
        let (offers, notes) = items::find(top, &wanted.with, mentioned)?;
        all.supplies.notes = notes;
        let (taken, left): (Vec<_>, Vec<_>) = offers.into_iter().partition(|offer| offer.is_wanted);
        for offer in taken.iter().filter(|offer| offer.opens_hosts) {
            add_new(&mut all.hosts, &offer.registry.hosts);
        }
        all.supplies.left_out = left.into_iter().map(|offer| offer.name.into()).collect();
        for offer in taken {
            let registry = offer.registry;
            let is_offline = !registry.hosts.iter().any(|host| all.hosts.contains(host));
            let offline = is_offline.then_some(registry.offline);
            for settings in [offer.settings, registry.online].into_iter().chain(offline) {
                all.variables.extend(settings.variables);
                all.files.extend(settings.files.into_iter().map(|(at, text)| (at, text.into())));
            }
            add_new(&mut all.mounts, &offer.mounts);
            add_new(&mut all.search, &offer.search);
            add_new(&mut all.supplies.layers, &offer.layers);
            all.supplies.brought.push(Brought { name: offer.name.into(), what: offer.what });
        }
        Ok(all)
    }

    /// A variable that the owner has `given` stays, but for `PATH`, which the toolchains lead.
    pub fn extend_environment(
        &self,
        environment: &mut BTreeMap<String, String>,
        given: &[(String, String)],
        runtime: Runtime,
    ) {
        let is_given = |name: &str| given.iter().any(|(other, _)| other == name);
        let system = site::homes_under_usr().filter(|_| runtime == Runtime::Bwrap);
        let variables = system.chain(self.proxy_variables()).chain(self.variables.clone());
        environment.extend(variables.filter(|(name, _)| !is_given(name)));
        let (before, after) = match runtime == Runtime::Bwrap && !is_given("PATH") {
            true => site::search_under_usr(),
            false => Default::default(),
        };
        let planned = environment.get("PATH").map(PathBuf::from);
        let dirs = self.search.iter().cloned().chain(before).chain(planned).chain(after);
        let dirs: Vec<_> = dirs.map(|dir| dir.display().to_string()).collect();
        environment.insert("PATH".into(), dirs.join(":"));
    }

    /// For the programs that take no notice of `https_proxy`.
    fn proxy_variables(&self) -> Vec<(String, String)> {
        if self.hosts.is_empty() {
            return Vec::new();
        }
        let port = paths::PROXY_PORT;
        let java = format!(
            "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} -Dhttps.proxyHost=127.0.0.1 \
             -Dhttps.proxyPort={port} -Daether.connector.http.useSystemProperties=true \
             -Daether.transport.apache.useSystemProperties=true"
        );
        let yarn = ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];
        let yarn = yarn.map(|name| (name.into(), format!("http://127.0.0.1:{port}")));
        yarn.into_iter().chain([("JAVA_TOOL_OPTIONS".into(), java)]).collect()
    }
}

impl Supplies {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Rows of the plan's description.
    pub(crate) fn describe(&self) -> Vec<(&'static str, String)> {
        let mut rows: Vec<_> = self.profiles.iter().map(|it| ("profile", it.clone())).collect();
        rows.extend(self.brought.iter().map(|it| ("with", format!("{}: {}", it.name, it.what))));
        if self.layers.iter().any(|layer| layer.is_copy) {
            let why = "some are copied at the start, since no overlay can be mounted on them here";
            rows.push(("layers", why.into()));
        }
        rows.extend(self.variables.iter().map(|variable| ("variable", variable.clone())));
        rows.extend(self.setup.iter().map(|setup| ("set-up", setup.clone())));
        if !self.left_out.is_empty() {
            let names = self.left_out.join(",");
            rows.push(("left out", format!("the project may need --with {names}")));
        }
        rows.extend(self.notes.iter().map(|note| ("note", note.clone())));
        rows
    }

    /// What the agent is told.
    pub(crate) fn instructions(&self) -> String {
        let mut text = String::new();
        let in_clones = self.layers.iter().filter(|layer| layer.is_in_clones());
        let names: Vec<_> = in_clones.map(|layer| layer.inside.display().to_string()).collect();
        if !names.is_empty() {
            text += &format!(
                "Each clone has its own {}, already installed. You can change what is in those \
                 directories, but not remove them, and no change there goes back.\n",
                names.join(", ")
            );
        }
        if let Some(setup) = &self.setup {
            text += &format!("This set-up has run in your clone, and in no other: {setup}\n");
        }
        text
    }

    /// The shell script that runs the set-up and then becomes the agent.
    pub(crate) fn prelude(&self) -> Option<Vec<String>> {
        let setup = self.setup.clone()?;
        Some(vec![include_str!("setup.sh").into(), "st".into(), setup])
    }
}

fn checked_setup(text: &str) -> Result<Option<String>> {
    let text = text.replace("\r\n", "\n").trim().to_owned();
    ensure!(
        text.len() <= MAX_SETUP_BYTES,
        "--setup is over {MAX_SETUP_BYTES} bytes; put it in a script, and name that"
    );
    ensure!(
        !text.contains(|it| steers_display(it) && !matches!(it, '\n' | '\t')),
        "--setup has a control character, which could hide what it runs; remove it"
    );
    Ok(Some(text).filter(|text| !text.is_empty()))
}

fn add_new<T: Clone + PartialEq>(to: &mut Vec<T>, items: &[T]) {
    for item in items {
        if !to.contains(item) {
            to.push(item.clone());
        }
    }
}
