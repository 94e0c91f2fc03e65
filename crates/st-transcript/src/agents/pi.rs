//! Pi: whole messages, in a tree by `parentId`.

use serde_json::{Value, json};

use super::Transcripts;
use crate::format::{Format, Found, Link, list, string, words};
use crate::places::{entries, name, newest};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| {
        let usual = || environment.chosen("PI_CODING_AGENT_DIR", ".pi/agent").join("sessions");
        environment.path("PI_CODING_AGENT_SESSION_DIR").unwrap_or_else(usual)
    },
    // A directory of the user's choosing has no folder for each project.
    find: |sessions, session| {
        let ending = format!("_{session}.jsonl");
        let files = entries(sessions).flat_map(|entry| entries(&entry).chain([entry]));
        newest(files.filter(|file| name(file).ends_with(&ending)))
    },
    format: || Box::new(Pi),
};

const BOOKKEEPING: &str =
    "context_edit custom label model_change session session_info thinking_level_change usage";

struct Pi;

impl Format for Pi {
    fn link<'a>(&self, record: &'a Value) -> Option<Link<'a>> {
        Some(Link { id: record["id"].as_str()?, parent: record.get("parentId") })
    }

    fn read(&mut self, record: &Value, found: &mut Found) {
        let message = &record["message"];
        let text = words(&message["content"]);
        match (string(&record["type"]), string(&message["role"])) {
            ("message", "user") => found.user(&text),
            ("message", "assistant") => {
                found.assistant(&text);
                for call in list(&message["content"]).iter().filter(|it| it["type"] == "toolCall") {
                    found.call(&call["id"], string(&call["name"]), &call["arguments"]);
                }
                match string(&message["stopReason"]) {
                    "error" => found.error(string(&message["errorMessage"])),
                    "aborted" => found.interruption(),
                    _ => {}
                }
            }
            ("message", "toolResult") => {
                found.result(&message["toolCallId"], &text, message["isError"] == true);
            }
            ("message", "bashExecution") => {
                found.call(&record["id"], "bash", &json!({"command": message["command"]}));
                found.result(&record["id"], string(&message["output"]), message["exitCode"] != 0);
            }
            ("message", other) => found.nothing(other, "custom system"),
            ("compaction", _) => found.compaction(),
            ("branch_summary", _) => found.notice(None, string(&record["summary"])),
            ("custom_message", _) if record["display"] == true => {
                found.notice(None, &words(&record["content"]))
            }
            ("custom_message", _) => {}
            (other, _) => found.nothing(other, BOOKKEEPING),
        }
    }
}
