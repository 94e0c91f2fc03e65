//! Gemini CLI: messages, each written again whenever it changes, and records that edit the list.
//!
//! `$patch` is left unapplied. It keeps the list equal to what the model is sent, and so removes a
//! prompt that failed and all that was compacted. Just before that patch, a compaction writes a
//! summary and the turns that it keeps, under new ids. Those copies are passed over.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use st_core::text::prefix;
use st_core::time::Timestamp;

use super::Transcripts;
use crate::format::{Format, Found, list, string, tagged, time_of, words};
use crate::places::{entries, name, newest};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| environment.chosen("GEMINI_CLI_HOME", "").join(".gemini/tmp"),
    find: |projects, session| {
        let ending = format!("-{}.jsonl", prefix(session, 8));
        let chats = entries(projects).flat_map(|project| entries(&project.join("chats")));
        newest(chats.filter(|chat| name(chat).ends_with(&ending)))
    },
    format: || Box::<Gemini>::default(),
};

/// How the message starts that comes first in a session, and again after a compaction.
const PREAMBLE: &str = "<session_context>";

#[derive(Default)]
struct Gemini {
    seen: HashSet<String>,
    /// Messages are passed over as far as this one, and it too.
    rewound_to: Option<String>,
    copies: Copies,
}

#[derive(Clone, Copy, Default)]
enum Copies {
    #[default]
    None,
    /// A patch has removed messages, and copies may lie just before it.
    Possible,
    /// When the last one that was passed over was written.
    Found(Timestamp),
}

/// Copies are written in one go. A prompt lies further before its reply than this.
const BETWEEN_COPIES: Duration = Duration::from_millis(100);

impl Format for Gemini {
    fn read(&mut self, record: &Value, found: &mut Found) {
        if self.is_copy(record) {
            if self.rewound_to.is_none() && words(&record["content"]).starts_with(PREAMBLE) {
                found.compaction();
            }
            // A rewind may end at a copy.
            self.counts(record);
        } else if let Some(id) = record["$rewindTo"].as_str() {
            self.rewound_to.get_or_insert_with(|| id.into());
        } else if let Some(messages) = record["$set"]["messages"].as_array() {
            let kept: Vec<_> = messages.iter().rev().filter(|it| self.counts(it)).collect();
            kept.into_iter().rev().for_each(|it| message(it, found));
            found.is_first = true;
        } else if let Some(id) = record["id"].as_str() {
            if self.counts(record) {
                found.key = Some(id.into());
                message(record, found);
            }
        } else {
            found.is_unknown =
                ["$set", "$patch", "sessionId"].iter().all(|key| record[*key].is_null());
        }
    }
}

impl Gemini {
    fn is_copy(&mut self, record: &Value) -> bool {
        let time = time_of(record).filter(|_| record["content"].is_array());
        self.copies = match (self.copies, string(&record["type"]), time) {
            _ if record["$patch"]["removeIds"].is_array() => Copies::Possible,
            (Copies::Possible, "user", _) => Copies::Possible,
            (Copies::Possible, "gemini", Some(time)) => Copies::Found(time),
            (Copies::Found(next), _, Some(time)) if next.since(time) < BETWEEN_COPIES => {
                Copies::Found(time)
            }
            _ => Copies::None,
        };
        matches!(self.copies, Copies::Found(_))
    }

    fn counts(&mut self, message: &Value) -> bool {
        let id = string(&message["id"]);
        if self.rewound_to.take_if(|last| last == id).is_some() {
            self.seen.insert(id.into());
        }
        self.rewound_to.is_none() && self.seen.insert(id.into())
    }
}

fn message(message: &Value, found: &mut Found) {
    // The first is what was typed, where the second has the files that it names too.
    let text = words(message.get("displayContent").unwrap_or(&message["content"]));
    match string(&message["type"]) {
        "user" if text.starts_with(PREAMBLE) => {}
        "user" if text.contains("<state_snapshot>") => found.compaction(),
        "user" => found.user(&text),
        "gemini" => {
            found.assistant(&text);
            for call in list(&message["toolCalls"]) {
                found.call(&call["id"], string(&call["name"]), &call["args"]);
                if ["success", "error", "cancelled"].contains(&string(&call["status"])) {
                    let (text, failed) = response(&call["result"][0]["functionResponse"]);
                    found.result(&call["id"], text, failed || call["status"] != "success");
                }
            }
        }
        "error" => found.error(&text),
        "info" if text.starts_with("Request cancelled") => found.interruption(),
        "info" | "warning" => found.notice(None, &text),
        _ => found.is_unknown = true,
    }
}

/// The text of a `functionResponse`, and whether it tells of a failure.
pub(super) fn response(function_response: &Value) -> (&str, bool) {
    let response = &function_response["response"];
    let text = response["error"].as_str().unwrap_or(string(&response["output"]));
    let inner = tagged(text, "untrusted_context").filter(|inner| {
        inner.len() + "<untrusted_context></untrusted_context>".len() == text.len()
    });
    (inner.map_or(text, str::trim), response["error"].is_string())
}
