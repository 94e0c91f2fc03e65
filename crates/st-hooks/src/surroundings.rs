//! The home directory, the variables and the executable that say where things are.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Surroundings {
    pub home: PathBuf,
    pub variables: HashMap<OsString, OsString>,
    /// The running `st`.
    pub executable: PathBuf,
}

impl Surroundings {
    pub fn current() -> Result<Self> {
        Ok(Self {
            home: st_os::dirs::home()?.components().collect(),
            variables: st_os::process::own_variables().collect(),
            executable: st_os::spawn::own_executable()
                .context("cannot find st's own executable")?,
        })
    }

    fn expand(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| path.into(), |rest| self.home.join(rest))
    }

    /// The directory that a variable names.
    pub(crate) fn named_directory(&self, variable: &str) -> Option<PathBuf> {
        let value = self.variables.get(OsStr::new(variable)).filter(|value| !value.is_empty())?;
        std::path::absolute(self.expand(Path::new(value))).ok()
    }

    /// The directory that a variable names, or else `usual` in the home directory.
    pub(crate) fn directory(&self, variable: &str, usual: &str) -> PathBuf {
        self.named_directory(variable).unwrap_or_else(|| self.home.join(usual))
    }

    /// What a shell would run for `program`. A relative `PATH` entry means nothing to an agent
    /// that runs somewhere else.
    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        self.find_all(program).into_iter().next()
    }

    pub(crate) fn find_all(&self, program: &str) -> Vec<PathBuf> {
        let path = self.variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        let name = self.expand(Path::new(program));
        if program.contains(std::path::is_separator) && name.is_relative() {
            return Vec::new();
        }
        st_os::programs::all_on(&path, name).filter(|found| found.is_absolute()).collect()
    }

    pub(crate) fn is_this_st(&self, path: &Path) -> bool {
        st_os::files::canonical(path)
            .is_ok_and(|path| st_os::files::canonical(&self.executable).is_ok_and(|it| it == path))
    }

    /// The name for a service to run. The one on `PATH` is often a symlink that outlives upgrades.
    pub fn st(&self) -> PathBuf {
        self.find("st").filter(|st| self.is_this_st(st)).unwrap_or_else(|| self.executable.clone())
    }
}
