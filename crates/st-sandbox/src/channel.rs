//! The connection between st and the sandbox's first process, which ends the sandbox when it closes.
//!
//! Both ends are the same executable, so the format needs no version. A frame is a kind, a
//! big-endian length and that many bytes.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use st_os::frame;
use st_os::subprocess::complaint;

use crate::stamp::FileStamp;

const MAX_FRAME: usize = 1 << 20;
/// A job that prints more fails. This bounds one clone's bundle.
const MAX_JOB_OUTPUT: u64 = 4 << 30;
/// A job that is silent for longer fails, and no further job runs in that sandbox.
const JOB_TIMEOUT: Duration = Duration::from_secs(240);
const MESSAGE: u8 = b'M';
const DATA: u8 = b'D';

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// Always first, and only once.
    Begin {
        job_environment: BTreeMap<String, String>,
        max_processes: Option<u64>,
        program: Option<Program>,
    },
    Job(Job),
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    /// What to call it in an error.
    pub name: String,
    pub argv: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub directory: PathBuf,
    /// The file that `argv[0]` must be.
    pub stamp: FileStamp,
    /// Ports to open on the loopback interface, each with the name of the socket that it leads to.
    pub ports: Vec<(u16, String)>,
    /// A shell script and its first arguments. It is run with `argv` after those, and becomes that.
    pub prelude: Option<Vec<String>>,
}

/// A shell script to run beside the program.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub script: String,
    pub arguments: Vec<String>,
}

/// How an order ended.
pub(crate) type OrderResult = Result<(), String>;

pub enum Frame<T> {
    Message(T),
    Data(Vec<u8>),
}

pub fn send(to: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    send_frame(to, MESSAGE, &serde_json::to_vec(message)?)
}

pub fn send_data(to: &UnixStream, data: &[u8]) -> io::Result<()> {
    send_frame(to, DATA, data)
}

fn send_frame(mut to: &UnixStream, kind: u8, bytes: &[u8]) -> io::Result<()> {
    let mut framed = Vec::new();
    frame::write(kind, bytes, &mut framed);
    to.write_all(&framed)
}

pub fn receive<T: DeserializeOwned>(from: &UnixStream) -> io::Result<Frame<T>> {
    let (kind, bytes) = frame::read(from, MAX_FRAME)?;
    Ok(if kind == DATA {
        Frame::Data(bytes)
    } else {
        Frame::Message(serde_json::from_slice(&bytes)?)
    })
}

/// Runs jobs in a sandbox, one at a time. What they print is a claim like all else from there.
pub struct Jobs {
    stream: UnixStream,
    /// An order was left half done, so the next frame could belong to it.
    out_of_step: bool,
}

impl Jobs {
    pub(crate) fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_read_timeout(Some(JOB_TIMEOUT))?;
        stream.set_write_timeout(Some(JOB_TIMEOUT))?;
        Ok(Self { stream, out_of_step: false })
    }

    pub fn run(&mut self, job: Job, output: &mut impl Write) -> Result<()> {
        self.order(&Order::Job(job), output)
    }

    pub(crate) fn order(&mut self, order: &Order, output: &mut impl Write) -> Result<()> {
        ensure!(!self.out_of_step, "the sandbox did not finish an earlier job");
        self.out_of_step = true;
        send(&self.stream, order)?;
        let mut total = 0;
        loop {
            match receive::<OrderResult>(&self.stream) {
                Ok(Frame::Data(data)) => {
                    total += data.len() as u64;
                    ensure!(total <= MAX_JOB_OUTPUT, "it is larger than {MAX_JOB_OUTPUT} bytes");
                    output.write_all(&data)?;
                }
                Ok(Frame::Message(outcome)) => {
                    self.out_of_step = false;
                    return outcome.map_err(|said| anyhow::anyhow!(complaint(said.as_bytes())));
                }
                Err(error) => bail!("the sandbox gave no answer: {error}"),
            }
        }
    }
}
