//! Covering the settings that a repository has for an agent which cannot be told to pass them over.
//!
//! They stay as they are in the clone. Only the sandbox that the agent runs in sees a blank there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use st_sandbox::Bind;

use crate::repo::RunClone;
use crate::store::RunDir;

/// In the run's directory. Every file that is covered is JSON.
pub(crate) const BLANK_FILE: (&str, &str) = ("etc/blank.json", "{}\n");

/// Keeps the agent's git from taking the blanks for changes. The clone must be new.
pub(crate) fn overlook(clone: &RunClone, names: &[String]) -> Result<()> {
    st_git::clone::overlook(&clone.path, &present(clone, names)?)
}

pub(crate) fn binds(run: &RunDir, clone: &RunClone, names: &[String]) -> Result<Vec<Bind>> {
    let cover = |path: PathBuf| {
        let mut blank = run.path().join(BLANK_FILE.0);
        if clone.path.join(&path).is_dir() {
            blank.set_extension("");
            fs::create_dir_all(&blank)?;
        }
        Ok(Bind::read_only(blank, Path::new(&clone.inside).join(path)))
    };
    let present = present(clone, names).with_context(|| format!("in {}", clone.path.display()));
    present?.into_iter().map(cover).collect()
}

/// Where those that exist really are, from the top of the clone. None lies within another.
fn present(clone: &RunClone, names: &[String]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for name in names.iter().filter(|name| clone.path.join(name).symlink_metadata().is_ok()) {
        let top = fs::canonicalize(&clone.path)?;
        let real = fs::canonicalize(top.join(name)).ok();
        let within = real.as_deref().and_then(|real| real.strip_prefix(&top).ok());
        let within = within.filter(|path| *path != Path::new("") && !path.starts_with(".git"));
        found.push(within.map(Path::to_owned).with_context(|| {
            format!(
                "the project's {name} is a link to something that is not among its files, so st \
                 cannot hide it from the agent; remove that link"
            )
        })?);
    }
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(found)
}
