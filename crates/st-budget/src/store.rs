//! A budget's directory, which also holds its gate's ledger and socket.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use st_core::agent::AgentKind;
use st_core::ids::TerminalId;
use st_core::run::Limits;
use st_core::text::one_line;
use st_gate::Route;
use st_gate::control::Opening;
use st_os::dirs::{Dirs, create_private};
use st_os::files::{self, Durability};
use st_os::stored::Stored;
use st_term::record::Record;

/// A budget that no terminal has is deleted once its ledger is this old.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

#[derive(Clone, Debug)]
pub struct BudgetDir {
    id: String,
    path: PathBuf,
    dirs: Dirs,
}

/// It holds no credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub agent: AgentKind,
    /// As first given; the ledger has later changes.
    pub limits: Limits,
    /// `--upstream`.
    pub upstream: Option<String>,
    /// These three are of the agent's latest start.
    pub routes: Vec<Route>,
    pub port: u16,
    pub secret: String,
}

impl Stored for Setup {
    const VERSION: u32 = 1;
    const KEEPS_ITS_VERSION: bool = true;
}

impl From<&Setup> for Opening {
    fn from(setup: &Setup) -> Self {
        Self { limits: setup.limits, subscription: setup.limits.max_quota.is_some() }
    }
}

impl BudgetDir {
    pub(crate) fn create(dirs: &Dirs) -> Result<Self> {
        let budget = Self::named(dirs, st_os::random::name::<6>()?);
        ensure!(!budget.path.exists(), "{} exists already; try again", budget.path.display());
        create_private(&budget.path).map(|()| budget)
    }

    pub fn open(dirs: &Dirs, id: &str) -> Result<Self> {
        let budget = Self::named(dirs, id.into());
        let exists = id.parse::<TerminalId>().is_ok() && budget.path.is_dir();
        ensure!(exists, "there is no budget \"{}\" in {}", one_line(id), all(dirs).display());
        Ok(budget)
    }

    fn named(dirs: &Dirs, id: String) -> Self {
        Self { path: all(dirs).join(&id), id, dirs: dirs.clone() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn dirs(&self) -> &Dirs {
        &self.dirs
    }

    pub fn setup(&self) -> Result<Setup> {
        let path = self.setup_file();
        Setup::load(&path)?.with_context(|| format!("{} is missing", path.display()))
    }

    pub(crate) fn setup_file(&self) -> PathBuf {
        self.path.join("budget.json")
    }

    /// A file for the agent to read. Gives its path.
    pub(crate) fn write(&self, name: &str, text: &str) -> Result<String> {
        let path = self.path.join(name);
        files::replace_private(&path, text.as_bytes(), Durability::Cached)
            .with_context(|| format!("cannot write {}", path.display()))?;
        let text = path.to_str().map(str::to_owned);
        text.with_context(|| {
            format!("{} is not UTF-8; set ST_HOME to a path that is", path.display())
        })
    }

    /// The terminal in which its agent runs.
    pub fn terminal(&self) -> Option<Record> {
        Record::live(&self.dirs).into_iter().find(|record| {
            record.budget_id.as_ref() == Some(&self.id) && st_os::process::is_alive(record.program)
        })
    }
}

fn all(dirs: &Dirs) -> PathBuf {
    dirs.state.join("budgets")
}

pub(crate) fn sweep(dirs: &Dirs) {
    let records = Record::ids(dirs).into_iter().map(|id| Record::load(&Record::path(dirs, &id)));
    // One that cannot be read may have a budget.
    let Ok(records) = records.collect::<Result<Vec<_>>>() else { return };
    let used: Vec<_> = records.into_iter().filter_map(|record| record?.budget_id).collect();
    for entry in fs::read_dir(all(dirs)).into_iter().flatten().flatten() {
        let written =
            fs::metadata(st_gate::ledger::path(&entry.path())).and_then(|it| it.modified());
        let is_old = written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR));
        if is_old && !used.iter().any(|id| entry.file_name() == id.as_str()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_file_of_the_first_format_is_read() {
        let sample = include_bytes!("samples/budget-1.json");
        let setup = Setup::parse(sample, "budget.json".as_ref()).unwrap();
        assert_eq!((setup.agent, setup.limits.max_usd), (AgentKind::Codex, Some(20.0)));
        assert_eq!(setup.routes[1], Route::To("https://gateway.example/v1".into()));
    }

    #[test]
    fn only_a_budget_that_has_long_been_unused_is_deleted() {
        let home = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(home.path().into());
        let budgets = [29, 31].map(|days| {
            let budget = BudgetDir::create(&dirs).unwrap();
            let ledger = fs::File::create(st_gate::ledger::path(budget.path())).unwrap();
            ledger.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
            budget
        });
        sweep(&dirs);
        assert_eq!(budgets.map(|budget| budget.path().exists()), [true, false]);
    }
}
