//! On Windows, a task of the Task Scheduler's runs `st agent start` at each login. The daemon is
//! then like any other, with no window, and no task whose end could take terminals with it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use st_os::dirs::Dirs;
use st_os::files::{self, Durability};
use st_os::stored::Stored;

use crate::instance;
use crate::service_manager::definition::MARK;
use crate::service_manager::{Installed, record_path, run};

/// All users' tasks share one folder.
fn name() -> String {
    format!("st-agent-{}", st_os::user::id())
}

fn file(dirs: &Dirs) -> PathBuf {
    dirs.state.join("login-task.xml")
}

pub fn install(dirs: &Dirs, executable: &str) -> Result<PathBuf> {
    let mut at_login = st_os::user::login_variables().into_iter().flatten();
    let home = at_login.find(|(name, _)| name == "ST_HOME").map(|(_, home)| PathBuf::from(home));
    ensure!(
        home == std::env::var_os("ST_HOME").map(PathBuf::from),
        "a task cannot be given this window's ST_HOME; set it for every window with setx, or unset it"
    );
    // schtasks reads nothing but UTF-16.
    let text = format!("\u{feff}{}", definition(executable, &st_os::user::id()));
    let (path, bytes) =
        (file(dirs), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    files::replace_private(&path, &bytes, Durability::Synced)
        .with_context(|| format!("cannot write {}", path.display()))?;
    run("schtasks", &["/create", "/f", "/tn", &name(), "/xml", super::text(&path)?])?;
    Installed { executable: Path::new(executable).into() }.save(&record_path(dirs))?;
    instance::start(dirs).map(|()| path)
}

pub fn uninstall(dirs: &Dirs) -> Result<Option<PathBuf>> {
    let deleted = run("schtasks", &["/delete", "/f", "/tn", &name()]);
    // It may have been deleted by hand.
    if run("schtasks", &["/query", "/tn", &name()]).is_ok() {
        deleted?;
    }
    let _ = std::fs::remove_file(record_path(dirs));
    Ok(std::fs::remove_file(file(dirs)).ok().map(|()| file(dirs)))
}

/// By default a task does not start on battery, is ended after three days, and runs, with all that
/// it starts, below the normal priority.
fn definition(executable: &str, user: &str) -> String {
    let executable = executable.replace('&', "&amp;");
    format!(
        r#"<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{MARK}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="User">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>4</Priority>
  </Settings>
  <Actions Context="User">
    <Exec><Command>"{executable}"</Command><Arguments>agent start</Arguments></Exec>
  </Actions>
</Task>
"#
    )
}
