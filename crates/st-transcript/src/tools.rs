//! A tool call as an item. Agents name their arguments in a few ways, so one reader serves them all.

use serde_json::Value;
use st_core::conversation::{Item, ItemKind, ToolCall, Topic};

use crate::edits;

const SPAWNERS: [&str; 4] = ["agent", "task", "invoke_agent", "spawn_agent"];
const PATHS: [&str; 4] = ["file_path", "filePath", "path", "notebook_path"];
const SEARCHES: [&str; 3] = ["pattern", "query", "url"];
const SUBJECTS: [&str; 5] = ["message", "subject", "skill", "dir_path", "description"];

pub fn call(name: &str, input: &Value) -> Item {
    let mut tool = ToolCall { name: name.into(), ..ToolCall::default() };
    let first = |keys: &[&str]| keys.iter().find_map(|key| input[*key].as_str()).map(String::from);
    let patch =
        input.as_str().map(String::from).or_else(|| first(&["patchText", "patch", "input"]));
    let plan_keys: &[&str] =
        if name == "exit_plan_mode" { &["plan", "summary"] } else { &["plan"] };
    let (topic, text) = if let Some((files, diff)) = patch.as_deref().and_then(edits::patch) {
        tool.diff = Some(diff);
        (Some(Topic::Edit), files)
    } else if let Some((path, diff)) = first(&PATHS).and_then(|it| Some((it, edits::diff(input)?)))
    {
        tool.diff = Some(diff);
        (Some(Topic::Edit), path)
    } else if let Some(command) = first(&["command", "cmd"]) {
        (Some(Topic::Command), command)
    } else if let Some(plan) = first(plan_keys).or_else(|| checklist(input)) {
        (Some(Topic::Plan), plan)
    } else if SPAWNERS.contains(&name.to_lowercase().as_str()) {
        tool.input = first(&["prompt", "message"]);
        (
            Some(Topic::Subagent),
            first(&["description", "task_name", "agent_name"]).unwrap_or_default(),
        )
    } else if let Some(script) = input.as_str() {
        (None, script.into())
    } else {
        let has_arguments = input.as_object().is_some_and(|fields| !fields.is_empty());
        tool.input = has_arguments.then(|| format!("{input:#}"));
        match input["questions"].as_array() {
            Some(questions) => (Some(Topic::Question), lines(questions, question)),
            None => {
                (None, first(&SEARCHES).or(first(&PATHS)).or(first(&SUBJECTS)).unwrap_or_default())
            }
        }
    };
    Item { tool: Some(tool), ..Item::new(ItemKind::Tool, topic, text) }
}

fn lines(entries: &[Value], line: fn(&Value) -> Option<String>) -> String {
    entries.iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

fn question(entry: &Value) -> Option<String> {
    entry["question"].as_str().or(entry["title"].as_str()).map(Into::into)
}

/// A list of things to do, as Markdown.
fn checklist(input: &Value) -> Option<String> {
    Some(lines(input["todos"].as_array().or(input["plan"].as_array())?, |step| {
        let keys = ["content", "step", "title", "description"];
        let text = keys.iter().find_map(|key| step[*key].as_str())?;
        let is_done = step["status"] == "completed" || step["status"] == "done";
        Some(format!("- [{}] {text}", if is_done { 'x' } else { ' ' }))
    }))
}
