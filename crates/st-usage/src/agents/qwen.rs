//! Qwen Code: an event for each request, those of subagents and helpers too.
//!
//! A reply repeats the figures of the event before it, and a subagent's own file adds nothing.

use super::{Format, apart};
use crate::json::Json;
use crate::scan::{Context, Request, Scan, key};

pub static FORMAT: Format = Format {
    files: &["*/chats/**/{}.jsonl"],
    subagent_files: &[],
    marks: &["\"usageMetadata\"", "\"qwen-code.api_response\""],
    early_marks: &["\"chat_compression\""],
    read,
};

const EVENT: [&str; 4] =
    ["input_token_count", "output_token_count", "cached_content_token_count", "total_token_count"];
const REPLY: [&str; 4] =
    ["promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "totalTokenCount"];

fn read(line: &[u8], scan: &mut Scan) -> Option<()> {
    let [id, time, subtype, cwd, forked_from, payload, model, usage, window] = Json(line)
        .try_pick([
            "uuid",
            "timestamp",
            "subtype",
            "cwd",
            "forkedFrom",
            "systemPayload",
            "model",
            "usageMetadata",
            "contextWindowSize",
        ])?;
    scan.began_in(cwd);
    let request = |model, counters: [Json; 4], scan: &mut Scan| {
        let [input, output, cached, total] = counters.map(Json::count);
        // Whether the output includes thoughts depends on the API. The total always does.
        let output =
            output.max(total.zip(input).and_then(|(total, input)| total.checked_sub(input)));
        let counters = apart(input, output, [cached, None]);
        Request::new(key(&[id.raw(), time.0]), time.time(), scan.model(model), counters)
            .copied_if(forked_from.is_set())
    };
    let event = payload.get("uiEvent");
    if event.get("event.name").is("qwen-code.api_response") {
        let request = request(event.get("model"), event.pick(EVENT), scan);
        scan.add(request);
        scan.facts.earlier.has_records = true;
    } else if usage.is_set() {
        let request = request(model, usage.pick(REPLY), scan);
        if !scan.facts.earlier.has_records {
            scan.add(request);
        }
        let (tokens, window) = (request.usage().total(), window.count());
        scan.facts.context = Some(Context { tokens, window, model: request.model });
    } else if subtype.is("chat_compression") {
        scan.facts.context = None;
    }
    Some(())
}
