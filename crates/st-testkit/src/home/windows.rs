//! A temporary home on Windows, whose path has a space and a letter outside ASCII.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use st_os::dirs::Dirs;
use st_os::failures::{self, Kind};
use st_os::signal::Signal;
use st_os::{job, process};

use super::Home;

/// Without these, Windows' own programs and libraries do not work.
const FROM_THE_SYSTEM: [&str; 7] =
    ["ComSpec", "PATHEXT", "SystemDrive", "SystemRoot", "TEMP", "TMP", "windir"];

/// The `st` under test: `ST_TEST_BINARY`, or the one that cargo built.
pub fn st_binary() -> PathBuf {
    let built = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("st.exe");
    std::env::var_os("ST_TEST_BINARY").map_or_else(built, PathBuf::from)
}

impl Home {
    pub fn new() -> Self {
        let temporary = st_os::files::canonical(std::env::temp_dir()).unwrap();
        let root = tempfile::Builder::new().prefix("st-test-").tempdir_in(temporary).unwrap();
        let known =
            FROM_THE_SYSTEM.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        let home = Self { root, env: Mutex::new(known.collect()), st: Mutex::default() };
        [home.project(), home.bin()].iter().for_each(|dir| fs::create_dir_all(dir).unwrap());
        fs::copy(st_binary(), home.bin().join("st.exe")).unwrap();
        *home.st.lock().unwrap() = home.bin().join("st.exe");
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

    /// `USERPROFILE`.
    pub fn path(&self) -> PathBuf {
        self.root().join("Zoë Smith")
    }

    /// First on `PATH`, with a copy of `st.exe`.
    pub fn bin(&self) -> PathBuf {
        self.path().join("bin")
    }

    pub fn dirs(&self) -> Dirs {
        Dirs::under(self.path().join("st"))
    }

    /// Every program that these tests start by name comes with Windows or is put in `bin`.
    pub(crate) fn needs_program(&self, _name: &OsStr) {}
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
            return eprintln!("daemon log:\n{}\n{recorded:#?}", self.daemon_log());
        }
        crate::wait_until("its processes to end", || {
            !doomed.iter().any(|it| process::is_alive(it.id))
        });
        assert!(recorded.is_empty(), "st recorded a failure: {recorded:#?}");
    }
}
