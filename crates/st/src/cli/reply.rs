//! `st reply`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Serialize;
use st_core::text;
use st_core::time::Timestamp;
use st_os::dirs::Dirs;

use crate::{conversation, output};

#[derive(clap::Args)]
pub struct Args {
    /// A terminal's name or id, or the id that st ls gives an agent elsewhere
    #[arg(value_name = "TERM")]
    terminal: String,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document {
    text: String,
    time: Option<Timestamp>,
    /// No prompt and no tool call came after it.
    latest: bool,
    source: &'static str,
    notes: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let found = conversation::find(&dirs, &args.terminal)?;
    let document = match found.last_reply(&dirs) {
        Ok((Some(reply), mut notes)) => {
            let latest = !reply.is_followed;
            notes.extend((!latest).then(|| "a prompt or a tool call came after this reply".into()));
            Document { text: reply.text, time: reply.time, latest, source: "transcript", notes }
        }
        Ok((None, notes)) => {
            conversation::say_notes(&notes);
            bail!("{} has not replied yet", found.source.agent.title())
        }
        Err(error) => {
            let (text, note) = conversation::fall_back(&dirs, &found, error)?;
            Document { text, time: None, latest: true, source: "terminal", notes: vec![note] }
        }
    };
    conversation::say_notes(&document.notes);
    match args.json {
        true => output::print_json(&document)?,
        false => {
            output::print(format_args!("{}\n", text::lines(&document.text).trim_end_matches('\n')))?
        }
    }
    Ok(ExitCode::SUCCESS)
}
