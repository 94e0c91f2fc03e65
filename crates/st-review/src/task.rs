//! Starting a terminal for a task: on a prompt, in a worktree of its own, or both.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use st_core::agent::AgentKind;
use st_core::agents::checked_prompt;
use st_os::dirs::Dirs;
use st_term::environment::Environment;
use st_term::launch::{self, Spec};
use st_term::record::{Record, check_name};

use crate::create::{Source, Wanted};
use crate::start;

pub struct Task<'a> {
    pub prompt: Option<&'a str>,
    pub worktree: Option<InWorktree<'a>>,
}

pub struct InWorktree<'a> {
    pub branch: Option<&'a str>,
    pub base: Option<&'a str>,
    /// Is given a set-up command that is not approved yet, and gives the text that the user agrees to.
    pub approve: &'a dyn Fn(&str) -> Option<String>,
    /// Set-up prints to this process's error output, and has no time limit.
    pub is_watched: bool,
}

pub struct Started {
    pub record: Record,
    /// The prompt, if it has yet to be typed.
    pub to_type: Option<String>,
    pub notes: Vec<String>,
}

pub fn start(dirs: &Dirs, mut spec: Spec, Task { prompt, worktree }: Task) -> Result<Started> {
    let to_type = prompt.map(|prompt| add_prompt(&mut spec.command, prompt)).transpose()?.flatten();
    let Some(InWorktree { branch, base, approve, is_watched }) = worktree else {
        return Ok(Started { record: start::launch(dirs, spec)?, to_type, notes: Vec::new() });
    };
    if let Some(name) = &spec.name {
        check_name(name, &Record::live(dirs))?;
    }
    let source = Source::around(dirs, &Path::new(".").join(&spec.cwd))?;
    let project = source.project(dirs);
    if let Some(agreed) = project.setup.filter(|_| !project.approved).and_then(|it| approve(&it)) {
        source.approve(dirs, &agreed)?;
    }
    let environment = &spec.base.clone().unwrap_or_else(Environment::of_caller);
    let (name, program) = (spec.name.as_deref(), program(&spec.command));
    let wanted = Wanted { name, branch, base, prompt, program, environment, is_watched };
    let mut made = source.create(dirs, &wanted)?;
    spec.name.get_or_insert_with(|| made.worktree.name.clone());
    spec.cwd = made.cwd.clone().into();
    let started = launch::start(dirs, spec).map_err(|error| match branch {
        None if is_watched => anyhow!("{error:#}. To name the branch, write --worktree=BRANCH"),
        _ => error,
    });
    let record = made.opened(dirs, started)?;
    let (path, branch) = (made.worktree.path.display(), &made.worktree.branch);
    let notes = is_watched.then(|| format!("made {path}, on the branch {branch}"));
    Ok(Started { record, to_type, notes: notes.into_iter().chain(made.notes).collect() })
}

fn program(command: &[OsString]) -> Option<&str> {
    let path = Path::new(command.first()?);
    if cfg!(windows) { path.file_stem() } else { path.file_name() }?.to_str()
}

/// Adds `prompt` to an agent's command, where it cannot be read as a flag, a command or a file.
/// It is given back if that agent can only have it typed.
fn add_prompt(command: &mut Vec<OsString>, prompt: &str) -> Result<Option<String>> {
    let prompt = checked_prompt(prompt).map_err(|problem| anyhow!(problem))?;
    let agent: AgentKind =
        program(command).and_then(|name| name.parse().ok()).with_context(|| {
            let names = AgentKind::ALL.map(AgentKind::name).join(", ");
            format!("a prompt needs an agent as the command: one of {names}")
        })?;
    // On Windows the agent may be a batch file, which takes no line break and 8,191 characters in all.
    let fits = !cfg!(windows) || (!prompt.contains(['\n', '%']) && prompt.len() < 3000);
    let Some(mut arguments) = agent.profile().first_prompt.arguments(&prompt).filter(|_| fits)
    else {
        return Ok(Some(prompt));
    };
    if arguments.len() > 1 && command.iter().any(|word| word == "--") {
        arguments.remove(0);
    }
    command.extend(arguments.into_iter().map(Into::into));
    Ok(None)
}
