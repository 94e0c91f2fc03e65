//! The directories that transcripts are counted in: one for each agent and account.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use st_core::agent::AgentKind;
use st_core::text::one_line;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_transcript::Environment;

/// One more is not remembered until another has been deleted.
const MAX_REMEMBERED: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Account {
    pub agent: AgentKind,
    /// As `st_transcript::directory` gives it.
    pub directory: PathBuf,
}

/// A contained run's transcripts, among which its sandbox may have put anything.
pub struct Contained {
    pub account: Account,
    /// Its transcripts know only the sandbox's paths.
    pub project: String,
    /// Follows no link, and opens only a regular file.
    pub open: Box<Opener>,
}

pub type Opener = dyn Fn(&Path) -> std::io::Result<std::fs::File> + Sync;

impl Contained {
    pub fn new(agent: AgentKind, home: PathBuf, project: &Path, open: Box<Opener>) -> Self {
        let environment = Environment { variables: Default::default(), cwd: home.clone(), home };
        let account = Account { agent, directory: st_transcript::directory(agent, &environment) };
        Self { account, project: one_line(&project.to_string_lossy()), open }
    }
}

/// The unusual ones that agents have been seen to use.
#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    accounts: BTreeSet<Account>,
}

impl Stored for Remembered {
    const VERSION: u32 = 1;
}

fn path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("usage-accounts.json")
}

impl Account {
    fn chosen(
        agent: AgentKind,
        variables: impl IntoIterator<Item = (std::ffi::OsString, std::ffi::OsString)>,
    ) -> Self {
        let environment = Environment {
            variables: variables.into_iter().collect(),
            cwd: std::env::current_dir().unwrap_or_default(),
            home: st_os::dirs::home().unwrap_or_default(),
        };
        Self { agent, directory: st_transcript::directory(agent, &environment) }
    }

    /// The usual one of each agent, the one that this environment chooses, and those remembered.
    pub fn all(dirs: &Dirs) -> Result<Vec<Self>> {
        let usual = AgentKind::ALL.map(|agent| Self::chosen(agent, []));
        let chosen = AgentKind::ALL.map(|agent| Self::chosen(agent, std::env::vars_os()));
        let remembered = Remembered::load(&path(dirs))?.unwrap_or_default().accounts;
        let mut seen = BTreeSet::new();
        let all = usual.into_iter().chain(chosen).chain(remembered);
        Ok(all.filter(|it| seen.insert((it.agent, resolved(&it.directory)))).collect())
    }

    /// Has later reports count it too.
    pub fn remember(&self, dirs: &Dirs) -> Result<()> {
        if self.label().is_none() {
            return Ok(());
        }
        let mut remembered = Remembered::load(&path(dirs))?.unwrap_or_default();
        if remembered.accounts.len() >= MAX_REMEMBERED {
            remembered.accounts.retain(|it| it.directory.exists());
        }
        if remembered.accounts.len() < MAX_REMEMBERED && remembered.accounts.insert(self.clone()) {
            remembered.save(&path(dirs))?;
        }
        Ok(())
    }

    /// `None` for the agent's usual one.
    pub fn label(&self) -> Option<String> {
        let is_usual =
            resolved(&self.directory) == resolved(&Self::chosen(self.agent, []).directory);
        (!is_usual).then(|| one_line(&self.directory.to_string_lossy()))
    }
}

fn resolved(path: &Path) -> PathBuf {
    st_os::files::canonical(path).unwrap_or_else(|_| path.into())
}
