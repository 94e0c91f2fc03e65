//! `st ls --all`: this machine's listing and every other's, as one.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use st_core::listing::{Agent, Listing, State};
use st_core::text::one_line;
use st_os::dirs::Dirs;

use super::report;
use super::table::Look;
use crate::cli::machines::{self, Status};
use crate::output;
use crate::remote::Remote;

/// Machines that answer within this time share one table. A slower one gets a table of its own.
const TOGETHER: Duration = Duration::from_millis(500);

pub fn print(dirs: &Dirs, own: impl FnOnce() -> Result<Listing>, json: bool) -> Result<()> {
    let (reached, together) = (machines::reach_all(dirs)?, Instant::now() + TOGETHER);
    let mut listing = own()?;
    if json {
        return output::print_json(&document(&listing, reached.into_iter().collect())?);
    }
    let show = |mut listing: Listing| {
        listing.terminals.sort_by_key(|terminal| urgency(terminal.agent.as_ref()));
        output::print(report::lines(dirs, &listing, Look::of_stdout()).join("\n") + "\n")
    };
    let missed = |Status { name, error, .. }: &Status| {
        one_line(&format!("{name} is out of reach: {}", error.as_deref().unwrap_or_default()))
    };
    while let Ok(next) = reached.recv_timeout(together.saturating_duration_since(Instant::now())) {
        match next {
            (_, Some(remote)) => add(&mut listing, &remote),
            (status, None) => listing.notices.push(missed(&status)),
        }
    }
    show(listing)?;
    for (status, remote) in reached {
        let mut late = Listing::default();
        match remote.inspect(|remote| add(&mut late, remote)) {
            None => output::print(format_args!("\n{}\n", missed(&status)))?,
            Some(_) if late == Listing::default() => {}
            Some(_) => output::print("\n").and_then(|()| show(late))?,
        }
    }
    Ok(())
}

/// Waiting first, longest first; then results that nobody has seen.
pub fn urgency(agent: Option<&Agent>) -> (u8, i64) {
    match agent.map(|agent| (agent.state, agent.since.0)) {
        Some((State::Waiting, since)) => (0, since),
        Some((State::Failed, since)) => (1, since),
        Some((State::Done, since)) => (2, since),
        _ => (3, 0),
    }
}

/// A machine's listing with its times on this computer's clock, and its home as `~`.
pub fn as_seen_here(listing: &Listing, home: &str, lead: i64) -> Listing {
    let mut listing = listing.clone();
    let shorten = |path: &mut String| {
        if let Some(below) = Path::new(path).strip_prefix(home).ok().filter(|_| home.len() > 1) {
            *path = format!("~/{}", below.display()).trim_end_matches('/').into();
        }
    };
    let shift = |agent: &mut Agent| {
        agent.since.0 = agent.since.0.saturating_sub(lead);
        agent.prompts.iter_mut().flat_map(|prompt| &mut prompt.directory).for_each(shorten);
    };
    for terminal in &mut listing.terminals {
        shorten(&mut terminal.cwd);
        terminal.started.0 = terminal.started.0.saturating_sub(lead);
        terminal.agent.iter_mut().for_each(shift);
    }
    for other in &mut listing.elsewhere {
        other.cwd.iter_mut().for_each(shorten);
        shift(&mut other.agent);
    }
    listing.restorable.iter_mut().for_each(|lost| shorten(&mut lost.cwd));
    listing
}

fn add(listing: &mut Listing, Remote { name, session, listing: theirs }: &Remote) {
    let mut theirs = as_seen_here(theirs, &session.welcome().machine.home, session.lead());
    for terminal in &mut theirs.terminals {
        terminal.name = format!("{name}:{}", terminal.name);
        // The hints about hooks are made from this machine's settings.
        terminal.agent.iter_mut().for_each(|agent| agent.hooked = true);
    }
    for other in &mut theirs.elsewhere {
        other.cwd = Some(format!("{name}:{}", other.cwd.as_deref().unwrap_or_default()));
        other.pane = None;
    }
    theirs.restorable.iter_mut().for_each(|lost| lost.name = format!("{name}:{}", lost.name));
    listing.terminals.extend(theirs.terminals);
    listing.elsewhere.extend(theirs.elsewhere);
    listing.restorable.extend(theirs.restorable);
    listing.runs.extend(theirs.runs);
    for mut subscription in theirs.subscriptions {
        let account = subscription.account.map(|it| format!(":{it}")).unwrap_or_default();
        subscription.account = Some(format!("{name}{account}"));
        listing.subscriptions.push(subscription);
    }
    listing.notices.extend(theirs.notices.iter().map(|notice| format!("{name}: {notice}")));
}

/// Each row gains `machine`, and each terminal the `term` that other commands take.
fn document(own: &Listing, mut others: Vec<(Status, Option<Remote>)>) -> Result<Value> {
    others.sort_by(|a, b| a.0.name.cmp(&b.0.name));
    let remotes = others.iter().filter_map(|(_, remote)| remote.as_ref());
    let theirs = remotes.map(|it| (Some(&it.name), &*it.listing, it.session.lead()));
    let (mut document, mut terminals) = (serde_json::to_value(Listing::default())?, Vec::new());
    for (machine, listing, lead) in [(None, own, 0)].into_iter().chain(theirs) {
        let start = machine.map(|name| format!("{name}:")).unwrap_or_default();
        for terminal in &listing.terminals {
            let mut row = serde_json::to_value(terminal)?;
            (row["machine"], row["term"]) =
                (json!(machine), json!(format!("{start}{}", terminal.id)));
            let (rank, since) = urgency(terminal.agent.as_ref());
            terminals.push(((rank, if since == 0 { 0 } else { since.saturating_sub(lead) }), row));
        }
        let Value::Object(fields) = serde_json::to_value(listing)? else { continue };
        for (field, rows) in fields {
            let (Value::Array(rows), Some(all)) = (rows, document[&field].as_array_mut()) else {
                continue;
            };
            all.extend(rows.into_iter().map(|mut row| {
                match &mut row {
                    Value::Object(fields) => drop(fields.insert("machine".into(), json!(machine))),
                    Value::String(notice) if machine.is_some() => {
                        *notice = format!("{start} {notice}")
                    }
                    _ => {}
                }
                row
            }));
        }
    }
    terminals.sort_by_key(|(urgency, _)| *urgency);
    document["terminals"] = terminals.into_iter().map(|(_, row)| row).collect();
    document["machines"] = json!(Vec::from_iter(others.iter().map(|(status, _)| status)));
    Ok(document)
}
