//! `st new` on another machine.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::text::one_line;
use st_core::wire::{self, NewCommand, Reply, Request};
use st_link::machines::Machine;
use st_os::dirs::Dirs;

use super::{Args, ask_approval};
use crate::cli::attach::Window;
use crate::remote::{Remote, out_of_turn};
use crate::{output, target};

/// Takes `MACHINE:` off the front of the first word, of `--name` and of `--cwd`.
pub fn take_machine(dirs: &Dirs, args: &mut Args) -> Result<Option<Machine>> {
    let mut named = Vec::new();
    let first = args.command.first().and_then(|word| word.to_str()).unwrap_or_default().to_owned();
    if let Some((machine, name)) = target::with_machine(dirs, &first)? {
        named.push(machine);
        args.command.remove(0);
        args.name = Some(name.to_owned()).filter(|name| !name.is_empty()).or(args.name.take());
        match args.command.first().and_then(|word| word.to_str()) {
            Some("--") => drop(args.command.remove(0)),
            next => ensure!(
                !next.is_some_and(|word| word.starts_with('-')),
                "put the flags of st new before {}",
                one_line(&first)
            ),
        }
    } else if let Some((machine, name)) =
        target::with_machine(dirs, &args.name.clone().unwrap_or_default())?
    {
        named.push(machine);
        args.name = Some(name.to_owned()).filter(|name| !name.is_empty());
    }
    let cwd = args.cwd.as_deref().and_then(Path::to_str).unwrap_or_default().to_owned();
    if let Some((machine, cwd)) = target::with_machine(dirs, &cwd)? {
        named.push(machine);
        args.cwd = Some(cwd.into());
    }
    named.dedup();
    ensure!(named.len() <= 1, "the name and the directory are on different machines");
    Ok(named.pop())
}

pub fn run(dirs: &Dirs, machine: &Machine, args: Args, window: Option<Window>) -> Result<ExitCode> {
    target::only_for_people(dirs, "start anything on another machine")?;
    ensure!(
        args.budget().is_none(),
        "a budget cannot be started from another machine; run st new there"
    );
    let remote = Remote::open(dirs, machine)?;
    // This shell has made `~` the home here, and the home there was meant.
    let cwd = args.cwd.unwrap_or_default();
    let cwd = Path::new("~").join(cwd.strip_prefix(st_os::dirs::home()?).unwrap_or(&cwd));
    let cwd = cwd.to_str().context("the directory's name is not UTF-8")?;
    let cwd = cwd.strip_prefix("~/").filter(|rest| rest.starts_with('~')).unwrap_or(cwd).to_owned();
    let mut approve_setup = args.approve_setup;
    if args.worktree.is_some()
        && approve_setup.is_none()
        && let Reply::Project { project } = remote.ask(Request::Project { cwd: cwd.clone() })?
    {
        let setup = project.setup.filter(|_| !project.approved);
        approve_setup = setup.and_then(|setup| ask_approval(&setup));
    }
    let words = args.command.into_iter().map(|word| word.into_string().ok());
    let new = NewCommand {
        cwd,
        name: args.name,
        command: words.collect::<Option<_>>().context("the command is not UTF-8")?,
        size: args.size.map(|size| wire::Size { cols: size.cols, rows: size.rows }),
        prompt: args.prompt,
        worktree: args.worktree.is_some(),
        branch: args.worktree.flatten(),
        base: args.base,
        approve_setup,
    };
    let started = remote.act(Request::StartCommand { new, stamp: remote.stamp()? });
    let started = started.with_context(|| format!("cannot start it on {}", machine.name))?;
    let Reply::TaskStarted { terminal, notes } = started else { return Err(out_of_turn()) };
    notes.iter().for_each(|note| output::say(format_args!("st: {}", one_line(note))));
    match window {
        Some(window) => window.attach_on(dirs, machine, terminal.as_str(), false),
        None => {
            output::print(format_args!("{}:{terminal}\n", machine.name)).map(|()| ExitCode::SUCCESS)
        }
    }
}
