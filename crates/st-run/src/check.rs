//! What a contained run needs of this machine, each thing by itself. No credential, container
//! configuration or byte of the agent is read to find out.

use std::fmt;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use st_core::text::one_line;
use st_core::version::Version;
use st_os::dirs::Dirs;
use st_os::{process, programs};
use st_sandbox::{Runtime, kernel, paths};

use crate::plan::{Options, binary};
use crate::repo;

#[derive(Debug, Serialize)]
pub struct Report {
    pub ok: bool,
    pub capabilities: Vec<Capability>,
}

#[derive(Debug, Serialize)]
pub struct Capability {
    pub name: &'static str,
    pub ok: bool,
    /// What was found, good or bad.
    pub reason: String,
    pub fix: Option<String>,
}

/// Everything.
pub fn all(dirs: &Dirs, options: &Options) -> Report {
    let mut capabilities = machine(options.sandbox.runtime).capabilities;
    capabilities.extend(inputs(dirs, options));
    Report::of(capabilities)
}

/// What making a plan needs. No runtime is run.
pub fn for_plan(dirs: &Dirs, options: &Options) -> Report {
    let found = [platform(), runtime(options.sandbox.runtime)];
    Report::of(found.into_iter().chain(inputs(dirs, options)).collect())
}

/// What starting a sandbox needs.
pub fn machine(chosen: Runtime) -> Report {
    let mut capabilities = vec![platform(), runtime(chosen), process_handles()];
    // A container runtime run by root, and Docker's daemon, do without.
    let is_root = rustix::process::geteuid().is_root();
    if chosen == Runtime::Bwrap || (chosen == Runtime::Podman && !is_root) {
        capabilities.push(user_namespaces(chosen));
    }
    Report::of(capabilities)
}

fn inputs(dirs: &Dirs, options: &Options) -> Vec<Capability> {
    let mut capabilities = vec![git(options), repository(dirs, &options.repo), agent(options)];
    if options.sandbox.runtime != Runtime::Bwrap || options.sandbox.image.is_some() {
        let named = options.sandbox.check_image().map(|()| "named by digest".into());
        let fix = "pass --runtime podman and --image NAME@sha256:HEX; `podman images --digests` lists them";
        capabilities.push(Capability::new("image", named, fix));
    }
    capabilities
}

fn platform() -> Capability {
    let found = match cfg!(target_os = "linux") {
        true => Ok("Linux".into()),
        false => Err(anyhow!(
            "macOS has no namespaces, and a container runtime here keeps its processes in a \
             virtual machine, where st can neither reach their sockets nor see them stop"
        )),
    };
    let fix = "run st inside a Linux virtual machine: Lima, OrbStack or `podman machine ssh`";
    Capability::new("linux", found, fix)
}

fn runtime(chosen: Runtime) -> Capability {
    let found =
        programs::find(chosen.name()).with_context(|| format!("there is no {chosen} on PATH"));
    let fix = match chosen {
        Runtime::Bwrap => "install bubblewrap (apt, dnf or pacman), or use --runtime podman".into(),
        _ => format!("install {chosen}, or leave out --runtime to use bubblewrap"),
    };
    Capability::new("runtime", found.map(|path| path.display().to_string()), fix)
}

fn process_handles() -> Capability {
    let open = || {
        let this = process::inspect(std::process::id()).context("/proc is not mounted")?;
        process::exit_watch(this.id).context("this kernel has no pidfds")?;
        Ok("a process can be killed by a handle, not a reusable pid".into())
    };
    Capability::new("process-handles", open(), "use Linux 5.6 or later, with /proc mounted")
}

/// Where there is a bubblewrap, it is asked: it may have permissions that st has not.
fn user_namespaces(chosen: Runtime) -> Capability {
    let tried = match programs::find("bwrap").filter(|_| chosen == Runtime::Bwrap) {
        Some(program) => st_sandbox::try_bwrap(&program),
        None => kernel::try_user_namespace().context("cannot make a user namespace"),
    };
    let found = tried.map(|()| "this user can make them".into());
    Capability::new("user-namespaces", found, namespace_fix(Path::new("/proc/sys")))
}

fn namespace_fix(settings: &Path) -> &'static str {
    let is = |name, value| fs::read_to_string(settings.join(name)).is_ok_and(|v| v.trim() == value);
    if is("user/max_user_namespaces", "0") {
        "they are switched off: sudo sysctl user.max_user_namespaces=15000"
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "they are for root only: sudo sysctl kernel.unprivileged_userns_clone=1"
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "Ubuntu's AppArmor rule allows them only to programs with a profile: put `profile bwrap \
         /usr/bin/bwrap flags=(unconfined) { userns, }` after `abi <abi/4.0>,` in \
         /etc/apparmor.d/bwrap, then sudo systemctl reload apparmor"
    } else {
        "run st on the host; a container usually forbids namespaces of its own, or hides part of /proc"
    }
}

fn git(options: &Options) -> Capability {
    let look = || {
        let version = st_git::version()?;
        let mounted =
            options.sandbox.runtime != Runtime::Bwrap || !options.sandbox.mounts.is_empty();
        let mut inside = paths::SEARCH.split(':').map(Path::new);
        ensure!(
            mounted || inside.any(|dir| dir.join("git").is_file()),
            "git is not under /usr, so the sandbox would have none"
        );
        Ok(version)
    };
    let Version { major, minor, .. } = st_git::MIN_VERSION;
    Capability::new("git", look(), format!("install git {major}.{minor} or later under /usr"))
}

fn repository(dirs: &Dirs, dir: &Path) -> Capability {
    let found = repo::working_tree(dirs, dir).and_then(|tree| {
        let is_partial = st_git::repository::is_partial(&tree.path, &tree.head)?;
        let note = if is_partial { ", a partial clone: the run gets its last commit" } else { "" };
        Ok(format!("{}{note}", tree.path.display()))
    });
    let fix = "run this in a git repository that has a commit, or name one with --repo";
    Capability::new("repository", found, fix)
}

fn agent(Options { guest, binary, .. }: &Options) -> Capability {
    let found = binary::locate(*guest, binary.as_deref())
        .map(|path| format!("{} is there; the plan reads it", path.display()));
    let (name, title) = (guest.kind().name(), guest.facts().title);
    Capability::new(name, found, format!("install {title}, or name it with --program"))
}

impl Capability {
    fn new(name: &'static str, found: Result<String>, fix: impl Into<String>) -> Self {
        match found {
            Ok(reason) => Self { name, ok: true, reason, fix: None },
            Err(error) => {
                Self { name, ok: false, reason: format!("{error:#}"), fix: Some(fix.into()) }
            }
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.ok { "ok" } else { "MISSING" };
        write!(f, "{verdict:7}  {:15}  {}", self.name, one_line(&self.reason))?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n{:26}fix: {fix}", ""))
    }
}

impl Report {
    fn of(capabilities: Vec<Capability>) -> Self {
        Self { ok: capabilities.iter().all(|capability| capability.ok), capabilities }
    }

    /// Fails with all that is missing.
    pub fn require(&self) -> Result<()> {
        let missing = self.capabilities.iter().filter(|capability| !capability.ok);
        match missing.map(ToString::to_string).collect::<Vec<_>>().join("\n") {
            list if list.is_empty() => Ok(()),
            list => bail!("a contained run cannot be made here:\n{list}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fix_for_user_namespaces_names_the_setting_that_blocks_them() {
        for (setting, value, named) in [
            ("kernel/apparmor_restrict_unprivileged_userns", "1\n", "AppArmor"),
            ("kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"),
            ("user/max_user_namespaces", "0\n", "max_user_namespaces=15000"),
            ("user/max_user_namespaces", "9\n", "a container"),
        ] {
            let settings = tempfile::tempdir().unwrap();
            let file = settings.path().join(setting);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, value).unwrap();
            assert!(namespace_fix(settings.path()).contains(named), "{setting}");
        }
    }
}
