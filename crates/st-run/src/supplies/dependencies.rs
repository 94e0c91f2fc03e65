//! What the owner has installed in the project itself.

use std::fs;
use std::path::{Path, PathBuf};

use super::Layer;
use super::items::{NODE, Offer, PYTHON};
use super::site::{Site, assignments, text, variable};
use crate::places;

pub(super) const PRIVATE: &str = "under a private layer that is never written back";

pub(super) fn node_modules(site: &Site) -> Option<Offer> {
    offer(site, in_project(site, NODE, &["node_modules"]))
}

pub(super) fn venv(site: &Site) -> Option<Offer> {
    let mut offer = offer(site, environments(site))?;
    let bin = offer.layers[0].inside.join("bin");
    // The relative entry gives a worker the environment of its own clone.
    super::add_new(&mut offer.search, &[bin.clone(), Path::new(places::PROJECT).join(bin)]);
    Some(offer)
}

/// Python's virtual environments: those in the project, or else the one that is active.
pub(super) fn environments(site: &Site) -> Vec<Layer> {
    let mut found = in_project(site, PYTHON, &[".venv", "venv"]);
    let active = variable("VIRTUAL_ENV").and_then(|dir| fs::canonicalize(dir).ok());
    found.extend(active.filter(|_| found.is_empty()).and_then(|dir| {
        match dir.strip_prefix(&site.top) {
            Ok(within) => site.has_installed(within).then(|| Layer::new(&dir, within)),
            Err(_) => Some(Layer::new(&dir, &dir)),
        }
    }));
    found.retain(|layer| layer.host.join("pyvenv.cfg").is_file());
    found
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
    dirs.filter(|dir| site.has_installed(dir))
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
