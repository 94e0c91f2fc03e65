//! Taking out of this process's variables what an agent above it put in.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use st_core::agent::AgentKind;
use st_core::ids::Process;
use st_core::tracker::recognise::{self, Role};
use st_os::process;

use super::{Variables, set};

/// An agent among this process's ancestors.
struct Outer {
    kind: AgentKind,
    /// What its user started it with.
    started_with: Variables,
    /// What it started its tool's shell with. Where that shell became the command, the agent's
    /// variables cannot be told from the command's own, and this is only what its launcher added.
    passed_on: Variables,
}

pub fn undo(variables: &mut Variables) {
    let outers = find();
    outers.iter().for_each(|outer| outer.undo(variables));
    // A sandbox, `setsid` or a multiplexer hides the agent's process.
    for kind in AgentKind::ALL {
        let known = &kind.profile().variables;
        if known.sign.is_some_and(|sign| variables.contains_key(OsStr::new(sign))) {
            // A locale is better kept than lost.
            variables.retain(|name, _| {
                !known.session.has(name) && (!known.overrides.has(name) || name == "LANG")
            });
        }
    }
}

/// Nearest first.
fn find() -> Vec<Outer> {
    let mut ancestors = process::ancestry(process::parent_id());
    ancestors.iter_mut().for_each(process::add_argv);
    let kind = |process: &Process| recognise::program(process).map(|(kind, _)| kind);
    let (mut outers, mut below) = (Vec::new(), None::<&Process>);
    for group in ancestors.chunk_by(|child, parent| kind(child) == kind(parent)) {
        // A script that only starts the agent is the user's, and so are its variables.
        let is_program =
            |it: &&Process| !matches!(recognise::program(it), Some((_, Role::Wrapper)));
        let first = group.iter().rfind(is_program).or(group.last());
        if let Some(kind) = kind(&group[0])
            && let Some(started_with) = first.and_then(|it| process::environment(it.id))
        {
            let passed_on =
                process::environment(below.filter(|it| is_tool_shell(it)).unwrap_or(&group[0]).id);
            outers.push(Outer { kind, started_with, passed_on: passed_on.unwrap_or_default() });
        }
        below = group.last();
    }
    outers
}

fn is_tool_shell(process: &Process) -> bool {
    let is_inline = |it: &String| matches!(it.as_str(), "-c" | "-lc" | "/c" | "-Command");
    recognise::is_go_between(process) && process.argv.iter().any(is_inline)
}

impl Outer {
    /// A variable that the agent withheld from its tools stays withheld.
    fn undo(&self, variables: &mut Variables) {
        let known = &self.kind.profile().variables;
        variables.retain(|name, _| !known.session.has(name));
        let is_the_agents = |name: &OsString, value: &OsString| {
            known.overrides.has(name)
                || self.passed_on.get(name) == Some(value) && !leads_to_st(name)
        };
        let names = variables.iter().filter(|(name, value)| is_the_agents(name, value));
        for name in names.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            set(variables, &name, self.started_with.get(&name).cloned());
        }
        if let Some(path) = variables.get_mut(OsStr::new("PATH")) {
            let is_its_own = |dir: &PathBuf| {
                let dir = dir.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
                known.directories.iter().any(|part| dir.contains(part))
            };
            let others = env::join_paths(env::split_paths(path).filter(|dir| !is_its_own(dir)));
            *path = others.unwrap_or_else(|_| path.clone());
        }
    }
}

/// The new terminal's hooks must find the state directory that this command found.
fn leads_to_st(name: &OsStr) -> bool {
    st_os::dirs::STATE_VARIABLES.iter().any(|known| name == *known)
}
