//! Telling from its command line whether a process is an agent.

use super::windows;
use crate::agent::AgentKind;
use crate::ids::Process;

const INTERPRETERS: [&str; 5] = ["node", "nodejs", "bun", "deno", "python"];
/// Their options that take the next argument as a value.
const VALUE_OPTIONS: [&str; 5] = ["-r", "--require", "--import", "--loader", "--preload"];
const SHELLS: [&str; 10] =
    ["sh", "bash", "dash", "zsh", "ash", "ksh", "fish", "pwsh", "powershell", "cmd"];
/// Programs that only run the rest of their command line.
const RUNNERS: [&str; 6] = ["env", "timeout", "nice", "nohup", "setsid", "strace"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Program,
    /// A shell script with the agent's name, which probably starts the real one.
    Wrapper,
    /// The agent's program, serving many sessions.
    Service,
}

pub fn program(process: &Process) -> Option<(AgentKind, Role)> {
    let process = &*windows::as_on_unix(process);
    let Some((first, mut rest)) = process.argv.split_first() else {
        return Some((named(&process.name)?, Role::Program));
    };
    let (mut path, mut role) = (first, Role::Program);
    if is_one_of(first, &INTERPRETERS) || is_one_of(first, &SHELLS) {
        (path, rest) = script(rest)?.split_first()?;
        role = if is_one_of(first, &SHELLS) { Role::Wrapper } else { Role::Program };
    }
    let by_path = |kind: &AgentKind| kind.profile().paths.iter().any(|part| path.contains(part));
    let is_bundled_tool = bare_name(path) == "rg";
    let kind = named(path)
        .or_else(|| AgentKind::ALL.into_iter().find(by_path).filter(|_| !is_bundled_tool))?;
    let services = kind.profile().services;
    let serves = rest.first().is_some_and(|argument| services.contains(&argument.as_str()));
    Some((kind, if serves { Role::Service } else { role }))
}

impl Process {
    /// Whether it is an agent's program that serves many sessions. It needs its `argv`.
    pub fn is_agent_service(&self) -> bool {
        matches!(program(self), Some((_, Role::Service)))
    }
}

/// Whether `process` only passes a command along, as the shell that runs a hook does.
pub fn is_go_between(process: &Process) -> bool {
    let process = &*windows::as_on_unix(process);
    let Some((first, rest)) = process.argv.split_first() else {
        return is_one_of(&process.name, &SHELLS) || is_one_of(&process.name, &RUNNERS);
    };
    is_one_of(first, &RUNNERS) || (is_one_of(first, &SHELLS) && runs_inline_code(rest))
}

pub fn is_interactive_shell(process: &Process) -> bool {
    windows::as_on_unix(process).argv.split_first().is_some_and(|(first, rest)| {
        is_one_of(first, &SHELLS) && rest.iter().all(|argument| argument.starts_with('-'))
    })
}

/// The arguments from the script's path on.
fn script(arguments: &[String]) -> Option<&[String]> {
    let mut rest = arguments;
    loop {
        let (first, after) = rest.split_first()?;
        rest = match first.as_str() {
            _ if runs_inline_code(std::slice::from_ref(first)) => return None,
            option if VALUE_OPTIONS.contains(&option) => after.get(1..)?,
            option if option.starts_with('-') || option == "run" => after,
            _ => return Some(rest),
        };
    }
}

fn runs_inline_code(arguments: &[String]) -> bool {
    let mut options = arguments.iter().map_while(|argument| argument.strip_prefix('-'));
    options.any(|option| {
        matches!(option, "-eval" | "Command") || (!option.starts_with('-') && option.contains('c'))
    })
}

fn named(path: &str) -> Option<AgentKind> {
    let name = bare_name(path);
    AgentKind::ALL.into_iter().find(|kind| kind.profile().programs.contains(&name))
}

fn is_one_of(path: &str, names: &[&str]) -> bool {
    names.contains(&bare_name(path))
}

/// A file's name without what packaging adds: `.claude-wrapped`, `codex-x86_64-…`, `python3.13`.
fn bare_name(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path).trim_start_matches(['.', '-']).trim_end();
    let endings = [".exe", ".js", ".mjs", ".cjs", "-wrapped", "-unwrapped"];
    let name = endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let platforms = ["-x86_64", "-aarch64", "-linux", "-darwin"];
    let name = &name[..platforms.iter().find_map(|part| name.find(part)).unwrap_or(name.len())];
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || matches!(letter, '.' | '-'))
}
