//! The app in real Chromium. `web/bench/phone.mjs` does the measuring.

use std::path::Path;
use std::process::Command;

use st_testkit::Ran;
use st_testkit::home::st_binary;

use crate::report::{Report, Target};

/// Each figure's name, its place in the script's output, and its target.
const SIZES: [(&str, &str, Target); 3] = [
    ("First load, compressed", "/first_load_bytes/first_screen", Target::AtMost(200.0)),
    ("First load and a first terminal", "/first_load_bytes/with_terminal", Target::AtMost(200.0)),
    ("Sent of a flood at 1 Mbit/s", "/flood_at_1_mbit/sent_bytes", Target::None),
];
const TIMES: [(&str, &str, Target); 7] = [
    ("Hook to card on screen, median", "/hook_to_card_ms/p50", Target::None),
    ("Hook to card on screen, p99", "/hook_to_card_ms/p99", Target::AtMost(50.0)),
    ("Hook to push posted, median", "/hook_to_push_ms/p50", Target::None),
    ("Hook to push posted, p99", "/hook_to_push_ms/p99", Target::AtMost(50.0)),
    ("End of that flood to its last line on screen", "/flood_at_1_mbit/behind_at_end_ms", SOON),
    ("Ctrl-C in a flood to the prompt, worst", "/flood_at_1_mbit/interrupt_to_prompt_ms/max", SOON),
    ("Longest stall of the page in a flood", "/flood_at_1_mbit/longest_task_ms", Target::None),
];
const SOON: Target = Target::AtMost(1000.0);

pub fn run(report: &mut Report) {
    let figures = measure("bench/phone.mjs", report.quick);
    let figure = |place| figures.pointer(place).and_then(|value| value.as_f64()).expect(place);
    for (what, place, target) in SIZES {
        report.figure(what, figure(place) / 1000.0, "kB", target);
    }
    for (what, place, target) in TIMES {
        report.figure(what, figure(place), "ms", target);
    }
}

/// What a script in `web/` prints.
pub fn measure(script: &str, quick: bool) -> serde_json::Value {
    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web");
    if !web.join("node_modules").exists() {
        Ran::from(Command::new("npm").arg("ci").current_dir(&web), b"").ok();
    }
    let mut node = Command::new("node");
    node.args(["test/run.mjs", "--script", script]).current_dir(web);
    node.args(quick.then_some("--quick"));
    node.env("ST_TEST_BINARY", st_binary().canonicalize().unwrap());
    node.env("ST_TESTKIT", std::env::current_exe().unwrap().with_file_name("st-testkit"));
    Ran::from(&mut node, b"").json()
}
