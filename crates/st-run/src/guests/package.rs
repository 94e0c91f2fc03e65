//! What npm leaves beside a program.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use st_core::version::is_exact;
use st_os::files::read_bounded;

pub const MODULES: &str = "node_modules";
const MAX_MANIFEST_BYTES: u64 = 1 << 20;
/// As npm's packages for one platform name it.
pub const PROCESSOR: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    name: String,
    version: String,
    dependencies: BTreeMap<String, IgnoredAny>,
    optional_dependencies: BTreeMap<String, IgnoredAny>,
    peer_dependencies: BTreeMap<String, IgnoredAny>,
}

impl Manifest {
    pub fn in_directory(dir: &Path) -> Result<Self> {
        let path = dir.join("package.json");
        let read =
            || Result::<_>::Ok(serde_json::from_slice(&read_bounded(&path, MAX_MANIFEST_BYTES)?)?);
        read()
            .with_context(|| format!("cannot read {}; install that package again", path.display()))
    }

    /// The names of the packages that it may load.
    pub fn needs(&self) -> impl Iterator<Item = &String> {
        let all = [&self.dependencies, &self.optional_dependencies, &self.peer_dependencies];
        let is_name = |name: &&String| {
            !name.is_empty()
                && Path::new(name).components().all(|it| matches!(it, Component::Normal(_)))
        };
        all.into_iter().flat_map(BTreeMap::keys).filter(is_name)
    }
}

/// The version of the nearest package around `file` whose name starts with `package`.
pub fn version(file: &Path, package: &str) -> Option<String> {
    let manifests = file.ancestors().skip(1).filter_map(|dir| Manifest::in_directory(dir).ok());
    let mut versions = manifests.filter(|it| it.name.starts_with(package)).map(|it| it.version);
    // Codex adds its platform to the number.
    let number = |version: String| Some(version.split("-linux").next()?.to_owned());
    versions.find_map(number).filter(|version| is_exact(version))
}

/// npm may put a script of the package `wrapper` on `PATH`, with the `binary` in another package.
pub fn binary_behind(on_path: &Path, wrapper: &str, binary: &str) -> Option<PathBuf> {
    let wrapper = on_path.ancestors().find(|dir| dir.ends_with(wrapper))?;
    wrapper.ancestors().map(|dir| dir.join(MODULES).join(binary)).find(|file| file.is_file())
}
