//! What the owner has installed in the project itself.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use st_core::digest::sha256_bytes;

use super::items::{NODE, Offer, PYTHON};
use super::site::{Site, assignments, children, name_of, text, toml, variable};
use super::{Layer, versions};
use crate::places;

pub(super) const PRIVATE: &str = "under a private layer that is never written back";

pub(super) fn node_modules(site: &Site) -> Option<Offer> {
    offer(site, in_project(site, NODE, &["node_modules"]))
}

pub(super) fn venv(site: &Site) -> Option<Offer> {
    let mut offer = offer(site, environments(site))?;
    let bin = offer.layers[0].inside.join("bin");
    if !offer.layers[0].is_in_clones() {
        // Poetry and Pipenv would make another, since the project has moved.
        offer.settings.set("VIRTUAL_ENV", offer.layers[0].inside.display());
    }
    // The relative entry gives a worker the environment of its own clone.
    super::add_new(&mut offer.search, &[bin.clone(), Path::new(places::PROJECT).join(bin)]);
    Some(offer)
}

/// Python's virtual environments: those in the project, or else the one that is active, or else the
/// one that a tool keeps for it elsewhere.
pub(super) fn environments(site: &Site) -> Vec<Layer> {
    let is_environment = |dir: &Path| dir.join("pyvenv.cfg").is_file();
    let mut found = in_project(site, PYTHON, &[".venv", "venv", ".env", "env"]);
    found.retain(|layer| is_environment(&layer.host));
    if found.is_empty() {
        let active = variable("VIRTUAL_ENV").map(PathBuf::from);
        let others = [active, by_poetry(site), by_pipenv(site), by_pyenv(site)];
        let others = others.into_iter().flatten().filter_map(|dir| fs::canonicalize(dir).ok());
        found.extend(others.filter(|dir| is_environment(dir)).find_map(|dir| {
            match dir.strip_prefix(&site.top) {
                Ok(within) => site.has_installed(within).then(|| Layer::new(&dir, within)),
                Err(_) => Some(Layer::new(&dir, &dir)),
            }
        }));
    }
    found
}

/// Poetry names it `PROJECT-HASH-pyVERSION`, by a hash of the project's path, and notes which
/// version `poetry env use` chose.
fn by_poetry(site: &Site) -> Option<PathBuf> {
    let named = |name| variable(name).map(PathBuf::from);
    let cache = named("POETRY_CACHE_DIR").unwrap_or_else(|| site.cache().join("pypoetry"));
    let dir = named("POETRY_VIRTUALENVS_PATH").unwrap_or_else(|| cache.join("virtualenvs"));
    let hash = URL_SAFE.encode(sha256_bytes(site.top.as_os_str().as_encoded_bytes()));
    let (end, chosen) = (format!("-{hash:.8}"), toml(&dir.join("envs.toml")));
    let chosen = chosen.iter().find(|(name, _)| name.ends_with(&end));
    let version = chosen.and_then(|(_, entry)| entry.get("minor")?.as_str()).unwrap_or_default();
    children(&dir).into_iter().rfind(|it| name_of(it).contains(&format!("{end}-py{version}")))
}

fn by_pipenv(site: &Site) -> Option<PathBuf> {
    let dir = variable("WORKON_HOME").map_or_else(|| site.data().join("virtualenvs"), Into::into);
    children(&dir).into_iter().find(|it| Path::new(text(&it.join(".project")).trim()) == site.top)
}

/// pyenv lists its virtual environments among its versions.
fn by_pyenv(site: &Site) -> Option<PathBuf> {
    let pinned = versions::first_word(&text(&site.top.join(".python-version")))?;
    let installed = children(&site.directory("PYENV_ROOT", ".pyenv").join("versions"));
    installed.into_iter().find(|dir| name_of(dir) == pinned)
}

/// The one that the environment was made from, by its real path.
pub(super) fn interpreter(environment: &Path) -> Option<PathBuf> {
    let link = environment.join("bin/python");
    let settings = text(&environment.join("pyvenv.cfg"));
    let home = assignments(&settings).find(|(name, _)| *name == "home");
    let by_home = home.map(|(_, dir)| Path::new(dir).join("python3"));
    fs::canonicalize(if link.is_symlink() { link } else { by_home? }).ok()
}

fn in_project(site: &Site, markers: &[&str], names: &[&str]) -> Vec<Layer> {
    let beside = site.directories_with(markers).into_iter();
    let dirs = beside.flat_map(|dir| names.iter().map(move |name| dir.join(name)));
    let dirs = dirs.filter(|dir| !dir.to_string_lossy().contains([':', '\n']));
    let note_link = |dir: &PathBuf| {
        if site.top.join(dir).is_symlink() && site.top.join(dir).is_dir() {
            site.note(format!(
                "the project's {} is a link, so it cannot be brought",
                dir.display()
            ));
        }
    };
    dirs.inspect(note_link)
        .filter(|dir| site.has_installed(dir))
        .map(|it| Layer::new(site.top.join(&it), it))
        .collect()
}

fn offer(site: &Site, layers: Vec<Layer>) -> Option<Offer> {
    let first = site.shown(&layers.first()?.host);
    let what = match layers.len() - 1 {
        0 => format!("{first}, {PRIVATE}"),
        more => format!("{first} and {more} more in the project, {PRIVATE}"),
    };
    Some(Offer { what, layers, ..Offer::default() })
}
