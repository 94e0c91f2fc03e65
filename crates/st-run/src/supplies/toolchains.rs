//! Compilers, interpreters and package managers, mounted read-only where they are.

use std::fs;
use std::path::{Path, PathBuf};

use st_sandbox::Mount;

use super::dependencies;
use super::items::Offer;
use super::site::{Site, children, name_of, toml, variable};
use super::versions::{self, Language};
use crate::places;

pub(super) fn of(site: &Site, language: &Language) -> Option<Offer> {
    let mut offer = Offer::default();
    add(site, &mut offer, language, &language.choose(site)?);
    described(offer)
}

/// A virtual environment runs only with the interpreter that made it.
pub(super) fn python(site: &Site) -> Option<Offer> {
    let (language, mut offer) = (&versions::PYTHON, Offer::default());
    let environments = dependencies::environments(site);
    let interpreters = environments.iter().filter_map(|it| dependencies::interpreter(&it.host));
    let mut prefixes: Vec<_> =
        interpreters.filter_map(|it| language.installation_of(&it)).collect();
    if environments.is_empty() {
        prefixes.extend(language.choose(site));
        let by_pip_user = children(&site.home.join(".local/lib"));
        for dir in by_pip_user.iter().filter(|dir| name_of(dir).starts_with("python3")) {
            let inside = Path::new(st_sandbox::paths::HOME).join(".local/lib").join(name_of(dir));
            offer.mounts.push(Mount { host: dir.clone(), inside });
            mention(site, &mut offer, dir);
        }
    }
    prefixes.iter().for_each(|prefix| add(site, &mut offer, language, prefix));
    described(offer)
}

fn add(site: &Site, offer: &mut Offer, language: &Language, prefix: &Path) {
    if !site.is_system(prefix) {
        mount(site, offer, language, prefix);
        offer.search.push(prefix.join("bin"));
        language.variable.iter().for_each(|name| offer.settings.set(name, prefix.display()));
    }
}

fn mount(site: &Site, offer: &mut Offer, language: &Language, prefix: &Path) {
    // The `bin` of these holds all of the owner's own scripts.
    let program = format!("bin/{}", language.program);
    let is_shared = site.home.join(".local").starts_with(prefix);
    let narrow = [&*program, "lib"];
    for part in if is_shared { &narrow[..] } else { language.parts } {
        let path: PathBuf = prefix.join(part).components().collect();
        offer.mounts.extend(site.mounts_for(&path));
    }
    mention(site, offer, prefix);
    // Homebrew and Nix keep a program's libraries in other packages.
    let cellar = prefix.ancestors().find(|dir| dir.ends_with("Cellar")).and_then(Path::parent);
    if let Some(all) = cellar.or(prefix.ancestors().find(|dir| *dir == Path::new("/nix/store"))) {
        let (program, all) = (language.program, all.display());
        site.note(format!("{program} runs only with its libraries: --mount {all}"));
    }
}

/// The Python of a tool's own virtual environment, which is read-only and so keeps its links.
fn mount_interpreter(site: &Site, offer: &mut Offer, environment: &Path) -> Option<()> {
    let python = &versions::PYTHON;
    let prefix = python.installation_of(&dependencies::interpreter(environment)?);
    let prefix = prefix.filter(|prefix| !site.is_system(prefix))?;
    mount(site, offer, python, &prefix);
    // uv names it by a link that follows upgrades.
    let links = children(&environment.join("bin"));
    let mut named = links
        .iter()
        .filter_map(|link| Some(fs::read_link(link).ok()?.parent()?.parent()?.to_owned()));
    let is_other_name = |dir: &PathBuf| {
        dir.is_absolute() && *dir != prefix && dir.canonicalize().is_ok_and(|real| real == prefix)
    };
    let named = named.find(is_other_name)?;
    let again = |it: &Mount| {
        let inside = named.join(it.host.strip_prefix(&prefix).ok()?);
        Some(Mount { host: it.host.clone(), inside })
    };
    let mounts = Vec::from_iter(offer.mounts.iter().filter_map(again));
    offer.mounts.extend(mounts);
    Some(())
}

/// rustup itself picks the toolchain, as it does outside. Cargo's home stays out, but for `bin`.
pub(super) fn rust(site: &Site) -> Option<Offer> {
    let (rustup, mut offer) = (site.directory("RUSTUP_HOME", ".rustup"), Offer::default());
    let mut bins = vec![site.directory("CARGO_HOME", ".cargo").join("bin")];
    if rustup.join("toolchains").is_dir() {
        for part in ["toolchains", "settings.toml"] {
            offer.mounts.extend(site.mounts_for(&rustup.join(part)));
        }
        mention(site, &mut offer, &rustup.join("toolchains"));
        offer.settings.set("RUSTUP_HOME", rustup.display());
        offer.settings.set("RUSTUP_AUTO_INSTALL", 0);
        let settings = toml(&rustup.join("settings.toml"));
        let overridden = site.top.ancestors().find_map(|dir| {
            Some(settings.get("overrides")?.get(dir.to_str()?)?.as_str()?.to_owned())
        });
        let chosen = variable("RUSTUP_TOOLCHAIN").or(overridden);
        chosen.iter().for_each(|name| offer.settings.set("RUSTUP_TOOLCHAIN", name));
    }
    bins.retain(|bin| bin.is_dir());
    for bin in bins {
        offer.mounts.extend(site.mounts_for(&bin));
        mention(site, &mut offer, &bin);
        offer.search.push(bin);
    }
    described(offer)
}

/// One program, with the npm package or the virtual environment that it is a part of.
pub(super) fn program(site: &Site, name: &str) -> Option<Offer> {
    let pinned = versions::pins(site, &site.top).iter().any(|(tool, _)| tool == name);
    let found = site.on_path(name).into_iter().find(|file| !versions::is_shim(file));
    let real = fs::canonicalize(found.filter(|_| !pinned)?).ok()?;
    let is_package = |dir: &&Path| dir.parent().is_some_and(|it| it.ends_with("node_modules"));
    let environment = real.ancestors().nth(2).filter(|dir| dir.join("pyvenv.cfg").is_file());
    let parts = match (real.ancestors().find(is_package), environment) {
        _ if site.is_system(&real) => return None,
        (Some(package), _) => vec![package.to_owned()],
        (_, Some(dir)) => ["bin", "lib", "pyvenv.cfg"].map(|part| dir.join(part)).into(),
        _ => vec![real.clone()],
    };
    let mut offer = Offer { search: vec![Path::new(places::ETC).join("bin")], ..Offer::default() };
    for part in parts {
        offer.mounts.extend(site.mounts_for(&part));
        mention(site, &mut offer, &part);
    }
    if let Some(environment) = environment {
        mount_interpreter(site, &mut offer, environment);
    }
    let quoted = real.to_str()?.replace('\'', r"'\''");
    let script = format!("#!/bin/sh\nexec '{quoted}' \"$@\"\n");
    offer.settings.files.push((format!("etc/bin/{name}"), script));
    described(offer)
}

/// The tools that the project pins for mise or asdf, besides those that are items of their own.
pub(super) fn other_pinned(site: &Site) -> Option<Offer> {
    let mut offer = Offer::default();
    for (tool, version) in versions::pins(site, &site.top) {
        if tool == "rust" || versions::ALL.iter().any(|it| it.names.contains(&tool.as_str())) {
            continue;
        }
        let installs = versions::installs(site, &tool);
        let installed: Vec<_> = installs.iter().flat_map(|dir| children(dir)).collect();
        let best = versions::matching(&installed, &version).first().map(fs::canonicalize);
        let Some(Ok(dir)) = best else { continue };
        let below = children(&dir);
        let bins = [&dir].into_iter().chain(&below).map(|it| it.join("bin"));
        // An archive with one directory in it is unpacked as it is.
        let only = below.first().filter(|only| below.len() == 1 && only.is_dir());
        offer.search.extend(bins.chain(only.cloned()).chain([dir.clone()]).find(|it| it.is_dir()));
        offer.mounts.extend(site.mounts_for(&dir));
        mention(site, &mut offer, &dir);
    }
    described(offer)
}

fn mention(site: &Site, offer: &mut Offer, path: &Path) {
    let shown = format!("{}, ", site.shown(path));
    if !offer.what.contains(&shown) {
        offer.what += &shown;
    }
}

fn described(offer: Offer) -> Option<Offer> {
    (!offer.what.is_empty()).then(|| Offer { what: format!("{}read-only", offer.what), ..offer })
}
