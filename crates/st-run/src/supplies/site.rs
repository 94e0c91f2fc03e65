//! The owner's home and project, as they are looked at for supplies. No program of either is run.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use st_git::owners_git;
use st_sandbox::{Mount, paths};

/// A larger file of settings counts as empty.
const MAX_SETTINGS_BYTES: u64 = 1 << 20;

pub(super) struct Site {
    pub home: PathBuf,
    /// Of the repository.
    pub top: PathBuf,
    /// What the owner should know of the things that could not be brought.
    pub notes: RefCell<Vec<String>>,
    tracked: String,
    /// The tracked files that say what the project needs, from the top down.
    markers: Vec<PathBuf>,
}

impl Site {
    pub fn of(top: &Path, marker_names: &BTreeSet<&str>) -> Result<Self> {
        let tracked = owners_git(top).args(["ls-files", "-z"]).text()?;
        let is_marker = |path: &&str| {
            path.rsplit('/').next().is_some_and(|name| marker_names.contains(name))
                && !path.contains("node_modules/")
        };
        let at_top = marker_names.iter().copied().filter(|name| top.join(name).is_file());
        let markers = BTreeSet::from_iter(tracked.split('\0').filter(is_marker).chain(at_top));
        let mut markers: Vec<_> = markers.into_iter().map(PathBuf::from).collect();
        markers.sort_by_key(|path| path.components().count());
        let (home, notes) = (st_os::dirs::home()?, RefCell::default());
        Ok(Self { home, top: top.into(), notes, tracked, markers })
    }

    pub fn calls_for(&self, names: &[&str]) -> bool {
        self.markers.iter().any(|path| names.iter().any(|name| path.ends_with(name)))
    }

    /// The top, then each directory that has one of these files. All are relative to the top.
    pub fn directories_with(&self, names: &[&str]) -> Vec<&Path> {
        let marked = self.markers.iter().filter(|path| names.iter().any(|it| path.ends_with(it)));
        let mut dirs = vec![Path::new("")];
        super::add_new(&mut dirs, &Vec::from_iter(marked.filter_map(|path| path.parent())));
        dirs
    }

    /// Whether the project's `dir` is the owner's own doing. What git tracks is the repository's,
    /// and could be a link to anything.
    pub fn has_installed(&self, dir: &Path) -> bool {
        let (path, start) = (self.top.join(dir), format!("\0{}/", dir.display()));
        path.is_dir()
            && fs::canonicalize(&path).is_ok_and(|real| real == path)
            && !(self.tracked.starts_with(&start[1..]) || self.tracked.contains(&start))
    }

    /// The directory that `name` holds, or else `usual` in the home.
    pub fn directory(&self, name: &str, usual: &str) -> PathBuf {
        let chosen = env::var_os(name).map(PathBuf::from).filter(|dir| dir.is_absolute());
        chosen.unwrap_or_else(|| self.home.join(usual))
    }

    pub fn data(&self) -> PathBuf {
        self.directory("XDG_DATA_HOME", ".local/share")
    }

    pub fn cache(&self) -> PathBuf {
        self.directory("XDG_CACHE_HOME", ".cache")
    }

    pub fn config(&self) -> PathBuf {
        self.directory("XDG_CONFIG_HOME", ".config")
    }

    /// Each program of that name on the owner's `PATH`, but for the project's own.
    pub fn on_path(&self, name: &str) -> Vec<PathBuf> {
        let path = env::var_os("PATH").unwrap_or_default();
        let found = st_os::programs::all_on(&path, name);
        found.filter(|file| file.is_absolute() && !file.starts_with(&self.top)).collect()
    }

    /// Whether a sandbox has it anyway.
    pub fn is_system(&self, path: &Path) -> bool {
        fs::canonicalize(path)
            .is_ok_and(|real| real.starts_with("/usr") && !real.starts_with(&self.home))
    }

    /// Shows `path` where it is, since programs remember that. Where the home is behind a link, they
    /// may remember either way to it.
    pub fn mounts_for(&self, path: &Path) -> Vec<Mount> {
        let real_home = fs::canonicalize(&self.home).unwrap_or_else(|_| self.home.clone());
        let by_link = path.strip_prefix(real_home).map(|rest| self.home.join(rest)).ok();
        let places = [path.to_owned()].into_iter().chain(by_link.filter(|other| other != path));
        let places = places.filter(|_| path.exists() && !self.is_system(path));
        places.map(|inside| Mount { host: path.into(), inside }).collect()
    }

    /// As a person would write it.
    pub fn shown(&self, path: &Path) -> String {
        let short = path.strip_prefix(&self.home).map(|rest| Path::new("~").join(rest));
        short.as_deref().unwrap_or(path).display().to_string()
    }

    pub fn note(&self, note: String) {
        super::add_new(&mut self.notes.borrow_mut(), &[note]);
    }
}

/// Empty for anything but a file that can be read.
pub(super) fn text(path: &Path) -> String {
    let bytes = path.is_file().then(|| st_os::files::read_bounded(path, MAX_SETTINGS_BYTES));
    let bytes = bytes.and_then(Result::ok).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()
}

pub(super) fn toml(path: &Path) -> toml_edit::DocumentMut {
    text(path).parse().unwrap_or_default()
}

/// The `name = value` lines of a file, without comments and quotes.
pub(super) fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let pairs = lines.filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.trim(), value.trim().trim_matches(['"', '\''])))
}

pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// In the order of their names.
pub(super) fn children(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    BTreeSet::from_iter(entries.map(|entry| entry.path())).into_iter().collect()
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The owner's variables that choose among the toolchains under `/usr`.
pub(super) fn homes_under_usr() -> impl Iterator<Item = (String, String)> {
    let names = "ANDROID_HOME ANT_HOME DOTNET_ROOT GOROOT GRADLE_HOME JAVA_HOME M2_HOME MAVEN_HOME \
        RUSTUP_HOME";
    let home = st_os::dirs::home().and_then(|home| Ok(fs::canonicalize(home)?)).ok();
    names.split(' ').filter_map(move |name| {
        let dir = fs::canonicalize(variable(name)?).ok()?;
        let is_own = home.as_ref().is_some_and(|home| dir.starts_with(home));
        (dir.starts_with("/usr") && !is_own).then(|| (name.into(), dir.display().to_string()))
    })
}

/// The owner's own entries of `PATH` under `/usr`: those before `/usr/bin`, and those after it.
pub(super) fn search_under_usr() -> (Vec<PathBuf>, Vec<PathBuf>) {
    let dirs = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let home = st_os::dirs::home().unwrap_or_default();
    let is_new = |dir: &&PathBuf| {
        let is_usual = paths::SEARCH.split(':').any(|usual| Path::new(usual) == *dir);
        dir.starts_with("/usr") && !dir.starts_with(&home) && !is_usual && dir.is_dir()
    };
    let at = dirs.iter().position(|dir| dir == Path::new("/usr/bin")).unwrap_or(dirs.len());
    let new_in = |dirs: &[PathBuf]| dirs.iter().filter(is_new).cloned().collect();
    (new_in(&dirs[..at]), new_in(&dirs[at..]))
}
