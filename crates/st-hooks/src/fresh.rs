//! Hooks for a home that is being made, and is on no disk yet.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use st_core::agent::AgentKind;

use crate::agents::Settings;
use crate::command::St;
use crate::set::Goal;
use crate::source::Source;

/// Installs among `files` the hooks that run `program`. `directory` is where the agent keeps its settings.
pub fn add_to(
    files: &mut BTreeMap<PathBuf, String>,
    agent: AgentKind,
    directory: &Path,
    program: &str,
) -> Result<()> {
    let settings = Settings::of(agent);
    let paths = settings.files.iter().map(|name| directory.join(name));
    let before =
        Vec::from_iter(paths.map(|path| Source { content: files.get(&path).cloned(), path }));
    let st = St { path: program, is_alias: &|_| false };
    let after = settings.editor.edit(st, Goal::Install, &before).map_err(|it| anyhow!("{it}"))?;
    files.extend(after.files.into_iter().filter_map(|file| Some((file.path, file.content?))));
    Ok(())
}
