//! Gemini CLI: a message is written again whenever it changes. Earlier versions write one document.

use super::{Format, apart, plus};
use crate::json::Json;
use crate::scan::{Request, Scan, key, name};

pub static FORMAT: Format = Format {
    files: &["*/chats/*.jsonl", "*/chats/*.json"],
    subagent_files: &["*/chats/{}/*.jsonl", "*/chats/{}/*.json"],
    marks: &["\"tokens\"", COMPACTED],
    early_marks: &["\"sessionId\""],
    read,
};

/// The reply that it makes up to follow a compaction's summary.
const COMPACTED: &str = "Got it. Thanks for the additional context!";

fn read(record: &[u8], scan: &mut Scan) -> Option<()> {
    let [session, messages, set] = Json(record).try_pick(["sessionId", "messages", "$set"])?;
    if scan.facts.session.is_none() {
        scan.facts.session = name(session);
    }
    let listed = messages.items().chain(set.get("messages").items());
    listed.chain([Json(record)]).for_each(|it| message(it, scan));
    Some(())
}

fn message(message: Json, scan: &mut Scan) {
    let [id, time, kind, model, tokens, content] =
        message.pick(["id", "timestamp", "type", "model", "tokens", "content"]);
    let key = key(&[id.raw(), time.0]);
    if tokens.is_set() {
        let [input, output, cached, thoughts, tool] =
            tokens.pick(["input", "output", "cached", "thoughts", "tool"]).map(Json::count);
        let counters = apart(plus(input, tool), plus(output, thoughts), [cached, None]);
        let request = Request::new(key, time.time(), scan.model(model), counters);
        scan.add_turn(request, None);
    } else if kind.is("gemini") && content.items().any(|part| part.get("text").is(COMPACTED)) {
        scan.add(Request::unrecorded(key, time.time(), scan.last_model()));
        scan.facts.context = None;
    }
}
