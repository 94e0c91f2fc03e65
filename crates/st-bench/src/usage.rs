//! `st usage` on 1 GB of Claude Code's transcripts, beside ccusage.

use std::fs::{self, OpenOptions};
use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};
use st_testkit::{Home, Ran, programs};

use crate::measure::{median, peak_memory, time};
use crate::report::{Report, Target};

const ROWS: &str = include_str!("../../st/tests/gate/recorded/root.jsonl");
const SESSIONS: usize = 1000;
/// In lines of source code. Most results are short, and a few are whole files.
const RESULTS: [usize; 8] = [1, 12, 3, 400, 2, 40, 6, 120];
const SOURCE: &str = "    let name = format!(\"{first} {last}\"); // as it is shown\n";

/// A call in two rows, a tool's result and a reply, with `@` where their ids are to differ.
fn step(result_lines: usize) -> String {
    let rows = Vec::from_iter(ROWS.split_inclusive('\n').take(4));
    let mut result: Value = serde_json::from_str(rows[0]).unwrap();
    let text = SOURCE.repeat(result_lines);
    result["message"]["content"] = json!([{"type": "tool_result", "content": text}]);
    result["toolUseResult"] = json!({"stdout": text});
    format!("{}{}{result}\n{}", rows[1], rows[2], rows[3])
        .replace("msg_", "msg_@")
        .replace("req_", "req_@")
}

pub fn run(report: &mut Report) {
    let (home, megabytes, steps) = (Home::new(), report.scaled(1000), RESULTS.map(step));
    let path =
        |session: usize| format!(".claude/projects/project-{}/{session}.jsonl", session % 20);
    let mut number = 0;
    let mut next = |session: usize| {
        number += 1;
        let day = format!("2026-{}-{:02}T", 10 + session % 3, 1 + session % 28);
        steps[number % steps.len()]
            .replace("_@", &format!("_{number}_"))
            .replace("2026-12-25T", &day)
    };
    let mut written = 0;
    for session in 0..SESSIONS {
        let mut rows = String::new();
        while written + rows.len() < megabytes * 1_000_000 / SESSIONS * (session + 1) {
            rows += &next(session);
        }
        written += rows.len();
        home.write(path(session), rows);
    }

    let forget = || drop(fs::remove_file(home.dirs().state.join("usage.cache")));
    let mut ccusage = home.command(programs::CCUSAGE.path());
    ccusage.args(["claude", "daily", "--json", "--offline"]);
    let (mut cold, mut warm, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    for session in 0..report.scaled(5) {
        let (mut ours, mut other) = (Value::Null, Value::Null);
        forget();
        cold.push(time(|| drop(home.st(&["usage", "--json"]).ok())));
        let file = OpenOptions::new().append(true).open(home.path().join(path(session)));
        file.unwrap().write_all(next(session).as_bytes()).unwrap();
        warm.push(time(|| ours = home.st(&["usage", "--json"]).json()));
        theirs.push(time(|| other = Ran::from(&mut ccusage, b"").json()));
        assert_eq!(ours["total"]["usage"]["output_tokens"], other["totals"]["outputTokens"]);
    }

    forget();
    let mut by_session = home.command("st");
    by_session.args(["usage", "--json", "--by", "session"]).stdout(Stdio::piped());
    let mut child = by_session.spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    // It has read everything by now, and cannot end before its long output is taken.
    stdout.read_exact(&mut [0]).unwrap();
    let memory = peak_memory(child.id()) / 1000.0;
    stdout.read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait().unwrap().success() && memory > 0.0);

    let what = format!("`st usage`, {megabytes} MB");
    let beside = ("ccusage", median(&theirs));
    report.ratio(&format!("{what}, cold"), median(&cold), beside, "ms", Target::AtMost(0.125));
    report.figure(&format!("{what}, peak memory"), memory, "MB", Target::AtMost(100.0));
    report.figure(
        &format!("{what}, after one more turn"),
        median(&warm),
        "ms",
        Target::AtMost(100.0),
    );
}
