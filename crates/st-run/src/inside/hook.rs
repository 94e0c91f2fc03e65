//! The agent's hook command: hands the event to the collector and passes on its answer.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use st_sandbox::paths;

use crate::guests::{Guest, Step};
use crate::hook_socket::{Answer, HOOK_TIMEOUT, MAX_EVENT_BYTES};
use crate::places;

/// An agent lets a tool go ahead when its hook times out, so this one gives up first.
const PATIENCE: Duration = HOOK_TIMEOUT.saturating_sub(Duration::from_secs(15));
/// An event that only informs must not delay the agent for long.
const BRIEF_PATIENCE: Duration = Duration::from_secs(10);
/// The exit status by which a hook blocks what it was asked about.
const BLOCK: u8 = 2;

pub fn run(guest: &dyn Guest) -> ExitCode {
    let mut payload = Vec::new();
    let _ = io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut payload);
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let event = guest.event(&payload).unwrap_or_default();
    let needs_consent = event.asks_for_a_child();
    let saves_work = matches!(event.step, Step::SubagentEnded | Step::TurnEnded { .. });
    let answer = ask(&payload, if event.is_slow { PATIENCE } else { BRIEF_PATIENCE });
    let refusal = match answer {
        Ok(Answer::Workspace(path)) => {
            println!("{path}");
            return ExitCode::SUCCESS;
        }
        Ok(Answer::Refused(reason)) if needs_consent => reason,
        Err(error) if needs_consent => format!("st's controller gave no answer ({error})"),
        // Any other failure is shown to the agent's user, and holds nothing up.
        Ok(Answer::Refused(reason)) if saves_work => return complain(&reason),
        Err(error) if saves_work && event.agent.is_some() => {
            return complain(&format!("no word that this subagent's work is saved ({error})"));
        }
        _ => return ExitCode::SUCCESS,
    };
    eprintln!("st: no subagent was started: {refusal}");
    ExitCode::from(BLOCK)
}

fn complain(problem: &str) -> ExitCode {
    eprintln!("st: {problem}");
    ExitCode::FAILURE
}

/// Whether this process is a sandbox's st, which has a collector in place of a daemon.
pub fn is_inside() -> bool {
    std::env::args_os().next().is_some_and(|program| program == paths::ST)
        && std::path::Path::new(&paths::socket(places::HOOK_SOCKET)).exists()
}

/// For the hooks that `st hooks install` writes, which only report.
pub fn report(payload: &[u8]) {
    let _ = ask(&payload[..payload.len().min(MAX_EVENT_BYTES as usize)], BRIEF_PATIENCE);
}

fn ask(payload: &[u8], patience: Duration) -> Result<Answer> {
    let mut collector = UnixStream::connect(paths::socket(places::HOOK_SOCKET))?;
    collector.set_write_timeout(Some(BRIEF_PATIENCE))?;
    collector.set_read_timeout(Some(patience))?;
    // A refusal can come, and the connection close, before all of this is sent.
    let _ = collector.write_all(payload).and_then(|()| collector.shutdown(Shutdown::Write));
    Ok(Answer::deserialize(&mut serde_json::Deserializer::from_reader(collector))?)
}
