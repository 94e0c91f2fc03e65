//! Suggesting where to start a terminal.

use std::fs;
use std::path::{Path, PathBuf};

use st_core::listing::Listing;

/// More suggestions are left out, and a larger directory is read only this far.
const MAX_SUGGESTIONS: usize = 50;
const MAX_ENTRIES: usize = 20_000;

/// `~` and relative paths are taken from `home`. A phone's keyboard adds a space after a word, so
/// spaces at either end count only if the directory really has them.
pub fn resolve(path: &str, home: &Path) -> PathBuf {
    let from_home = |path: &str| {
        let below = path.strip_prefix('~').and_then(|it| it.strip_prefix(std::path::is_separator));
        home.join(if path == "~" { "" } else { below.unwrap_or(path) })
    };
    let exact = from_home(path);
    if path == path.trim() || exact.is_dir() { exact } else { from_home(path.trim()) }
}

/// Reads the file system, so it may block.
pub fn suggest(prefix: &str, home: &Path, listing: &Listing) -> Vec<String> {
    let mut found = if prefix.is_empty() { in_use(home, listing) } else { complete(prefix, home) };
    if found.is_empty() && prefix != prefix.trim() {
        found = complete(prefix.trim(), home);
    }
    found.retain(|path| path.is_dir());
    let text = found.into_iter().filter_map(|path| path.into_os_string().into_string().ok());
    text.take(MAX_SUGGESTIONS).collect()
}

fn in_use(home: &Path, listing: &Listing) -> Vec<PathBuf> {
    let mut terminals: Vec<_> = listing.terminals.iter().collect();
    terminals.sort_by_key(|terminal| std::cmp::Reverse(terminal.started));
    let elsewhere = listing.elsewhere.iter().filter_map(|agent| agent.cwd.as_ref());
    let mut paths = Vec::new();
    let all = terminals.iter().map(|terminal| &terminal.cwd).chain(elsewhere).map(PathBuf::from);
    for path in all.chain([home.into()]) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

fn complete(prefix: &str, home: &Path) -> Vec<PathBuf> {
    let prefix = if prefix == "~" { "~/" } else { prefix };
    let (parent, start) =
        prefix.split_at(prefix.rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
    let start = start.to_lowercase();
    let entries = fs::read_dir(resolve(parent, home)).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .take(MAX_ENTRIES)
        .map(|entry| (entry.file_name().to_string_lossy().to_lowercase(), entry.path()))
        .filter(|(name, _)| {
            name.starts_with(&start) && !(start.is_empty() && name.starts_with('.'))
        })
        .collect();
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_space_is_ignored_and_a_real_one_is_not() {
        let home = tempfile::tempdir().unwrap();
        let [api, odd, notes] = ["api", "odd ", "my notes"].map(|name| home.path().join(name));
        for directory in [&api, &odd, &notes, &home.path().join("myths")] {
            fs::create_dir(directory).unwrap();
        }
        assert_eq!(resolve(" ~/api ", home.path()), api);
        assert_eq!(resolve("~/odd ", home.path()), odd);
        let suggested = |prefix| suggest(prefix, home.path(), &Listing::default());
        assert_eq!(suggested("~/ap "), [api.to_str().unwrap()]);
        assert_eq!(suggested("~/my "), [notes.to_str().unwrap()]);
    }
}
