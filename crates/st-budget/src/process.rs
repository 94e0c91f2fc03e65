//! A budget's gate as a process. It depends on no other, and ends when its agent does.

use std::net::{Ipv4Addr, TcpListener};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use st_core::ids::ProcessId;
use st_gate::{Gate, LoopbackConfig, control};
use st_os::files::Lock;
use st_os::process;
use st_os::stored::Stored;
use st_term::environment::Environment;
use tokio::runtime::Runtime;

use crate::store::{BudgetDir, Setup};

/// The hidden command that runs [`serve`].
pub const COMMAND: &str = "gate";
/// How the agent would have reached its provider. The gate gets no other variable of the agent's.
pub(crate) const NETWORK_VARIABLES: [&str; 8] = [
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
];
const POLL: Duration = Duration::from_millis(500);
/// How long the gate of an agent that has just ended may take to go.
const HANDOVER: Duration = Duration::from_secs(10);

/// Returns once the gate listens, on the port that the setup then has.
pub(crate) fn spawn(budget: &BudgetDir, agents: &Environment) -> Result<()> {
    let mut command = st_os::spawn::detached_copy(&budget.dirs().programs())?;
    let starter = std::process::id().to_string();
    command.args([COMMAND, budget.id(), &starter]).stdout(Stdio::piped()).env_clear();
    let of_the_agent = |name| Some((name, agents.get(name)?));
    // Windows has no network without the last.
    command.envs(NETWORK_VARIABLES.into_iter().chain(["SystemRoot"]).filter_map(of_the_agent));
    command.env("ST_HOME", &budget.dirs().state);
    let go_between = command.spawn().context("cannot start the gate")?;
    let answer: Result<(), String> =
        st_os::subprocess::answer(go_between).context("the gate did not start")?;
    answer.map_err(|reason| anyhow!(reason))
}

/// Starts the gate again if it has died under an agent that still runs. Says whether it did.
pub fn revive(budget: &BudgetDir) -> Result<bool> {
    let _alone = Lock::wait(&budget.path().join("start.lock"))?;
    let orphan = budget.terminal().filter(|_| !control::is_running(budget.path()));
    let Some(record) = orphan else { return Ok(false) };
    let mut environment = Environment::default();
    environment.variables = process::environment(record.holder).unwrap_or_default();
    spawn(budget, &environment).context("the gate has died, and cannot be started again")?;
    Ok(true)
}

/// Waits for an earlier gate to go.
pub(crate) fn take_turn(budget: &BudgetDir) -> Result<Lock> {
    let (path, start) = (budget.path().join("gate.lock"), Instant::now());
    loop {
        if let Some(lock) =
            Lock::try_take(&path).with_context(|| format!("cannot lock {}", path.display()))?
        {
            return Ok(lock);
        }
        ensure!(start.elapsed() < HANDOVER, "budget {} is in use by another terminal", budget.id());
        sleep(POLL / 10);
    }
}

/// The whole life of a gate. `starter` is the process that is about to start its agent, or has.
pub fn serve(budget: &BudgetDir, starter: u32) -> Result<()> {
    let starter = process::inspect(starter).map(|starter| starter.id);
    let opened = open(budget);
    let answer = opened.as_ref().map(drop).map_err(|error| format!("{error:#}"));
    st_os::subprocess::give_answer(&answer)?;
    let Ok((_turn, runtime, gate)) = opened else { return Ok(()) };
    outlast_agent(budget, starter);
    runtime.block_on(gate.close());
    runtime.shutdown_background();
    Ok(())
}

fn open(budget: &BudgetDir) -> Result<(Lock, Runtime, Gate)> {
    let (turn, setup) = (take_turn(budget)?, budget.setup()?);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, setup.port))
        .with_context(|| format!("cannot listen at 127.0.0.1:{}", setup.port))?;
    let setup = Setup { port: listener.local_addr()?.port(), ..setup };
    setup.save(&budget.setup_file())?;
    let config = LoopbackConfig {
        id: budget.id().into(),
        opening: (&setup).into(),
        secret: setup.secret,
        routes: setup.routes,
        dir: budget.path().into(),
        dirs: budget.dirs().clone(),
        listener,
    };
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let gate = runtime.block_on(Gate::start_on_loopback(config))?;
    Ok((turn, runtime, gate))
}

fn outlast_agent(budget: &BudgetDir, starter: Option<ProcessId>) {
    let record = loop {
        // In this order, or the starter could start it and go between the two looks.
        let may_come = starter.is_some_and(process::is_alive);
        match budget.terminal() {
            Some(record) => break record,
            None if may_come => sleep(POLL),
            None => return,
        }
    };
    while process::is_alive(record.program) && process::is_alive(record.holder) {
        sleep(POLL);
    }
}
