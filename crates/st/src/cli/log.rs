//! `st log`.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use st_core::conversation::{Item, ItemKind, Topic};
use st_core::text;
use st_daemon::conversations::{Changes, Conversation, POLL};
use st_os::dirs::Dirs;
use st_transcript::Page;

use crate::daemon::Listings;
use crate::{conversation, output};

/// Older items than fit in these are left out, and `more` says so.
const MAX_ITEMS: usize = 100_000;
const MAX_BYTES: usize = 64 << 20;
/// Of a tool call's input, diff and result, this many lines each are shown to a person.
const DETAIL_LINES: usize = 12;
const DETAIL_WIDTH: usize = 400;
/// While following, this many of the items that were already there are watched for a result.
const WATCHED: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A terminal's name or id, or the id that st ls gives an agent elsewhere
    #[arg(value_name = "TERM")]
    terminal: String,
    /// Only the last N items
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Go on printing items as they come, until the terminal ends
    #[arg(long, short)]
    follow: bool,
    /// Print one JSON document, or with --follow one line for each item
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document {
    items: Vec<Item>,
    more: bool,
    source: &'static str,
    notes: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let found = conversation::find(&dirs, &args.terminal)?;
    let count = args.last.unwrap_or(MAX_ITEMS).min(MAX_ITEMS);
    if args.follow {
        return follow(&dirs, found, count, args.json).map(|()| ExitCode::SUCCESS);
    }
    let (page, source, notes) = match found.open(&dirs) {
        Ok(Some(mut reader)) => {
            (reader.page(count, MAX_BYTES, |_| ()), "transcript", reader.notes())
        }
        Ok(None) => (Page::default(), "transcript", vec![found.source.why_missing()]),
        Err(error) => {
            let (text, note) = conversation::fall_back(&dirs, &found, error)?;
            let item = Item { id: "terminal".into(), ..Item::new(ItemKind::Notice, None, text) };
            (Page { items: vec![item], more: false }, "terminal", vec![note])
        }
    };
    conversation::say_notes(&notes);
    if args.json {
        output::print_json(&Document { items: page.items, more: page.more, source, notes })?;
    } else {
        if page.more && args.last.is_none() {
            output::say("st: the conversation is too long to print whole; this is its end");
        }
        output::print(page.items.iter().map(describe).collect::<String>())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// An item is printed again when it changes, as a tool call does when it gets its result.
fn follow(dirs: &Dirs, mut found: Conversation, count: usize, json: bool) -> Result<()> {
    let (mut changes, mut listings, hasher) =
        (Changes::default(), Listings::new(dirs), RandomState::new());
    let (mut known, mut said) = (HashMap::<String, u64>::new(), HashSet::new());
    let (mut wanted, mut has_ended) = (count, false);
    loop {
        if changes.happened(dirs, &found)
            && let Some(mut reader) = found.source.open(dirs)?
        {
            let (mut fresh, mut old, mut size) = (Vec::new(), 0, 0);
            while old < WATCHED
                && let Some(item) = reader.next()
            {
                let hash = hasher.hash_one(&item);
                let before = known.insert(item.id.clone(), hash);
                // What lies before a known item is old, though a rewind may have brought it in sight.
                let is_news = before.map_or(old == 0, |before| before != hash);
                let fits = fresh.len() < wanted && size < MAX_BYTES;
                old += usize::from(before.is_some() || !is_news || !fits);
                if is_news && fits {
                    size += item.texts().map(str::len).sum::<usize>();
                    fresh.push(item);
                }
            }
            conversation::say_notes(reader.notes().iter().filter(|it| said.insert((*it).clone())));
            for item in fresh.iter().rev() {
                if json { output::print_json(item) } else { output::print(describe(item)) }?;
            }
        }
        if has_ended {
            return Ok(());
        }
        wanted = MAX_ITEMS;
        if let Some(listing) = listings.next(Some(POLL))? {
            let is_it = |it: &Conversation| match &found.terminal {
                Some(_) => it.terminal == found.terminal,
                None => it.pid == found.pid && it.source.session == found.source.session,
            };
            let now = conversation::all(dirs)?.into_iter().find(is_it);
            let mut exited = listing.terminals.iter().filter(|it| it.exit_code.is_some());
            has_ended = now.is_none() || exited.any(|it| Some(&it.id) == found.terminal.as_ref());
            found = now.unwrap_or(found);
        }
    }
}

/// All but its label is indented, so that no text can pass for the start of another item.
fn describe(item: &Item) -> String {
    let outcome = match &item.tool {
        Some(tool) if tool.failed => " (failed)",
        Some(tool) if tool.result.is_none() => " (no result yet)",
        _ => "",
    };
    let label = format!("{}{outcome}", conversation::label(item));
    let colour = match (item.kind, item.topic) {
        (_, Some(Topic::Error)) => "1;31",
        (ItemKind::User, _) => "1;36",
        (ItemKind::Assistant, _) => "1",
        _ => "2",
    };
    let mut shown = match output::wants_color() {
        true => format!("\x1b[{colour}m{label}\x1b[m\n"),
        false => format!("{label}\n"),
    };
    for line in text::lines(&item.text).lines() {
        let _ = writeln!(shown, "{}{line}", if line.is_empty() { "" } else { "  " });
    }
    for detail in item.texts().skip(1).map(str::trim_end) {
        for line in detail.lines().take(DETAIL_LINES) {
            let start = text::prefix(line, DETAIL_WIDTH);
            let rest = if start.len() < line.len() { "…" } else { "" };
            let _ = writeln!(shown, "  │ {}{rest}", text::lines(start));
        }
        if let rest @ 1.. = detail.lines().count().saturating_sub(DETAIL_LINES) {
            let _ = writeln!(shown, "  │ … and {rest} more, which --json prints");
        }
    }
    shown + "\n"
}
