//! Asking the user's service manager for something: systemd, or launchd on macOS.

pub mod definition;
pub mod launchd;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use st_core::text::one_line;
use st_os::darwin;
use st_os::dirs::Dirs;
use st_os::stored::Stored;

use self::definition::UNIT;

/// Says that this state directory's daemon is the service, and what the service runs.
#[derive(Serialize, Deserialize)]
pub struct Installed {
    pub executable: PathBuf,
}

impl Stored for Installed {
    const VERSION: u32 = 1;
}

pub fn record_path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("service.json")
}

/// Has the manager start the service, if there is one and it runs this very program.
pub fn start(dirs: &Dirs, is_this_program: impl Fn(&Path) -> bool) -> bool {
    // The login task of Windows only runs `st agent start`.
    if cfg!(windows) {
        return false;
    }
    let installed = Installed::load(&record_path(dirs)).ok().flatten();
    installed.is_some_and(|installed| is_this_program(&installed.executable))
        && match darwin::applies() {
            true => launchd::restart(),
            false => systemctl(&["restart", UNIT]).is_ok(),
        }
}

pub fn systemctl(arguments: &[&str]) -> Result<()> {
    run("systemctl", &[&["--user"], arguments].concat()).map(drop)
}

/// Gives what the program printed, provided that it succeeded.
pub fn run(program: &str, arguments: &[&str]) -> Result<String> {
    let ran = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let ran = ran.with_context(|| format!("cannot run {program}"))?;
    let complaint = one_line(String::from_utf8_lossy(&ran.stderr).trim());
    ensure!(ran.status.success(), "{program} {} failed: {complaint}", arguments.join(" "));
    Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
}
