//! bubblewrap: the host's own programs, read-only, in fresh namespaces.

use std::env;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{getegid, geteuid};
use st_os::subprocess::Subprocess;

use super::{Driver, system};
use crate::layout::{Bind, Layout};
use crate::paths;
use crate::resources::Resources;

/// Directories, or on most systems links into `/usr`.
const TOOLCHAIN: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

pub(super) struct Bwrap;

impl Driver for Bwrap {
    fn command(&self, layout: &Layout, limits: Option<Resources>) -> Result<Command> {
        let mut command = match limits.and_then(super::scope::command) {
            Some(mut scope) => {
                scope.arg(&layout.spec.program);
                scope
            }
            None => Command::new(&layout.spec.program),
        };
        command.args(isolation());
        // git trusts an index only about files whose owner is the one that it recorded.
        let (user, group) = match layout.terminal {
            true => (paths::USER_ID, paths::USER_ID),
            false => (geteuid().as_raw(), getegid().as_raw()),
        };
        command.args(["--uid", &user.to_string(), "--gid", &group.to_string()]);
        for dir in &layout.spec.hidden {
            command.arg("--tmpfs").arg(dir);
        }
        for path in system::public_files() {
            command.arg("--ro-bind-try").args([&path, &path]);
        }
        for (name, _) in paths::system_files() {
            command.arg("--ro-bind").args([layout.etc.join(name), Path::new("/etc").join(name)]);
        }
        let st = env::current_exe().context("cannot find st's own executable")?;
        command.arg("--ro-bind").arg(st).arg(paths::ST);
        command.args(layout.binds.iter().flat_map(mount_arguments));
        command.args(["--remount-ro", "/", "--chdir", "/", "--"]).args(layout.init_command());
        // A signal to one's own process group crosses pid namespaces.
        command.process_group(0);
        Ok(command)
    }

    /// Only the scope around it takes limits, and that fails before bubblewrap has run.
    fn refused_limits(&self, said: &str) -> bool {
        said.starts_with("Failed to")
    }
}

/// Whether the bubblewrap at `program` may make a sandbox for this user.
pub fn try_bwrap(program: &Path) -> Result<()> {
    Subprocess::new(program).args(isolation()).args(["/bin/sh", "-c", ":"]).text().map(drop)
}

/// Whether it can lay a directory under `parent` over each of `dirs`. That takes bubblewrap 0.11,
/// Linux 5.11, and file systems that allow it.
pub fn try_overlays(program: &Path, dirs: &[PathBuf], parent: &Path) -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("overlays-").tempdir_in(parent)?;
    let mut trial = Subprocess::new(program).args(isolation());
    for (number, dir) in dirs.iter().enumerate() {
        let host = scratch.path().join(number.to_string());
        [&host, &Bind::work_directory(&host)].into_iter().try_for_each(fs::create_dir)?;
        let bind =
            Bind { beneath: Some(dir.clone()), ..Bind::writable(host, format!("/{number}")) };
        trial = trial.args(mount_arguments(&bind));
    }
    let tried = trial.args(["/bin/sh", "-c", ":"]).text();
    // The kernel leaves directories there that nobody may read.
    let _ = Subprocess::new("rm").args(["-rf", "--"]).arg(scratch.path()).text();
    tried.map(drop)
}

fn mount_arguments(Bind { host, inside, writable, beneath }: &Bind) -> Vec<PathBuf> {
    let (host, inside) = (host.clone(), inside.clone());
    let Some(beneath) = beneath.clone() else {
        return vec![if *writable { "--bind" } else { "--ro-bind" }.into(), host, inside];
    };
    let work = Bind::work_directory(&host);
    vec!["--overlay-src".into(), beneath, "--overlay".into(), host, work, inside]
}

/// The namespaces and the toolchain: all that does not depend on a layout.
fn isolation() -> Vec<String> {
    let flags = format!(
        "--unshare-all --unshare-user --die-with-parent --as-pid-1 --cap-drop ALL --clearenv \
         --hostname {} --proc /proc --dev /dev",
        paths::HOSTNAME
    );
    let mut arguments: Vec<String> = flags.split(' ').map(str::to_owned).collect();
    for dir in TOOLCHAIN {
        arguments.extend(match fs::read_link(dir) {
            Ok(target) => ["--symlink".into(), target.to_string_lossy().into(), dir.into()],
            Err(_) => ["--ro-bind-try", dir, dir].map(str::to_owned),
        });
    }
    arguments
}
