//! `st reply` on a long transcript beside a short one, and a conversation in real Chromium.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;

use st_testkit::Home;

use crate::measure::{median, time};
use crate::phone;
use crate::report::{Report, Target};

const SESSION: &str =
    include_str!("../../st-transcript/tests/recordings/claude/project/session.jsonl");
/// Passes for Claude Code, in the session that its argument names.
const AGENT: &str = r#"#!/bin/bash
echo "{\"hook_event_name\": \"SessionStart\", \"session_id\": \"$1\"}" | st hook claude
read -r
"#;

pub fn run(report: &mut Report) {
    let home = Home::new();
    let agent = home.write(home.bin().join("claude"), AGENT);
    fs::set_permissions(agent, fs::Permissions::from_mode(0o755)).unwrap();
    let megabytes = report.scaled(200);
    for (name, size) in [("short", 1), ("long", megabytes)] {
        let path = home.write(format!(".claude/projects/project/{name}.jsonl"), "");
        let mut file = BufWriter::new(File::create(path).unwrap());
        for _ in 0..(size * 1_000_000).div_ceil(SESSION.len()) {
            file.write_all(SESSION.as_bytes()).unwrap();
        }
        file.flush().unwrap();
        let terminal = home.terminal_with(&["--name", name], &["claude", name]);
        terminal.wait_agent("its session", |agent| agent.session_id.is_some());
    }
    let reply = |name| time(|| assert_eq!(home.st(&["reply", name]).ok(), "Still here.\n"));
    let (long, short): (Vec<_>, Vec<_>) =
        (0..report.scaled(100)).map(|_| (reply("long"), reply("short"))).unzip();
    let what = format!("`st reply`, {megabytes} MB");
    report.ratio(&what, median(&long), ("1 MB", median(&short)), "ms", Target::AtMost(2.0));

    let figures = phone::measure("bench/conversation.mjs", report.quick);
    for (what, name, target) in [
        ("A new item to the phone's screen, median", "item_p50_ms", Target::None),
        ("A new item to the phone's screen, worst", "item_max_ms", Target::AtMost(200.0)),
        ("Longest stall while scrolling back", "longest_stall_ms", Target::AtMost(50.0)),
    ] {
        report.figure(what, figures[name].as_f64().expect(name), "ms", target);
    }
}
