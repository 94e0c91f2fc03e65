//! `st search`.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use st_core::conversation::ItemKind;
use st_core::ids::TerminalId;
use st_core::text::one_line;
use st_daemon::config::Config;
use st_daemon::conversations::Conversation;
use st_os::dirs::Dirs;
use st_term::client::Client;
use st_term::record::Record;

use crate::{conversation, output};

/// Of each conversation and each history, only this many of the latest matches are given.
const MAX_MATCHES: usize = 200;
/// A long line is shown this many characters to each side of its match.
const CONTEXT: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    /// Plain text on one line, in any case
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    text: String,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Document {
    matches: Vec<Match>,
    more: bool,
    notes: Vec<String>,
}

#[derive(Clone, Default, Serialize)]
struct Match {
    terminal: Option<TerminalId>,
    /// What `st log` takes: a terminal's name, or the pid of an agent elsewhere.
    name: String,
    source: &'static str,
    item: Option<String>,
    kind: Option<ItemKind>,
    #[serde(skip)]
    label: String,
    text: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (dirs, mut found) = (Dirs::open()?, Document::default());
    let wanted = folded(&args.text);
    let conversations = if Config::load()?.read_conversations {
        conversation::all(&dirs)?
    } else {
        found
            .notes
            .push("reading conversations is turned off, so only histories were searched".into());
        Vec::new()
    };
    let mut records = Record::live(&dirs);
    records.sort_by_key(|record| record.started);
    for Record { id, name, .. } in records {
        let place = Match { terminal: Some(id.clone()), name, ..Match::default() };
        if let Some(conversation) = conversations.iter().find(|it| it.terminal == place.terminal) {
            found.in_conversation(&dirs, conversation, &place, &wanted);
        }
        match Client::connect(&dirs, &id).and_then(|mut holder| holder.read(true)) {
            Ok(screen) => found.add(excerpts(&screen.text, &wanted).rev().map(|text| Match {
                source: "history",
                label: "history".into(),
                text,
                ..place.clone()
            })),
            Err(error) => found.notes.push(format!("{}: {error:#}", place.name)),
        }
    }
    for (conversation, pid) in conversations.iter().filter_map(|it| Some((it, it.pid?))) {
        let place = Match { name: pid.to_string(), ..Match::default() };
        found.in_conversation(&dirs, conversation, &place, &wanted);
    }

    conversation::say_notes(&found.notes);
    if args.json {
        return output::print_json(&found).map(|()| ExitCode::SUCCESS);
    }
    for Match { name, label, text, .. } in &found.matches {
        output::print(format_args!("{}: {label}: {}\n", one_line(name), one_line(text)))?;
    }
    if found.more {
        output::say(format_args!("st: these are the last {MAX_MATCHES} matches in each place"));
    } else if found.matches.is_empty() {
        output::say("st: nothing matches");
    }
    Ok(ExitCode::SUCCESS)
}

impl Document {
    fn in_conversation(&mut self, dirs: &Dirs, of: &Conversation, place: &Match, wanted: &str) {
        match of.open(dirs) {
            Ok(Some(mut reader)) => {
                self.add(reader.by_ref().flat_map(|item| {
                    let lines = item.texts().flat_map(|text| excerpts(text, wanted));
                    let matches = lines.take(MAX_MATCHES + 1).map(|text| Match {
                        source: "conversation",
                        item: Some(item.id.clone()),
                        kind: Some(item.kind),
                        label: conversation::label(&item),
                        text,
                        ..place.clone()
                    });
                    Vec::from_iter(matches).into_iter().rev()
                }));
                self.notes.extend(reader.notes());
            }
            Ok(None) => {}
            Err(error) => self.notes.push(format!("{}: {error:#}", place.name)),
        }
    }

    fn add(&mut self, mut newest_first: impl Iterator<Item = Match>) {
        let latest = Vec::from_iter(newest_first.by_ref().take(MAX_MATCHES));
        self.more |= newest_first.next().is_some();
        self.matches.extend(latest.into_iter().rev());
    }
}

/// One character for each of `text`'s, so that a place in either is the same place in the other.
fn folded(text: &str) -> String {
    text.chars().map(|it| it.to_lowercase().next().unwrap_or(it)).collect()
}

/// The lines of `text` that have `wanted`, which is folded.
fn excerpts(text: &str, wanted: &str) -> impl DoubleEndedIterator<Item = String> {
    text.lines().map(str::trim).filter_map(move |line| {
        let searched = folded(line);
        let from = searched[..searched.find(wanted)?].chars().count().saturating_sub(CONTEXT);
        let mut rest = line.chars().skip(from);
        let part: String = rest.by_ref().take(wanted.chars().count() + 2 * CONTEXT).collect();
        let mark = |is_cut: bool| if is_cut { "…" } else { "" };
        Some(format!("{}{part}{}", mark(from > 0), mark(rest.next().is_some())))
    })
}
