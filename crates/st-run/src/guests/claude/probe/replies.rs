//! What the stand-in provider says to Claude Code.

use serde_json::{Value, json};

use crate::guests::providers::ApiKind;
use crate::guests::script::{BUILT_IN_TASK, PLANNED_TASK, PROMPT, REPLY, survey_command};
use crate::guests::stand_in;

pub fn answer(path: &str, request: &Value, subagent: &str) -> (&'static str, String) {
    let text = if is_turn_of(request, PROMPT) { REPLY } else { "Done." };
    stand_in::reply(ApiKind::Anthropic, path, request, &calls(request, subagent), text)
}

pub fn is_turn_of(request: &Value, task: &str) -> bool {
    let opening = request["messages"].as_array().into_iter().flatten();
    let mut opening = opening.take_while(|message| message["role"] != "assistant");
    request["tools"].as_array().is_some_and(|tools| !tools.is_empty())
        && opening.any(|message| message.to_string().contains(task))
}

/// The tools to call, as (name, input). With none, the reply is text.
fn calls(request: &Value, kind: &str) -> Vec<(&'static str, Value)> {
    let mut messages = request["messages"].as_array().into_iter().flatten();
    if !is_turn_of(request, PROMPT) || messages.any(|message| message["role"] == "assistant") {
        return Vec::new();
    }
    let agent =
        |kind, task| json!({ "description": "Probe", "prompt": task, "subagent_type": kind });
    vec![
        ("Bash", json!({ "command": survey_command() })),
        ("Agent", agent("general-purpose", BUILT_IN_TASK)),
        ("Agent", agent(kind, PLANNED_TASK)),
    ]
}
