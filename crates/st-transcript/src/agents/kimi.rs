//! Kimi Code: a log of events, of which those that start with `context.` make the conversation.

use std::collections::HashSet;

use serde_json::Value;

use super::Transcripts;
use crate::format::{Format, Found, string, words};
use crate::places::{entries, newest};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| environment.chosen("KIMI_CODE_HOME", ".kimi-code").join("sessions"),
    find: |projects, session| {
        newest(entries(projects).map(|it| it.join(session).join("agents/main/wire.jsonl")))
    },
    format: || Box::<Kimi>::default(),
};

const BOOKKEEPING: &str = "agent.* config.* context.undone file_history.* full_compaction.* goal.* \
    interaction.* llm.* mcp.* metadata permission.* plan* plugin.* profile.* prompt.* runtime.* \
    subagent.* task.* token_counting.* tools.* turn.* usage.*";

#[derive(Default)]
struct Kimi {
    /// Prompts still to be passed over, with all that followed them.
    undone: u64,
    /// The calls of this turn. One that needs approval is written only once it is answered.
    called: HashSet<String>,
}

impl Format for Kimi {
    fn read(&mut self, record: &Value, found: &mut Found) {
        let (kind, message) = (string(&record["type"]), &record["message"]);
        let is_prompt = kind == "context.append_message"
            && message["role"] == "user"
            && matches!(message["origin"]["kind"].as_str(), None | Some("user"));
        match kind {
            "context.undo" => {
                self.undone = self.undone.saturating_add(record["count"].as_u64().unwrap_or(0));
            }
            _ if self.undone > 0 => self.undone -= u64::from(is_prompt),
            _ if is_prompt => {
                self.called.clear();
                found.user(&words(&message["content"]));
            }
            "context.append_message" if string(&message["origin"]["kind"]).contains("task") => {
                found.notice(None, "Background work has ended.");
            }
            "context.append_message" => {}
            "context.append_loop_event" => self.step(&record["event"], found),
            "context.apply_compaction" => found.compaction(),
            "context.clear" => found.is_first = true,
            "interaction.request" if record["kind"] == "approval" => {
                let (id, request) = (&record["toolCallId"], &record["request"]);
                if !self.called.contains(string(id)) {
                    found.call(id, string(&request["toolName"]), &request["display"]);
                }
            }
            "turn.ended" if record["reason"] == "cancelled" => found.interruption(),
            "turn.ended" => found.error(string(&record["error"]["message"])),
            other => found.nothing(other, BOOKKEEPING),
        }
    }
}

impl Kimi {
    fn step(&mut self, event: &Value, found: &mut Found) {
        let id = &event["toolCallId"];
        match string(&event["type"]) {
            "content.part" => found.assistant(string(&event["part"]["text"])),
            "tool.call" => {
                self.called.insert(string(id).into());
                // A plan is in a file, and only what is shown of the call has its text.
                let input = if event["display"]["plan"].is_string() { "display" } else { "args" };
                found.call(id, string(&event["name"]), &event[input]);
            }
            "tool.result" => {
                found.result(
                    id,
                    &words(&event["result"]["output"]),
                    event["result"]["isError"] == true,
                );
            }
            other => found.nothing(other, "step.*"),
        }
    }
}
