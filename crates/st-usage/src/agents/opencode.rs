//! opencode: a message of its database for each request.
//!
//! A fork copies its parent's messages under new ids, so a request is known by its times and figures.

use super::plus;
use crate::json::Json;
use crate::scan::{Figures, Origin, Request, Scan, key};

pub fn read(message: &[u8], scan: &mut Scan) -> Option<()> {
    let [role, model, tokens, time, error, is_summary] =
        Json(message).try_pick(["role", "modelID", "tokens", "time", "error", "summary"])?;
    if !role.is("assistant") {
        return Some(());
    }
    let [input, output, reasoning, cache] = tokens.pick(["input", "output", "reasoning", "cache"]);
    let [read, written] = cache.pick(["read", "write"]).map(|it| it.count().or(Some(0)));
    let counters = [input.count(), plus(output.count(), reasoning.count()), read, written];
    let created = time.get("created").time();
    let request =
        Request::new(key(&[time.0, model.0, tokens.0]), created, scan.model(model), counters);
    // With no figures and no Esc, it was refused, is under way, or ran a command of the user's.
    if request.figures == Figures::Missing && !error.get("name").is("MessageAbortedError") {
        return Some(());
    }
    let request = Request { origin: Origin::Distinct, ..request };
    scan.add_turn(request.copied_if(scan.is_before_fork(created)), None);
    if is_summary.is_true() {
        scan.facts.context = None;
    }
    Some(())
}
