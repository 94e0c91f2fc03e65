//! A home on Linux or macOS: `home/` (with `project/`), `st/`, `bin/` and `tmp/`.
//!
//! To find the processes that were started in it, the test process adopts their orphans, which then
//! stay zombies: ask `st_os::process::is_alive`, not `kill -0`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use rustix::process::{Pid, Signal};
use st_os::dirs::Dirs;
use st_os::failures::{self, Failure, Kind};
use st_os::process;

use super::Home;
use crate::{Pty, Ran, needs, sys};

#[cfg(target_os = "linux")]
pub(crate) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
#[cfg(target_os = "macos")]
pub(crate) const SYSTEM_PATH: &str =
    "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// How much of the daemon's log a failed test prints.
const LOG_LINES: usize = 60;

/// The `st` under test: `ST_TEST_BINARY`, or the one that cargo built beside this program.
pub fn st_binary() -> PathBuf {
    let beside = || {
        let this = std::env::current_exe().ok()?;
        this.ancestors().skip(1).take(2).map(|dir| dir.join("st")).find(|st| st.is_file())
    };
    let chosen = std::env::var_os("ST_TEST_BINARY").map(PathBuf::from);
    chosen.or_else(beside).expect("st is not built; run `cargo build --workspace`")
}

impl Home {
    pub fn new() -> Self {
        sys::adopt_orphans();
        let temporary = std::env::temp_dir().canonicalize().unwrap();
        let root = tempfile::Builder::new().prefix("st-test-").tempdir_in(temporary).unwrap();
        let home = Self { root, env: Mutex::default(), st: Mutex::new(st_binary()) };
        for dir in [home.project(), home.bin(), home.root().join("tmp")] {
            fs::create_dir_all(dir).unwrap();
        }
        symlink(st_binary(), home.bin().join("st")).unwrap();
        home.set_env("HOME", home.path());
        home.set_env("ST_HOME", home.dirs().state);
        home.set_env("TMPDIR", home.root().join("tmp"));
        home.set_env("PATH", format!("{}:{SYSTEM_PATH}", home.bin().display()));
        // A terminal that a device starts, or that is restored, has the PATH of a login.
        home.write(".profile", format!("export PATH='{}':{SYSTEM_PATH}\n", home.bin().display()));
        home.set_env("SHELL", "/bin/bash");
        home.set_env("TERM", "xterm-256color");
        home.set_env("LANG", "C.UTF-8");
        home
    }

    /// `HOME`.
    pub fn path(&self) -> PathBuf {
        self.root().join("home")
    }

    /// First on `PATH`; holds a link to `st`, and the agents that were added.
    pub fn bin(&self) -> PathBuf {
        self.root().join("bin")
    }

    pub fn dirs(&self) -> Dirs {
        Dirs::under(self.root().join("st"))
    }

    /// Puts a `/bin/sh` script on `PATH`.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.write(self.bin().join(name), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// A test cannot run without a program that it starts by name.
    pub(crate) fn needs_program(&self, name: &OsStr) {
        let path = self.env().remove(OsStr::new("PATH")).unwrap_or_default();
        if let Some(name) = name.to_str().filter(|name| !name.contains('/'))
            && needs::find(name, path).is_none()
        {
            needs::programs(&[name]);
        }
    }

    /// Puts a copy of `st` on `PATH` in place of the one there, as an upgrade does. This home's
    /// commands run it from now on.
    pub fn install_st(&self, st: &Path) {
        let new = self.bin().join("st.new");
        // A copy made by this process could be open in another test's child, and so not runnable.
        Ran::from(Command::new("cp").arg(st).arg(&new), b"").ok();
        fs::rename(new, self.bin().join("st")).unwrap();
        *self.st.lock().unwrap() = self.bin().join("st");
    }

    /// Runs a command line in a window of the test's own, 100 by 30.
    #[track_caller]
    pub fn pty(&self, command: &[&str]) -> Pty {
        let mut program = self.command(command[0]);
        program.args(&command[1..]);
        Pty::spawn(program, 100, 30)
    }

    /// The failures recorded so far, which the test thereby expects.
    pub fn take_failures(&self) -> Vec<Failure> {
        let recorded = failures::read(&self.dirs());
        failures::clear(&self.dirs()).unwrap();
        recorded
    }

    /// Kills this process's descendants that run in this home. Says whether there were any.
    fn kill_processes(&self) -> bool {
        let doomed: Vec<_> = sys::started_under(self.root())
            .into_iter()
            .filter_map(process::inspect)
            .flat_map(|child| process::tree(child.id))
            .collect();
        for id in doomed.iter().map(|found| found.id).filter(|&id| process::is_alive(id)) {
            let pid = Pid::from_raw(id.pid as i32).unwrap();
            let _ = rustix::process::kill_process(pid, Signal::KILL);
        }
        let gone = || doomed.iter().all(|found| !process::is_alive(found.id));
        let start = std::time::Instant::now();
        while !gone() && start.elapsed() < crate::wait::deadline() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        !doomed.is_empty() && gone()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let log = self.daemon_log();
        if std::thread::panicking() {
            let lines: Vec<_> = log.lines().collect();
            eprintln!("daemon log:\n{}", lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"));
        }
        let mut unexpected = failures::read(&self.dirs());
        // Tests kill processes on purpose.
        unexpected.retain(|failure| failure.kind != Kind::Vanished);
        // A process may fork while its tree is being read.
        while self.kill_processes() {}
        if std::thread::panicking() {
            unexpected.iter().for_each(|failure| eprintln!("{failure:?}"));
        } else {
            assert!(unexpected.is_empty(), "st recorded a failure: {unexpected:#?}");
        }
    }
}
