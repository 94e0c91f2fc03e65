//! Waiting for a terminal on another machine, however often the link is lost.

use std::time::Duration;

use anyhow::{Result, bail};
use st_core::ids::TerminalId;
use st_core::wire::{Reply, Request};
use st_link::machines::{Machine, Retries};
use st_link::session::{Lost, Refused, Session};
use st_os::dirs::Dirs;

use super::Until;
use crate::remote::{Remote, out_of_turn};

const LOOK_PAUSE: Duration = Duration::from_millis(100);
/// An exit code stays, so it cannot be missed.
const EXIT_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// A machine that is out of reach from the start is an error.
pub async fn wait(dirs: &Dirs, machine: &Machine, wanted: &str, until: &Until) -> Result<String> {
    let mut remote = Remote::for_asking(dirs, machine).await?;
    let terminal = remote.terminal(wanted)?.id.clone();
    loop {
        match wait_once(&remote.session, &terminal, until).await {
            Err(error) if error.is::<Lost>() => {}
            outcome => return outcome,
        }
        let mut retries = Retries::up_to(LONGEST_PAUSE);
        remote = loop {
            retries.pause().await;
            match Remote::for_asking(dirs, machine).await {
                Err(error) if !error.is::<Refused>() => {}
                connected => break connected?,
            }
        };
    }
}

async fn wait_once(session: &Session, terminal: &TerminalId, until: &Until) -> Result<String> {
    if let Until::State { states, turn } = until {
        let wait =
            Request::Wait { terminal: terminal.clone(), states: states.clone(), turn: *turn };
        let Reply::State { state } = session.ask(wait).await? else { return Err(out_of_turn()) };
        return Ok(state.name().into());
    }
    loop {
        let read = session.ask(Request::ReadScreen { terminal: terminal.clone(), history: false });
        let Reply::Screen { text, exit_code, .. } = read.await? else { return Err(out_of_turn()) };
        match (until, exit_code) {
            (Until::Text(pattern), _) if let Some(found) = pattern.find(&text) => {
                return Ok(found.as_str().into());
            }
            (Until::Text(_), Some(code)) => {
                bail!(
                    "its program ended with status {code}, and the text is not on its last screen"
                )
            }
            (_, Some(code)) => return Ok(code.to_string()),
            (Until::Exit, None) => tokio::time::sleep(EXIT_PAUSE).await,
            (_, None) => tokio::time::sleep(LOOK_PAUSE).await,
        }
    }
}
