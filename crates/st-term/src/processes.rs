//! The processes that ending a terminal must end: those of its session, and all that they started.

use std::time::{Duration, Instant};

use st_core::ids::{Process, TerminalId};
use st_os::signal::Signal;
use st_os::{job, process};

/// How long they have between the hang-up and SIGKILL, and again after that.
pub const GRACE: Duration = Duration::from_secs(2);
/// Most of these processes are not the holder's children, so nothing says when they end.
pub const LOOK_PAUSE: Duration = Duration::from_millis(20);

pub struct TerminalProcesses {
    session: u32,
    /// The holder, which ends by itself.
    holder: u32,
    /// Remembered, because one in a session of its own cannot be found once its parent has ended.
    processes: Vec<Process>,
}

impl TerminalProcesses {
    pub fn find(session: u32, holder: u32) -> Self {
        let mut found = Self { session, holder, processes: Vec::new() };
        found.look();
        found
    }

    /// Drops what has ended, and adds what has been started since.
    pub fn look(&mut self) {
        self.processes.retain(|known| process::is_alive(known.id));
        job::members(self.session).into_iter().for_each(|pid| self.add(pid));
        let mut next = 0;
        while let Some(parent) = self.processes.get(next).map(|known| known.id.pid) {
            process::children(parent).into_iter().for_each(|pid| self.add(pid));
            next += 1;
        }
    }

    fn add(&mut self, pid: u32) {
        let is_known = self.processes.iter().any(|known| known.id.pid == pid);
        if !is_known
            && ![self.holder, std::process::id()].contains(&pid)
            && let Some(found) = process::inspect(pid)
            && (job::session(pid) == Some(self.session) || !self.is_shared(&found))
            && !job::has_left(pid)
        {
            self.processes.push(found);
        }
    }

    /// A job object on Windows holds all that a service in it has started, too.
    fn is_shared(&self, found: &Process) -> bool {
        let above = if cfg!(windows) { process::ancestry(found.parent) } else { Vec::new() };
        let above = above.iter().take_while(|it| it.id.pid != self.holder);
        [found].into_iter().chain(above).any(serves_others)
    }

    pub fn have_ended(&self) -> bool {
        self.processes.is_empty()
    }

    /// A stopped process acts on a hang-up only once it is continued.
    pub fn hang_up(&self) {
        self.signal(Signal::HUP);
        self.signal(Signal::CONT);
    }

    pub fn signal(&self, signal: Signal) {
        self.processes.iter().for_each(|known| process::signal(known.id, signal));
    }

    /// Waits for those that were hung up on at `since`, kills them when their time is up, and returns
    /// what outlived that.
    pub fn finish(mut self, since: Instant) -> Vec<Process> {
        loop {
            self.look();
            if self.have_ended() {
                return Vec::new();
            }
            let waited = since.elapsed();
            if waited >= GRACE {
                self.signal(Signal::KILL);
            }
            std::thread::sleep(LOOK_PAUSE);
            if waited >= GRACE * 2 {
                self.look();
                return self.processes;
            }
        }
    }
}

/// Processes that were started in the terminal and have made themselves daemons, as a tmux server
/// or an ssh-agent does. Only the topmost of each tree, and none that st or an agent shares.
pub fn daemons_started_in(terminal: &TerminalId) -> Vec<Process> {
    let variable = format!("ST_TERMINAL={terminal}");
    let pids = job::all_pids().into_iter().filter(|pid| job::was_started_with(*pid, &variable));
    let all: Vec<Process> = pids.filter_map(process::inspect).collect();
    let is_topmost = |found: &&Process| all.iter().all(|other| other.id.pid != found.parent);
    let is_news = |found: &&Process| found.id.pid != std::process::id() && !serves_others(found);
    all.iter().filter(is_topmost).filter(is_news).cloned().collect()
}

/// Codex's shared daemon is a child of the Codex that started it, and runs other terminals' turns.
fn serves_others(found: &Process) -> bool {
    let mut found = found.clone();
    process::add_argv(&mut found);
    let is_own = matches!(&found.argv[..], [program, role, ..]
        if program == "st" && matches!(role.as_str(), "agent" | crate::launch::HOLDER_COMMAND));
    is_own || found.is_agent_service()
}

/// Such as `sleep (pid 41), make (pid 57)`.
pub fn describe(processes: &[Process]) -> String {
    const MOST: usize = 8;
    let one = |it: &Process| format!("{} (pid {})", st_core::text::one_line(&it.name), it.id.pid);
    let mut names: Vec<_> = processes.iter().take(MOST).map(one).collect();
    names.extend((processes.len() > MOST).then(|| format!("and {} more", processes.len() - MOST)));
    names.join(", ")
}
