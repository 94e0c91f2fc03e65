//! Job control: sessions, process groups, and which of them has a terminal.

use st_core::ids::{Process, ProcessId};

use crate::process;
pub use crate::sys::job::Job;
pub use crate::sys::kernel_job::{Watch, age, all_pids};
pub use crate::sys::process::{has_left, members, session, stop_own_group};

impl Job {
    /// `None` once the process has gone.
    pub fn of(pid: u32) -> Option<Self> {
        Watch::new(pid)?.look()
    }

    pub fn is_in_background(&self) -> bool {
        self.terminal.is_some_and(|(_, foreground)| foreground != self.group)
    }
}

/// `root` and its descendants, parents first, less the jobs that a shell has put in the background.
pub fn in_front(root: ProcessId) -> Vec<Process> {
    let mut behind = Vec::new();
    let mut tree = process::tree(root);
    tree.retain(|process| {
        let job = Job::of(process.id.pid).filter(|job| job.terminal.is_some());
        let is_behind = job.map_or(behind.contains(&process.parent), |job| job.is_in_background());
        behind.extend(is_behind.then_some(process.id.pid));
        !is_behind
    });
    tree
}

/// Whether something, such as a shell, would notice if this process's group stopped. The system
/// discards Ctrl-Z for any other group.
pub fn is_under_a_shell(pid: u32) -> bool {
    let group = |pid| Job::of(pid).map(|job| job.group);
    let mut ancestors = process::ancestry(pid).into_iter().map(|process| process.id.pid);
    ancestors
        .find(|other| group(*other) != group(pid))
        .is_some_and(|it| session(it) == session(pid))
}

/// Whether the process was started with this `NAME=value`.
pub fn was_started_with(pid: u32, variable: &str) -> bool {
    let block = crate::sys::kernel::environment_block(pid).unwrap_or_default();
    block.split(|byte| *byte == 0).any(|entry| entry == variable.as_bytes())
}
