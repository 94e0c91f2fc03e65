//! Kimi Code: a `usage.record` after each `llm.request`. Only the request has the model's real name.
//!
//! A fork copies each of its parent's files, and ends the copy with `forked`.

use super::Format;
use crate::json::Json;
use crate::scan::{Origin, Request, Scan, key};

pub static FORMAT: Format = Format {
    files: &["*/{}/agents/main/wire.jsonl"],
    subagent_files: &["*/{}/agents/*/wire.jsonl"],
    marks: &[],
    early_marks: &[
        "\"usage.record\"",
        "\"llm.request\"",
        "\"profile.bind\"",
        "\"forked\"",
        "\"context.apply_",
    ],
    read,
};

fn read(line: &[u8], scan: &mut Scan) -> Option<()> {
    let keys = ["type", "agentId", "time", "model", "usage", "usageScope", "environmentDisclosure"];
    let [kind, agent, time, model, usage, scope, environment] = Json(line).try_pick(keys)?;
    match kind.raw() {
        b"profile.bind" => scan.began_in(environment.get("cwd")),
        b"llm.request" => {
            scan.model(model);
            scan.facts.earlier.has_records = true;
        }
        b"usage.record" => {
            let model =
                if scan.facts.earlier.has_records { scan.last_model() } else { scan.model(model) };
            let counters =
                usage.pick(["inputOther", "output", "inputCacheRead", "inputCacheCreation"]);
            let key = key(&[agent.0, time.0, usage.0]);
            let request = Request::new(key, time.time(), model, counters.map(Json::count));
            match scope.is("session") {
                true => scan.add(request),
                false => scan.add_turn(request, None),
            }
        }
        b"context.apply_compaction" => scan.facts.context = None,
        b"forked" => {
            let unmarked =
                scan.requests.iter_mut().rev().take_while(|it| it.origin != Origin::Copied);
            unmarked.for_each(|request| request.origin = Origin::Copied);
        }
        _ => {}
    }
    Some(())
}
