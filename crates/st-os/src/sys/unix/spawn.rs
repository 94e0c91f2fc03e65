//! Starting `st`'s own long-lived processes.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

pub use crate::sys::kernel::own_executable;

/// This executable, set to run as nobody's child, in a session of its own and in `/`, with none of
/// the caller's descriptors. The `Child` that it spawns is a go-between that exits at once: wait for it.
pub fn detached_self() -> io::Result<Command> {
    let mut command = Command::new(own_executable()?);
    command
        .arg0("st")
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    stop_passing_on_descriptors();
    // SAFETY: `fork`, `_exit`, `setsid` and setting a mask are async-signal-safe, and nothing else runs here.
    unsafe {
        command.pre_exec(|| match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                // The thread that starts it may have blocked some.
                super::signal::set_blocked(&[]);
                Ok(rustix::process::setsid().map(drop)?)
            }
            _ => libc::_exit(0),
        })
    };
    Ok(command)
}

/// As `detached_self`, for a process that outlives upgrades. That takes no copy here.
pub fn detached_copy(_copies: &Path) -> io::Result<Command> {
    detached_self()
}

/// The go-between here is a fork, which never comes to `main`.
pub fn go_between_if_asked(_first_argument: Option<&OsStr>) {}

/// The command with exactly these words.
pub fn command(program: &str, arguments: &[String]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// Puts `command` in a session of its own, where it can neither read nor write the caller's terminal.
pub fn without_terminal(command: &mut Command) {
    stop_passing_on_descriptors();
    // SAFETY: `setsid` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Makes `command` lead a process group, which `process::kill_group` can end.
pub fn in_own_group(command: &mut Command) {
    command.process_group(0);
}

/// Gives `command` a umask and a limit on open files. `None` leaves it the caller's.
pub fn limit(command: &mut Command, umask: Option<u16>, open_files: Option<u64>) {
    #[allow(clippy::useless_conversion, reason = "the type differs between systems")]
    let umask = umask.map(|bits| rustix::fs::Mode::from_raw_mode(bits.into()));
    // SAFETY: the closure makes only system calls, which is all that is allowed after a fork.
    unsafe {
        command.pre_exec(move || {
            umask.map(rustix::process::umask);
            open_files.into_iter().for_each(crate::descriptors::set_limit);
            Ok(())
        })
    };
}

/// A pipe inherited from a script would otherwise stay open for as long as the new process lives.
fn stop_passing_on_descriptors() {
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for descriptor in open
        .filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok())
        .filter(|fd| *fd > 2)
    {
        // SAFETY: this only sets a flag, and fails harmlessly on a descriptor that has since closed.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
