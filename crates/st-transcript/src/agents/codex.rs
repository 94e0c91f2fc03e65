//! Codex: the events that it shows, beside the items that its model is sent.
//!
//! A rewind starts another file, whose first line says how much of the last one still counts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use st_core::conversation::Topic;

use super::{Transcripts, codex_script};
use crate::format::{Format, Found, list, string, words};
use crate::places::{entries, name};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| environment.chosen("CODEX_HOME", ".codex"),
    find: |home, session| {
        let (first, later) = (format!("-{session}.jsonl"), format!("-{session}_"));
        latest(home, |name| {
            name.ends_with(&first) || name.contains(&later) && name.ends_with(".jsonl")
        })
    },
    format: || Box::<Codex>::default(),
};

const BOOKKEEPING: &str = "inter_agent_* token_usage_record turn_context world_state";
/// The tool that runs a script, from which Codex's own models call most others.
const SCRIPT_TOOL: &str = "exec";

/// The file that a later one continues.
pub fn find_base(home: &Path, id: &str) -> Option<PathBuf> {
    let endings = ['-', '_'].map(|joint| format!("{joint}{id}.jsonl"));
    latest(home, |name| endings.iter().any(|ending| name.ends_with(ending)))
        .filter(|it| it.is_file())
}

/// Sessions are filed by year, month and day, under names that start with the time.
fn latest(home: &Path, is_it: impl Fn(&str) -> bool) -> Option<PathBuf> {
    let last_first = |directory: PathBuf| {
        let mut found: Vec<_> = entries(&directory).collect();
        found.sort();
        found.into_iter().rev()
    };
    let days = last_first(home.join("sessions")).flat_map(last_first).flat_map(last_first);
    let mut files = days.chain([home.join("archived_sessions")]).flat_map(last_first);
    let found = files.find(|it| is_it(name(it).trim_end_matches(".zst")))?;
    // For a moment it can be there both compressed and not, and only the plain one is written to.
    let plain = found.with_file_name(name(&found).trim_end_matches(".zst"));
    Some(if plain.exists() { plain } else { found })
}

#[derive(Default)]
struct Codex {
    /// Calls that an event has told of, with their outcome.
    told: HashSet<String>,
    /// Calls that have ended.
    ended: HashSet<String>,
    /// Prompts still to be passed over, in a file of an earlier version that was rewound in place.
    rolled_back: u64,
}

impl Format for Codex {
    fn read(&mut self, record: &Value, found: &mut Found) {
        let payload = &record["payload"];
        match (string(&record["type"]), string(&payload["type"])) {
            ("session_meta", _) => {
                let base = &payload["history_base"];
                let id = base["thread_id"].as_str().map(String::from);
                found.continues = id.zip(base["end_byte_offset"].as_u64());
            }
            ("event_msg", "thread_rolled_back") => {
                let turns = payload["num_turns"].as_u64().unwrap_or(0);
                self.rolled_back = self.rolled_back.saturating_add(turns);
            }
            (_, kind) if self.rolled_back > 0 => {
                let is_prompt = kind == "user_message" || payload["item"]["type"] == "UserMessage";
                self.rolled_back -= u64::from(is_prompt);
            }
            ("event_msg", "item_completed") => self.event(&payload["item"], found),
            ("event_msg", "user_message") => found.user(string(&payload["message"])),
            ("event_msg", "agent_message") => found.assistant(string(&payload["message"])),
            ("event_msg", "task_complete") => found.error(string(&payload["error"]["message"])),
            ("event_msg", "turn_aborted") => found.interruption(),
            ("compacted", _) => found.compaction(),
            ("response_item", "function_call" | "custom_tool_call") => self.call(payload, found),
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.ended.insert(string(&payload["call_id"]).into());
                found.result(&payload["call_id"], &words(&payload["output"]), false);
            }
            ("response_item", "agent_message") => {
                let text = words(&payload["content"]);
                let report = text.split_once("Payload:\n").map_or(&*text, |(_, report)| report);
                found.notice(
                    Some(Topic::Subagent),
                    &format!("{}: {report}", string(&payload["author"])),
                );
            }
            ("event_msg" | "response_item", _) => {}
            (other, _) => found.nothing(other, BOOKKEEPING),
        }
    }
}

impl Codex {
    fn event(&mut self, item: &Value, found: &mut Found) {
        let (name, input, output) = match string(&item["type"]) {
            "UserMessage" => return found.user(&words(&item["content"])),
            "AgentMessage" => return found.assistant(&words(&item["content"])),
            "Plan" => ("plan", json!({"plan": item["text"]}), String::new()),
            "WebSearch" => ("web_search", json!({"query": item["query"]}), String::new()),
            "CommandExecution" => {
                let command = match &Vec::from_iter(list(&item["command"]).iter().map(string))[..] {
                    [_shell, "-lc" | "-c", script] => (*script).to_owned(),
                    arguments => arguments.join(" "),
                };
                ("exec_command", json!({"cmd": command}), words(&item["aggregated_output"]))
            }
            "FileChange" => {
                let output = [string(&item["stdout"]), string(&item["stderr"])].concat();
                ("apply_patch", patch(&item["changes"]).into(), output)
            }
            "McpToolCall" => {
                let output = words(&item["result"]["content"]) + string(&item["error"]["message"]);
                (string(&item["tool"]), item["arguments"].clone(), output)
            }
            _ => return,
        };
        self.told.insert(string(&item["id"]).into());
        // The model's own copy of the result has the call's id too.
        let id = Value::from(format!("event {}", item["id"]));
        found.result(&id, &output, item["status"] == "failed" || item["status"] == "declined");
        found.call(&id, name, &input);
    }

    fn call(&mut self, payload: &Value, found: &mut Found) {
        let (id, name) = (&payload["call_id"], string(&payload["name"]));
        let has_ended = self.ended.remove(string(id));
        if name != SCRIPT_TOOL {
            if !self.told.remove(string(id)) {
                let arguments = serde_json::from_str(string(&payload["arguments"]));
                found.call(id, name, &arguments.unwrap_or_else(|_| payload["input"].clone()));
            }
            return;
        }
        // What a script did is told by events, under ids of their own.
        let was_told = !std::mem::take(&mut self.told).is_empty();
        match codex_script::calls(string(&payload["input"])).as_deref() {
            _ if was_told && has_ended => {}
            Some([(name, input)]) if !was_told => found.call(id, name, input),
            _ => found.call(id, name, &payload["input"]),
        }
    }
}

/// A `FileChange`, in the form that `apply_patch` takes.
fn patch(changes: &Value) -> String {
    let mut patch = String::from("*** Begin Patch\n");
    for (path, change) in changes.as_object().into_iter().flatten() {
        let (verb, sign, lines) = match string(&change["type"]) {
            "add" => ("Add", "+", &change["content"]),
            "delete" => ("Delete", "-", &change["content"]),
            _ => ("Update", "", &change["unified_diff"]),
        };
        patch += &format!("*** {verb} File: {path}\n");
        patch.extend(change["move_path"].as_str().map(|to| format!("*** Move to: {to}\n")));
        patch.extend(string(lines).lines().map(|line| format!("{sign}{line}\n")));
    }
    patch
}
