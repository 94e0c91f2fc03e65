//! Putting a terminal that is about to start under a budget.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use st_core::agent::AgentKind;
use st_core::run::Limits;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_term::environment::Environment;
use st_term::launch::{Addition, Spec};

use crate::agents::{self, Launch, Way};
use crate::process;
use crate::store::{self, BudgetDir, Setup};

pub struct Wanted {
    pub limits: Limits,
    pub upstream: Option<String>,
}

/// Starts a new budget's gate, and changes `spec` so that its agent goes through it.
pub fn begin(dirs: &Dirs, spec: &mut Spec, Wanted { limits, upstream }: Wanted) -> Result<()> {
    limits.check().map_err(|problem| anyhow!(problem))?;
    if let Some(upstream) = &upstream {
        st_gate::check_route(upstream).context("cannot use --upstream")?;
    }
    let name = spec.command.first().and_then(|it| Path::new(it).file_stem()?.to_str());
    let agent: AgentKind = name.and_then(|name| name.parse().ok()).with_context(|| {
        format!("a budget needs an agent as the command: one of {}", agents::NAMES)
    })?;
    let setup =
        Setup { agent, limits, upstream, routes: Vec::new(), port: 0, secret: String::new() };
    store::sweep(dirs);
    let budget = BudgetDir::create(dirs)?;
    lead(&budget, setup, spec).inspect_err(|_| drop(std::fs::remove_dir_all(budget.path())))
}

/// As `begin`, for a terminal that carries on an earlier one's limits and ledger.
pub fn resume(budget: &BudgetDir, spec: &mut Spec) -> Result<()> {
    drop(process::take_turn(budget)?);
    let ledger = st_gate::ledger::path(budget.path());
    ensure!(ledger.exists(), "{} is missing, so what it has spent is unknown", ledger.display());
    lead(budget, budget.setup()?, spec)
}

fn lead(budget: &BudgetDir, setup: Setup, spec: &mut Spec) -> Result<()> {
    let mut environment = spec.base.clone().unwrap_or_else(Environment::of_caller);
    let cwd = std::path::absolute(Path::new(".").join(&spec.cwd))?;
    ensure!(
        cwd.is_dir(),
        "cannot start in {}: there is no such directory",
        Path::new(&spec.cwd).display()
    );
    let launch = Launch {
        command: &spec.command,
        cwd: &cwd,
        environment: &environment,
        setup: &setup,
        budget,
    };
    let refused = || format!("cannot put {} under a budget", setup.agent.title());
    let Way { routes, network, directions } = agents::way(&launch).with_context(refused)?;

    for (name, value) in network {
        environment.set_for_budget(name, value);
    }
    let secret = st_os::random::name::<32>()?;
    Setup { routes, port: 0, secret, ..setup }.save(&budget.setup_file())?;
    process::spawn(budget, &environment)?;

    let Setup { port, secret, .. } = budget.setup()?;
    let directions = directions(&|route| format!("http://127.0.0.1:{port}/{secret}/{route}"))?;
    for (name, value) in directions.variables {
        environment.set_for_budget(name, value);
    }
    bypass_proxy(&mut environment);
    let (at, arguments) = directions.arguments;
    spec.addition = Addition { at, arguments };
    (spec.base, spec.budget_id) = (Some(environment), Some(budget.id().into()));
    Ok(())
}

/// A proxy cannot reach the gate, and must not be shown the credential.
fn bypass_proxy(environment: &mut Environment) {
    let listed = |name| environment.get(name).map(|hosts| hosts.to_string_lossy().into_owned());
    let (upper, lower) = (listed("NO_PROXY"), listed("no_proxy"));
    let either = upper.clone().or(lower.clone());
    for (name, hosts) in [("NO_PROXY", upper), ("no_proxy", lower)] {
        environment
            .set_for_budget(name, agents::with_loopback(hosts.or(either.clone()).as_deref()));
    }
}
