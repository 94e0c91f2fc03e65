//! Podman and Docker: an image by digest. The two take nearly the same command line.

use std::env;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rustix::process::{getegid, geteuid};
use serde::{Deserialize, Serialize};
use st_os::subprocess::Subprocess;

use super::Driver;
use crate::layout::{Bind, Layout};
use crate::paths;
use crate::resources::Resources;
use crate::spec::Runtime;

/// Docker cannot be told to have none, and holds back the first key of its sequence, which is Ctrl-P
/// unless another is named. This one begins with the key that st keeps for itself anyway.
const DOCKER_DETACH_KEYS: &str = r"--detach-keys=ctrl-\,ctrl-^,ctrl-],ctrl-^,ctrl-\";

/// One container, by the full id that its runtime gave it. Names can be reused; ids are not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Container {
    pub program: PathBuf,
    pub id: String,
}

impl Container {
    /// Asks the runtime. An error means that it gave no answer.
    pub(crate) fn is_running(&self) -> Result<bool> {
        let filter = format!("id={}", self.id);
        let listed = Subprocess::new(&self.program).args([
            "ps",
            "--quiet",
            "--no-trunc",
            "--filter",
            &filter,
        ]);
        Ok(listed.text()?.lines().any(|id| id == self.id))
    }
}

pub(super) struct Engine;

impl Driver for Engine {
    fn command(&self, layout: &Layout, limits: Option<Resources>) -> Result<Command> {
        let spec = &layout.spec;
        let _ = fs::remove_file(id_file(layout));
        let mut command = Command::new(&spec.program);
        command.args([
            "run",
            "--rm",
            "--pull=never",
            "--network=none",
            "--ipc=private",
            "--read-only",
        ]);
        command.args(["--cap-drop=ALL", "--security-opt=no-new-privileges", "--log-driver=none"]);
        // Relabelling the mounts for SELinux would change the owner's own files.
        command.args(["--security-opt=label=disable", "--no-healthcheck", "--sig-proxy=false"]);
        command.arg(match spec.runtime == Runtime::Docker && is_rootless(&spec.program) {
            // There the container's root is the owner, and any other user is a stranger.
            true => "--user=0:0".into(),
            false => format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw()),
        });
        command.arg(format!("--name=st-run-{}", layout.token));
        command
            .args(["--hostname", paths::HOSTNAME, "--workdir=/", "--cidfile"])
            .arg(id_file(layout));
        if spec.runtime == Runtime::Podman {
            command.args(["--http-proxy=false", "--image-volume=ignore", "--detach-keys="]);
            if !geteuid().is_root() {
                command.arg("--userns=keep-id");
            }
        } else {
            command.arg(DOCKER_DETACH_KEYS);
        }
        if layout.terminal {
            command.args(["--interactive", "--tty"]);
        }
        if let Some(Resources { memory_bytes, processes }) = limits {
            command
                .arg(format!("--memory={memory_bytes}"))
                .arg(format!("--pids-limit={processes}"));
        }
        for bind in portable_st(layout.scratch.path())?.iter().chain(&layout.binds) {
            command.arg("--mount").arg(mount_option(bind)?);
        }
        let [program, arguments @ ..] = layout.init_command();
        command.args(["--entrypoint", program]);
        command.arg(spec.image.as_ref().context("no image is named")?).args(arguments);
        Ok(command)
    }

    fn refused_limits(&self, said: &str) -> bool {
        let said = said.to_lowercase();
        ["cgroup", "controller", "memory.", "pids."].iter().any(|word| said.contains(word))
    }

    fn container(&self, layout: &Layout) -> Result<Option<Container>> {
        let id = fs::read_to_string(id_file(layout)).unwrap_or_default().trim().to_owned();
        ensure!(st_core::digest::is_sha256(&id), "{} gave no container id", layout.spec.runtime);
        Ok(Some(Container { program: layout.spec.program.clone(), id }))
    }
}

fn is_rootless(docker: &Path) -> bool {
    let options = Subprocess::new(docker).args(["info", "--format", "{{.SecurityOptions}}"]).text();
    options.is_ok_and(|options| options.contains("name=rootless"))
}

fn id_file(layout: &Layout) -> PathBuf {
    layout.scratch.path().join("container-id")
}

fn mount_option(bind: &Bind) -> Result<OsString> {
    let mut option = OsString::from("type=bind");
    for (key, path) in [(",source=", &bind.host), (",target=", &bind.inside)] {
        ensure!(
            !path.to_string_lossy().contains([',', '"', '\n']),
            "a container cannot mount {}: its name has a comma, a quote or a line break",
            path.display()
        );
        option.push(key);
        option.push(path);
    }
    if !bind.writable {
        option.push(",readonly");
    }
    Ok(option)
}

/// Makes this `st` run in any image. If it is linked dynamically, it brings its own libraries.
fn portable_st(scratch: &Path) -> Result<Vec<Bind>> {
    let st = env::current_exe().context("cannot find st's own executable")?;
    let linked =
        Subprocess::new(&st).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").text()?;
    let (mut binds, mut loader) = (Vec::new(), None);
    for line in linked.lines() {
        let Some(path) = line.split_whitespace().find(|word| word.starts_with('/')) else {
            continue;
        };
        let name = Path::new(path).file_name().unwrap_or_default();
        let inside = Path::new(paths::LIBRARIES).join(name);
        if name.as_encoded_bytes().starts_with(b"ld-") {
            loader = Some(inside.clone());
        }
        binds.push(Bind::read_only(fs::canonicalize(path)?, inside));
    }
    let Some(loader) = loader else { return Ok(vec![Bind::read_only(st, paths::ST)]) };
    let (script, libraries) = (scratch.join("st"), paths::LIBRARIES);
    let run = format!("exec {} --library-path {libraries} {libraries}/st \"$@\"", loader.display());
    fs::write(&script, format!("#!/bin/sh\n{run}\n"))?;
    fs::set_permissions(&script, Permissions::from_mode(0o700))?;
    binds.extend([
        Bind::read_only(st, format!("{libraries}/st")),
        Bind::read_only(script, paths::ST),
    ]);
    Ok(binds)
}
