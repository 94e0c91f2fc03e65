//! Codex: a record for each request, and after it an event with running totals and the subscription.
//!
//! Earlier versions write only the events, and a fork or a subagent of theirs repeats its parent's.

use st_core::time::Timestamp;

use super::{Format, apart};
use crate::json::Json;
use crate::scan::{Context, Figures, Reading, Request, Scan, key, name, window};

pub static FORMAT: Format = Format {
    files: &[
        "sessions/**/*.jsonl",
        "sessions/**/*.jsonl.zst",
        "archived_sessions/**/*.jsonl",
        "archived_sessions/**/*.jsonl.zst",
    ],
    subagent_files: &[],
    marks: &[],
    early_marks: &["\"token_", "\"turn_context\"", "\"session_meta\""],
    read,
};

/// What a fork repeats is written within this long of its start.
const REPLAY_MS: i64 = 500;

fn read(line: &[u8], scan: &mut Scan) -> Option<()> {
    let [time, kind, payload] = Json(line).try_pick(["timestamp", "type", "payload"])?;
    match kind.raw() {
        b"session_meta" => begin(payload, time.time(), scan),
        b"turn_context" => drop(scan.model(payload.get("model"))),
        b"token_usage_record" => {
            let [id, thread, model, usage] =
                payload.pick(["response_id", "thread_id", "model", "usage"]);
            let id = if id.raw().is_empty() { line } else { id.raw() };
            let is_copied = thread.is_set()
                && scan.facts.earlier.thread.is_some_and(|own| own != key(&[thread.raw()]));
            let request = request(key(&[id]), time.time(), scan.model(model), counters(usage));
            scan.add(request.copied_if(is_copied));
            scan.facts.earlier.has_records = true;
        }
        b"event_msg" => {
            let [kind, info, limits] = payload.pick(["type", "info", "rate_limits"]);
            if kind.is("token_count") {
                totals(info, time.time(), scan);
                subscription(limits, time.time(), scan);
            }
        }
        _ => {}
    }
    Some(())
}

/// A file's own comes first, and then those of the threads that it repeats.
fn begin(meta: Json, time: Option<i64>, scan: &mut Scan) {
    let [id, session, forked_from, source, cwd, base] =
        meta.pick(["id", "session_id", "forked_from_id", "source", "cwd", "history_base"]);
    let parent = source.get("subagent").get("thread_spawn").get("parent_thread_id");
    let first_set = |ids: &[Json]| ids.iter().copied().find_map(name);
    scan.began_in(cwd);
    let facts = &mut scan.facts;
    facts.earlier.lineage = key(&[first_set(&[forked_from, id]).unwrap_or_default().as_bytes()]);
    if facts.earlier.thread.is_none() {
        facts.earlier.thread = Some(key(&[id.raw()]));
        facts.session = first_set(&[session, parent, id]);
        facts.is_subagent = facts.session != name(id);
        // Its totals go on from those of the file that it continues.
        facts.earlier.has_records = base.is_set();
        facts.earlier.forked_ms =
            time.filter(|_| forked_from.is_set()).map(|time| time.saturating_add(REPLAY_MS));
    }
}

/// Input includes both cache counters, and output includes reasoning.
fn counters(usage: Json) -> [Option<u64>; 4] {
    let keys = ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];
    usage.pick(keys).map(Json::count)
}

fn request(key: u64, time: Option<i64>, model: u8, counters: [Option<u64>; 4]) -> Request {
    let [input, output, read, written] = counters;
    Request::new(key, time, model, apart(input, output, [read, written]))
}

fn totals(info: Json, time: Option<i64>, scan: &mut Scan) {
    let [total, last, window] =
        info.pick(["total_token_usage", "last_token_usage", "model_context_window"]);
    let model = scan.last_model();
    if let Some(tokens) = last.get("total_tokens").count() {
        scan.facts.context = Some(Context { tokens, window: window.count(), model });
    }
    let earlier = &mut scan.facts.earlier;
    if earlier.has_records || !info.is_set() {
        return;
    }
    let totals = counters(total).map(|count| count.unwrap_or(0));
    let before = std::mem::replace(&mut earlier.totals, totals);
    let (counters, id) = match (total.is_set(), last.is_set()) {
        (true, _) if totals == before => return,
        (true, true) => (counters(last), format!("{totals:?}")),
        (true, false) => {
            (std::array::from_fn(|at| totals[at].checked_sub(before[at])), format!("{totals:?}"))
        }
        (false, _) => (counters(last), format!("{time:?}")),
    };
    let key = key(&[&earlier.lineage.to_le_bytes(), id.as_bytes(), last.0]);
    let request = request(key, time, model, counters);
    // After a compaction it writes an estimate of the context, with no request behind it.
    if request.figures != Figures::Missing {
        scan.add(request.copied_if(scan.is_before_fork(time)));
    }
}

fn subscription(limits: Json, time: Option<i64>, scan: &mut Scan) {
    let Some(at) = time.filter(|_| !scan.is_before_fork(time)) else { return };
    let [id, title, primary, secondary] =
        limits.pick(["limit_id", "limit_name", "primary", "secondary"]);
    let windows = [primary, secondary].into_iter().filter_map(|it| {
        let [minutes, percent, resets, resets_in] =
            it.pick(["window_minutes", "used_percent", "resets_at", "resets_in_seconds"]);
        let resets = resets.number().or_else(|| Some((at / 1000) as f64 + resets_in.number()?));
        window(minutes.count(), percent.number(), resets)
    });
    let name = name(id).filter(|id| id != "codex").map(|id| name(title).unwrap_or(id));
    scan.take_reading(Reading { name, at: Timestamp(at), windows: windows.collect() });
}
