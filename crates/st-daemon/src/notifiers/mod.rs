//! `st notify`: notifications through ntfy, a webhook or a command, for someone with no paired phone.

mod delivery;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};
use st_core::text::one_line;
use st_core::time::Timestamp;
use st_link::webhook::Endpoint;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use tokio::sync::Semaphore;

pub(crate) use self::delivery::News;

const MAX_NOTIFIERS: usize = 16;
/// Notifications being sent or retried at once. One more is dropped and shown as a failure.
const MAX_PENDING: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Target {
    Ntfy { url: Endpoint },
    Webhook { url: Endpoint },
    Command { command: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Notifier {
    id: String,
    #[serde(flatten)]
    target: Target,
    /// Whether it is told which agent needs what.
    detail: bool,
    failure: Option<Failure>,
}

/// Why the latest notification was not delivered, and since when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub at: Timestamp,
    pub reason: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct File {
    notifiers: Vec<Notifier>,
}

impl Stored for File {
    const VERSION: u32 = 1;
}

/// A row of `st notify ls --json`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub kind: String,
    /// Without the secret parts of an address or the arguments of a command.
    pub target: String,
    pub detail: bool,
    pub failure: Option<Failure>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// Gives the new one's `Listed`.
    Add {
        target: Target,
        detail: bool,
    },
    /// Gives `Vec<Listed>`.
    List,
    Remove {
        id: String,
    },
    /// Gives a `Listed` for each one that was tried, with what went wrong.
    Test {
        id: Option<String>,
    },
}

#[derive(Clone)]
pub(crate) struct Notifiers {
    dirs: Dirs,
    machine: String,
    /// Held while the file is changed.
    changing: Arc<Mutex<()>>,
    pending: Arc<Semaphore>,
}

impl Notifier {
    fn listed(&self) -> Listed {
        let (kind, target) = match &self.target {
            Target::Ntfy { url } => ("ntfy", url.without_secrets()),
            Target::Webhook { url } => ("webhook", url.without_secrets()),
            Target::Command { command } => {
                let more = if command.len() > 1 { " …" } else { "" };
                ("command", command.first().cloned().unwrap_or_default() + more)
            }
        };
        let Self { id, detail, failure, .. } = self.clone();
        Listed { id, kind: kind.into(), target, detail, failure }
    }
}

impl Notifiers {
    pub fn new(dirs: Dirs, machine: String) -> Self {
        let pending = Arc::new(Semaphore::new(MAX_PENDING));
        Self { dirs, machine, changing: Arc::default(), pending }
    }

    pub async fn control(&self, action: Action, under_agent: bool) -> Result<Value> {
        let unknown = |id: &str| format!("no notifier is {}; st notify lists them", one_line(id));
        Ok(match action {
            Action::Add { target, detail } => {
                ensure!(
                    !under_agent,
                    "a program under an agent may not add a notifier; run st notify add in a shell of your own"
                );
                to_value(self.change(move |all| add(all, target, detail)).await?)?
            }
            Action::List => to_value(Vec::from_iter(self.all()?.iter().map(Notifier::listed)))?,
            Action::Remove { id } => {
                let remove = move |all: &mut Vec<Notifier>| {
                    let removed = all.extract_if(.., |it| it.id == id).next();
                    removed.map(drop).with_context(|| unknown(&id))
                };
                to_value(self.change(remove).await?)?
            }
            Action::Test { id } => {
                let mut all = self.all()?;
                if let Some(id) = id {
                    all.retain(|it| it.id == id);
                    ensure!(!all.is_empty(), unknown(&id));
                }
                to_value(join_all(all.into_iter().map(|it| self.test(it))).await)?
            }
        })
    }

    fn path(&self) -> PathBuf {
        self.dirs.state.join("notifiers.json")
    }

    fn all(&self) -> Result<Vec<Notifier>> {
        Ok(File::load(&self.path())?.unwrap_or_default().notifiers)
    }

    async fn change<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Vec<Notifier>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let change = move || {
            let _alone = this.changing.lock().unwrap_or_else(PoisonError::into_inner);
            let before = this.all()?;
            let mut notifiers = before.clone();
            let outcome = edit(&mut notifiers)?;
            if notifiers != before {
                File { notifiers }.save(&this.path())?;
            }
            Ok(outcome)
        };
        tokio::task::spawn_blocking(change).await?
    }

    /// Notes for `st doctor` how the latest try went.
    async fn record(&self, id: &str, problem: Option<String>) {
        let id = id.to_owned();
        let noted = self.change(move |all| {
            if let Some(notifier) = all.iter_mut().find(|it| it.id == id)
                && notifier.failure.as_ref().map(|it| &it.reason) != problem.as_ref()
            {
                notifier.failure = problem.map(Failure::now);
            }
            Ok(())
        });
        if let Err(error) = noted.await {
            tracing::warn!("cannot note how a notification went: {error:#}");
        }
    }
}

impl Failure {
    fn now(reason: String) -> Self {
        Self { at: st_os::clock::wall(), reason }
    }
}

/// Adding the same one again changes its `detail`, and does not double its notifications.
fn add(all: &mut Vec<Notifier>, target: Target, detail: bool) -> Result<Listed> {
    if let Some(same) = all.iter_mut().find(|it| it.target == target) {
        same.detail = detail;
        return Ok(same.listed());
    }
    ensure!(all.len() < MAX_NOTIFIERS, "there are {MAX_NOTIFIERS} already; st notify rm ends one");
    let notifier = Notifier { id: st_os::random::name::<6>()?, target, detail, failure: None };
    all.push(notifier.clone());
    Ok(notifier.listed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notifiers_of_version_1_are_read_and_listed_without_their_secrets() {
        let sample = include_bytes!("notifiers-1.json");
        let File { notifiers } = File::parse(sample, "notifiers.json".as_ref()).unwrap();
        let targets: Vec<_> = notifiers.iter().map(|it| it.listed().target).collect();
        assert_eq!(targets, ["https://ntfy.example.com/k7qw…", "/usr/bin/logger …"]);
    }
}
