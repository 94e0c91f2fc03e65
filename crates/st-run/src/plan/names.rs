//! Runs by name.

use anyhow::{Result, bail, ensure};
use st_core::text::one_line;
use st_os::dirs::Dirs;
use st_term::record::{Record, check_name};

use super::Plan;
use crate::store::RunDir;

/// A name that is made from a prompt has no more of it than this.
const WORDS: usize = 4;
const MAX_CHARS: usize = 32;

/// The run with this id or name.
pub fn find(dirs: &Dirs, wanted: &str) -> Result<RunDir> {
    RunDir::open(dirs, wanted).or_else(|unknown| {
        let mut named = all(dirs);
        named.retain(|(_, name)| name.as_deref() == Some(wanted));
        if named.len() > 1 {
            let ids: Vec<_> = named.iter().map(|(run, _)| run.id()).collect();
            bail!("{} could be any of {}; give the run's id", one_line(wanted), ids.join(", "));
        }
        named.pop().map(|(run, _)| run).ok_or(unknown)
    })
}

/// The name given, or else a free one from the prompt's first words.
pub(super) fn choose(
    dirs: &Dirs,
    given: Option<&str>,
    prompt: Option<&str>,
) -> Result<Option<String>> {
    if given.or(prompt).is_none() {
        return Ok(None);
    }
    let (runs, terminals) = (all(dirs), Record::live(dirs));
    let check = |name: &str| {
        let has_it =
            |it: &&(RunDir, Option<String>)| it.0.id() == name || it.1.as_deref() == Some(name);
        if let Some((other, _)) = runs.iter().find(has_it) {
            bail!(
                "a run is already called {name}; choose another name, or remove it with st run rm {}",
                other.id()
            );
        }
        ensure!(!name.starts_with('-'), "a run's name cannot start with a hyphen");
        check_name(name, &terminals)
    };
    if let Some(name) = given {
        return check(name).map(|()| Some(name.into()));
    }
    let lower = prompt.unwrap_or_default().to_lowercase();
    let words = lower.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem: String =
        Vec::from_iter(words.take(WORDS)).join("-").chars().take(MAX_CHARS).collect();
    let stem = stem.trim_end_matches('-');
    let numbered = (2..runs.len() + terminals.len() + 3).map(|number| format!("{stem}-{number}"));
    Ok([stem.to_owned()].into_iter().chain(numbered).find(|name| check(name).is_ok()))
}

fn all(dirs: &Dirs) -> Vec<(RunDir, Option<String>)> {
    let named = |run: RunDir| {
        let name = Plan::of(&run).ok().and_then(|plan| plan.name);
        (run, name)
    };
    RunDir::all(dirs).into_iter().map(named).collect()
}
