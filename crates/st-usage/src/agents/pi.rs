//! Pi: usage is on replies, and on the entries for summaries and for requests outside a turn.
//!
//! A fork copies its parent's entries as they are.

use super::Format;
use crate::json::Json;
use crate::scan::{Figures, Request, Scan, key, name};

pub static FORMAT: Format = Format {
    files: &["**/*.jsonl"],
    subagent_files: &[],
    marks: &["\"usage\""],
    early_marks: &["\"session\"", "\"compaction\""],
    read,
};

fn read(line: &[u8], scan: &mut Scan) -> Option<()> {
    let keys = ["type", "id", "timestamp", "message", "model", "usage", "cwd", "parentSession"];
    let [kind, id, time, message, model, usage, cwd, parent] = Json(line).try_pick(keys)?;
    let (key, time) = (key(&[id.raw(), time.0]), time.time());
    let request = |model, usage: Json, scan: &mut Scan| {
        let [input, output, read, written, hour] = usage
            .pick(["input", "output", "cacheRead", "cacheWrite", "cacheWrite1h"])
            .map(Json::count);
        let mut request =
            Request::new(key, time, scan.model(model), [input, output, read, written]);
        request.hour_writes = hour.unwrap_or(0).min(request.counters[3].into()) as u32;
        request.copied_if(scan.is_before_fork(time))
    };
    match kind.raw() {
        b"session" => {
            scan.began_in(cwd);
            scan.facts.session = name(id);
            scan.facts.earlier.forked_ms = time.filter(|_| parent.is_set());
        }
        b"message" => {
            let [role, model, usage, stop] = message.pick(["role", "model", "usage", "stopReason"]);
            if usage.is_set() {
                match request(model, usage, scan) {
                    refused if refused.figures == Figures::Missing && stop.is("error") => {}
                    reply if role.is("assistant") => scan.add_turn(reply, None),
                    tools_own => scan.add(tools_own),
                }
            }
        }
        _ if usage.is_set() => {
            let request = request(model, usage, scan);
            scan.add(request);
        }
        b"compaction" => {
            let request = Request::unrecorded(key, time, scan.last_model());
            scan.add(request.copied_if(scan.is_before_fork(time)));
        }
        _ => {}
    }
    if kind.is("compaction") {
        scan.facts.context = None;
    }
    Some(())
}
