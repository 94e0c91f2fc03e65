//! Installing the daemon as a service of the user's, and taking that away.

mod cautions;
mod task;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use st_os::darwin;
use st_os::dirs::Dirs;
use st_os::files::{self, Durability};
use st_os::stored::Stored;

pub use self::cautions::{Caution, cautions};
use crate::instance;
use crate::service_manager::definition::{self, LABEL, MARK, UNIT};
use crate::service_manager::launchd::{self, Domain};
use crate::service_manager::{Installed, record_path, systemctl};

/// What a service needs of the installing shell, to find st's files and to start agents for a phone.
const VARIABLES: [&str; 9] = [
    "PATH",
    "SHELL",
    "LANG",
    "ST_MACHINE_NAME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
];

const NOT_INSTALLED: &str = "no service was installed; without one, any st command starts st agent";

fn definition_path() -> Result<PathBuf> {
    let home = st_os::dirs::home()?;
    if darwin::applies() {
        return Ok(home.join(format!("Library/LaunchAgents/{LABEL}.plist")));
    }
    let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = config.filter(|dir| dir.is_absolute()).unwrap_or_else(|| home.join(".config"));
    Ok(config.join("systemd/user").join(UNIT))
}

/// Sets the service up and starts it, in place of any daemon that runs. Returns its file.
/// After a failure, the earlier service or daemon is back.
pub fn install(dirs: &Dirs, executable: &Path) -> Result<PathBuf> {
    if cfg!(windows) {
        return task::install(dirs, text(executable)?).context(NOT_INSTALLED);
    }
    let path = definition_path()?;
    let earlier = ours(&path)?;
    let mut variables: Vec<_> =
        VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))).collect();
    if std::env::var_os("ST_HOME").is_some() {
        variables.push(("ST_HOME", text(&dirs.state)?.into()));
    }
    let domain = match darwin::applies() {
        true => Domain::find().map(Some),
        false => systemctl(&["show", "--property=Version"]).map(|()| None),
    };
    let domain = domain.context(NOT_INSTALLED)?;
    let written = match domain {
        Some(domain) => definition::launchd(text(executable)?, &variables, domain.session_type()),
        None => definition::systemd(text(executable)?, &variables),
    }?;
    let earlier_record = Installed::load(&record_path(dirs)).ok().flatten();
    let load = |written: &str, record: &Installed| {
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| files::replace_private(&path, written.as_bytes(), Durability::Synced))
            .with_context(|| format!("cannot write {}", path.display()))?;
        record.save(&record_path(dirs))?;
        match domain {
            Some(domain) => domain.load(text(&path)?),
            None => [&["daemon-reload"][..], &["enable", UNIT], &["restart", UNIT]]
                .into_iter()
                .try_for_each(systemctl),
        }?;
        instance::until_listening(dirs)
    };
    let was_running = instance::stop(dirs)?.is_some();
    let Err(error) = load(&written, &Installed { executable: executable.into() }) else {
        return Ok(path);
    };
    let problem = match earlier.zip(earlier_record) {
        Some((written, record)) => {
            let _ = load(&written, &record);
            "the service was left as it was"
        }
        None => {
            let _ = uninstall(dirs);
            NOT_INSTALLED
        }
    };
    if was_running {
        let _ = instance::start(dirs);
    }
    Err(error.context(problem))
}

/// Returns the file that was removed, if there was one.
pub fn uninstall(dirs: &Dirs) -> Result<Option<PathBuf>> {
    if cfg!(windows) {
        return task::uninstall(dirs);
    }
    let path = definition_path()?;
    let _ = std::fs::remove_file(record_path(dirs));
    if ours(&path)?.is_none() {
        return Ok(None);
    }
    match darwin::applies() {
        true => launchd::unload(),
        // This fails when systemd no longer knows the service, which is what is wanted.
        false => drop(systemctl(&["disable", "--now", UNIT])),
    }
    std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    if !darwin::applies() {
        let _ = systemctl(&["daemon-reload"]);
    }
    Ok(Some(path))
}

pub fn is_installed(dirs: &Dirs) -> bool {
    record_path(dirs).exists()
}

/// The file's text, if it exists. One that st did not write is an error.
fn ours(path: &Path) -> Result<Option<String>> {
    match files::read_bounded(path, 1 << 20)
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    {
        Ok(text) if text.contains(MARK) => Ok(Some(text)),
        Ok(_) => {
            bail!("{} is not st's own, and was left alone; move it away first", path.display())
        }
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn text(path: &Path) -> Result<&str> {
    path.to_str()
        .with_context(|| format!("a service cannot name {}, which is not UTF-8", path.display()))
}
