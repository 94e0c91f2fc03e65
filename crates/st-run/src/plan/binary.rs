//! Finding the agent's program and pinning its bytes. Nothing here runs it.

use std::env::consts::ARCH;
use std::fs::{self, File, OpenOptions};
use std::io::Read;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::digest::{Sha256, sha256};
use st_os::dirs::Dirs;
use st_os::files::Durability;
use st_os::programs;
use st_os::stored::Stored;

use super::listing::{Listing, Part};
use super::node;
use super::provenance::{self, Provenance};
use crate::guests::Guest;
use crate::{cache, file_hash, places};

/// A larger file is refused. Claude Code 2.1 is about 330 MB.
pub const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    pub path: PathBuf,
    /// Of the file, or for a tree of the list of its files and their hashes.
    pub sha256: String,
    /// Taken in the same reading as `sha256`. Copies are compared by this one, which is faster.
    pub blake3: String,
    pub bytes: u64,
    /// What the files around it say, or its owner. Only `provenance` can make it more than a claim.
    pub declared_version: Option<String>,
    pub provenance: Provenance,
    /// For a program that is more than one file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<Tree>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub parts: Vec<Part>,
    pub interpreter: Option<PathBuf>,
    /// The files that begin its command line, by their place in the tree.
    pub command: Vec<PathBuf>,
}

/// Kept under the stamps of the files, so that unchanged ones are not read again.
#[derive(Serialize, Deserialize)]
struct Hashes {
    sha256: String,
    blake3: String,
}

impl Stored for Hashes {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Cached;
}

impl Binary {
    pub(super) fn pin(dirs: &Dirs, options: &super::Options) -> Result<Self> {
        let guest = options.guest;
        let path = locate(guest, options.binary.as_deref())?;
        let tree = tree_around(guest, &path)?;
        let listing = listing(&path, tree.as_ref())?;
        let Hashes { sha256, blake3 } = hashes(dirs, &path, tree.is_some(), &listing)?;
        if let Some(expected) = &options.sha256 {
            ensure!(
                expected.eq_ignore_ascii_case(&sha256),
                "{} has SHA-256 {sha256}, not {expected}; check the file and --sha256",
                path.display()
            );
        }
        let claimed = options.version.clone().or_else(|| guest.declared_version(&path));
        let provenance = match options.verify {
            _ if tree.is_some() => Provenance::Unverified {
                reason: "st compares only a single binary with the vendor's release".into(),
            },
            true => provenance::verify(dirs, guest, &sha256, claimed.as_deref())?,
            false => provenance::recall(dirs, &sha256)?,
        };
        let declared_version = claimed.or_else(|| provenance.version().map(str::to_owned));
        let bytes = listing.bytes();
        Ok(Self { path, sha256, blake3, bytes, declared_version, provenance, tree })
    }

    /// Fails if what is installed is no longer what was planned.
    pub(crate) fn check_installed(&self, dirs: &Dirs) -> Result<()> {
        let found = hashes(dirs, &self.path, self.tree.is_some(), &self.installed()?)?;
        ensure!(
            found.blake3 == self.blake3,
            "{} has changed since the plan was made (SHA-256 {}, planned {}); make a new plan",
            self.path.display(),
            found.sha256,
            self.sha256
        );
        Ok(())
    }

    pub(super) fn installed(&self) -> Result<Listing> {
        listing(&self.path, self.tree.as_ref())
            .context("the planned binary is gone or was replaced")
    }

    /// How its command line begins in the sandbox.
    pub(crate) fn command(&self, guest: &dyn Guest) -> Vec<String> {
        let Some(tree) = &self.tree else { return vec![guest.facts().program.into()] };
        tree.command.iter().map(|file| format!("{}/{}", places::AGENT, file.display())).collect()
    }
}

/// The file given, or else the agent's command on `PATH`, or the native binary that it stands for.
pub(crate) fn locate(guest: &dyn Guest, given: Option<&Path>) -> Result<PathBuf> {
    let name = guest.kind().name();
    let found = match given {
        Some(path) => path.to_owned(),
        None => programs::find(name).with_context(|| format!("there is no `{name}` on PATH"))?,
    };
    let path =
        fs::canonicalize(&found).with_context(|| format!("cannot find {}", found.display()))?;
    ensure!(path.is_file(), "{} is not a regular file", path.display());
    if given.is_some() && open(&path).is_ok_and(|file| elf_header(&file).is_some()) {
        return Ok(path);
    }
    Ok(guest.binary_behind(&path).and_then(|file| fs::canonicalize(file).ok()).unwrap_or(path))
}

/// `None` for a binary that needs no file beside it.
fn tree_around(guest: &dyn Guest, path: &Path) -> Result<Option<Tree>> {
    let (name, file, facts) = (path.display(), open(path)?, guest.facts());
    let Some(header) = elf_header(&file) else {
        let Some(package) = facts.node_package else {
            bail!(
                "{name} is not a 64-bit Linux ELF file; pass {}'s native binary with --program",
                facts.title
            )
        };
        return node::tree(path, package).map(Some);
    };
    let machine = if ARCH == "aarch64" { 183 } else { 62 };
    ensure!(header[18..] == [machine, 0], "{name} is not built for {ARCH}");
    let mode = file.metadata()?.permissions().mode();
    ensure!(mode & 0o111 != 0, "{name} is not executable; chmod +x it");
    Ok(guest.directory_of(path).and_then(|host| {
        let command = vec![path.strip_prefix(&host).ok()?.into()];
        Some(Tree { parts: vec![Part { host, place: PathBuf::new() }], interpreter: None, command })
    }))
}

fn open(path: &Path) -> Result<File> {
    let name = path.display();
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
        .with_context(|| format!("cannot read {name}"))?;
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "{name} is not a regular file");
    ensure!(metadata.len() <= MAX_BYTES, "{name} is larger than {MAX_BYTES} bytes");
    Ok(file)
}

fn elf_header(file: &File) -> Option<[u8; 20]> {
    let mut header = [0; 20];
    file.read_exact_at(&mut header, 0).ok()?;
    header.starts_with(b"\x7fELF\x02\x01").then_some(header)
}

fn listing(path: &Path, tree: Option<&Tree>) -> Result<Listing> {
    match tree {
        Some(tree) => Listing::of(&tree.parts),
        None => Listing::of(&[Part { host: path.into(), place: Listing::SINGLE.into() }]),
    }
}

fn hashes(dirs: &Dirs, path: &Path, is_tree: bool, listing: &Listing) -> Result<Hashes> {
    let entry = cache::Entry::new(dirs, "hash", &listing.stamp())?;
    if let Some(remembered) = entry.get() {
        return Ok(remembered);
    }
    let hashes = if is_tree {
        let manifest = listing.manifest()?;
        Hashes { sha256: sha256(&manifest), blake3: blake3::hash(manifest.as_bytes()).to_string() }
    } else {
        hash(open(path)?).with_context(|| format!("cannot read {}", path.display()))?
    };
    entry.put(&hashes).map(|()| hashes)
}

fn hash(file: impl Read) -> std::io::Result<Hashes> {
    let (mut sha256, mut blake3) = (Sha256::default(), blake3::Hasher::new());
    file_hash::read_through(file.take(MAX_BYTES + 1), |bytes| {
        sha256.update(bytes);
        blake3.update(bytes);
    })?;
    Ok(Hashes { sha256: hex::encode(sha256.finish()), blake3: blake3.finalize().to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_cached_in_the_first_format_are_the_ones_taken_today() {
        let today = hash(&b"abc"[..]).unwrap();
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/plan/samples/hash-1.json");
        let cached = Hashes::load(&sample).unwrap().unwrap();
        assert_eq!((cached.sha256, cached.blake3), (today.sha256, today.blake3));
    }
}
