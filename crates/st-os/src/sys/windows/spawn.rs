//! Starting `st`'s own long-lived processes.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, DETACHED_PROCESS,
};

use super::create::{Creation, Streams};
use super::security::Security;
use super::user::system_program;
use crate::command_line;

/// The first argument of a go-between.
const GO_BETWEEN: &str = "go-between";

/// A path that runs this program. After an upgrade has moved the file aside, that is the new one.
pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// This executable, set to run as nobody's child, outside the caller's console and job, with none of
/// the caller's handles. The `Child` that it spawns is a go-between that exits at once: wait for it.
pub fn detached_self() -> io::Result<Command> {
    Ok(detached(&own_executable()?))
}

/// As `detached_self`, for a process that outlives upgrades. A program's file cannot be replaced
/// while it runs, so this runs a copy in `copies`.
pub fn detached_copy(copies: &Path) -> io::Result<Command> {
    let own = own_executable()?;
    let found = fs::metadata(&own)?;
    let dir = copies.join(format!("{:x}-{:x}", found.last_write_time(), found.len()));
    let copy = dir.join("st.exe");
    fs::create_dir_all(copies)?;
    let turn = super::permissions::private_file()
        .write(true)
        .create(true)
        .truncate(false)
        .open(copies.join("lock"))?;
    super::files::lock(&turn)?;
    if !copy.exists() {
        // The system refuses to remove those that still run.
        let earlier = fs::read_dir(copies).into_iter().flatten().flatten();
        earlier.for_each(|dir| drop(fs::remove_dir_all(dir.path())));
        fs::create_dir_all(&dir)?;
        let temporary = dir.join("st.tmp");
        fs::copy(&own, &temporary)?;
        fs::File::options().write(true).open(&temporary)?.sync_all()?;
        super::files::rename(&temporary, &copy)?;
    }
    Ok(detached(&copy))
}

fn detached(executable: &Path) -> Command {
    let mut command = Command::new(executable);
    // A directory cannot be deleted while a process is in it.
    command.arg(GO_BETWEEN).current_dir(system_program("")).creation_flags(DETACHED_PROCESS);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// If this process is a go-between, starts the real one and exits.
pub fn go_between_if_asked(first_argument: Option<&OsStr>) {
    if first_argument.is_none_or(|first| first != GO_BETWEEN) {
        return;
    }
    let start = || {
        let words = std::env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned());
        let line = command_line::join(["st".into()].into_iter().chain(words));
        let handles = [
            io::stdin().as_raw_handle(),
            io::stdout().as_raw_handle(),
            io::stderr().as_raw_handle(),
        ];
        let creation = Creation {
            program: &own_executable()?,
            command_line: line.as_ref(),
            variables: None,
            directory: None,
            streams: Streams::Only(handles),
            security: Some(&Security::for_process()?),
        };
        // With a console that has no window, the programs that it runs open none either. Not every
        // job lets a process leave.
        creation
            .create(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB)
            .or_else(|_| creation.create(CREATE_NO_WINDOW))
    };
    if let Err(error) = start() {
        let _ = io::Write::write_all(&mut io::stderr(), format!("st: {error}\n").as_bytes());
        std::process::exit(1);
    }
    std::process::exit(0);
}

/// Gives `command` a console of its own, with no window, so that it cannot use the caller's.
pub fn without_terminal(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// `process::kill_group` needs no group here.
pub fn in_own_group(_command: &mut Command) {}

/// Windows has neither a umask nor a limit on open files.
pub fn limit(_command: &mut Command, _umask: Option<u16>, _open_files: Option<u64>) {}

/// The command with exactly these words. cmd.exe reads what follows `/c` by rules of its own.
pub fn command(program: &str, arguments: &[String]) -> Command {
    let mut command = Command::new(program);
    match arguments {
        [flags @ .., line] if program == "cmd.exe" => {
            command.args(flags).raw_arg(format!("\"{line}\""))
        }
        _ => command.args(arguments),
    };
    command
}
