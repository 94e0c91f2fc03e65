//! Where a session of Codex's shared daemon works, when no st terminal shows it.

use std::path::Path;
use std::time::Duration;

use st_core::agent::AgentKind;
use st_core::ids::{Process, ProcessId};
use st_core::listing::Elsewhere;
use st_core::tracker::{Observation, Tracker};
use st_os::socket::AsyncStream;
use st_os::{clock, job, process};

use super::Hub;
use super::codex_daemon::{CodexDaemon, socket_of};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether its pid is that of the daemon, which tells nothing of its directory or its pane.
pub fn is_shared_daemon(other: &Elsewhere) -> bool {
    other.agent.kind == AgentKind::Codex.name() && serves(other.pid)
}

fn serves(pid: u32) -> bool {
    with_argv(pid).is_some_and(|found| found.is_agent_service())
}

fn with_argv(pid: u32) -> Option<Process> {
    let mut found = process::inspect(pid)?;
    process::add_argv(&mut found);
    Some(found)
}

impl Hub {
    /// If the daemon does not answer, the directory stays unknown until the next prompt.
    pub(super) async fn find_session(self, daemon: ProcessId, session: String, was_prompted: bool) {
        let Some(socket) = socket_of(daemon).filter(|_| serves(daemon.pid)) else { return };
        let ask = async {
            CodexDaemon::over(AsyncStream::connect(&socket)?).await?.directory_of(&session).await
        };
        let Ok(Ok(directory)) = tokio::time::timeout(ANSWER_TIMEOUT, ask).await else { return };
        tokio::task::spawn_blocking(move || {
            let nearby = was_prompted.then(|| clients(daemon, &socket, Path::new(&directory)));
            let nearby = nearby.unwrap_or_default();
            self.observe(Observation::SessionFound { session, directory, nearby }, clock::now());
        });
    }
}

/// The programs that use this daemon and may be working in `directory`, parents first.
fn clients(daemon: ProcessId, socket: &Path, directory: &Path) -> Vec<Process> {
    let mut found = Vec::new();
    for program in job::all_pids().into_iter().filter_map(with_argv) {
        if Tracker::may_share_a_daemon(&program)
            && (process::cwd(program.id.pid).is_some_and(|cwd| cwd == directory)
                || program.argv.iter().any(|word| may_name_another_directory(word)))
            && socket_of(program.id).is_some_and(|its| its == socket)
            && process::ancestry(program.id.pid).iter().all(|above| above.id != daemon)
        {
            found.push(program);
        }
    }
    found.sort_by_key(|program| (program.id.start, program.id.pid));
    found
}

fn may_name_another_directory(word: &str) -> bool {
    word.starts_with("-C") || word.starts_with("--cd") || matches!(word, "resume" | "fork")
}
