//! Looking at processes without scanning the whole machine.

use std::collections::BTreeMap;
use std::ffi::OsString;

use st_core::ids::{Process, ProcessId};

pub use crate::sys::kernel::{argv, children, cwd, inspect};
pub use crate::sys::process::{
    ExitWatch, exit_watch, is_alive, kill_group, may_have_ended_at_logout, parent_id, signal,
    succeed_at_once, succeed_within,
};
use crate::sys::process::{children_now, variable_name, variable_text};

/// A longer chain of parents is cut.
const MAX_ANCESTORS: usize = 64;
/// A larger tree is cut, deepest processes first.
const MAX_TREE: usize = 256;

/// `pid` and its ancestors, nearest first, without init and without `argv`.
pub fn ancestry(pid: u32) -> Vec<Process> {
    let parent = |child: &Process| (child.parent > 1).then(|| inspect(child.parent)).flatten();
    std::iter::successors(inspect(pid), parent).take(MAX_ANCESTORS).collect()
}

/// `root` and its descendants, parents first, with `argv`.
pub fn tree(root: ProcessId) -> Vec<Process> {
    let mut tree: Vec<Process> =
        inspect(root.pid).into_iter().filter(|found| found.id == root).collect();
    let (children, mut next) = (children_now(), 0);
    while let Some(pid) = tree.get(next).map(|process| process.id.pid) {
        tree[next].argv = argv(pid);
        let room = MAX_TREE - tree.len();
        tree.extend(children(pid).into_iter().filter_map(inspect).take(room));
        next += 1;
    }
    tree
}

/// Fills in `argv` if that very process still runs.
pub fn add_argv(process: &mut Process) {
    let found = argv(process.id.pid);
    if is_alive(process.id) {
        process.argv = found;
    }
}

/// The variables that this very process was started with, if it still runs and they can be read.
pub fn environment(id: ProcessId) -> Option<BTreeMap<OsString, OsString>> {
    let variables = parse_environment(&crate::sys::kernel::environment_block(id.pid)?);
    (is_alive(id) && !variables.is_empty()).then_some(variables)
}

/// This process's variables, under the names that st looks them up by.
pub fn own_variables() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().map(|(name, value)| (variable_name(name), value))
}

/// `NAME=value` entries, each ended by a zero.
fn parse_environment(block: &[u8]) -> BTreeMap<OsString, OsString> {
    let pair = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|byte| *byte == b'=')?);
        Some((variable_name(variable_text(name)), variable_text(&value[1..])))
    };
    block.split(|byte| *byte == 0).filter_map(pair).collect()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_child_is_found_from_both_ends_until_it_exits() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let chain = ancestry(child.id());
        assert_eq!(chain[1].id.pid, std::process::id());
        assert!(tree(chain[1].id).iter().any(|process| process.id == chain[0].id));
        assert!(!is_alive(ProcessId { start: chain[0].id.start + 1, ..chain[0].id }));
        child.wait().unwrap();
        assert!(!is_alive(chain[0].id));
    }
}
