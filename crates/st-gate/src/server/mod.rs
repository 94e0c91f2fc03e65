//! The running gate: its two sockets, and what their connections share.

mod admission;
mod count;
mod door;
mod forward;
mod loopback;
mod metered;
mod orders;
mod screen;
mod serve;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use st_core::run::Budget;
use st_core::time::Moment;
use st_os::clock;
use st_os::dirs::Dirs;
use st_os::socket::{AsyncListener, AsyncStream, Listener};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

use self::door::{Door, Sandbox};
use self::loopback::Loopback;
pub use self::loopback::{Route, UPSTREAM_HEADER, check_route};
use crate::apis::Api;
use crate::budget::{DurableBudget, Sum};
use crate::control::{self, Opening};
use crate::credential::{Credential, CredentialSwap};
use crate::ledger::Entry;
use crate::policy::{self, Policy};
use crate::prices::Prices;
use crate::prompts::Prompts;
use crate::quota::Barrier;

/// Connections served at once on each socket. Further ones wait to be accepted.
const MAX_CONNECTIONS: usize = 256;
/// How long `close` lets cut-off requests write their last lines.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// The pause after a failed accept, such as when file descriptors run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);
/// How often the gate looks whether time alone has brought a limit near.
const WARNING_PACE: Duration = Duration::from_secs(5);

/// For an agent in a sandbox.
pub struct Config {
    pub run_id: String,
    pub api: &'static dyn Api,
    pub policy: Policy,
    pub credential: Credential,
    /// For the ledger and the control socket. The sandbox must not see it.
    pub dir: PathBuf,
    /// Shared by all runs, for their quota barriers.
    pub accounts: PathBuf,
    /// The socket that the sandbox sees.
    pub listener: Listener,
}

/// For an agent with no sandbox, which brings its own credential.
pub struct LoopbackConfig {
    /// What `st limit` knows it by.
    pub id: String,
    pub opening: Opening,
    /// The first part of every path.
    pub secret: String,
    pub routes: Vec<Route>,
    /// For the ledger and the control socket.
    pub dir: PathBuf,
    /// For prices and quota barriers.
    pub dirs: Dirs,
    pub listener: std::net::TcpListener,
}

#[derive(Clone)]
pub struct Gate(Arc<Shared>);

struct Shared {
    id: String,
    door: Door,
    client: st_http::pool::Client,
    durable: Mutex<DurableBudget>,
    prompts: Mutex<Prompts>,
    /// Errors that kept a reservation, since the last reply that was not an error.
    costly_errors: AtomicU32,
    /// Held by the request at the head of the queue.
    turn: tokio::sync::Mutex<()>,
    memory: Arc<Semaphore>,
    status: watch::Sender<Budget>,
    heard: watch::Sender<orders::Heard>,
    closing: watch::Sender<bool>,
    opened: Moment,
    /// How long the run had lasted when this gate opened.
    earlier: Duration,
}

impl Gate {
    /// Serves until `close`. An existing ledger is carried on.
    pub async fn start(config: Config) -> Result<Self> {
        let Config { run_id, api, policy, credential, dir, accounts, listener } = config;
        policy::check_upstream(&policy.upstream)?;
        let barrier = policy
            .subscription
            .then(|| Barrier::new(&accounts, &policy.upstream, credential.expose()));
        let opening = Opening::from(&policy);
        let door = Sandbox {
            api,
            swap: CredentialSwap::new(&api.provider().key, &policy, credential)?,
            policy,
            barrier: barrier.transpose()?,
            admitted: Mutex::default(),
        };
        Self::open(run_id, Door::Sandbox(door), &dir, opening, listener.into_async()?)
    }

    /// As `start`.
    pub async fn start_on_loopback(config: LoopbackConfig) -> Result<Self> {
        let LoopbackConfig { id, opening, secret, routes, dir, dirs, listener } = config;
        let prices = Mutex::new(Prices::load(&dirs)?);
        let door = Loopback { secret, routes, dirs, prices, last_barrier: Mutex::default() };
        listener.set_nonblocking(true)?;
        Self::open(id, Door::Loopback(door), &dir, opening, TcpListener::from_std(listener)?)
    }

    fn open(
        id: String,
        door: Door,
        dir: &Path,
        opening: Opening,
        listener: impl Accept,
    ) -> Result<Self> {
        let mut durable = DurableBudget::open(dir, opening.limits, opening.subscription)?;
        let control = control::socket(dir);
        let control = st_os::socket::listen_replacing(&control)
            .with_context(|| format!("cannot listen at {}", control.display()))?;
        durable
            .record(Entry::Opened)
            .with_context(|| format!("cannot write the ledger in {}", dir.display()))?;
        let opened = clock::now();
        let shared = Arc::new(Shared {
            id,
            door,
            client: forward::client()?,
            prompts: Mutex::default(),
            costly_errors: AtomicU32::new(0),
            turn: tokio::sync::Mutex::default(),
            memory: Arc::new(Semaphore::new(screen::MAX_BODIES)),
            status: watch::Sender::new(durable.state().budget()),
            heard: watch::Sender::new(orders::Heard::Nobody),
            closing: watch::Sender::new(false),
            opened,
            earlier: opened.wall.since(durable.state().counted_from().unwrap_or(opened.wall)),
            durable: Mutex::new(durable),
        });
        listen(&shared, control.into_async()?, orders::connection);
        listen(&shared, listener, serve::connection);
        tokio::spawn(warn_in_time(shared.clone()));
        Ok(Self(shared))
    }

    /// Lets requests from a sandbox name this subagent.
    pub fn admit_child(&self, agent_id: &str) {
        if let Door::Sandbox(door) = &self.0.door {
            locked(&door.admitted).insert(agent_id.into());
        }
    }

    pub fn dismiss_child(&self, agent_id: &str) {
        if let Door::Sandbox(door) = &self.0.door {
            locked(&door.admitted).remove(agent_id);
        }
    }

    pub fn status(&self) -> watch::Receiver<Budget> {
        self.0.status.subscribe()
    }

    /// Cuts off what is in flight, which keeps its reservation, and completes the ledger.
    pub async fn close(&self) {
        if self.0.closing.send_replace(true) {
            return;
        }
        let mut status = self.status();
        let _ =
            tokio::time::timeout(CLOSE_TIMEOUT, status.wait_for(|budget| budget.in_flight == 0))
                .await;
        let shared = self.0.clone();
        let _ = tokio::task::spawn_blocking(move || shared.update(DurableBudget::close)).await;
    }
}

impl Shared {
    /// Changes the budget and tells those who watch it, the head of the queue among them.
    fn update<T>(&self, change: impl FnOnce(&mut DurableBudget) -> T) -> T {
        let mut durable = locked(&self.durable);
        let result = change(&mut durable);
        let budget = durable.state().budget();
        self.status.send_if_modified(|shown| std::mem::replace(shown, budget) != *shown);
        result
    }

    fn running(&self) -> Duration {
        self.earlier + clock::now().since(self.opened)
    }

    async fn closing(&self) {
        let _ = self.closing.subscribe().wait_for(|closing| *closing).await;
    }
}

async fn warn_in_time(shared: Arc<Shared>) {
    while tokio::time::timeout(WARNING_PACE, shared.closing()).await.is_err() {
        shared.update(|durable| durable.warn(shared.running(), Sum::default()));
    }
}

trait Accept: Send + Sync + 'static {
    type Stream: st_http::dial::Io + 'static;

    fn next(&self) -> impl Future<Output = io::Result<Self::Stream>> + Send;
}

impl Accept for AsyncListener {
    type Stream = AsyncStream;

    async fn next(&self) -> io::Result<AsyncStream> {
        self.accept().await
    }
}

impl Accept for TcpListener {
    type Stream = TcpStream;

    /// The secret can be on an agent's command line, which other users can read.
    async fn next(&self) -> io::Result<TcpStream> {
        loop {
            let (stream, peer) = self.accept().await?;
            if !st_os::network::is_another_users(peer, self.local_addr()?) {
                stream.set_nodelay(true)?;
                return Ok(stream);
            }
        }
    }
}

fn listen<L: Accept, F: Future<Output = ()> + Send + 'static>(
    shared: &Arc<Shared>,
    listener: L,
    connection: fn(Arc<Shared>, L::Stream) -> F,
) {
    let shared = shared.clone();
    tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = shared.closing() => return,
                Some(_) = connections.join_next() => {}
                accepted = listener.next(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok(stream) => drop(connections.spawn(connection(shared.clone(), stream))),
                    Err(_) => tokio::time::sleep(ACCEPT_BACKOFF).await,
                },
            }
        }
    });
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
