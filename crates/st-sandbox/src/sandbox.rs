//! One sandbox, from starting its runtime to its end.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::ids::ProcessId;
use st_os::process;
use st_os::subprocess::complaint;

use crate::channel::{Jobs, Order, Program};
use crate::layout::Layout;
use crate::resources::{self, Enforced, Resources};
use crate::runtimes::{self, Container, Driver};
use crate::spec::{Runtime, Spec};
use crate::{kernel, namespace, paths, wait};

/// A container runtime may have to copy its whole image first.
const START_TIMEOUT: Duration = Duration::from_secs(180);
/// How long a runtime gets to clean up after its sandbox has ended.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(60);

/// What tells one sandbox from every other, as seen from outside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub init: ProcessId,
    pub pid_namespace: u64,
    pub token: String,
    pub container: Option<Container>,
}

/// Ends when it is dropped or this process dies.
pub struct Sandbox {
    pub identity: Identity,
    /// Why it was started without limits.
    pub limits_refused: Option<String>,
    runtime: Child,
    channel: UnixStream,
    /// Readable once the first process has ended, and so all the others.
    pub ended: OwnedFd,
    _namespace: File,
    layout: Layout,
}

impl Sandbox {
    /// Nothing runs in it until `begin`. Call it from a thread that outlives the sandbox: bubblewrap
    /// dies with that thread.
    pub fn start(layout: Layout) -> Result<Self> {
        let driver = runtimes::driver(layout.spec.runtime);
        let socket = layout.sockets.join(paths::INIT_SOCKET);
        let listener = st_os::socket::listen_replacing(&socket)?.into();
        let mut limits_refused = None;
        // A system that cannot set limits refuses them. `Resources::observe` tells what came of it.
        let started =
            spawn(driver, &layout, Some(layout.spec.resources), &listener).or_else(|first| {
                if !driver
                    .refused_limits(&fs::read_to_string(log_file(&layout)).unwrap_or_default())
                {
                    return Err(first);
                }
                limits_refused = Some(format!("{first:#}"));
                spawn(driver, &layout, None, &listener)
                    .map_err(|second| anyhow!("{first:#}; and without limits, {second:#}"))
            });
        let _ = fs::remove_file(&socket);
        let (mut runtime, channel) = started?;
        match identify(driver, &layout, &channel) {
            Ok((identity, ended, namespace)) => Ok(Self {
                identity,
                limits_refused,
                runtime,
                channel,
                ended,
                _namespace: namespace,
                layout,
            }),
            Err(error) => {
                drop(channel);
                reap(&mut runtime);
                Err(error)
            }
        }
    }

    /// Confines the sandbox and starts `program` in it, if any.
    pub fn begin(&self, program: Option<Program>) -> Result<Enforced> {
        let Spec { runtime, resources, .. } = self.layout.spec;
        let by_rlimit = runtime == Runtime::Bwrap && resources::rlimit_counts_per_sandbox();
        let max_processes = by_rlimit.then_some(resources.processes);
        let job_environment = self.layout.job_environment.clone();
        let order = Order::Begin { job_environment, max_processes, program };
        self.jobs()?.order(&order, &mut io::sink())?;
        Ok(resources.observe(self.identity.init.pid))
    }

    pub fn jobs(&self) -> Result<Jobs> {
        Ok(Jobs::new(self.channel.try_clone()?)?)
    }

    /// Ends the sandbox if it still runs, and returns how its runtime ended.
    pub fn end(&mut self) -> Option<ExitStatus> {
        let _ = kernel::kill(&self.ended);
        reap(&mut self.runtime)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.end();
    }
}

fn log_file(layout: &Layout) -> PathBuf {
    layout.scratch.path().join("stderr")
}

/// Runs the runtime until the sandbox's first process calls back.
fn spawn(
    driver: &dyn Driver,
    layout: &Layout,
    limits: Option<Resources>,
    listener: &UnixListener,
) -> Result<(Child, UnixStream)> {
    let runtime = layout.spec.runtime;
    let log = log_file(layout);
    let mut command = driver.command(layout, limits)?;
    command.stderr(File::create(&log)?);
    if !layout.terminal {
        command.stdin(Stdio::null()).stdout(Stdio::null());
    }
    let mut child =
        command.spawn().with_context(|| format!("cannot run {}", layout.spec.program.display()))?;
    let deadline = Instant::now() + START_TIMEOUT;
    while !wait::readable(listener, Duration::from_millis(50)) {
        if let Some(status) = child.try_wait()? {
            let said = complaint(&fs::read(&log).unwrap_or_default());
            bail!("{runtime} could not start the sandbox ({status}): {said}");
        }
        if Instant::now() > deadline {
            let _ = child.kill().and_then(|()| child.wait());
            bail!("{runtime} did not start the sandbox in {} seconds", START_TIMEOUT.as_secs());
        }
    }
    Ok((child, listener.accept()?.0))
}

fn identify(
    driver: &dyn Driver,
    layout: &Layout,
    channel: &UnixStream,
) -> Result<(Identity, OwnedFd, File)> {
    let runtime = layout.spec.runtime;
    let unseen = || {
        anyhow!(
            "the sandbox's processes cannot be seen from here, so a stop could not be confirmed; {runtime} must run on this machine, as you"
        )
    };
    let pid = st_os::socket::same_user_peer(channel).map_err(|_| unseen())?;
    let ended = kernel::peer_watch(channel, pid).map_err(|_| unseen())?;
    let init = process::inspect(pid).ok_or_else(unseen)?.id;
    let pinned = namespace::pin(pid).map_err(|_| unseen())?;
    let pid_namespace = namespace::of(pid)?;
    ensure!(
        namespace::is_init(pid) && pid_namespace != namespace::of(std::process::id())?,
        "{runtime} gave the sandbox no pid namespace of its own, so it could not be stopped"
    );
    ensure!(!wait::readable(&ended, Duration::ZERO), "the sandbox ended as soon as it began");
    let container = driver.container(layout)?;
    Ok((Identity { init, pid_namespace, token: layout.token.clone(), container }, ended, pinned))
}

fn reap(runtime: &mut Child) -> Option<ExitStatus> {
    wait::until(CLEAN_UP_TIMEOUT, || runtime.try_wait().ok().flatten())
        .or_else(|| runtime.kill().and_then(|()| runtime.wait()).ok())
}
