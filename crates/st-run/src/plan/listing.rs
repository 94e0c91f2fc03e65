//! The files and links that make up a program, and what tells whether any of them has changed.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use st_sandbox::FileStamp;

use crate::file_hash;

const MAX_ENTRIES: usize = 200_000;
const MAX_BYTES: u64 = 4 << 30;

/// A file, link or directory of the host, and where it goes in the program's tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub host: PathBuf,
    pub place: PathBuf,
}

/// Where each is on the host, by its place. No link is followed.
pub(super) struct Listing(BTreeMap<PathBuf, (PathBuf, Metadata)>);

impl Listing {
    /// The place of a program that is one file.
    pub const SINGLE: &str = "program";

    pub fn of(parts: &[Part]) -> Result<Self> {
        let (mut found, mut pending) = (BTreeMap::new(), parts.to_vec());
        let (mut entries, mut bytes) = (0, 0);
        while let Some(Part { host, place }) = pending.pop() {
            let problem = || format!("cannot read {}", host.display());
            let metadata = host.symlink_metadata().with_context(problem)?;
            (entries, bytes) = (entries + 1, bytes + metadata.len());
            ensure!(
                entries <= MAX_ENTRIES && bytes <= MAX_BYTES,
                "the program has more than {MAX_ENTRIES} files or {MAX_BYTES} bytes, at {}",
                host.display()
            );
            if metadata.is_dir() {
                for entry in fs::read_dir(&host).with_context(problem)? {
                    let name = entry.with_context(problem)?.file_name();
                    pending.push(Part { host: host.join(&name), place: place.join(name) });
                }
            } else if metadata.is_file() || metadata.is_symlink() {
                found.insert(place, (host, metadata));
            }
        }
        Ok(Self(found))
    }

    pub fn bytes(&self) -> u64 {
        self.0.values().map(|(_, metadata)| metadata.len()).sum()
    }

    /// Differs once any of them has been written, added or removed. It reads none.
    pub fn stamp(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (place, (_, metadata)) in &self.0 {
            hasher.update(format!("{place:?} {:?}\n", FileStamp::of(metadata)).as_bytes());
        }
        hasher.finalize().to_string()
    }

    /// A line for each: its kind, the BLAKE3 of its contents, and its place. It reads them all.
    pub fn manifest(&self) -> Result<String> {
        let line = |(place, (host, metadata)): (&PathBuf, &(PathBuf, Metadata))| {
            let (kind, hash) = if metadata.is_symlink() {
                let target = fs::read_link(host)?;
                ("link", blake3::hash(target.as_os_str().as_encoded_bytes()).to_string())
            } else {
                let file = File::open(host);
                let hash = file.and_then(|file| file_hash::blake3(&file));
                let kind = if is_executable(metadata) { "program" } else { "file" };
                (kind, hash.with_context(|| format!("cannot read {}", host.display()))?)
            };
            Ok(format!("{kind} {hash} {}\n", place.as_os_str().as_encoded_bytes().escape_ascii()))
        };
        self.0.iter().map(line).collect()
    }

    /// The copies are read-only.
    pub fn copy_to(&self, dir: &Path) -> Result<()> {
        // Links come last, so that nothing is written through one.
        let (links, files): (Vec<_>, Vec<_>) = self.0.iter().partition(|(_, it)| it.1.is_symlink());
        for place in self.0.keys() {
            dir.join(place).parent().map_or(Ok(()), fs::create_dir_all)?;
        }
        for (place, (host, metadata)) in files {
            let (copy, mode) =
                (dir.join(place), if is_executable(metadata) { 0o555 } else { 0o444 });
            fs::copy(host, &copy)
                .and_then(|_| fs::set_permissions(&copy, fs::Permissions::from_mode(mode)))
                .with_context(|| format!("cannot copy {} to {}", host.display(), dir.display()))?;
        }
        for (place, (host, _)) in links {
            symlink(fs::read_link(host)?, dir.join(place))?;
        }
        Ok(())
    }
}

fn is_executable(metadata: &Metadata) -> bool {
    metadata.permissions().mode() & 0o111 != 0
}
