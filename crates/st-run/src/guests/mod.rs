//! What a run needs to know of the agent inside it. Each agent is a `Guest`.

pub mod claude;
mod event;
pub(crate) mod package;
pub mod providers;
pub mod script;
mod single;
mod stand_in;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use st_core::agent::AgentKind;
use st_gate::Policy;
use st_gate::apis::Api;
use st_git::Author;

pub use self::event::{CallRequest, Event, Step};
use self::providers::{ANTHROPIC, COMPATIBLE, Provider};
use self::script::Script;
use crate::observe::{Observation, Sources};

/// The subagent type that gets a clone of its own.
pub const WORKER: &str = "worker";
/// The subagent type that has no tool to write with, and so needs no clone.
pub const READER: &str = "reader";

/// Contents by relative path.
pub type Files = Vec<(String, Vec<u8>)>;

/// Each agent that can run contained, once for each provider that it can use.
fn all() -> impl Iterator<Item = &'static dyn Guest> {
    let singles = single::ALL.iter().map(|single| single as &dyn Guest);
    [&claude::Claude as &dyn Guest].into_iter().chain(singles)
}

pub fn of(agent: AgentKind, provider: &Provider) -> Result<&'static dyn Guest> {
    let mut fitting = all().filter(|guest| guest.kind() == agent);
    fitting.find(|guest| guest.provider().name == provider.name).with_context(|| {
        let usable = all().filter(|guest| guest.kind() == agent).map(|it| it.provider().name);
        match Vec::from_iter(usable).join(", ") {
            none if none.is_empty() => format!("{} cannot run contained", agent.title()),
            usable => format!(
                "{} cannot use {}; --provider may be {usable}",
                agent.title(),
                provider.name
            ),
        }
    })
}

/// With the provider that is named, or else the one that the model's name tells, or else its own.
pub fn choose(
    agent: AgentKind,
    provider: Option<&Provider>,
    model: Option<&str>,
) -> Result<&'static dyn Guest> {
    let own =
        all().find(|guest| guest.kind() == agent).map_or(&ANTHROPIC, |it| it.facts().provider);
    match (provider, model) {
        (Some(provider), _) => of(agent, provider),
        (None, None) => of(agent, own),
        (None, Some(model)) => {
            let mut likely = Provider::of_model(model).into_iter().chain([&COMPATIBLE]);
            likely.find_map(|provider| of(agent, provider).ok()).map_or_else(|| of(agent, own), Ok)
        }
    }
}

/// Every variable that a run could take its credential from.
pub fn credential_variables() -> impl Iterator<Item = &'static str> {
    let own = all().flat_map(|guest| guest.facts().credential_variables).copied();
    BTreeSet::from_iter(own.chain(providers::ALL.map(|provider| provider.key_variable))).into_iter()
}

/// None of it runs the agent.
pub trait Guest: Sync {
    fn kind(&self) -> AgentKind;

    fn facts(&self) -> &'static Facts;

    fn provider(&self) -> &'static Provider;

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
    fn npm_package(&self) -> Option<(String, String)>;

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

    /// `None` if its subagents are turned off.
    fn subagents(&self) -> Option<&'static dyn Subagents> {
        None
    }

    fn script(&self) -> &dyn Script;
}

/// An agent whose subagents st admits one by one, and whose transcripts name each reply.
pub trait Subagents: Sync {
    /// The model that they use unless another is chosen.
    fn model(&self) -> &'static str;

    fn transcript_places(&self, session_id: &str) -> TranscriptPlaces;

    /// The subagent whose transcript has this file name.
    fn subagent_of<'a>(&self, file_name: &'a str) -> Option<&'a str>;

    /// An error names the file and the line that was rejected.
    fn observe(&self, sources: &Sources) -> Result<Observation>;
}

/// What of a guest is plain data.
pub struct Facts {
    /// For a person to read.
    pub title: &'static str,
    /// Where its binary is in the sandbox, if that is one file.
    pub program: &'static str,
    /// Its npm package, if that holds JavaScript for Node to run.
    pub node_package: Option<&'static str>,
    /// Whose models it uses unless others are chosen.
    pub provider: &'static Provider,
    /// It reaches the gate by `GATE_PORT`, and not by the socket.
    pub needs_port: bool,
    /// It can be told the id of the session that it is to begin.
    pub takes_session_id: bool,
    /// A prompt on its command line joins the conversation that it is told to open.
    pub resumes_on_prompt: bool,
    /// A session's transcript in its home: `*` is any text, `{}` the id, and `{8}` the id's start.
    pub transcript: &'static str,
    /// Every file that it needs in order to go on with a conversation, and none that instructs it.
    pub conversations: &'static [&'static str],
    /// Where they depend on the model, all that it may be offered.
    pub tools: &'static [&'static str],
    /// The repository's own instructions.
    pub instructions_file: &'static str,
    /// It reads that from its clone, so it is not added to st's instructions.
    pub reads_instructions_file: bool,
    /// Where it looks for st's instructions, if its command line cannot name them.
    pub instructions_in_home: Option<&'static str>,
    /// What it would load from a project whatever it is told: directories, and JSON files.
    pub hidden: &'static [&'static str],
    /// Commits made in a run carry this name, and nothing of the owner's.
    pub author: Author,
    /// Every variable that it would take a credential from, besides its provider's.
    pub credential_variables: &'static [&'static str],
    /// Variables that `--env` may not set, by prefix: they would undo the plan.
    pub reserved_variables: &'static [&'static str],
    /// The most output that it can be told to ask for.
    pub max_output_tokens: u64,
    /// It cannot start in less.
    pub min_memory_bytes: u64,
}

/// What most of the agents that run singly have in common.
const SINGLE: Facts = Facts {
    title: "",
    program: "",
    node_package: None,
    provider: &ANTHROPIC,
    needs_port: true,
    takes_session_id: false,
    resumes_on_prompt: true,
    transcript: "",
    conversations: &[],
    tools: &[],
    instructions_file: "AGENTS.md",
    reads_instructions_file: true,
    instructions_in_home: None,
    hidden: &[],
    author: Author { name: "", email: "" },
    credential_variables: &[],
    reserved_variables: &[],
    max_output_tokens: 128_000,
    min_memory_bytes: 256 << 20,
};

/// Where a session's transcripts are. Directories are given name by name, from the home directory.
pub struct TranscriptPlaces {
    pub root_dir: Vec<String>,
    pub root_file: String,
    pub subagents_dir: Vec<String>,
}
