//! Where each agent's conversation is, and opening it. Commands and devices both read through here.

mod changes;
#[cfg_attr(windows, path = "no_runs.rs")]
mod runs;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
pub use changes::{Changes, POLL};
use serde::{Deserialize, Serialize};
use st_core::agent::AgentKind;
use st_core::ids::{ProcessId, TerminalId};
use st_core::time::Timestamp;
use st_os::dirs::Dirs;
use st_os::{clock, process};
use st_transcript::{Environment, LastReply, Reader, Transcript};

use crate::config::Config;

/// An agent may report the end of a turn this long before it has written the reply.
const WRITING_TIME: Duration = Duration::from_secs(2);

/// An agent's conversation, in a terminal or elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub terminal: Option<TerminalId>,
    /// Of an agent elsewhere.
    pub pid: Option<u32>,
    pub source: Source,
    /// When its latest turn ended, if that is its state.
    pub ended: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub agent: AgentKind,
    /// `None` until a hook has named it.
    pub session: Option<String>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Directory(OsString),
    Run(String),
}

/// Fails if the user has turned reading off, or if the settings cannot be understood.
pub fn check_allowed() -> Result<()> {
    ensure!(
        Config::load()?.read_conversations,
        "reading conversations is turned off by conversations.read in {}",
        Config::path()?.display()
    );
    Ok(())
}

impl Place {
    /// The directory that the first of `processes` that still runs would use, or else this one.
    /// `command` is what the terminal was started with: Pi overwrites its own arguments.
    pub fn of(
        agent: AgentKind,
        processes: impl IntoIterator<Item = ProcessId>,
        command: &[String],
    ) -> Self {
        let running = processes.into_iter().find_map(|id| {
            let variables = process::environment(id).filter(|it| !it.is_empty())?;
            Some((variables, process::cwd(id.pid).unwrap_or_default(), process::argv(id.pid)))
        });
        let (variables, cwd, arguments) =
            running.unwrap_or_else(|| (std::env::vars_os().collect(), "/".into(), Vec::new()));
        let environment =
            Environment { variables, cwd, home: st_os::dirs::home().unwrap_or_default() };
        let environment = environment.with_command(command).with_command(&arguments);
        Self::Directory(st_transcript::directory(agent, &environment).into())
    }
}

impl Source {
    /// `None` if the agent has written no transcript.
    pub fn open(&self, dirs: &Dirs) -> Result<Option<Reader>> {
        check_allowed()?;
        match &self.place {
            Place::Directory(_) => self.find().map(|transcript| transcript.read()).transpose(),
            Place::Run(run) => runs::read(dirs, run, self.session.as_deref()),
        }
    }

    /// Why `open` gave nothing.
    pub fn why_missing(&self) -> String {
        let (agent, title) = (self.agent, self.agent.title());
        match (&self.place, &self.session) {
            (Place::Run(_), _) => format!("{title} has written no transcript in this run"),
            (_, None) => format!(
                "no hook has named {title}'s conversation; if it has had a prompt, run \
                 st hooks install {agent} and restart it"
            ),
            (Place::Directory(directory), Some(_)) => {
                let directory = st_core::text::one_line(&directory.to_string_lossy());
                format!("{title} has written no transcript of this conversation in {directory}")
            }
        }
    }

    fn find(&self) -> Option<Transcript> {
        let Place::Directory(directory) = &self.place else { return None };
        Transcript::find(self.agent, Path::new(directory), self.session.as_ref()?)
    }

    pub(crate) fn open_in_run(&self, dirs: &Dirs, run: &str) -> Result<Option<std::fs::File>> {
        runs::open(dirs, run, self.session.as_deref())
    }
}

impl Conversation {
    /// `None` while there is nothing to read. A turn that has ended must have left a transcript.
    pub fn open(&self, dirs: &Dirs) -> Result<Option<Reader>> {
        loop {
            match self.source.open(dirs)? {
                None if self.may_be_writing() => std::thread::sleep(POLL),
                None if self.ended.is_some() => anyhow::bail!(self.source.why_missing()),
                reader => return Ok(reader),
            }
        }
    }

    /// The last reply, and what was left out on the way to it.
    pub fn last_reply(&self, dirs: &Dirs) -> Result<(Option<LastReply>, Vec<String>)> {
        loop {
            let Some(mut reader) = self.open(dirs)? else {
                return Ok((None, vec![self.source.why_missing()]));
            };
            let reply = reader.last_reply();
            if reply.as_ref().is_some_and(|it| !it.is_followed) || !self.may_be_writing() {
                return Ok((reply, reader.notes()));
            }
            std::thread::sleep(POLL);
        }
    }

    fn may_be_writing(&self) -> bool {
        let now = clock::wall();
        self.ended.is_some_and(|ended| ended <= now && now.since(ended) < WRITING_TIME)
    }
}
