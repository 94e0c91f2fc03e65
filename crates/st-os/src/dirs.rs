//! Where st keeps its own files.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use st_core::ids::TerminalId;

use crate::permissions;

#[derive(Clone, Debug)]
pub struct Dirs {
    /// Settings, devices, runs and logs.
    pub state: PathBuf,
    /// Sockets, and files that mean nothing after a reboot.
    pub runtime: PathBuf,
}

impl Dirs {
    /// Finds the directories and creates nothing.
    ///
    /// Sockets stay out of `XDG_RUNTIME_DIR` and `/tmp`: the first is removed at logout and the
    /// second is swept, while terminals outlive both.
    pub fn locate() -> Result<Self> {
        let state = match env::var_os("ST_HOME").filter(|home| !home.is_empty()) {
            Some(home) => std::path::absolute(home).context("cannot resolve ST_HOME")?,
            None => crate::sys::kernel::state_directory(&home()?),
        };
        Ok(Self::under(state))
    }

    pub fn under(state: PathBuf) -> Self {
        Self { runtime: state.join("live"), state }
    }

    /// Finds the directories and makes sure that they exist and are private.
    pub fn open() -> Result<Self> {
        let dirs = Self::locate()?;
        dirs.create()?;
        Ok(dirs)
    }

    pub fn create(&self) -> Result<()> {
        [&self.state, &self.runtime, &self.terminals()]
            .into_iter()
            .try_for_each(|dir| create_private(dir))
    }

    pub fn control_socket(&self) -> PathBuf {
        self.runtime.join("agent.sock")
    }

    pub fn hook_socket(&self) -> PathBuf {
        self.runtime.join("hook.sock")
    }

    /// Hook events, until the daemon has stored what they mean.
    pub fn hook_spool(&self) -> PathBuf {
        self.runtime.join("hook.spool")
    }

    pub fn terminals(&self) -> PathBuf {
        self.runtime.join("terminals")
    }

    pub fn terminal_socket(&self, id: &TerminalId) -> PathBuf {
        self.terminals().join(format!("{id}.sock"))
    }

    /// On Windows, the copies of st that holders and gates run.
    pub fn programs(&self) -> PathBuf {
        self.runtime.join("programs")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.state.join("agent.log")
    }
}

/// Where the settings that the user writes are.
pub fn config() -> Result<PathBuf> {
    if env::var_os("ST_HOME").is_some_and(|home| !home.is_empty()) {
        return Ok(Dirs::locate()?.state);
    }
    let chosen = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Ok(chosen.map_or_else(|| home().map(|home| home.join(".config")), Ok)?.join("st"))
}

/// Where a program keeps its settings for the whole machine.
pub fn system_directory(linux: &str, macos: &str, windows: &str) -> PathBuf {
    match std::env::consts::OS {
        "macos" => Path::new("/Library/Application Support").join(macos),
        "windows" => Path::new(r"C:\").join(windows),
        _ => Path::new("/etc").join(linux),
    }
}

/// The variable that names the user's home directory.
pub const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

/// The variables that decide where the state directory is.
pub const STATE_VARIABLES: [&str; 3] =
    ["ST_HOME", if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_STATE_HOME" }, HOME_VARIABLE];

/// The user's home directory.
pub fn home() -> Result<PathBuf> {
    env::home_dir().filter(|home| home.is_absolute()).with_context(|| {
        format!("cannot find your home directory; set {HOME_VARIABLE} to an absolute path")
    })
}

/// Makes `dir` exist, belong to this user and be closed to everyone else.
pub fn create_private(dir: &Path) -> Result<()> {
    let problem = || format!("cannot use the directory {}", dir.display());
    let metadata = match fs::metadata(dir) {
        Ok(metadata) => metadata,
        Err(_) => {
            permissions::create_private_dirs(dir).with_context(problem)?;
            fs::metadata(dir).with_context(problem)?
        }
    };
    if !metadata.is_dir() {
        bail!("{}: it is a file; move it away or set ST_HOME", problem());
    }
    if !permissions::is_own(dir, &metadata) {
        bail!("{}: another user owns it; set ST_HOME to a directory of your own", problem());
    }
    permissions::close_to_others(dir, &metadata).with_context(problem)
}
