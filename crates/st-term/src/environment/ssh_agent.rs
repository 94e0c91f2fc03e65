//! A terminal's `SSH_AUTH_SOCK` is a link, which follows whoever attached last.

use std::fs;
use std::path::{Path, PathBuf};

use st_core::ids::TerminalId;
use st_os::dirs::Dirs;
use st_os::files::{is_socket, symlink};

use super::Environment;

pub(super) const VARIABLE: &str = "SSH_AUTH_SOCK";

fn link(dirs: &Dirs, id: &TerminalId) -> PathBuf {
    dirs.terminals().join(format!("{id}.ssh"))
}

/// Leads to the oldest agent that is still there, usually the desktop's.
fn fallback(dirs: &Dirs, id: &TerminalId) -> PathBuf {
    dirs.terminals().join(format!("{id}.ssh-before"))
}

/// With no link left in the path, so that two terminals' links can never lead to each other.
fn socket(path: impl AsRef<Path>) -> Option<PathBuf> {
    let path = st_os::files::canonical(path).ok()?;
    is_socket(&path).then_some(path)
}

fn point(link: &Path, socket: &Path) -> std::io::Result<()> {
    let temporary = link.with_added_extension(format!("{}.tmp", std::process::id()));
    symlink(socket, &temporary).and_then(|()| fs::rename(&temporary, link))
}

/// A terminal without the variable stays without, since start-up files start an agent by that.
pub(crate) fn give_link(dirs: &Dirs, id: &TerminalId, environment: &mut Environment) {
    let link = link(dirs, id);
    if let Some(given) = environment.get(VARIABLE)
        && link.as_os_str().len() <= st_os::socket::MAX_DIRECT_PATH
        && point(&link, &socket(given).unwrap_or_else(|| given.into())).is_ok()
    {
        environment.set(VARIABLE, Some(link));
    }
}

/// Points the terminal at this process's ssh-agent, if it has one.
pub fn follow(dirs: &Dirs, id: &TerminalId) {
    let (link, fallback) = (link(dirs, id), fallback(dirs, id));
    let Some(own) = std::env::var_os(VARIABLE).and_then(socket).filter(|_| link.is_symlink())
    else {
        return;
    };
    if let (Some(earlier), None) = (socket(&link), socket(&fallback)) {
        let _ = point(&fallback, &earlier);
    }
    let _ = point(&link, &own);
}

/// Goes back to the earlier agent once the login that attached last has ended.
pub fn fall_back(dirs: &Dirs, id: &TerminalId) {
    let (link, fallback) = (link(dirs, id), fallback(dirs, id));
    if fallback.exists() && !link.exists() {
        let _ = fs::rename(fallback, link);
    }
}

pub(crate) fn remove_links(dirs: &Dirs, id: &TerminalId) {
    let _ = (fs::remove_file(link(dirs, id)), fs::remove_file(fallback(dirs, id)));
}
