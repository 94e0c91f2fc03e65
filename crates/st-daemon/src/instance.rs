//! The one daemon of a state directory: finding it, starting it, stopping it, replacing it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::ids::ProcessId;
use st_core::time::Timestamp;
use st_core::version::release;
use st_os::dirs::Dirs;
use st_os::files::{self, FileId, Lock};
use st_os::signal::Signal;
use st_os::{clock, process, socket, spawn};

/// How long a daemon has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(3);
/// How long a daemon that has just started, or lost its socket, has to listen.
const STARTUP: Duration = Duration::from_secs(10);
/// The lock file is padded to this, so that rewriting it needs no new space on a full disk.
const LOCK_FILE_BYTES: usize = 4096;

/// What the running daemon says about itself, in its lock file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    pub process: ProcessId,
    pub started: Timestamp,
    pub version: String,
    pub executable: PathBuf,
    boot: String,
    file: FileStamp,
    /// An earlier release does not say.
    #[serde(default)]
    life: Option<Life>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Life {
    Serving,
    Stopping,
}

/// Tells one build from another, newer ones last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct FileStamp {
    modified: (i64, i64),
    inode: u64,
}

impl FileStamp {
    fn of(path: &Path) -> Self {
        let stamp = || {
            let age = fs::metadata(path).ok()?.modified().ok()?.duration_since(UNIX_EPOCH);
            let age = age.unwrap_or_default();
            let modified = (age.as_secs().cast_signed(), age.subsec_nanos().into());
            Some(Self { modified, inode: FileId::at(path).ok()?.number() })
        };
        stamp().unwrap_or_default()
    }

    /// Of the file that this process was started from, even if it has been replaced since.
    fn own() -> Self {
        static OWN: std::sync::LazyLock<FileStamp> = std::sync::LazyLock::new(|| {
            let running =
                cfg!(target_os = "linux").then(|| FileStamp::of(Path::new("/proc/self/exe")));
            let named = || FileStamp::of(&spawn::own_executable().unwrap_or_default());
            running.filter(|it| *it != FileStamp::default()).unwrap_or_else(named)
        });
        *OWN
    }
}

fn lock_path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("agent.lock")
}

impl Instance {
    fn latest_since_boot(dirs: &Dirs) -> Option<Self> {
        let written = files::read_bounded(&lock_path(dirs), 1 << 16).ok()?;
        let found: Self = serde_json::from_slice(&written).ok()?;
        (found.boot == clock::boot_id()).then_some(found)
    }

    pub fn running(dirs: &Dirs) -> Option<Self> {
        Self::latest_since_boot(dirs).filter(|found| process::is_alive(found.process))
    }

    /// Whether the last daemon was killed, or crashed.
    pub(crate) fn vanished(dirs: &Dirs) -> bool {
        Self::latest_since_boot(dirs)
            .filter(|it| !process::may_have_ended_at_logout(it.process))
            .is_some_and(|it| it.life == Some(Life::Serving) && !process::is_alive(it.process))
    }

    /// Makes this process the daemon, for as long as the lock is kept. `None` if there is one.
    pub(crate) fn claim(dirs: &Dirs) -> Result<Option<Lock>> {
        let path = lock_path(dirs);
        let take =
            || Lock::try_take(&path).with_context(|| format!("cannot lock {}", path.display()));
        let mut lock = take()?;
        // On macOS a process is gone from view a moment before its files close.
        wait_until(GRACE, || {
            lock = lock.take().or_else(|| take().ok().flatten());
            lock.is_some() || Self::running(dirs).is_some()
        });
        lock.as_ref().map(|lock| Self::describe_self(lock, Life::Serving)).transpose()?;
        Ok(lock)
    }

    pub(crate) fn describe_self(lock: &Lock, life: Life) -> Result<()> {
        let this = Self {
            process: process::inspect(std::process::id()).context("cannot see this process")?.id,
            started: clock::wall(),
            version: env!("CARGO_PKG_VERSION").into(),
            executable: spawn::own_executable()?.to_string_lossy().into_owned().into(),
            boot: clock::boot_id(),
            file: FileStamp::own(),
            life: Some(life),
        };
        let mut text = serde_json::to_vec(&this)?;
        text.resize(text.len().max(LOCK_FILE_BYTES), b' ');
        // On a full disk the daemon is still worth having; the socket's peer says who it is.
        let _ = files::write_all_at(lock.file(), &text, 0);
        Ok(())
    }

    /// Whether this process is a later build, or the one that now stands where the daemon's did.
    /// Two installed copies therefore never take turns replacing each other's daemon.
    fn is_outdated(&self) -> bool {
        let own = FileStamp::own();
        own != self.file
            && ((release(env!("CARGO_PKG_VERSION")), own) > (release(&self.version), self.file)
                || FileStamp::of(&self.executable) == own)
    }
}

/// The daemon's process, by its lock file or else by its socket.
pub fn running_process(dirs: &Dirs) -> Option<ProcessId> {
    Instance::running(dirs).map(|found| found.process).or_else(|| {
        let peer = socket::same_user_peer(&socket::connect(&dirs.control_socket()).ok()?).ok()?;
        Some(process::inspect(peer)?.id)
    })
}

/// Ends the daemon and nothing else. Returns its pid if one ran.
pub fn stop(dirs: &Dirs) -> Result<Option<u32>> {
    let Some(daemon) = running_process(dirs) else { return Ok(None) };
    for signals in [&[Signal::TERM, Signal::CONT][..], &[Signal::KILL]] {
        signals.iter().for_each(|signal| process::signal(daemon, *signal));
        if wait_until(GRACE, || !process::is_alive(daemon)) {
            return Ok(Some(daemon.pid));
        }
    }
    bail!("st agent (pid {}) does not end, even after SIGKILL", daemon.pid)
}

/// After an upgrade, swaps the old daemon for this build. Starts none if none runs.
pub fn replace_if_outdated(dirs: &Dirs) -> Result<()> {
    if Instance::running(dirs).is_some_and(|found| found.is_outdated()) {
        start(dirs)
    } else {
        Ok(())
    }
}

/// Returns once a daemon that is not outdated listens.
pub fn start(dirs: &Dirs) -> Result<()> {
    dirs.create()?;
    let path = dirs.state.join("agent-start.lock");
    let _one_at_a_time =
        Lock::wait(&path).with_context(|| format!("cannot lock {}", path.display()))?;
    let listens = || listens(dirs);
    match Instance::running(dirs) {
        Some(old) if old.is_outdated() => drop(stop(dirs)?),
        _ if listens() => return Ok(()),
        Some(silent) => {
            // Listening anew would drop every command that waits in a full backlog.
            let refusal = socket::connect_nonblocking(&dirs.control_socket()).err();
            if refusal.is_some_and(|error| !socket::may_be_busy(&error)) {
                process::signal(silent.process, Signal::USR1);
            }
            let settled = wait_until(STARTUP, || listens() || !process::is_alive(silent.process));
            ensure!(settled, unanswered(dirs));
            if listens() {
                return Ok(());
            }
        }
        None => {}
    }
    let is_this_program = |path: &Path| FileStamp::of(path) == FileStamp::own();
    if crate::service_manager::start(dirs, is_this_program) && until_listening(dirs).is_ok() {
        return Ok(());
    }
    let complaint = spawn_daemon()?;
    // A service manager may have started one at the same moment, and that one will do.
    let timeout = if Instance::running(dirs).is_some() { STARTUP } else { Duration::ZERO };
    ensure!(
        wait_until(timeout, listens),
        "st agent did not start: {}; its log is {}",
        complaint.trim().trim_start_matches("st: "),
        dirs.daemon_log().display()
    );
    Ok(())
}

/// A full backlog is a daemon that is there and does not answer, which its caller will report.
fn listens(dirs: &Dirs) -> bool {
    match socket::connect_nonblocking(&dirs.control_socket()) {
        Ok(_) => true,
        Err(error) => error.kind() == std::io::ErrorKind::WouldBlock,
    }
}

/// Waits for a daemon that a service manager has started.
pub(crate) fn until_listening(dirs: &Dirs) -> Result<()> {
    let log = dirs.daemon_log();
    ensure!(
        wait_until(STARTUP, || listens(dirs)),
        "the service did not start; see {}",
        log.display()
    );
    Ok(())
}

/// Returns the daemon's first line: its complaint, or an empty one once it listens.
fn spawn_daemon() -> Result<String> {
    let mut command = spawn::detached_self()?;
    command.args(["agent", "run", "--detached"]).stderr(Stdio::piped());
    st_term::environment::Environment::of_caller().apply(&mut command);
    for variable in st_term::holder::OUTER_VARIABLES.into_iter().chain(["ST_TERMINAL"]) {
        command.env_remove(variable);
    }
    if let Some(home) = std::env::var_os("ST_HOME").filter(|home| !home.is_empty()) {
        command.env("ST_HOME", std::path::absolute(home)?);
    }
    let mut go_between = command.spawn().context("cannot start st agent")?;
    let mut complaint = String::new();
    if let Some(errors) = go_between.stderr.take() {
        let _ = BufReader::new(errors).read_line(&mut complaint);
    }
    go_between.wait()?;
    Ok(complaint)
}

pub(crate) fn unanswered(dirs: &Dirs) -> String {
    let pid = Instance::running(dirs).map(|found| format!(" (pid {})", found.process.pid));
    format!(
        "st agent{} does not answer; run st agent stop, which ends no terminal, and try again",
        pid.unwrap_or_default()
    )
}

fn wait_until(timeout: Duration, mut is_true: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_true() {
        if start.elapsed() >= timeout {
            return false;
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    true
}
