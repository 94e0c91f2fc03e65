//! What a run needs to know of the agent inside it. Each agent is one folder here.

pub mod claude;
mod event;
pub(crate) mod package;
pub mod script;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use st_core::agent::AgentKind;
use st_gate::Policy;
use st_gate::apis::Api;
use st_git::Author;

pub use self::event::{CallRequest, Event, Step};
use self::script::Script;
use crate::observe::{Observation, Sources};

/// The subagent type that gets a clone of its own.
pub const WORKER: &str = "worker";
/// The subagent type that has no tool to write with, and so needs no clone.
pub const READER: &str = "reader";

/// Contents by relative path.
pub type Files = Vec<(String, Vec<u8>)>;

pub fn of(agent: AgentKind) -> Result<&'static dyn Guest> {
    match agent {
        AgentKind::Claude => Ok(&claude::Claude),
        _ => anyhow::bail!("{} cannot run contained", agent.title()),
    }
}

/// Every variable that a run could take its credential from.
pub fn credential_variables() -> impl Iterator<Item = &'static str> {
    let guests = AgentKind::ALL.into_iter().filter_map(|agent| of(agent).ok());
    guests.flat_map(|guest| guest.facts().credential_variables).copied()
}

/// None of it runs the agent.
pub trait Guest: Sync {
    fn kind(&self) -> AgentKind;

    fn facts(&self) -> &'static Facts;

    fn api(&self) -> &'static dyn Api;

    /// The native binary, if the program found on `PATH` only stands for it.
    fn binary_behind(&self, on_path: &Path) -> Option<PathBuf>;

    /// The directory that a native binary needs around it, if it needs one.
    fn directory_of(&self, _binary: &Path) -> Option<PathBuf> {
        None
    }

    /// What the files around a binary say that its version is.
    fn declared_version(&self, binary: &Path) -> Option<String>;

    /// The vendor's npm package that holds the binary for this processor, and the binary's name in it.
    fn npm_package(&self) -> (String, &'static str);

    /// The full id for what the owner typed, so that a plan means the same to later versions.
    fn resolve_model(&self, typed: &str) -> Result<String>;

    /// The name by which it asks the provider for a planned model.
    fn model_in_requests<'a>(&self, planned: &'a str) -> &'a str;

    fn argv(&self, session_id: &str, policy: &Policy, workers: usize) -> Vec<String>;

    /// The variables that send it through the gate and keep it from calling anywhere else.
    fn environment(&self, policy: &Policy) -> Vec<(String, String)>;

    /// The contents of `etc/settings.json`, which make its hooks call `st run inside hook`.
    fn settings(&self, version: Option<&str>, policy: &Policy) -> Value;

    /// What its home directory starts with, so that it asks no first-run question.
    fn home_files(&self, policy: &Policy) -> Files;

    /// `None` for a payload that is not a hook event.
    fn event(&self, payload: &[u8]) -> Option<Event>;

    fn transcript_places(&self, session_id: &str) -> TranscriptPlaces;

    /// The subagent whose transcript has this file name.
    fn subagent_of<'a>(&self, file_name: &'a str) -> Option<&'a str>;

    /// An error names the file and the line that was rejected.
    fn observe(&self, sources: &Sources) -> Result<Observation>;

    fn script(&self) -> &'static dyn Script;
}

/// What of a guest is plain data.
pub struct Facts {
    /// For a person to read.
    pub title: &'static str,
    /// Where its binary is in the sandbox, if that is one file.
    pub program: &'static str,
    /// Its npm package, if that holds JavaScript for Node to run.
    pub node_package: Option<&'static str>,
    /// The default model of the root, and of its helpers if they have their own.
    pub models: (&'static str, Option<&'static str>),
    /// It can be told the id of the session that it is to begin.
    pub takes_session_id: bool,
    /// A session's transcript in its home: `*` is any text, `{}` the id, and `{8}` the id's start.
    pub transcript: &'static str,
    /// Every file that it needs in order to go on with a conversation, and none that instructs it.
    pub conversations: &'static [&'static str],
    pub tools: &'static [&'static str],
    /// The repository's own instructions, which are read for it and added to st's.
    pub instructions_file: &'static str,
    /// Commits made in a run carry this name, and nothing of the owner's.
    pub author: Author,
    /// Every variable that it would take a credential from.
    pub credential_variables: &'static [&'static str],
    /// Variables that `--env` may not set, by prefix: they would undo the plan.
    pub reserved_variables: &'static [&'static str],
    /// The most output that it can be told to ask for.
    pub max_output_tokens: u64,
    /// It cannot start in less.
    pub min_memory_bytes: u64,
}

/// Where a session's transcripts are. Directories are given name by name, from the home directory.
pub struct TranscriptPlaces {
    pub root_dir: Vec<String>,
    pub root_file: String,
    pub subagents_dir: Vec<String>,
}
