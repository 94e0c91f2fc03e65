//! `st status`. A shell runs it for every prompt, so its usual forms skip the argument parser.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use st_core::summary::Summary;
use st_daemon::config::Config;
use st_daemon::control::{self, Answers, Interrupted, Request};
use st_os::dirs::Dirs;

use crate::output;

/// A daemon that is frozen must not freeze a prompt.
const PATIENCE: Duration = Duration::from_millis(500);

/// `None` if the arguments need the parser.
pub fn run_quickly() -> Option<ExitCode> {
    let arguments = std::env::args_os().skip(2).map(|argument| argument.into_string().ok());
    let format = match &arguments.collect::<Option<Vec<_>>>()?[..] {
        [] => None,
        [flag, format] if flag == "--format" => Some(format.clone()),
        [joined] => Some(joined.strip_prefix("--format=")?.into()),
        _ => return None,
    };
    // The parser reports a mistake in the format.
    format.as_deref().map(check_format).transpose().ok()?;
    Some(run(format).unwrap_or_else(|error| {
        output::say(format_args!("st: {error:#}"));
        ExitCode::FAILURE
    }))
}

pub fn check_format(format: &str) -> Result<String, String> {
    Summary::default().format(format).map(|_| format.into())
}

pub fn run(format: Option<String>) -> Result<ExitCode> {
    let line = || {
        let format = match format {
            None => Config::load()?.status_format,
            given => given,
        };
        let summary = summary(&Dirs::locate()?)?;
        format.map_or(Ok(summary.line()), |it| summary.format(&it).map_err(|why| anyhow!(why)))
    };
    // An empty bar would read as nothing to do.
    let line = line().inspect_err(|_| drop(output::print("st: unknown\n")))?;
    output::print(line + "\n").map(|()| ExitCode::SUCCESS)
}

fn summary(dirs: &Dirs) -> Result<Summary> {
    match Answers::if_running(dirs, &Request::Summary).and_then(|mut it| it.next(Some(PATIENCE))) {
        Err(error) if error.downcast_ref() == Some(&Interrupted::TimedOut) => bail!(error),
        Err(_) => {
            st_daemon::instance::replace_if_outdated(dirs)?;
            control::ask(dirs, &Request::Summary)
        }
        summary => summary,
    }
}
