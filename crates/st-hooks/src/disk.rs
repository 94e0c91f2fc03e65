//! Reading people's files, and making copies that can stand in for them.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use st_os::{files, permissions};

use crate::source::{Fault, Source};

/// A larger settings file is refused.
const MAX_MEBIBYTES: u64 = 4;
/// A longer chain of symlinks is taken for a loop.
const MAX_LINKS: usize = 40;

pub fn read(path: &Path) -> Result<Source, Fault> {
    // Opening a pipe would wait for ever.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Fault::new(path, "it is not a regular file"));
    }
    match files::read_bounded(path, MAX_MEBIBYTES << 20) {
        Ok(bytes) => Source::decode(path, bytes),
        Err(error) => match error.kind() {
            ErrorKind::NotFound => Ok(Source { path: path.into(), content: None }),
            ErrorKind::FileTooLarge => {
                Err(Fault::new(path, format!("it is over the limit of {MAX_MEBIBYTES} MiB")))
            }
            _ => Err(Fault::new(path, format!("cannot read it: {error}"))),
        },
    }
}

/// `path` with the symlinks resolved in as much of it as exists.
pub fn resolve_existing(path: &Path) -> PathBuf {
    match (st_os::files::canonical(path), path.parent(), path.file_name()) {
        (Ok(resolved), ..) => resolved,
        (_, Some(parent), Some(name)) => resolve_existing(parent).join(name),
        _ => path.into(),
    }
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The file that a write to `path` must replace, if it can be replaced without loss.
pub fn writable_target(path: &Path) -> Result<PathBuf, Fault> {
    let follow = |link: &PathBuf| Some(parent(link).join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS);
    let target = chain.last().unwrap_or_else(|| path.into());
    let linked = target != path;
    let target = resolve_existing(&target);
    let refuse = |problem: &str| {
        let subject =
            if linked { format!("it links to {}, which", target.display()) } else { "it".into() };
        Err(Fault::new(path, format!("{subject} {problem}")))
    };
    let denied = |path: &Path| !permissions::may_write(path);
    match fs::metadata(&target) {
        // Root could write it anyway, but the mode is what its owner asked for.
        Ok(file) if file.permissions().readonly() || denied(&target) => refuse("is read-only"),
        Ok(_) if files::link_count_at(&target).is_ok_and(|names| names > 1) => {
            refuse("has a hard link that a new version would break")
        }
        Err(_) if linked && !parent(&target).is_dir() => refuse("is in no existing directory"),
        _ if target.ancestors().skip(1).find(|it| it.exists()).is_some_and(denied) => {
            refuse("is in a read-only directory")
        }
        _ => Ok(target),
    }
}

/// Writes a new file with the owner, mode and extended attributes of `model`, if that exists.
/// Otherwise it is private, since agents keep keys in these files.
pub fn write_like(model: &Path, path: &Path, content: &str) -> io::Result<()> {
    let mut file = files::create_new_private(path)?;
    file.write_all(content.as_bytes())?;
    match files::open(model) {
        Ok(model) => permissions::copy(&model, &file)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    file.sync_all()
}
