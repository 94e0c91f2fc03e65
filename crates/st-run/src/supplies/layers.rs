//! A directory of the owner's that the run can change, while the owner's stays as it is.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::process::{getegid, geteuid};
use serde::{Deserialize, Serialize};
use st_os::subprocess::Subprocess;
use st_sandbox::{Bind, Mount, Runtime, Spec};

use super::relocate::Move;
use crate::places;
use crate::repo::RunClone;
use crate::store::RunDir;

/// bubblewrap takes 9,000 arguments, and each of these is six.
const MAX_MOUNTS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub host: PathBuf,
    /// Where it is relative, each clone has one of its own there.
    pub inside: PathBuf,
    /// The run gets a copy, because it cannot have an overlay.
    pub is_copy: bool,
}

impl Layer {
    pub(super) fn new(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { host: host.into(), inside: inside.into(), is_copy: false }
    }

    pub fn is_in_clones(&self) -> bool {
        self.inside.is_relative()
    }
}

/// Checks the layers of a new plan, decides how each is made, and has the clones ignore them.
pub(crate) fn plan(
    layers: &mut [Layer],
    run: &RunDir,
    sandbox: &Spec,
    clones: &[RunClone],
) -> Result<()> {
    if layers.is_empty() {
        return Ok(());
    }
    let patterns = in_clones(layers);
    ensure!(
        patterns.len() * clones.len() <= MAX_MOUNTS,
        "{} directories of dependencies in each of {} clones are more than {MAX_MOUNTS} mounts; \
         lower --workers, or install them with --setup",
        patterns.len(),
        clones.len()
    );
    for layer in layers.iter_mut().filter(|layer| !layer.is_in_clones()) {
        let mount = Mount { host: layer.host.clone(), inside: layer.inside.clone() };
        layer.host = mount.checked(run.dirs(), &[places::PROJECT, places::WORKERS])?.host;
    }
    let hosts: Vec<_> = layers.iter().map(|layer| layer.host.clone()).collect();
    let has_overlays = sandbox.runtime == Runtime::Bwrap
        && st_sandbox::try_overlays(&sandbox.program, &hosts, run.path()).is_ok();
    // An overlay cannot change a file whose owner the sandbox does not know.
    let is_own =
        |it: fs::Metadata| (it.uid(), it.gid()) == (geteuid().as_raw(), getegid().as_raw());
    for layer in layers {
        layer.is_copy = !(has_overlays && layer.host.metadata().is_ok_and(is_own));
    }
    let lines: String = patterns.iter().map(|pattern| format!("{pattern}\n")).collect();
    for git_dir in clones.iter().map(|clone| clone.path.join(".git")).chain([run.vault()]) {
        fs::create_dir_all(git_dir.join("info"))?;
        fs::write(git_dir.join("info/exclude"), &lines)?;
    }
    Ok(())
}

/// The layers that each clone has, as patterns for git.
pub(crate) fn in_clones(layers: &[Layer]) -> Vec<String> {
    let literal = |character: char| match character {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{character}"),
        _ => character.into(),
    };
    let paths = layers.iter().filter(|layer| layer.is_in_clones()).map(|it| it.inside.display());
    paths.map(|path| format!("/{path}").chars().map(literal).collect()).collect()
}

/// Makes each layer at its first use. No sandbox of the run may be running.
pub(crate) fn binds(
    layers: &[Layer],
    run: &RunDir,
    repository: &Path,
    clones: &[RunClone],
) -> Result<Vec<Bind>> {
    let mut binds = Vec::new();
    for (number, layer) in layers.iter().enumerate() {
        for clone in clones.iter().take(if layer.is_in_clones() { clones.len() } else { 1 }) {
            // The run has put something else there, or the owner has deleted theirs.
            if (layer.is_in_clones() && !is_free(&clone.path, &layer.inside))
                || (!layer.is_copy && !layer.host.is_dir())
            {
                continue;
            }
            let dir = run.mount().join(format!("layers/{number}-{}", clone.name));
            if !dir.exists() {
                let moved = Move { from: repository, to: Path::new(&clone.inside), layers };
                make(layer, &dir, &moved)
                    .with_context(|| format!("cannot bring {}", layer.host.display()))?;
            }
            let inside = Path::new(&clone.inside).join(&layer.inside);
            let beneath = (!layer.is_copy).then(|| layer.host.clone());
            binds.push(Bind { beneath, ..Bind::writable(dir, inside) });
        }
    }
    Ok(binds)
}

/// Whether `path` under `dir` is a directory or could be made one, by no link. A runtime would
/// follow a link while it still sees the host's files.
pub(crate) fn is_free(dir: &Path, path: &Path) -> bool {
    let mut places = path.ancestors().map(|part| dir.join(part).symlink_metadata());
    places.all(|place| match place {
        Ok(found) => found.is_dir(),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    })
}

fn make(layer: &Layer, dir: &Path, moved: &Move) -> Result<()> {
    let unfinished = dir.with_extension("new");
    Subprocess::new("rm").args(["-rf", "--"]).arg(&unfinished).text()?;
    fs::create_dir_all(&unfinished)?;
    if layer.is_copy {
        let copy = ["-R", "--no-dereference", "--preserve=mode,timestamps", "--reflink=auto", "--"];
        Subprocess::new("cp").args(copy).arg(layer.host.join(".")).arg(&unfinished).text()?;
    }
    moved.rewrite(&layer.host, &unfinished)?;
    fs::create_dir_all(Bind::work_directory(dir))?;
    Ok(fs::rename(unfinished, dir)?)
}
