//! The daemon's process, from taking the lock to the last save.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, bail};
use st_os::dirs::Dirs;
use st_os::failures::{self, Kind, Process};
use st_os::files::Lock;
use st_os::signal::{Arrivals, Signal};
use st_os::socket::{AsyncListener, Listener};
use tokio::task::JoinSet;

use crate::control::{self, Services};
use crate::hub::Hub;
use crate::instance::{self, Instance, Life};
use crate::log::Log;

/// A terminal takes two descriptors, and macOS starts a process with 256.
const WANTED_DESCRIPTORS: u64 = 8192;

/// Serves until SIGTERM or SIGINT. A `detached` daemon closes its standard error once it listens.
pub fn run(dirs: Dirs, detached: bool) -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(serve(dirs, detached));
    runtime.shutdown_background();
    served.inspect_err(|error| {
        tracing::error!("{error:#}");
        failures::record(Kind::Fatal, error);
    })
}

async fn serve(dirs: Dirs, detached: bool) -> Result<()> {
    // The lock file invites these signals, so they are caught before it is written.
    let mut terminate = Arrivals::of(Signal::TERM)?;
    let mut interrupt = Arrivals::of(Signal::INT)?;
    let mut missed = Arrivals::of(Signal::USR1)?;
    let vanished = Instance::vanished(&dirs);
    let Some(lock) = Instance::claim(&dirs)? else {
        let pid = instance::running_process(&dirs).map(|found| format!(" as pid {}", found.pid));
        bail!("st agent is already running{}; st agent stop ends it", pid.unwrap_or_default());
    };
    Log { path: dirs.daemon_log(), echo: std::io::stderr().is_terminal() }
        .start(&dirs, Process::Daemon);
    if vanished {
        failures::record(Kind::Vanished, "it ended without a word, and a new one took over");
    }
    st_os::descriptors::raise_limit(WANTED_DESCRIPTORS);
    let sockets = Sockets::listen(&dirs)?;
    if detached {
        // Whoever started this waits for a line, and another process may have inherited the pipe.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), b"\n");
        st_os::stdio::close_errors()?;
    }
    tracing::info!("st agent {} started as pid {}", env!("CARGO_PKG_VERSION"), std::process::id());

    let hub = Hub::start(dirs.clone()).await;
    tokio::spawn(crate::runs::follow_all(hub.clone()));
    let services = Services::start(hub.clone()).await;
    crate::hook_upkeep::start(hub.clone()).await;
    let mut _accepting = sockets.serve(&services);
    loop {
        tokio::select! {
            _ = terminate.next() => break,
            _ = interrupt.next() => break,
            _ = missed.next() => match reappear(&hub, &lock).await {
                Ok(sockets) => _accepting = sockets.serve(&services),
                Err(error) => tracing::warn!("{error:#}"),
            },
        }
    }
    hub.save();
    tracing::info!("st agent stopped");
    Instance::describe_self(&lock, Life::Stopping)?;
    // The lock ends with the process, so that no successor starts while a task here still runs.
    std::mem::forget(lock);
    Ok(())
}

/// SIGUSR1 says that a command could not find the control socket.
async fn reappear(hub: &Hub, lock: &Lock) -> Result<Sockets> {
    hub.dirs().create()?;
    Instance::describe_self(lock, Life::Serving)?;
    hub.repair().await;
    Sockets::listen(hub.dirs())
}

struct Sockets {
    control: AsyncListener,
    hooks: AsyncListener,
}

impl Sockets {
    fn listen(dirs: &Dirs) -> Result<Self> {
        let listen = |path: &Path| {
            st_os::socket::listen_replacing(path)
                .and_then(Listener::into_async)
                .with_context(|| format!("cannot listen at {}", path.display()))
        };
        Ok(Self { hooks: listen(&dirs.hook_socket())?, control: listen(&dirs.control_socket())? })
    }

    /// Accepts until the result is dropped.
    fn serve(self, services: &Services) -> JoinSet<()> {
        let mut accepting = JoinSet::new();
        accepting.spawn(services.hub.clone().take_hooks(self.hooks));
        accepting.spawn(control::serve(services.clone(), self.control));
        accepting
    }
}
