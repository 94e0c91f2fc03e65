//! `st doctor`: tries each part of st on this machine, and says how to fix what does not work.

mod daemon;
mod desk;
mod desktop;
mod failures;
mod finding;
mod hooks;
mod phones;
mod relay;
mod sandbox;
mod service;
mod shell;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use st_os::dirs::Dirs;

use self::finding::Verdict;
use crate::output;

const POLL: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// First forget the failures that st's processes have recorded
    #[arg(long)]
    clear: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::locate()?;
    if args.clear {
        let path = st_os::failures::path(&dirs);
        st_os::failures::clear(&dirs)
            .with_context(|| format!("cannot remove {}", path.display()))?;
    }
    let mut findings = vec![daemon::check(&dirs)];
    let daemon_works = findings[0].status != Verdict::Problem;
    findings.extend(hooks::check(&dirs, daemon_works));
    findings.extend(phones::check(&dirs, daemon_works));
    findings.extend([relay::check(&dirs, daemon_works), sandbox::check(), service::check(&dirs)]);
    findings.extend([desktop::check(&dirs, daemon_works), shell::check(&dirs, daemon_works)]);
    findings.push(desk::settings());
    findings.extend(desk::notifiers(&dirs, daemon_works));
    findings.extend(desk::machines(&dirs));
    findings.extend(failures::check(&dirs));

    let ok = findings.iter().all(|finding| finding.status != Verdict::Problem);
    match args.json {
        true => output::print_json(&json!({"ok": ok, "checks": findings})),
        false => output::print(finding::table(&findings, output::wants_color())),
    }?;
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn comes_true(patience: Duration, mut holds: impl FnMut() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !holds()? {
        if start.elapsed() > patience {
            return Ok(false);
        }
        std::thread::sleep(POLL);
    }
    Ok(true)
}
