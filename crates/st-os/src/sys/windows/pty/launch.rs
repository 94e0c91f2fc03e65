//! From a `Command` to what `CreateProcessW` takes, finding the program as a shell would.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use windows_sys::Win32::System::Console::HPCON;

use crate::command_line;
use crate::sys::windows::create::{Creation, Streams};
use crate::sys::windows::drives::by_letter;
use crate::sys::windows::handle::wide;
use crate::sys::windows::user::{system_program, windows_powershell};

const NEEDS_A_LETTER: &str = "cmd.exe cannot work on a network share; map that to a drive letter";

pub struct Launch {
    program: PathBuf,
    line: OsString,
    variables: Vec<u16>,
    directory: PathBuf,
}

impl Launch {
    pub fn of(command: &Command) -> io::Result<Self> {
        let directory =
            command.get_current_dir().map_or_else(std::env::current_dir, |it| Ok(it.into()))?;
        let found = find(command.get_program(), &directory)
            .ok_or_else(|| io::Error::new(ErrorKind::NotFound, "there is no such program"))?;
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let (path, arguments) = (text(found.as_os_str()), command.get_args().map(text));
        let ending = found.extension().unwrap_or_default().to_ascii_lowercase();
        let (program, line) = match ending.to_str() {
            Some("cmd" | "bat") => {
                let line = command_line::for_batch_file(&path, arguments).ok_or_else(|| {
                    io::Error::other("it is a batch file, to which no line break can be passed")
                })?;
                (system_program("cmd.exe"), line)
            }
            Some("ps1") => {
                let shell = crate::programs::find("pwsh").unwrap_or_else(windows_powershell);
                let start = [text(shell.as_os_str()), "-NoLogo".into(), "-File".into(), path];
                (shell, command_line::join(start.into_iter().chain(arguments)))
            }
            _ => (found, command_line::join([path].into_iter().chain(arguments))),
        };
        // On a share, cmd.exe would go to the Windows directory and run the program there.
        let is_cmd = program.file_name().is_some_and(|name| name.eq_ignore_ascii_case("cmd.exe"));
        let directory = match by_letter(&directory) {
            Some(directory) => directory,
            None if is_cmd => return Err(io::Error::other(NEEDS_A_LETTER)),
            None => directory,
        };
        Ok(Self { program, line: line.into(), variables: variables(command), directory })
    }

    pub fn on(&self, console: HPCON) -> Creation<'_> {
        Creation {
            program: &self.program,
            command_line: &self.line,
            variables: Some(&self.variables),
            directory: Some(&self.directory),
            streams: Streams::Console(console),
            security: None,
        }
    }
}

/// A bare name is looked for on `PATH` and not in `directory`, where a repository could have put one.
fn find(name: &OsStr, directory: &Path) -> Option<PathBuf> {
    let is_bare = Path::new(name).file_name() == Some(name);
    let name =
        if is_bare { name.into() } else { std::path::absolute(directory.join(name)).ok()? };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let as_script = || {
        let script = if name.extension().is_some_and(|it| it.eq_ignore_ascii_case("ps1")) {
            name.clone()
        } else {
            name.with_added_extension("ps1")
        };
        let mut places = std::env::split_paths(&path).map(|dir| dir.join(&script));
        places.find(|script| script.is_absolute() && script.is_file())
    };
    crate::programs::all_on(&path, &name).find(|found| found.is_absolute()).or_else(as_script)
}

/// This process's, with the command's changes, in the order of their names without regard to case.
fn variables(command: &Command) -> Vec<u16> {
    let own = std::env::vars_os().map(|(name, value)| (name, Some(value)));
    let changes = command.get_envs().map(|(name, value)| (name.into(), value.map(OsString::from)));
    let all: BTreeMap<_, _> = own
        .chain(changes)
        .map(|(name, value)| (name.to_ascii_uppercase(), (name, value)))
        .collect();
    let entry = |(name, value): (OsString, Option<OsString>)| {
        Some(Vec::from_iter(name.encode_wide().chain([b'='.into()]).chain(wide(value?))))
    };
    all.into_values().filter_map(entry).flatten().chain([0]).collect()
}
