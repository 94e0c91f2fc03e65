//! GitHub Copilot CLI: a record for each request, its subagents' among them.
//!
//! A fork copies its parent's events as they are, after a start of its own.

use super::{Format, apart};
use crate::json::Json;
use crate::scan::{Request, Scan, key};

pub static FORMAT: Format = Format {
    files: &["{}/events.jsonl"],
    subagent_files: &[],
    marks: &[],
    early_marks: &["\"session."],
    read,
};

fn read(line: &[u8], scan: &mut Scan) -> Option<()> {
    let [kind, id, time, subagent, data] =
        Json(line).try_pick(["type", "id", "timestamp", "agentId", "data"])?;
    let (key, time) = (key(&[id.raw(), time.0]), time.time());
    let request = |usage: Json, scan: &mut Scan| {
        let [model, input, output, read, written] = usage.pick([
            "model",
            "inputTokens",
            "outputTokens",
            "cacheReadTokens",
            "cacheWriteTokens",
        ]);
        let counters = apart(input.count(), output.count(), [read.count(), written.count()]);
        Request::new(key, time, scan.model(model), counters).copied_if(scan.is_before_fork(time))
    };
    match kind.raw() {
        b"session.start" => {
            let [started, context] = data.pick(["startTime", "context"]);
            scan.began_in(context.get("cwd"));
            scan.facts.earlier.forked_ms = started.time().map(|started| started - 1);
        }
        b"session.usage_record" => {
            let usage = data.get("usage");
            let request = request(usage, scan);
            scan.facts.earlier.has_records = true;
            match subagent.is_set() {
                true => scan.add(request),
                false => scan.add_turn(request, usage.get("maxPromptTokens").count()),
            }
        }
        b"session.compaction_complete" if data.get("success").is_true() => {
            let request = request(data.get("compactionTokensUsed"), scan);
            scan.add(request);
            scan.facts.context.take_if(|_| !subagent.is_set());
        }
        // Earlier versions write no request down.
        b"session.shutdown"
            if !scan.facts.earlier.has_records && data.get("modelMetrics").0.len() > 2 =>
        {
            let request = request(Json::default(), scan);
            scan.add(request);
        }
        _ => {}
    }
    Some(())
}
