//! Qwen Code: messages in Gemini's form, in a tree by `parentUuid`.

use serde_json::Value;
use st_core::conversation::Topic;

use super::{Transcripts, gemini};
use crate::format::{Format, Found, Link, list, string, tagged, words};
use crate::places::{entries, newest};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| {
        let home = || environment.chosen("QWEN_HOME", ".qwen");
        environment.path("QWEN_RUNTIME_DIR").unwrap_or_else(home).join("projects")
    },
    find: |projects, session| {
        newest(entries(projects).map(|it| it.join(format!("chats/{session}.jsonl"))))
    },
    format: || Box::new(Qwen),
};

/// In the id of a request that a turn made, and in no subagent's or helper's.
const OWN_REQUEST: &str = "########";

struct Qwen;

impl Format for Qwen {
    fn link<'a>(&self, record: &'a Value) -> Option<Link<'a>> {
        Some(Link { id: record["uuid"].as_str()?, parent: record.get("parentUuid") })
    }

    fn read(&mut self, record: &Value, found: &mut Found) {
        let (parts, payload) = (&record["message"]["parts"], &record["systemPayload"]);
        match (string(&record["type"]), string(&record["subtype"])) {
            ("user", "notification") => {
                let (title, text) = (string(&payload["displayText"]), words(parts));
                let report = format!("{title}\n\n{}", tagged(&text, "result").unwrap_or_default());
                let is_agents = title.starts_with("Background agent");
                found.notice(is_agents.then_some(Topic::Subagent), report.trim());
            }
            ("user", _) => found
                .user(&payload["displayText"].as_str().map_or_else(|| words(parts), Into::into)),
            ("assistant", _) => {
                found.assistant(&words(parts));
                for call in list(parts).iter().filter_map(|part| part.get("functionCall")) {
                    found.call(&call["id"], string(&call["name"]), &call["args"]);
                }
            }
            ("tool_result", _) => {
                for response in list(parts).iter().filter_map(|part| part.get("functionResponse")) {
                    let (text, failed) = gemini::response(response);
                    found.result(&response["id"], text, failed);
                }
            }
            ("system", "chat_compression") => found.compaction(),
            ("system", _) => {
                let event = &payload["uiEvent"];
                if event["event.name"] == "qwen-code.api_error"
                    && string(&event["prompt_id"]).contains(OWN_REQUEST)
                {
                    found.error(string(&event["error_message"]));
                }
            }
            _ => found.is_unknown = true,
        }
    }
}
