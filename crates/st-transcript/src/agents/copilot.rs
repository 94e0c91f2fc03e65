//! GitHub Copilot CLI: a log of events, its subagents' among them. A rewind shortens the file.

use serde_json::Value;

use super::Transcripts;
use crate::format::{Format, Found, list, string};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| environment.chosen("COPILOT_HOME", ".copilot").join("session-state"),
    find: |sessions, session| {
        Some(sessions.join(session).join("events.jsonl")).filter(|it| it.exists())
    },
    format: || Box::new(Copilot),
};

const BOOKKEEPING: &str = "assistant.* hook.* human_response.* model.* permission.* session.* skill.* subagent.* system.* tool.*";

struct Copilot;

impl Format for Copilot {
    fn read(&mut self, record: &Value, found: &mut Found) {
        let data = &record["data"];
        match string(&record["type"]) {
            _ if record["agentId"].is_string() => {}
            "user.message" => found.user(string(&data["content"])),
            "assistant.message" => {
                found.assistant(string(&data["content"]));
                for call in list(&data["toolRequests"]) {
                    found.call(&call["toolCallId"], string(&call["name"]), &call["arguments"]);
                }
            }
            "tool.execution_complete" => {
                let text =
                    data["result"]["content"].as_str().unwrap_or(string(&data["error"]["message"]));
                let code = data["shellExecution"]["exitCode"].as_i64().unwrap_or(0);
                found.result(&data["toolCallId"], text, data["success"] == false || code != 0);
            }
            "session.error" => found.error(string(&data["message"])),
            "session.compaction_complete" if data["success"] == true => found.compaction(),
            "abort" => found.interruption(),
            other => found.nothing(other, BOOKKEEPING),
        }
    }
}
