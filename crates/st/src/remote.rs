//! A command's connection to a machine, in the device protocol.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use st_core::listing::{Listing, Terminal};
use st_core::text::one_line;
use st_core::wire::{self, Event, Reply, Request, Stamp};
use st_link::machines::Machine;
use st_link::session::{Events, Incoming, Lost, Session};
use st_os::dirs::Dirs;
use tokio::runtime::{Builder, Runtime};

use crate::names;

/// How often a machine is asked whether it is still there.
pub const BEAT: Duration = Duration::from_secs(2);

/// Connections run here, beside a command's own thread.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = (Builder::new_multi_thread().worker_threads(1).enable_all())
            .on_thread_start(st_os::signal::leave_to_main_thread)
            .build();
        runtime.unwrap_or_else(|error| {
            crate::output::say(format_args!("st: cannot start a thread: {error}"));
            std::process::exit(1)
        })
    });
    &RUNTIME
}

pub struct Remote {
    pub name: String,
    pub session: Session,
    /// As it was on connecting.
    pub listing: Arc<Listing>,
}

impl Remote {
    pub async fn connect(dirs: &Dirs, machine: &Machine) -> Result<(Self, Events)> {
        let (session, events) = machine.connect(dirs, None, BEAT).await?;
        Self::with_listing(machine.name.clone(), session, events).await
    }

    async fn with_listing(
        name: String,
        session: Session,
        mut events: Events,
    ) -> Result<(Self, Events)> {
        loop {
            if let Incoming::Event(Event::Listing { listing }, _) =
                events.recv().await.ok_or(Lost)?
            {
                return Ok((Self { name, session, listing }, events));
            }
        }
    }

    /// For a command that asks, and follows no events.
    pub async fn for_asking(dirs: &Dirs, machine: &Machine) -> Result<Self> {
        let name = &machine.name;
        let connected = Self::connect(dirs, machine).await;
        let (remote, events) = connected.with_context(|| format!("cannot reach {name}"))?;
        ensure!(remote.session.has(wire::DESK), "the st on {name} is too old for that; upgrade it");
        tokio::spawn(ignore(events));
        Ok(remote)
    }

    pub fn open(dirs: &Dirs, machine: &Machine) -> Result<Self> {
        runtime().block_on(Self::for_asking(dirs, machine))
    }

    /// This machine's own daemon.
    pub fn local(dirs: &Dirs) -> Result<Self> {
        runtime().block_on(async {
            let (session, events) = st_daemon::control::open_session(dirs).await?;
            let name = session.welcome().machine.name.clone();
            let (local, events) = Self::with_listing(name, session, events).await?;
            tokio::spawn(ignore(events));
            Ok(local)
        })
    }

    pub fn terminal(&self, wanted: &str) -> Result<&Terminal> {
        let terminals = &self.listing.terminals;
        let found = names::find(terminals, |it| (it.id.as_str(), &it.name), wanted)?;
        found.with_context(|| {
            let (wanted, name) = (one_line(wanted), &self.name);
            format!("no terminal on {name} is called \"{wanted}\"; st ls --all shows them all")
        })
    }

    pub fn stamp(&self) -> Result<Stamp> {
        let stamp = self.session.stamp(0);
        stamp.with_context(|| format!("the st on {} is too old for that; upgrade it", self.name))
    }

    pub fn ask(&self, request: Request) -> Result<Reply> {
        runtime().block_on(self.session.ask(request))
    }

    /// As `ask`, for a request that must not simply be made again.
    pub fn act(&self, request: Request) -> Result<Reply> {
        self.ask(request).map_err(|error| match error.is::<Lost>() {
            true => {
                anyhow!("{error}, so it may or may not have been done; look before you repeat it")
            }
            false => error,
        })
    }
}

async fn ignore(mut events: Events) {
    while events.recv().await.is_some() {}
}

pub fn out_of_turn() -> anyhow::Error {
    anyhow!("the machine answered another question; upgrade st on both")
}
