//! From a plan to what its sandboxes are given.

use std::fs;

use anyhow::{Result, ensure};
use st_sandbox::{Bind, Layout, paths};

use crate::plan::Plan;
use crate::store::RunDir;
use crate::supplies::layers;
use crate::{hidden, places};

/// For the run itself, on this process's terminal.
pub fn for_running(run: &RunDir, plan: &Plan, program: Bind) -> Result<Layout> {
    let mut binds = vec![
        Bind::writable(run.mount().join("home"), paths::HOME),
        Bind::writable(run.mount().join("tmp"), "/tmp"),
        program,
        Bind::read_only(run.etc(), places::ETC),
        Bind::read_only(run.vault(), places::VAULT),
        Bind::read_only(run.sockets(), paths::SOCKETS),
    ];
    binds.extend(plan.clones.iter().map(|clone| Bind::writable(&clone.path, &clone.inside)));
    binds.extend(layers::binds(&plan.supplies.layers, run, &plan.repository.path, &plan.clones)?);
    binds.extend(
        plan.sandbox.mounts.iter().map(|mount| Bind::read_only(&mount.host, &mount.inside)),
    );
    if let Some(root) = plan.clones.first() {
        binds.extend(hidden::binds(run, root, &plan.hidden)?);
    }
    check_mount_points(&binds)?;
    Ok(Layout { binds, terminal: true, ..without_binds(run, plan)? })
}

/// For reading the clones: no way out but the channel, and nothing lasting to write to.
pub fn for_reading(run: &RunDir, plan: &Plan) -> Result<Layout> {
    let layout = without_binds(run, plan)?;
    let [sockets, tmp] = ["sockets", "tmp"].map(|name| layout.scratch.path().join(name));
    [&sockets, &tmp].into_iter().try_for_each(fs::create_dir)?;
    let mut binds = vec![
        Bind::writable(tmp, "/tmp"),
        Bind::read_only(run.vault(), places::VAULT),
        Bind::read_only(run.mount(), places::MOUNT),
        Bind::read_only(&sockets, paths::SOCKETS),
    ];
    binds.extend(plan.clones.iter().map(|clone| Bind::read_only(&clone.path, &clone.inside)));
    // git itself may come from one of these. One that is gone must not keep the work in.
    let mounts = plan.sandbox.mounts.iter().filter(|mount| mount.host.exists());
    binds.extend(mounts.map(|mount| Bind::read_only(&mount.host, &mount.inside)));
    Ok(Layout { binds, sockets, ..layout })
}

/// A run that is resumed has had the chance to put a link where something is to be mounted.
fn check_mount_points(binds: &[Bind]) -> Result<()> {
    for (at, bind) in binds.iter().enumerate() {
        let outer = binds[..at].iter().rev().find(|outer| bind.inside.starts_with(&outer.inside));
        let Some(outer) = outer.filter(|outer| outer.writable) else { continue };
        let within = bind.inside.strip_prefix(&outer.inside)?;
        let point = outer.host.join(within);
        ensure!(
            !point.is_symlink()
                && within.parent().is_none_or(|it| layers::is_free(&outer.host, it)),
            "something is to be mounted at {}, and a link or a file is in the way; move that aside",
            point.display()
        );
    }
    Ok(())
}

fn without_binds(run: &RunDir, plan: &Plan) -> Result<Layout> {
    // A project's virtual environment is not to stand in for the programs that save the work.
    let dirs = plan.environment.get("PATH").into_iter().flat_map(|path| path.split(':'));
    let dirs = dirs.filter(|dir| dir.starts_with('/') && !dir.starts_with(places::PROJECT));
    let search_path = dirs.collect::<Vec<_>>().join(":");
    let for_git = [("PATH", &*search_path), ("HOME", "/nonexistent"), ("GIT_CONFIG_NOSYSTEM", "1")];
    let for_git = for_git.into_iter().chain(plan.guest().facts().author.variables());
    Ok(Layout {
        spec: plan.sandbox.clone(),
        token: format!("{}-{}", run.id(), st_os::random::name::<10>()?),
        binds: Vec::new(),
        etc: run.etc(),
        sockets: run.sockets(),
        scratch: tempfile::Builder::new().prefix("sandbox-").tempdir_in(run.path())?,
        terminal: false,
        job_environment: for_git.map(|(name, value)| (name.into(), value.into())).collect(),
    })
}
