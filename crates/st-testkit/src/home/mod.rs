//! A temporary home in which `st` and the agents run, cut off from the developer's own.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use st_core::listing::Listing;
use tempfile::TempDir;

#[cfg(unix)]
pub(crate) use self::system::SYSTEM_PATH;
pub use self::system::st_binary;
use crate::Ran;

/// Dropping it ends every process that was started in it. It then fails the test if a process of st
/// recorded a failure that the test has not taken.
pub struct Home {
    root: TempDir,
    env: Mutex<BTreeMap<OsString, OsString>>,
    st: Mutex<PathBuf>,
}

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}

impl Home {
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Where commands start.
    pub fn project(&self) -> PathBuf {
        self.path().join("project")
    }

    /// Sets a variable for every later command.
    pub fn set_env(&self, name: &str, value: impl AsRef<OsStr>) {
        self.env.lock().unwrap().insert(name.into(), value.as_ref().into());
    }

    pub fn env(&self) -> BTreeMap<OsString, OsString> {
        self.env.lock().unwrap().clone()
    }

    /// Writes a file, relative to `HOME`, and any directory above it.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Reads a file, relative to `HOME`.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path().join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// `program`, found on this home's `PATH`, with this home's environment and no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.needs_program(program.as_ref());
        let mut command = Command::new(program);
        command.env_clear().envs(self.env()).current_dir(self.project());
        command
    }

    #[track_caller]
    pub fn st(&self, args: &[&str]) -> Ran {
        self.st_with_input(args, b"")
    }

    #[track_caller]
    pub fn st_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let st = self.st.lock().unwrap().clone();
        Ran::from(self.command(st).args(args), input.as_ref())
    }

    /// `st ls --json`.
    #[track_caller]
    pub fn listing(&self) -> Listing {
        serde_json::from_value(self.st(&["ls", "--json"]).json()).unwrap()
    }

    /// Lists until `find` gives something.
    #[track_caller]
    pub fn wait_listing<T>(&self, what: &str, mut find: impl FnMut(&Listing) -> Option<T>) -> T {
        crate::wait_for(what, || {
            let listing = self.listing();
            find(&listing).ok_or_else(|| serde_json::to_string_pretty(&listing).unwrap())
        })
    }

    pub fn daemon_log(&self) -> String {
        fs::read_to_string(self.dirs().daemon_log()).unwrap_or_default()
    }
}

/// A panic in a server's task ends that task alone, so a test could otherwise pass over it.
pub fn assert_no_panic(log: &str) {
    assert!(std::thread::panicking() || !log.contains("panicked"), "st panicked:\n{log}");
}
