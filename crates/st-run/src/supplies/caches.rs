//! The packages that the owner's package managers have downloaded. Their settings, logs and
//! credentials lie beside these directories, and stay out.

use std::path::{Path, PathBuf};

use st_sandbox::paths;

use super::dependencies::PRIVATE;
use super::items::{Offer, Registry};
use super::site::{Site, variable};
use super::{Layer, registries};

/// Cargo unpacks what it needs by itself, so `registry/src` and `git/checkouts` are left.
pub(super) fn cargo(site: &Site) -> Option<Offer> {
    let home = site.directory("CARGO_HOME", ".cargo");
    let parts = ["registry/index", "registry/cache", "git/db"];
    let dirs = parts.map(|part| (home.join(part), format!(".cargo/{part}")));
    offer(site, dirs, registries::cargo)
}

pub(super) fn npm(site: &Site) -> Option<Offer> {
    let dirs = [
        (site.directory("npm_config_cache", ".npm").join("_cacache"), ".npm/_cacache"),
        (site.data().join("pnpm/store"), ".local/share/pnpm/store"),
        (site.cache().join("yarn"), ".cache/yarn"),
        (site.home.join(".yarn/berry/cache"), ".yarn/berry/cache"),
        (site.cache().join("node/corepack"), ".cache/node/corepack"),
        (site.home.join(".bun/install/cache"), ".bun/install/cache"),
    ];
    let mut offer = offer(site, dirs, registries::npm)?;
    // pnpm would take a new store, on the same mount as the project.
    if offer.layers.iter().any(|layer| layer.inside.ends_with("pnpm/store")) {
        let store = format!("{}/.local/share/pnpm/store", paths::HOME);
        for name in ["npm_config_store_dir", "pnpm_config_store_dir"] {
            offer.settings.set(name, &store);
        }
    }
    Some(offer)
}

pub(super) fn python(site: &Site) -> Option<Offer> {
    let dirs = [("UV_CACHE_DIR", "uv"), ("PIP_CACHE_DIR", "pip")].map(|(name, usual)| {
        let dir = variable(name).map_or_else(|| site.cache().join(usual), PathBuf::from);
        (dir, format!(".cache/{usual}"))
    });
    let mut offer = offer(site, dirs, registries::python)?;
    // It would warn that it cannot link from one mount to another.
    offer.settings.set("UV_LINK_MODE", "copy");
    Some(offer)
}

pub(super) fn maven(site: &Site) -> Option<Offer> {
    let gradle = site.directory("GRADLE_USER_HOME", ".gradle");
    let dirs = [
        (registries::maven_repository(site), ".m2/repository"),
        (site.home.join(".m2/wrapper"), ".m2/wrapper"),
        (gradle.join("caches/modules-2"), ".gradle/caches/modules-2"),
        (gradle.join("wrapper/dists"), ".gradle/wrapper/dists"),
    ];
    let mut offer = offer(site, dirs, registries::maven)?;
    // Maven passes over an artifact that came from a repository which it is not set to use.
    offer.settings.set("MAVEN_OPTS", "-Daether.enhancedLocalRepository.trackingFilename=_st");
    Some(offer)
}

pub(super) fn go(site: &Site) -> Option<Offer> {
    let first_of_path = registries::go_setting(site, "GOPATH")
        .and_then(|path| std::env::split_paths(&path).next())
        .unwrap_or_else(|| site.home.join("go"));
    let named = registries::go_setting(site, "GOMODCACHE").map(PathBuf::from);
    let modules = named.unwrap_or_else(|| first_of_path.join("pkg/mod"));
    offer(site, [(modules.join("cache/download"), "go/pkg/mod/cache/download")], registries::go)
}

/// Each directory goes to its usual place in the run's home.
fn offer(
    site: &Site,
    dirs: impl IntoIterator<Item = (PathBuf, impl AsRef<Path>)>,
    registry: fn(&Site) -> Registry,
) -> Option<Offer> {
    let dirs = dirs.into_iter().filter(|(dir, _)| dir.is_absolute() && dir.is_dir());
    let layers: Vec<_> =
        dirs.map(|(dir, usual)| Layer::new(dir, Path::new(paths::HOME).join(usual))).collect();
    let names: Vec<_> = layers.iter().map(|layer| site.shown(&layer.host)).collect();
    let registry = (!layers.is_empty()).then(|| registry(site))?;
    let what = format!("{}, {PRIVATE}{}", names.join(", "), registry.mention());
    Some(Offer { what, layers, registry, ..Offer::default() })
}
