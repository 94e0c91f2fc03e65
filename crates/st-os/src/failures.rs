//! The trace that a long-lived process leaves when it fails. `st doctor` and the tests read it.
//!
//! It never holds what a terminal showed, what an agent was asked, or a key.

use std::fmt::Display;
use std::panic::PanicHookInfo;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use st_core::text::{one_line, prefix};
use st_core::time::Timestamp;

use crate::dirs::Dirs;
use crate::{clock, files, log_file};

const FORMAT: u32 = 1;
/// A larger file becomes `failures.jsonl.1`.
const MAX_BYTES: u64 = 64 << 10;
/// A longer cause is cut.
const MAX_CAUSE: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "process", rename_all = "lowercase")]
pub enum Process {
    Daemon,
    Holder { terminal: String },
    Controller { run: String },
    Gate { budget: String },
    Relay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A bug in st. The process may have outlived it.
    Panic,
    /// The process ended because of it.
    Fatal,
    /// The process went on, and did less than it should.
    Survived,
    /// Another process found it gone without a word, as after SIGKILL.
    Vanished,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    version: u32,
    /// The version of st that wrote it.
    pub st: String,
    #[serde(flatten)]
    pub process: Process,
    pub kind: Kind,
    pub cause: String,
    /// A number, and last in the line, so that a signal handler can fill it in.
    at_ms: i64,
}

struct Watched {
    dirs: Dirs,
    process: Process,
}

static WATCHED: OnceLock<Watched> = OnceLock::new();

impl Failure {
    fn new(process: Process, kind: Kind, cause: impl Display, at: Timestamp) -> Self {
        let cause = prefix(&one_line(&format!("{cause:#}")), MAX_CAUSE).to_owned();
        let st = env!("CARGO_PKG_VERSION").into();
        Self { version: FORMAT, st, process, kind, cause, at_ms: at.0 }
    }

    pub fn at(&self) -> Timestamp {
        Timestamp(self.at_ms)
    }
}

pub fn path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("failures.jsonl")
}

/// From now on this process records its panics, caught or not, and an abort.
pub fn watch(dirs: &Dirs, process: Process) {
    let cause = "it aborted, as it does when it runs out of memory or stack";
    let abort = Failure::new(process.clone(), Kind::Fatal, cause, Timestamp(0));
    let mut abort_line = serde_json::to_vec(&abort).unwrap_or_default();
    abort_line.truncate(abort_line.len().saturating_sub("0}".len()));
    if WATCHED.set(Watched { dirs: dirs.clone(), process }).is_err() {
        return;
    }
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        record(Kind::Panic, describe(panic));
        earlier(panic);
    }));
    crate::sys::abort::append_on_abort(&path(dirs), abort_line);
}

/// Where it happened. A message that was put together at run time may quote the user's text, so
/// only a fixed one is given.
pub fn describe(panic: &PanicHookInfo) -> String {
    let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
    let fixed = panic.payload().downcast_ref::<&'static str>().map(|text| format!(": {text}"));
    format!("panicked{place}{}", fixed.unwrap_or_default())
}

/// Records a failure of this process, if it has called `watch`. `cause` must not quote a terminal.
pub fn record(kind: Kind, cause: impl Display) {
    if let Some(Watched { dirs, process }) = WATCHED.get() {
        record_for(dirs, process.clone(), kind, cause);
    }
}

pub fn record_for(dirs: &Dirs, process: Process, kind: Kind, cause: impl Display) {
    if let Ok(mut line) = serde_json::to_vec(&Failure::new(process, kind, cause, clock::wall())) {
        line.push(b'\n');
        // There is nowhere left to say that this failed too.
        let _ = log_file::append(&path(dirs), &line, MAX_BYTES);
    }
}

/// Oldest first. A line that was cut, or that a newer st wrote, is skipped.
pub fn read(dirs: &Dirs) -> Vec<Failure> {
    let files = [log_file::older(&path(dirs)), path(dirs)];
    let text = files.map(|it| files::read_bounded(&it, 16 * MAX_BYTES).unwrap_or_default());
    let lines = text.iter().flat_map(|text| text.split(|byte| *byte == b'\n'));
    let failures = lines.filter_map(|line| serde_json::from_slice::<Failure>(line).ok());
    failures.filter(|failure| failure.version == FORMAT).collect()
}

pub fn clear(dirs: &Dirs) -> std::io::Result<()> {
    [log_file::older(&path(dirs)), path(dirs)].iter().try_for_each(
        |file| match std::fs::remove_file(file) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The panic hook is the whole process's, so this test runs itself again as a child.
    #[test]
    fn a_panic_and_an_abort_are_recorded_without_the_text_that_they_quote() {
        let holder = Process::Holder { terminal: "k3f9".into() };
        if let Some(state) = std::env::var_os("ST_FAILURES_CHILD") {
            watch(&Dirs::under(state.into()), holder);
            let screen = String::from("é hunter2");
            let _ = std::panic::catch_unwind(|| screen[1..].len());
            let _ = std::panic::catch_unwind(|| panic!("a fixed message"));
            std::process::abort();
        }
        let (dir, before) = (tempfile::tempdir().unwrap(), clock::wall());
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.arg("a_panic_and_an_abort").env("ST_FAILURES_CHILD", dir.path()).current_dir(&dir);
        assert_eq!(child.output().unwrap().status.code(), None);

        let dirs = Dirs::under(dir.path().into());
        let found = read(&dirs);
        let kinds: Vec<_> = found.iter().map(|failure| failure.kind).collect();
        assert_eq!(kinds, [Kind::Panic, Kind::Panic, Kind::Fatal]);
        assert!(found.iter().all(|failure| failure.process == holder && failure.at() >= before));
        assert!(found[0].cause.contains("failures.rs:") && found[1].cause.ends_with("message"));
        assert!(!std::fs::read_to_string(path(&dirs)).unwrap().contains("hunter2"));
    }
}
