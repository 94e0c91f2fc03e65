//! opencode: a record is one message of its database, as `info`, with its `parts`.

use serde_json::Value;

use super::Transcripts;
use crate::format::{Format, Found, list, string};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| {
        let data = environment.chosen("XDG_DATA_HOME", ".local/share").join("opencode");
        data.join(environment.value("OPENCODE_DB").unwrap_or("opencode.db".as_ref()))
    },
    find: |database, _| database.exists().then(|| database.into()),
    format: || Box::new(Opencode),
};

const BOOKKEEPING: &str = "agent patch reasoning retry snapshot step-* subtask";

struct Opencode;

impl Format for Opencode {
    fn read(&mut self, record: &Value, found: &mut Found) {
        let info = &record["info"];
        for part in list(&record["parts"]) {
            match string(&part["type"]) {
                "text" if part["synthetic"] == true || info["summary"] == true => {}
                "text" if info["role"] == "user" => found.user(string(&part["text"])),
                "text" => found.assistant(string(&part["text"])),
                "file" => found.notice(None, &format!("Attached {}", string(&part["filename"]))),
                "compaction" => found.compaction(),
                "tool" => {
                    let (id, state) = (&part["callID"], &part["state"]);
                    found.call(id, string(&part["tool"]), &state["input"]);
                    let failed = state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
                    match string(&state["status"]) {
                        "completed" => found.result(id, string(&state["output"]), failed),
                        "error" => found.result(id, string(&state["error"]), true),
                        _ => {}
                    }
                }
                other => found.nothing(other, BOOKKEEPING),
            }
        }
        match info["error"]["name"].as_str() {
            Some("MessageAbortedError") => found.interruption(),
            Some(name) => found.error(info["error"]["data"]["message"].as_str().unwrap_or(name)),
            None => {}
        }
    }
}
