//! `st diff`.

use std::io::{self, BufReader, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::listing::Listing;
use st_core::review::{ChangedFile, Diff, FileStatus, SubjectKind, counted};
use st_core::text::one_line;
use st_core::wire::{self, Reply};
use st_daemon::control::Request;
use st_os::dirs::Dirs;
use st_review::review::Review;

use super::ls::table::{Cell, Look, lay_out};
use crate::remote::{Remote, out_of_turn};
use crate::{daemon, output, target};

const MAX_REMOTE_PATCH: usize = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A terminal, a worktree or a contained run, after MACHINE: if it is on another
    #[arg(value_name = "TERM")]
    subject: String,
    /// Only the files, and how much each changed
    #[arg(long)]
    stat: bool,
    /// The same, as JSON
    #[arg(long)]
    json: bool,
    /// Only what has changed since you last looked
    #[arg(long)]
    new: bool,
    /// Which piece of a contained run's work [default: root]
    #[arg(long, value_name = "NAME")]
    part: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    if let Some((machine, wanted)) = target::elsewhere(&dirs, &args.subject)? {
        ensure!(!args.new, "--new works only on the machine itself");
        let remote = Remote::open(&dirs, &machine)?;
        let diff = look_on(&remote, wanted, &args.part)?;
        return show(&diff, &args, || print_patch_on(&remote, &diff));
    }
    let listing: Listing = daemon::ask(&dirs, &Request::List)?;
    let subject = daemon::find_subject(&dirs, &listing, &args.subject)?;
    let review = Review::of(&dirs, &subject, args.part.as_deref())?;
    // An agent that reads its own diff has not had it reviewed.
    let own = std::env::var("ST_TERMINAL").ok().and_then(|id| id.parse().ok());
    let own = listing.terminals.iter().find(|terminal| Some(&terminal.id) == own.as_ref());
    let is_its_agent = own
        .is_some_and(|own| own.agent.is_some() && review.diff.terminal.as_ref() == Some(&own.id));
    let review = if args.new { review.since_last_look() } else { review };
    let code = show(&review.diff, &args, || print_patch(&review))?;
    if !is_its_agent {
        if args.json || args.stat { review.mark_listed() } else { review.mark_seen() }?;
    }
    Ok(code)
}

fn show(diff: &Diff, args: &Args, print_patch: impl FnOnce() -> Result<()>) -> Result<ExitCode> {
    if args.json {
        return output::print_json(diff).map(|()| ExitCode::SUCCESS);
    }
    if diff.files.is_empty() {
        let since = if args.new { " since you last looked" } else { "" };
        output::say(format_args!("{} has no changes{since}.", one_line(&diff.name)));
    } else if args.stat {
        output::print(stat(diff).join("\n") + "\n")?;
    } else {
        print_patch()?;
    }
    diff.notes.iter().for_each(|note| output::say(format_args!("st: {}", one_line(note))));
    if diff.parts.len() > 1 {
        let parts = one_line(&diff.parts.join(", "));
        output::say(format_args!(
            "st: this run's work has several parts ({parts}); --part picks one"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn print_patch(review: &Review) -> Result<()> {
    let mut git = review.patch(!io::stdout().is_terminal()).spawn().context("cannot run git")?;
    let copied =
        git.stdout.take().map_or(Ok(()), |patch| output::print_patch(BufReader::new(patch)));
    let ended = git.wait()?;
    if copied.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return Ok(());
    }
    copied?;
    ensure!(ended.success(), "git could not print the diff");
    Ok(())
}

/// A whole name goes before the start of one, whatever it names.
fn look_on(remote: &Remote, wanted: &str, part: &Option<String>) -> Result<Diff> {
    let look = |kind, name: &str| match remote.ask(wire::Request::Diff {
        kind,
        name: name.into(),
        part: part.clone(),
    })? {
        Reply::Diff { diff } => Ok(*diff),
        _ => Err(out_of_turn()),
    };
    let terminal = remote.terminal(wanted);
    let is_whole = terminal.as_ref().is_ok_and(|it| it.name == wanted || it.id.as_str() == wanted);
    let others = [SubjectKind::Worktree, SubjectKind::Run].into_iter().filter(|_| !is_whole);
    match others.into_iter().find_map(|kind| look(kind, wanted).ok()) {
        Some(diff) => Ok(diff),
        None => look(SubjectKind::Terminal, terminal?.id.as_str()),
    }
}

fn print_patch_on(remote: &Remote, diff: &Diff) -> Result<()> {
    let (mut patch, exact) = (Vec::new(), !io::stdout().is_terminal());
    loop {
        ensure!(patch.len() < MAX_REMOTE_PATCH, "the diff is over 64 MiB; run st diff there");
        let page = wire::Request::Patch { diff: diff.id.clone(), exact, from: patch.len() as u32 };
        let Reply::Patch { bytes, more } = remote.ask(page)? else { return Err(out_of_turn()) };
        patch.extend(st_link::base64url::decode(&bytes).ok_or_else(out_of_turn)?);
        if !more || bytes.is_empty() {
            return match output::print_patch(&patch[..]) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                printed => Ok(printed?),
            };
        }
    }
}

pub fn stat(diff: &Diff) -> Vec<String> {
    let row = |file: &ChangedFile| {
        let status = match file.status {
            FileStatus::Added => "added",
            FileStatus::Changed => "changed",
            FileStatus::Deleted => "deleted",
            FileStatus::Renamed => "renamed",
        };
        let count = |sign: char, lines: u32| match file.binary {
            true => String::new(),
            false => format!("{sign}{lines}"),
        };
        let facts = [
            file.binary.then_some("binary"),
            file.submodule.then_some("submodule"),
            file.link.then_some("link"),
            file.untracked.then_some("untracked"),
            file.mode.as_deref(),
            file.new.then_some("new since you looked"),
        ];
        let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let from = file.from.as_ref().map(|from| format!("{from} → ")).unwrap_or_default();
        let facts = if facts.is_empty() { facts } else { format!("  ({facts})") };
        [
            Cell::new(status, "2"),
            Cell::new(&count('+', file.added), "32"),
            Cell::new(&count('-', file.removed), "31"),
            Cell::new(&format!("{from}{}{facts}", file.path), ""),
        ]
    };
    let rows: Vec<_> = diff.files.iter().map(row).collect();
    let total =
        |lines: fn(&ChangedFile) -> u32| diff.files.iter().map(lines).map(u64::from).sum::<u64>();
    let (added, removed) = (total(|file| file.added), total(|file| file.removed));
    let mut lines = lay_out(&rows, Look { width: None, ..Look::of_stdout() });
    lines.push(format!("{}, +{added} -{removed}", counted(rows.len(), "file")));
    lines
}
