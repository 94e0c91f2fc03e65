//! Whether pinned bytes are the vendor's. A hash alone says only which bytes they are.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest::SHA512;
use serde::{Deserialize, Serialize};
use st_core::digest::Sha256;
use st_core::text::one_line;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_os::subprocess::Subprocess;

use crate::cache;
use crate::file_hash::read_through;
use crate::guests::Guest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Provenance {
    Verified { release: String, source: String, integrity: String },
    Unverified { reason: String },
}

impl Stored for Provenance {
    const VERSION: u32 = 1;
}

impl Provenance {
    pub fn version(&self) -> Option<&str> {
        match self {
            Self::Verified { release, .. } => Some(release),
            Self::Unverified { .. } => None,
        }
    }
}

/// What an earlier `verify` found for these bytes. Uses no network.
pub(super) fn recall(dirs: &Dirs, sha256: &str) -> Result<Provenance> {
    Ok(cache::Entry::new(dirs, "provenance", &sha256)?.get().unwrap_or(Provenance::Unverified {
        reason: "not compared with the vendor's release; --verify does that".into(),
    }))
}

/// Fetches the release with the user's own npm and compares the binary in it.
pub(super) fn verify(
    dirs: &Dirs,
    guest: &dyn Guest,
    sha256: &str,
    version: Option<&str>,
) -> Result<Provenance> {
    let Some(version) = version else {
        let reason = "it declares no version to compare with; pass --program-version".into();
        return Ok(Provenance::Unverified { reason });
    };
    let scratch = tempfile::tempdir_in(&dirs.state)?;
    match compare(scratch.path(), guest, sha256, version) {
        Ok(verified) => {
            cache::Entry::new(dirs, "provenance", &sha256)?.put(&verified)?;
            Ok(verified)
        }
        Err(error) => Ok(Provenance::Unverified { reason: format!("{error:#}") }),
    }
}

fn compare(scratch: &Path, guest: &dyn Guest, sha256: &str, version: &str) -> Result<Provenance> {
    let (package, binary) =
        guest.npm_package().context("npm has no such binary to compare it with")?;
    let release = format!("{package}@{version}");
    // The prefix keeps a project's .npmrc from choosing the registry.
    let npm =
        || Subprocess::new("npm").with(|npm| npm.current_dir(scratch)).arg("--prefix").arg(scratch);
    #[derive(Deserialize)]
    struct Published {
        integrity: String,
        tarball: String,
    }
    let published: Published =
        serde_json::from_slice(&npm().args(["view", "--json", &release, "dist"]).bytes()?)
            .with_context(|| format!("npm has no integrity value for {release}"))?;
    let name = npm().args(["pack", "--silent", "--ignore-scripts", &release]).text()?;
    let archive = scratch.join(Path::new(&name).file_name().context("npm fetched no archive")?);
    let mut sha512 = ring::digest::Context::new(&SHA512);
    read_through(File::open(&archive)?, |bytes| sha512.update(bytes))?;
    let integrity = BASE64_STANDARD.encode(sha512.finish());
    ensure!(
        published.integrity == format!("sha512-{integrity}"),
        "the archive of {release} does not have its published integrity value"
    );
    ensure!(
        hash_of_member(&archive, &format!("package/{binary}"))? == sha256,
        "its bytes differ from those in {release}"
    );
    let registry = published.tarball.parse::<hyper::Uri>().ok();
    let registry = registry.as_ref().and_then(hyper::Uri::host).unwrap_or("an unnamed registry");
    Ok(Provenance::Verified {
        release: version.to_owned(),
        source: format!("npm package {release} from {}", one_line(registry)),
        integrity: published.integrity,
    })
}

fn hash_of_member(archive: &Path, member: &str) -> Result<String> {
    let tar = Subprocess::new("tar").arg("-xzOf").arg(archive).arg(member);
    let mut tar = tar.into_command().spawn().context("cannot run tar")?;
    let contents = tar.stdout.take().context("tar has no output")?;
    let mut hash = Sha256::default();
    let read =
        read_through(contents.take(super::binary::MAX_BYTES + 1), |bytes| hash.update(bytes));
    ensure!(tar.wait()?.success(), "the release holds no readable {member}");
    read?;
    Ok(hex::encode(hash.finish()))
}
