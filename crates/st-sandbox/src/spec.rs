//! What a sandbox is made of, as its owner chose it.

use std::fmt;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::digest;
use st_os::dirs::Dirs;
use st_os::programs;

use crate::paths;
use crate::resources::Resources;

/// Live sockets and devices are found here, and a read-only mount does not stop a connection.
const NEVER_MOUNTED: [&str; 4] = ["/proc", "/sys", "/dev", "/run"];
const RESERVED_INSIDE: [&str; 4] = ["/opt/st", paths::SOCKETS, "/proc", "/dev"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    #[default]
    Bwrap,
    Podman,
    Docker,
}

impl Runtime {
    /// The name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bwrap => "bwrap",
            Self::Podman => "podman",
            Self::Docker => "docker",
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Runtime {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Self::Bwrap, Self::Podman, Self::Docker];
        all.into_iter().find(|known| known.name() == name).context("use bwrap, podman or docker")
    }
}

/// A file or directory of the host that the sandbox may read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub host: PathBuf,
    pub inside: PathBuf,
}

impl FromStr for Mount {
    type Err = anyhow::Error;

    /// `PATH` or `PATH:INSIDE`.
    fn from_str(text: &str) -> Result<Self> {
        let (host, inside) = text.split_once(':').unwrap_or((text, ""));
        let host = std::path::absolute(host)?;
        Ok(Self { inside: if inside.is_empty() { host.clone() } else { inside.into() }, host })
    }
}

impl Mount {
    /// With its real path, if it may be mounted at all, and in no place that is `taken`.
    pub fn checked(&self, dirs: &Dirs, taken: &[&str]) -> Result<Self> {
        checked(self, real_home().as_deref(), &fs::canonicalize(&dirs.state)?, taken)
            .with_context(|| format!("cannot mount {}", self.host.display()))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub runtime: Runtime,
    pub image: Option<String>,
    pub mounts: Vec<Mount>,
    pub resources: Resources,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub runtime: Runtime,
    /// The runtime's executable.
    pub program: PathBuf,
    pub image: Option<String>,
    pub mounts: Vec<Mount>,
    /// The owner's directories that lie under the host's toolchain, and are covered up.
    pub hidden: Vec<PathBuf>,
    pub resources: Resources,
}

impl Options {
    pub fn check_image(&self) -> Result<()> {
        let runtime = self.runtime;
        let Some(image) = &self.image else {
            ensure!(runtime == Runtime::Bwrap, "{runtime} needs --image NAME@sha256:HEX");
            return Ok(());
        };
        ensure!(runtime != Runtime::Bwrap, "--image needs --runtime podman or docker");
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:".contains(&byte))
        };
        match image.split_once("@sha256:") {
            Some((name, hash)) if is_name(name) && digest::is_sha256(hash) => Ok(()),
            _ => bail!("a tag can move, so the image must be given by digest: NAME@sha256:HEX"),
        }
    }
}

impl Spec {
    /// The host's `private` directory is kept out of sight, and nothing is mounted over `taken`.
    pub fn resolve(dirs: &Dirs, options: &Options, private: &Path, taken: &[&str]) -> Result<Self> {
        options.check_image()?;
        let Options { runtime, image, resources, .. } = options.clone();
        let program =
            programs::find(runtime.name()).with_context(|| format!("no {runtime} on PATH"))?;
        let state = fs::canonicalize(&dirs.state)?;
        let mounts =
            options.mounts.iter().map(|mount| mount.checked(dirs, taken)).collect::<Result<_>>()?;
        let hidden = (real_home().into_iter().chain([state, private.to_owned()]))
            .filter(|dir| runtime == Runtime::Bwrap && dir.starts_with("/usr"))
            .collect();
        Ok(Self { runtime, program, image, mounts, hidden, resources })
    }

    /// Whether the host's `path` can be read in the sandbox.
    pub fn shows(&self, path: &Path) -> bool {
        let in_toolchain = self.runtime == Runtime::Bwrap
            && path.starts_with("/usr")
            && !self.hidden.iter().any(|dir| path.starts_with(dir));
        in_toolchain || self.mounts.iter().any(|mount| path.starts_with(&mount.host))
    }
}

fn real_home() -> Option<PathBuf> {
    fs::canonicalize(st_os::dirs::home().ok()?).ok()
}

fn checked(mount: &Mount, home: Option<&Path>, state: &Path, taken: &[&str]) -> Result<Mount> {
    let host = fs::canonicalize(&mount.host)?;
    let inside = &mount.inside;
    let overlap = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
    ensure!(host.is_dir() || host.is_file(), "it is neither a file nor a directory");
    ensure!(
        !home.is_some_and(|home| home.starts_with(&host)),
        "it holds your whole home directory; name the directories that the run needs"
    );
    ensure!(!overlap(&host, state), "it overlaps st's own files in {}", state.display());
    ensure!(
        !NEVER_MOUNTED.iter().any(|dir| host.starts_with(dir)),
        "it holds sockets or devices, which would lead out of the sandbox"
    );
    ensure!(
        inside.is_absolute() && !inside.components().any(|part| part == Component::ParentDir),
        "its place in the sandbox must be an absolute path without `..`"
    );
    ensure!(
        inside != Path::new("/tmp")
            && !RESERVED_INSIDE.iter().chain(taken).any(|dir| overlap(inside, dir.as_ref())),
        "{} is taken in the sandbox; choose another place with --mount PATH:INSIDE",
        inside.display()
    );
    Ok(Mount { host, inside: inside.clone() })
}
