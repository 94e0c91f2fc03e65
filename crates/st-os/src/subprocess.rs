//! Running another program and taking its answer, with an error that says what it said.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

use anyhow::{Context, Result, bail};
use st_core::text::{one_line, prefix};

/// The rest of a program's complaint is left out.
const MAX_COMPLAINT: usize = 1000;

pub struct Subprocess {
    command: Command,
    input: Option<Vec<u8>>,
}

impl Subprocess {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, input: None }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    pub fn into_command(self) -> Command {
        self.command
    }

    /// What it printed, if it succeeded.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let name = Path::new(self.command.get_program()).file_name().unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        let mut child = self.command.spawn().with_context(|| format!("cannot run {name}"))?;
        let output = thread::scope(|scope| {
            if let (Some(mut stdin), Some(input)) = (child.stdin.take(), &self.input) {
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        match complaint(&output.stderr) {
            _ if output.status.success() => Ok(output.stdout),
            said if said.is_empty() => bail!("{name} ended with {}", output.status),
            said => bail!("{name} says: {said}"),
        }
    }

    /// What it printed, without the final line break.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }
}

/// A program's error output as one short line that is safe to print.
pub fn complaint(stderr: &[u8]) -> String {
    one_line(prefix(String::from_utf8_lossy(stderr).trim(), MAX_COMPLAINT))
}

/// The detached process's end of `answer`. It goes on even if whoever started it has died.
pub fn give_answer(answer: &impl serde::Serialize) -> io::Result<()> {
    let _ = serde_json::to_writer(io::stdout().lock(), answer).map(|()| io::stdout().flush());
    crate::stdio::close_output()
}

/// The one JSON value with which a detached process says how its start went. It does not wait for the
/// pipe's end, since whatever that process starts may inherit the pipe.
pub fn answer<T: serde::de::DeserializeOwned>(mut go_between: Child) -> io::Result<T> {
    let output = go_between.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let mut values = serde_json::Deserializer::from_reader(io::BufReader::new(output)).into_iter();
    let answer = values.next();
    go_between.wait()?;
    Ok(answer.ok_or(io::ErrorKind::UnexpectedEof)??)
}
