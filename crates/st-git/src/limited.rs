//! Running git within limits on its time and its output.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use st_os::subprocess::{Subprocess, complaint};

/// git is ended when it has printed this much.
const MAX_OUTPUT: usize = 32 << 20;
/// The rest of its error output is dropped.
const MAX_ERRORS: u64 = 1 << 20;

pub(crate) struct Output {
    /// `None` if it was ended for printing too much.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Output {
    pub fn is_cut(&self) -> bool {
        self.stdout.len() >= MAX_OUTPUT
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        ensure!(!self.is_cut(), "git's answer is over {} MiB", MAX_OUTPUT >> 20);
        ensure!(self.code == Some(0), "git says: {}", complaint(&self.stderr));
        Ok(self.stdout)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }
}

pub(crate) fn run(git: Subprocess, input: Vec<u8>, time: Duration) -> Result<Output> {
    let mut command = git.into_command();
    if !input.is_empty() {
        command.stdin(Stdio::piped());
    }
    let mut child = command.spawn().context("cannot run git; is it installed?")?;
    let (mut stdout, mut stderr) =
        child.stdout.take().zip(child.stderr.take()).context("git has no output")?;
    if let Some(mut stdin) = child.stdin.take() {
        thread::spawn(move || stdin.write_all(&input));
    }
    let ((send_output, output), (send_errors, errors)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || send_output.send(read(&mut stdout, MAX_OUTPUT as u64)));
    thread::spawn(move || {
        let kept = read(&mut stderr, MAX_ERRORS);
        let _ = io::copy(&mut stderr, &mut io::sink());
        send_errors.send(kept)
    });
    let deadline = Instant::now() + time;
    let left = || deadline.saturating_duration_since(Instant::now());
    let stdout = output.recv_timeout(left()).ok();
    if stdout.as_ref().is_none_or(|stdout| stdout.len() >= MAX_OUTPUT) {
        let _ = child.kill();
    }
    let code = child.wait()?.code();
    let Some(stdout) = stdout else { bail!("git did not finish within {} s", time.as_secs()) };
    Ok(Output { code, stdout, stderr: errors.recv_timeout(left()).unwrap_or_default() })
}

fn read(from: &mut impl Read, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = from.take(limit).read_to_end(&mut bytes);
    bytes
}
