//! `st send`.

use std::io::Read;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::wire;
use st_daemon::control::{Interrupted, Request};
use st_daemon::hub::Message;
use st_os::dirs::Dirs;
use st_term::keys::{KeyPress, UnknownKey};
use st_term::protocol::MAX_TEXT;

use crate::remote::Remote;
use crate::{daemon, target};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").required(true).multiple(true))]
pub struct Args {
    /// A name, an id, the start of either, or MACHINE:TERM
    #[arg(value_name = "TERM")]
    terminal: String,
    /// Typed first. Put -- before a text that starts with a dash
    #[arg(group = "input")]
    text: Option<String>,
    /// Read the text from standard input, up to 1 MiB. With --enter, a last line break is left out
    #[arg(long, group = "input", conflicts_with = "text")]
    stdin: bool,
    /// A key to press after the text: Enter, Esc, Up, C-c, S-Tab, a character...
    #[arg(long = "key", value_name = "KEY", group = "input", value_parser = key_name)]
    keys: Vec<String>,
    /// Submit at the end. For an agent, wait for its prompt box, and until it has taken the text
    #[arg(long, group = "input")]
    enter: bool,
    /// Type although st does not recognise the agent's screen. A dialog still refuses
    #[arg(long)]
    force: bool,
}

fn key_name(name: &str) -> Result<String, UnknownKey> {
    name.parse::<KeyPress>().map(|_| name.to_owned())
}

pub fn run(Args { terminal, text, stdin, keys, enter, force }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    if let Some((machine, wanted)) = target::elsewhere(&dirs, &terminal)? {
        target::only_for_people(&dirs, "type on another machine")?;
        let text = if stdin { read_text(enter)? } else { text.unwrap_or_default() };
        let remote = Remote::open(&dirs, &machine)?;
        let (id, stamp) = (remote.terminal(wanted)?.id.clone(), remote.stamp()?);
        let send = wire::Request::SendKeys { terminal: id, text, keys, enter, force, stamp };
        remote.act(send).with_context(|| format!("cannot send to {terminal}"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let record = daemon::find_terminal(&dirs, &terminal)?;
    let text = if stdin { read_text(enter)? } else { text.unwrap_or_default() };
    let message = Message { text, keys, enter, force, stands_alone: false };
    let from = std::env::var("ST_TERMINAL").ok().and_then(|id| id.parse().ok());
    let sent = daemon::ask::<()>(&dirs, &Request::Send { terminal: record.id, message, from });
    let what = match &sent {
        Err(error) if error.is::<Interrupted>() => {
            "cannot tell what was typed (look with st read) in"
        }
        _ => "cannot send to",
    };
    sent.with_context(|| format!("{what} {}", record.name))?;
    Ok(ExitCode::SUCCESS)
}

fn read_text(enter: bool) -> Result<String> {
    let mut bytes = Vec::new();
    let mut input = std::io::stdin().take(MAX_TEXT as u64 + 1);
    input.read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(
        bytes.len() <= MAX_TEXT,
        "standard input is over 1 MiB, so nothing was typed; save it to a file and send its path"
    );
    let text = String::from_utf8(bytes)
        .context("standard input is not UTF-8 text, so nothing was typed; convert it with iconv")?;
    // A terminal would take a Windows file's two characters for two line breaks.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(text.strip_suffix('\n').filter(|_| enter).unwrap_or(&text).to_owned())
}
