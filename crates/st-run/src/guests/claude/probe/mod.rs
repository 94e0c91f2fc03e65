//! Claude Code's part in the probe.

mod plants;
mod replies;

use serde_json::Value;
use st_gate::Policy;

use super::setup;
use crate::guests::Files;
use crate::guests::script::{Asked, Script, Signs};

/// Claude Code 2.1.358 lists this whatever `--tools` says. Nothing is behind it.
const INERT_TOOL: &str = "DeferredToolPlaceholder";

static SIGNS: Signs = Signs {
    ready: "❯",
    dialog: "Esc to cancel",
    events: &["SessionStart", "UserPromptSubmit", "Stop"],
    managed: "/etc/claude-code",
};

pub struct ClaudeScript;

impl Script for ClaudeScript {
    fn signs(&self) -> &'static Signs {
        &SIGNS
    }

    fn planted_project(&self) -> Files {
        plants::in_project()
    }

    fn planted_home(&self, policy: &Policy) -> Files {
        let (mut files, mut state) = (plants::in_home(), setup::first_run_state(policy));
        state["mcpServers"] = plants::mcp_servers("home");
        files.push((setup::STATE_FILE.into(), state.to_string().into()));
        files
    }

    fn answer(&self, path: &str, request: &Value, subagent: &str) -> (&'static str, String) {
        replies::answer(path, request, subagent)
    }

    fn is_turn_of(&self, request: &Value, task: &str) -> bool {
        replies::is_turn_of(request, task)
    }

    fn asked<'a>(&self, request: &'a Value) -> Asked<'a> {
        let tools = request["tools"].as_array().into_iter().flatten();
        let tools = tools.map(|tool| tool["name"].as_str().unwrap_or("?"));
        Asked {
            model: request["model"].as_str().unwrap_or_default(),
            max_output_tokens: request["max_tokens"].as_u64(),
            tools: tools.filter(|name| *name != INERT_TOOL).collect(),
        }
    }

    /// The survey is the first call of its turn, so its id ends in 0.
    fn survey_output<'a>(&self, request: &'a Value, _mark: &str) -> Option<&'a str> {
        let messages = request["messages"].as_array()?.iter();
        let result = (messages.filter_map(|message| message["content"].as_array()).flatten())
            .filter(|block| block["type"] == "tool_result")
            .find(|block| block["tool_use_id"].as_str().is_some_and(|id| id.ends_with('0')))?;
        let content = &result["content"];
        Some(content.as_str().or(content[0]["text"].as_str()).unwrap_or_default())
    }
}
