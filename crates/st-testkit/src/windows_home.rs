//! A temporary home on Windows, whose path has a space and a letter outside ASCII.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use st_core::listing::Listing;
use st_os::dirs::Dirs;
use st_os::failures::{self, Kind};
use st_os::signal::Signal;
use st_os::{job, process};
use tempfile::TempDir;

use crate::Ran;

/// Without these, Windows' own programs and libraries do not work.
const FROM_THE_SYSTEM: [&str; 7] =
    ["ComSpec", "PATHEXT", "SystemDrive", "SystemRoot", "TEMP", "TMP", "windir"];

/// Dropping it ends every process that was started in it, and fails the test if one of st's recorded
/// a failure.
pub struct Home {
    root: TempDir,
    env: Mutex<BTreeMap<OsString, OsString>>,
}

/// The `st` under test: `ST_TEST_BINARY`, or the one that cargo built.
pub fn st_binary() -> PathBuf {
    let built = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("st.exe");
    std::env::var_os("ST_TEST_BINARY").map_or_else(built, PathBuf::from)
}

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}

impl Home {
    pub fn new() -> Self {
        let temporary = st_os::files::canonical(std::env::temp_dir()).unwrap();
        let root = tempfile::Builder::new().prefix("st-test-").tempdir_in(temporary).unwrap();
        let known =
            FROM_THE_SYSTEM.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        let home = Self { root, env: Mutex::new(known.collect()) };
        [home.project(), home.bin()].iter().for_each(|dir| fs::create_dir_all(dir).unwrap());
        fs::copy(st_binary(), home.bin().join("st.exe")).unwrap();
        let powershell = st_os::user::windows_powershell();
        let git = st_os::programs::find("git");
        let others = [Some(&powershell), git.as_ref()]
            .into_iter()
            .flatten()
            .map(|it| it.parent().unwrap().into());
        let path = [home.bin(), st_os::user::system_program("")].into_iter().chain(others);
        home.set_env("Path", std::env::join_paths(path).unwrap());
        home.set_env("USERPROFILE", home.path());
        home.set_env("ST_HOME", home.dirs().state);
        home
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// `USERPROFILE`.
    pub fn path(&self) -> PathBuf {
        self.root().join("Zoë Smith")
    }

    /// Where commands start.
    pub fn project(&self) -> PathBuf {
        self.path().join("project")
    }

    /// First on `PATH`, with a copy of `st.exe`.
    pub fn bin(&self) -> PathBuf {
        self.path().join("bin")
    }

    pub fn dirs(&self) -> Dirs {
        Dirs::under(self.path().join("st"))
    }

    /// Sets a variable for every later command.
    pub fn set_env(&self, name: &str, value: impl AsRef<OsStr>) {
        self.env.lock().unwrap().insert(name.into(), value.as_ref().into());
    }

    /// Writes a file, relative to the home, and any directory above it.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    /// `program`, with this home's environment and no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&*self.env.lock().unwrap()).current_dir(self.project());
        command
    }

    /// Every program that these tests start by name comes with Windows or is put in `bin`.
    pub(crate) fn needs_program(&self, _name: &OsStr) {}

    #[track_caller]
    pub fn st(&self, args: &[&str]) -> Ran {
        Ran::from(self.command(self.bin().join("st.exe")).args(args), b"")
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
            find(&listing).ok_or_else(|| format!("{listing:#?}"))
        })
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let mut recorded = failures::read(&self.dirs());
        // Tests kill processes on purpose.
        recorded.retain(|failure| failure.kind != Kind::Vanished);
        let mark = format!("ST_HOME={}", self.dirs().state.display());
        let own = job::all_pids().into_iter().filter(|pid| job::was_started_with(*pid, &mark));
        let doomed = Vec::from_iter(own.filter_map(process::inspect));
        doomed.iter().for_each(|found| process::signal(found.id, Signal::KILL));
        if std::thread::panicking() {
            let log = fs::read_to_string(self.dirs().daemon_log()).unwrap_or_default();
            return eprintln!("daemon log:\n{log}\n{recorded:#?}");
        }
        crate::wait_until("its processes to end", || {
            !doomed.iter().any(|it| process::is_alive(it.id))
        });
        assert!(recorded.is_empty(), "st recorded a failure: {recorded:#?}");
    }
}
