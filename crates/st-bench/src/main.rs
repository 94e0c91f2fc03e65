//! `st-bench [--quick] [AREA...]`: measures the `st` that `ST_TEST_BINARY` names, on Linux.
//!
//! Like the test kit that it is built on, it panics when something does not work.

mod conversations;
mod desk;
mod devices;
mod diff;
mod gate;
mod hook;
mod large_run;
mod measure;
mod observe;
mod peers;
mod phone;
mod relay;
mod report;
mod runs;
mod scale;
mod soak;
mod terminals;
mod usage;
mod window;

use std::process::ExitCode;

use report::Report;

type Area = (&'static str, fn(&mut Report));

/// Takes twenty minutes, so it runs only when named.
const SOAK: &str = "soak";
const AREAS: &[Area] = &[
    ("hook", hook::run),
    ("terminals", terminals::run),
    ("scale", scale::run),
    ("phone", phone::run),
    ("conversations", conversations::run),
    ("desk", desk::run),
    ("relay", relay::run),
    ("devices", devices::run),
    (SOAK, soak::run),
    ("gate", gate::run),
    ("observe", observe::run),
    ("usage", usage::run),
    ("runs", runs::run),
    ("large-run", large_run::run),
    ("diff", diff::run),
];

fn main() -> ExitCode {
    let mut chosen: Vec<String> = std::env::args().skip(1).collect();
    let quick = chosen.extract_if(.., |argument| argument == "--quick").count() > 0;
    if let Some(unknown) = chosen.iter().find(|name| !AREAS.iter().any(|(area, _)| area == name)) {
        let areas: Vec<_> = AREAS.iter().map(|(area, _)| *area).collect();
        eprintln!("unknown area {unknown:?}\nusage: st-bench [--quick] [{}]...", areas.join("|"));
        return ExitCode::from(2);
    }
    let mut report = Report::new(quick);
    for (area, run) in AREAS {
        if chosen.is_empty() && *area != SOAK || chosen.iter().any(|name| name == area) {
            report.heading(area);
            run(&mut report);
        }
    }
    report.finish()
}
