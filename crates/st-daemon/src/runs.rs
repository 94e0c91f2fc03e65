//! Follows the gates of contained runs and of budgets with no sandbox, for the listing.
//!
//! No gate depends on this. Each goes on while no daemon runs.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use st_budget::BudgetDir;
use st_core::ids::TerminalId;
use st_core::run::{Budget, Run};
use st_gate::control::{self, Opening, Watch};
use st_os::dirs::Dirs;
use st_os::failures::{self, Kind, Process};
#[cfg(unix)]
use st_run::plan::Plan;
#[cfg(unix)]
use st_run::store::RunDir;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::hub::Hub;

/// How often the inventory and the receipt are read, and a gate that is not there is tried again.
const POLL: Duration = Duration::from_millis(500);
/// How often a gate that cannot be started again is tried.
const RETRY: Duration = Duration::from_secs(5);

/// Follows the run of each terminal that has one, for as long as that terminal is listed.
pub async fn follow_all(hub: Hub) {
    let mut listing = hub.listing();
    let mut followers: HashMap<TerminalId, JoinHandle<()>> = HashMap::new();
    loop {
        let terminals = &listing.borrow_and_update().clone().terminals;
        let gone = followers.extract_if(|id, _| terminals.iter().all(|listed| listed.id != *id));
        gone.for_each(|(_, follower)| follower.abort());
        for terminal in terminals {
            if let Some(run) = terminal.run_id.as_ref().or(terminal.budget_id.as_ref()) {
                let start = || tokio::spawn(follow(hub.clone(), terminal.id.clone(), run.clone()));
                followers.entry(terminal.id.clone()).or_insert_with(start);
            }
        }
        if listing.changed().await.is_err() {
            return;
        }
    }
}

/// Where each run keeps its transcripts.
#[cfg(unix)]
pub fn transcripts(dirs: &st_os::dirs::Dirs) -> Vec<st_usage::Contained> {
    let of = |run: &RunDir| {
        let (plan, home) = (Plan::of(run).ok()?, run.mount().join("home"));
        let root = home.clone();
        let open = Box::new(move |path: &std::path::Path| st_run::open_in_home(&root, path));
        Some(st_usage::Contained::new(plan.agent, home, &plan.repository.path, open))
    };
    RunDir::all(dirs).iter().filter_map(of).collect()
}

#[cfg(windows)]
pub fn transcripts(_dirs: &Dirs) -> Vec<st_usage::Contained> {
    Vec::new()
}

async fn follow(hub: Hub, terminal: TerminalId, id: String) {
    let followed = async {
        let run = Gated::open(hub.dirs(), &id)?;
        Follower { hub: hub.clone(), terminal: terminal.clone(), run, shown: None, warned: 0 }
            .follow()
            .await
    };
    if let Err(error) = followed.await {
        let (error, subagents) = (Some(format!("{error:#}")), Vec::new());
        hub.set_run(&terminal, Run { id, budget: None, error, subagents, stop: None }, false);
    }
}

/// What a gate belongs to.
#[derive(Clone)]
pub(crate) enum Gated {
    #[cfg(unix)]
    Run(RunDir),
    Budget(BudgetDir),
}

impl Gated {
    pub fn open(dirs: &Dirs, id: &str) -> Result<Self> {
        match BudgetDir::open(dirs, id) {
            #[cfg(unix)]
            Err(_) => RunDir::open(dirs, id).map(Self::Run),
            budget => budget.map(Self::Budget),
        }
    }

    pub fn gate(&self) -> PathBuf {
        match self {
            #[cfg(unix)]
            Self::Run(run) => run.gate(),
            Self::Budget(budget) => budget.path().into(),
        }
    }

    /// Blocks on the disk, as do the rest.
    pub fn opening(&self) -> Result<Opening> {
        Ok(match self {
            #[cfg(unix)]
            Self::Run(run) => (&Plan::of(run)?.gate).into(),
            Self::Budget(budget) => (&budget.setup()?).into(),
        })
    }

    fn summary(&self, budget: Result<Budget, String>) -> Run {
        match self {
            #[cfg(unix)]
            Self::Run(run) => st_run::report::summary(run, budget),
            Self::Budget(dir) => {
                let (id, error) = (dir.id().into(), budget.as_ref().err().cloned());
                Run { id, budget: budget.ok(), error, subagents: Vec::new(), stop: None }
            }
        }
    }

    /// A run's gate ends only with its run.
    fn revive(&self) -> Result<bool> {
        #[cfg_attr(windows, allow(irrefutable_let_patterns))]
        let Self::Budget(budget) = self else { return Ok(false) };
        let revived = st_budget::process::revive(budget)?;
        if revived {
            let gate = Process::Gate { budget: budget.id().into() };
            failures::record_for(budget.dirs(), gate, Kind::Vanished, "it was started again");
        }
        Ok(revived)
    }
}

struct Follower {
    hub: Hub,
    terminal: TerminalId,
    run: Gated,
    shown: Option<Run>,
    /// The number of the last warning that was seen to.
    warned: u64,
}

impl Follower {
    async fn follow(mut self) -> Result<()> {
        let mut last_word = None;
        loop {
            if let Ok(watch) = Watch::start(&self.run.gate()).await {
                self.watch(watch).await?;
                last_word = None;
            }
            let (has_exited, gated) = (self.has_exited(), self.run.clone());
            match spawn_blocking(move || gated.revive()).await? {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    self.show(Err(format!("{error:#}"))).await?;
                    tokio::time::sleep(RETRY).await;
                    continue;
                }
            }
            let budget = match last_word {
                Some(budget) => budget,
                None => self.replay().await?,
            };
            last_word = Some(budget.clone());
            self.show(budget).await?;
            // An unconfirmed stop can still be confirmed by a later look.
            let stop = self.shown.as_ref().and_then(|run| run.stop.as_ref());
            let is_stopped = stop.is_some_and(|stop| stop.status == "stopped");
            if has_exited && (is_stopped || matches!(self.run, Gated::Budget(_))) {
                let budget = self.replay().await?;
                return self.show(budget).await;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Until the gate is gone.
    async fn watch(&mut self, mut watch: Watch) -> Result<()> {
        let mut latest = None;
        loop {
            match tokio::time::timeout(POLL, watch.next()).await {
                Ok(Ok(budget)) => latest = Some(budget),
                Ok(Err(_)) => return Ok(()),
                Err(_) => {}
            }
            if let Some(budget) = latest.clone() {
                self.show(Ok(budget)).await?;
            }
        }
    }

    async fn replay(&self) -> Result<Result<Budget, String>> {
        let run = self.run.clone();
        let read = move || Ok(control::replay(&run.gate(), run.opening()?, |_| ())?.budget());
        Ok(spawn_blocking(read).await?.map_err(|error: anyhow::Error| format!("{error:#}")))
    }

    fn has_exited(&self) -> bool {
        let listing = self.hub.listing().borrow().clone();
        listing.terminals.iter().any(|it| it.id == self.terminal && it.exit_code.is_some())
    }

    async fn show(&mut self, budget: Result<Budget, String>) -> Result<()> {
        let dir = self.run.clone();
        let (run, is_news) = spawn_blocking(move || {
            let reached = budget.as_ref().ok().and_then(|budget| budget.limit_reached.as_ref());
            let is_news =
                reached.is_some_and(|reached| mark_announced(&dir.gate(), "hold", reached.number));
            (dir.summary(budget), is_news)
        })
        .await?;
        if self.shown.as_ref() != Some(&run) {
            self.hub.set_run(&self.terminal, run.clone(), is_news);
            self.shown = Some(run);
        }
        let budget = self.shown.as_ref().and_then(|run| run.budget.as_ref());
        let warning = budget.filter(|it| it.ended.is_none()).and_then(|it| it.warning.as_ref());
        if let Some(warning) = warning.filter(|it| it.number != self.warned) {
            self.warned = warning.number;
            if mark_announced(&self.run.gate(), "warning", warning.number) {
                self.hub.warn_of_limit(&self.terminal, &warning.reason);
            }
        }
        Ok(())
    }
}

/// False if this daemon or an earlier one has done so. A disk that takes no mark stops no news.
fn mark_announced(gate: &Path, what: &str, number: u64) -> bool {
    let marked = File::create_new(gate.join(format!("{what}-{number}.announced")));
    !marked.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
}
