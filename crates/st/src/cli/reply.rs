//! `st reply`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Serialize;
use st_core::text;
use st_core::time::Timestamp;
use st_core::wire::{FailureCode, Reply, Request};
use st_link::session::Failed;
use st_os::dirs::Dirs;

use crate::remote::{Remote, out_of_turn};
use crate::{conversation, output, target};

#[derive(clap::Args)]
pub struct Args {
    /// A terminal's name or id, MACHINE:TERM, or the id that st ls gives an agent elsewhere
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
    if let Some((machine, wanted)) = target::elsewhere(&dirs, &args.terminal)? {
        return print(&read_on(&Remote::open(&dirs, &machine)?, wanted)?, args.json);
    }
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
    print(&document, args.json)
}

fn read_on(remote: &Remote, wanted: &str) -> Result<Document> {
    let of = remote.terminal(wanted)?.id.to_string();
    match remote.ask(Request::WholeReply { of }) {
        Ok(Reply::WholeReply { text: Some(text), time, latest, mut notes }) => {
            notes.extend((!latest).then(|| "a prompt or a tool call came after this reply".into()));
            Ok(Document { text, time, latest, source: "transcript", notes })
        }
        Ok(Reply::WholeReply { notes, .. }) => {
            conversation::say_notes(&notes);
            bail!("its agent has not replied yet")
        }
        Ok(_) => Err(out_of_turn()),
        Err(error)
            if matches!(error.downcast_ref(), Some(Failed { code: FailureCode::Error, .. })) =>
        {
            let text = super::read::read_on(remote, wanted, true)?.trim_end().into();
            let notes = vec![format!("{error:#}; this is the terminal's text instead")];
            Ok(Document { text, time: None, latest: true, source: "terminal", notes })
        }
        Err(error) => Err(error),
    }
}

fn print(document: &Document, json: bool) -> Result<ExitCode> {
    conversation::say_notes(&document.notes);
    match json {
        true => output::print_json(document)?,
        false => {
            output::print(format_args!("{}\n", text::lines(&document.text).trim_end_matches('\n')))?
        }
    }
    Ok(ExitCode::SUCCESS)
}
