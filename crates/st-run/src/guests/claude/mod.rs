//! Claude Code, as its native Linux binary.

mod events;
mod install;
mod models;
pub(crate) mod opt_ins;
mod probe;
mod setup;
mod transcripts;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use st_core::agent::AgentKind;
use st_gate::Policy;
use st_gate::apis::Api;
use st_gate::apis::anthropic::Anthropic;
use st_git::Author;

use super::providers::{ANTHROPIC, Provider};
use super::script::Script;
use super::{Event, Facts, Files, Guest, Subagents, TranscriptPlaces};
use crate::observe::{Observation, Sources};

static FACTS: Facts = Facts {
    title: "Claude Code",
    program: setup::PROGRAM,
    node_package: None,
    provider: &ANTHROPIC,
    needs_port: false,
    takes_session_id: true,
    resumes_on_prompt: true,
    transcript: ".claude/projects/-home-user-project/{}.jsonl",
    conversations: &[
        ".claude/projects/*/*.jsonl",
        ".claude/projects/*/*/subagents/*",
        ".claude/projects/*/*/tool-results/*",
    ],
    tools: &setup::TOOLS,
    instructions_file: "CLAUDE.md",
    reads_instructions_file: false,
    instructions_in_home: None,
    hidden: &[],
    author: Author { name: "Claude Code (st run)", email: "claude@st.invalid" },
    credential_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    reserved_variables: &["ANTHROPIC_", "CLAUDE", "DISABLE_", "BUN_"],
    max_output_tokens: 128_000,
    min_memory_bytes: 256 << 20,
};

pub struct Claude;

impl Guest for Claude {
    fn kind(&self) -> AgentKind {
        AgentKind::Claude
    }

    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn provider(&self) -> &'static Provider {
        &ANTHROPIC
    }

    fn api(&self) -> &'static dyn Api {
        &Anthropic
    }

    fn binary_behind(&self, on_path: &Path) -> Option<PathBuf> {
        install::binary_behind(on_path)
    }

    fn declared_version(&self, binary: &Path) -> Option<String> {
        install::declared_version(binary)
    }

    fn npm_package(&self) -> Option<(String, String)> {
        Some((install::native_package(), install::BINARY.into()))
    }

    fn resolve_model(&self, typed: &str) -> Result<String> {
        models::resolve(typed)
    }

    fn model_in_requests<'a>(&self, planned: &'a str) -> &'a str {
        models::name_in_requests(planned)
    }

    fn argv(&self, session_id: &str, policy: &Policy, workers: usize) -> Vec<String> {
        setup::argv(session_id, policy, workers)
    }

    fn environment(&self, policy: &Policy) -> Vec<(String, String)> {
        setup::environment(policy)
    }

    fn settings(&self, version: Option<&str>, policy: &Policy) -> Value {
        setup::settings(version, policy)
    }

    fn home_files(&self, policy: &Policy) -> Files {
        vec![(setup::STATE_FILE.into(), setup::first_run_state(policy).to_string().into())]
    }

    fn event(&self, payload: &[u8]) -> Option<Event> {
        events::parse(payload)
    }

    fn subagents(&self) -> Option<&'static dyn Subagents> {
        Some(&Claude)
    }

    fn script(&self) -> &dyn Script {
        &probe::ClaudeScript
    }
}

impl Subagents for Claude {
    fn model(&self) -> &'static str {
        "haiku"
    }

    fn transcript_places(&self, session_id: &str) -> TranscriptPlaces {
        transcripts::places(session_id)
    }

    fn subagent_of<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        file_name.strip_prefix("agent-")?.strip_suffix(".jsonl")
    }

    fn observe(&self, sources: &Sources) -> Result<Observation> {
        transcripts::observe(sources)
    }
}
