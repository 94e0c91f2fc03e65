//! Where a session of Codex's shared daemon works, when no st terminal shows it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use st_core::agent::AgentKind;
use st_core::arguments;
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
            let mut nearby = if was_prompted { clients(daemon, &socket) } else { Vec::new() };
            // One that resumed the session works in the session's directory, wherever it was started.
            let place = st_os::files::canonical(Path::new(&directory)).ok();
            nearby.retain(|it| {
                it.argv.contains(&session) || place.is_some() && directory_of(it) == place
            });
            self.observe(Observation::SessionFound { session, directory, nearby }, clock::now());
        });
    }
}

/// The programs that use this daemon, parents first.
fn clients(daemon: ProcessId, socket: &Path) -> Vec<Process> {
    let mut found = Vec::from_iter(job::all_pids().into_iter().filter_map(with_argv));
    found.retain(|program| {
        Tracker::may_share_a_daemon(program)
            && socket_of(program.id).is_some_and(|its| its == socket)
            && process::ancestry(program.id.pid).iter().all(|above| above.id != daemon)
    });
    found.sort_by_key(|program| (program.id.start, program.id.pid));
    found
}

/// Codex does not move to the directory that `-C` names.
fn directory_of(program: &Process) -> Option<PathBuf> {
    let given = arguments::values(program.argv.iter().cloned(), "--cd", Some("-C"));
    let named = given.first().map_or("", |(_, directory)| directory);
    st_os::files::canonical(process::cwd(program.id.pid)?.join(named)).ok()
}
