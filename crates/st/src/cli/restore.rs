//! `st restore`: reopens lost terminals.
//!
//! It runs an agent's own program with a conversation's id, or the user's shell, and nothing else:
//! a terminal's command may have been one that must not run twice.

mod reopen;

use std::ffi::OsString;
use std::panic::resume_unwind;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use st_core::agent::AgentKind;
use st_core::listing::{Listing, Restorable};
use st_core::text::one_line;
use st_daemon::control::Request;
use st_os::dirs::Dirs;
use st_os::files::Lock;

use crate::{daemon, output};

/// Each terminal asks the user's shell for its directory's environment, which can take seconds.
const SHELLS_AT_ONCE: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// Names or ids [default: every lost terminal]
    #[arg(value_name = "TERM")]
    terminals: Vec<String>,
    /// Say what would run, and run nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // With this command in a profile, each restore would otherwise wait for itself.
    if st_term::environment::login::is_being_asked() {
        return Ok(ExitCode::SUCCESS);
    }
    let dirs = Dirs::open()?;
    let lock = dirs.runtime.join("restore.lock");
    let _alone = Lock::wait(&lock).with_context(|| format!("cannot lock {}", lock.display()))?;
    let listing: Listing = daemon::ask(&dirs, &Request::List)?;
    let named = args.terminals.iter().map(|wanted| {
        daemon::find_lost(&listing.restorable, wanted).with_context(|| {
            format!("no lost terminal is called \"{}\"; st ls shows them all", one_line(wanted))
        })
    });
    let named = named.collect::<Result<Vec<_>>>()?;
    if listing.restorable.is_empty() {
        output::say("Nothing to restore.");
    }
    let (mut open, mut planned) = (open_conversations(&listing), Vec::new());
    for lost in listing.restorable.iter().filter(|lost| named.is_empty() || named.contains(lost)) {
        let (command, what) = under_budget(&dirs, lost, plan(lost, &open));
        open.extend(lost.session_id.as_deref());
        planned.push(Planned { lost, command, what });
    }
    if args.dry_run {
        planned.iter().try_for_each(|it| it.print(&it.lost.name))?;
        return Ok(ExitCode::SUCCESS);
    }
    let failed = carry_out(&dirs, &planned)?;
    for (name, reason) in &failed {
        output::say(one_line(&format!("st: cannot restore {name}: {reason}")));
    }
    if !failed.is_empty() {
        output::say("What failed stays listed as lost, and st restore tries it again.");
    }
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Planned<'a> {
    lost: &'a Restorable,
    /// Empty for a shell.
    command: Vec<OsString>,
    what: String,
}

impl Planned<'_> {
    fn resumed(&self) -> Option<AgentKind> {
        self.lost.agent.filter(|_| !self.command.is_empty())
    }

    fn print(&self, name: &str) -> Result<()> {
        output::print(one_line(&format!("{name}: {} in {}", self.what, self.lost.cwd)) + "\n")
    }
}

/// Gives the name of each terminal that failed, and the reason.
fn carry_out(dirs: &Dirs, planned: &[Planned]) -> Result<Vec<(String, String)>> {
    let (mut failed, mut attempts) = (Vec::new(), Vec::new());
    for batch in planned.chunks(SHELLS_AT_ONCE) {
        let prepare =
            |it: &Planned| reopen::prepare(dirs, it.lost, it.resumed(), it.command.clone());
        let prepared: Vec<_> = std::thread::scope(|scope| {
            let asking: Vec<_> = batch.iter().map(|it| scope.spawn(move || prepare(it))).collect();
            asking.into_iter().map(|it| it.join().unwrap_or_else(|it| resume_unwind(it))).collect()
        });
        for (planned @ Planned { lost, .. }, prepared) in batch.iter().zip(prepared) {
            for warning in prepared.iter().flat_map(|it| &it.warnings) {
                output::say(one_line(&format!("st: {}: {warning}", lost.name)));
            }
            match prepared.and_then(|prepared| reopen::start(dirs, lost, prepared)) {
                Ok(record) => {
                    planned.print(&record.name)?;
                    attempts.extend(planned.resumed().map(|_| record));
                }
                Err(error) => failed.push((lost.name.clone(), format!("{error:#}"))),
            }
        }
    }
    failed.extend(reopen::failures(dirs, &attempts)?);
    Ok(failed)
}

/// An agent that was just restored has not yet said which conversation it has, but its command does.
fn open_conversations(listing: &Listing) -> Vec<&str> {
    let running = || listing.terminals.iter().filter(|terminal| terminal.exit_code.is_none());
    let agents = running().filter_map(|terminal| terminal.agent.as_ref());
    let agents = agents.chain(listing.elsewhere.iter().map(|other| &other.agent));
    let reported = agents.filter_map(|agent| agent.session_id.as_deref());
    reported.chain(running().flat_map(|terminal| &terminal.command).map(String::as_str)).collect()
}

/// The command, which is empty for a shell, and the same in words.
fn plan(lost: &Restorable, open: &[&str]) -> (Vec<OsString>, String) {
    // The id came from a hook, and must not be read as an option.
    let is_plain = |id: &&str| {
        id.starts_with(|first: char| first.is_ascii_alphanumeric())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
    };
    let shell = |why: String| (Vec::new(), format!("a shell{why}"));
    match (lost.agent, lost.session_id.as_deref().filter(is_plain)) {
        (Some(_), Some(id)) if open.contains(&id) => {
            shell(" (its conversation is open already)".into())
        }
        (Some(agent), Some(id)) => {
            let command = [program(lost, agent), agent.profile().resume, id];
            (command.map(OsString::from).into(), command.join(" "))
        }
        (Some(agent), None) => shell(format!(" (no hook named the conversation of {agent})")),
        (None, _) if is_shell(&lost.command) => shell(String::new()),
        (None, _) => shell(format!(" (not rerun: {})", lost.command.join(" "))),
    }
}

/// In a shell, the agent would be started again with no limit. So it starts afresh instead.
fn under_budget(
    dirs: &Dirs,
    lost: &Restorable,
    (command, what): (Vec<OsString>, String),
) -> (Vec<OsString>, String) {
    let Some(id) = &lost.budget_id else { return (command, what) };
    let setup = st_budget::BudgetDir::open(dirs, id).and_then(|budget| budget.setup());
    match setup.map(|setup| program(lost, setup.agent)) {
        Ok(agent) if command.is_empty() => {
            (vec![agent.into()], format!("{agent} afresh, under its budget"))
        }
        _ => (command, format!("{what}, under its budget")),
    }
}

/// The very file that ran, if the terminal was started with the agent and the file is still there.
fn program(lost: &Restorable, agent: AgentKind) -> &str {
    let is_the_agent = |path: &&String| {
        let path = Path::new(path);
        path.is_absolute() && path.ends_with(agent.name()) && path.is_file()
    };
    lost.command.first().filter(is_the_agent).map_or(agent.name(), String::as_str)
}

fn is_shell(command: &[String]) -> bool {
    let shell = std::env::var_os("SHELL").unwrap_or_else(|| st_os::user::default_shell().into());
    matches!(command, [only] if shell == **only)
}
