//! A connection to one terminal's holder, for a thread or for a task.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::ids::TerminalId;
use st_os::descriptors::Descriptor;
use st_os::dirs::Dirs;
use st_os::process::is_alive;
use st_os::socket::{self, AsyncStream, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::processes::{self, TerminalProcesses};
use crate::protocol::{self, Event, Frame, Info, MAX_EVENT, Request, Snapshot};
use crate::record::Record;

/// A holder that takes longer to answer is reported as stuck.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

pub type Client = Connection<Stream>;
pub type AsyncClient = Connection<AsyncStream>;

pub struct Connection<S> {
    socket: S,
    received: Vec<u8>,
}

/// Why a request got neither its answer nor a `Refusal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Unanswered {
    #[error("the terminal has gone")]
    Gone,
    #[error("the terminal's holder does not answer")]
    Stuck,
    #[error("the terminal's holder answered out of turn")]
    OutOfTurn,
}

impl<S> Connection<S> {
    fn open(
        dirs: &Dirs,
        id: &TerminalId,
        connect: fn(&std::path::Path) -> io::Result<S>,
    ) -> Result<Self> {
        let path = dirs.terminal_socket(id);
        let socket = connect(&path)
            .with_context(|| format!("cannot reach terminal {id} at {}", path.display()))?;
        Ok(Self { socket, received: Vec::new() })
    }

    pub fn socket(&self) -> &S {
        &self.socket
    }

    /// Whether part of a frame has already been read, so that polling the socket could wait in vain.
    pub(crate) fn has_buffered(&self) -> bool {
        !self.received.is_empty()
    }

    /// The next frame of those that have been read.
    pub(crate) fn take_buffered(&mut self) -> io::Result<Option<Frame<Event>>> {
        protocol::take_frame(&mut self.received, MAX_EVENT)
    }
}

fn message(request: &Request) -> Vec<u8> {
    let mut frame = Vec::new();
    protocol::write_message(request, &mut frame);
    frame
}

fn answer(frame: Option<Frame<Event>>) -> Result<Event> {
    match frame {
        Some(Frame::Message(Event::Refused { reason })) => Err(reason.into()),
        Some(Frame::Message(event)) => Ok(event),
        _ => bail!(Unanswered::Gone),
    }
}

fn snapshot(answer: Event) -> Result<Snapshot> {
    let Event::Screen(snapshot) = answer else { bail!(Unanswered::OutOfTurn) };
    Ok(snapshot)
}

impl Client {
    pub fn connect(dirs: &Dirs, id: &TerminalId) -> Result<Self> {
        let client = Self::open(dirs, id, socket::connect)?;
        client.set_timeout(Some(ANSWER_TIMEOUT))?;
        Ok(client)
    }

    /// How long `receive` waits before it fails with `WouldBlock`.
    pub fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.socket.set_read_timeout(timeout)
    }

    pub fn send(&mut self, request: &Request) -> io::Result<()> {
        self.socket.write_all(&message(request))
    }

    pub fn send_with_descriptor(
        &mut self,
        request: &Request,
        device: &impl Descriptor,
    ) -> io::Result<()> {
        self.socket.write_lending(&message(request), device)
    }

    /// Writes once, and returns how much of `frames` that took.
    pub(crate) fn write_some(&mut self, frames: &[u8]) -> io::Result<usize> {
        self.socket.write(frames)
    }

    /// Reads once. Returns false when the holder has gone.
    pub(crate) fn read_some(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 32 << 10];
        match self.socket.read(&mut buffer) {
            Ok(0) => return Ok(false),
            Ok(length) => self.received.extend_from_slice(&buffer[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::ConnectionReset => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// `None` when the holder has gone.
    pub fn receive(&mut self) -> io::Result<Option<Frame<Event>>> {
        loop {
            match self.take_buffered()? {
                None if self.read_some()? => {}
                frame => return Ok(frame),
            }
        }
    }

    /// Sends `request` and returns its answer. The error is a `Refusal` or an `Unanswered`.
    pub fn ask(&mut self, request: &Request) -> Result<Event> {
        self.send(request).context(Unanswered::Gone)?;
        answer(self.receive().context(Unanswered::Stuck)?)
    }

    pub fn info(&mut self) -> Result<Info> {
        let Event::Info(info) = self.ask(&Request::Info)? else { bail!(Unanswered::OutOfTurn) };
        Ok(info)
    }

    pub fn read(&mut self, history: bool) -> Result<Snapshot> {
        snapshot(self.ask(&Request::Read { history })?)
    }

    /// Returns when the program and all that it started have ended and the terminal is forgotten.
    /// An error names what could not be ended.
    pub fn kill(mut self) -> Result<()> {
        let Record { holder, program, .. } = self.info()?.record;
        // Under a holder of the first release the program leads the session, and nothing else in
        // that is ended unless it is done here.
        let session = is_alive(program).then(|| st_os::job::session(program.pid)).flatten();
        let running = TerminalProcesses::find(session.unwrap_or(holder.pid), holder.pid);
        let since = Instant::now();
        self.send(&Request::Kill)?;
        let answered = loop {
            match self.receive() {
                Ok(Some(_)) => {}
                closed => break closed,
            }
        };
        let left = running.finish(since);
        ensure!(
            left.is_empty(),
            "these still run, as another user or stuck in the kernel: {}; try {}",
            processes::describe(&left),
            if cfg!(windows) {
                "taskkill /f /pid PID as administrator"
            } else {
                "sudo kill -9 PID"
            }
        );
        answered.map(drop).context(Unanswered::Stuck)
    }
}

impl AsyncClient {
    pub fn connect(dirs: &Dirs, id: &TerminalId) -> Result<Self> {
        Self::open(dirs, id, AsyncStream::connect)
    }

    pub async fn send(&mut self, request: &Request) -> io::Result<()> {
        self.socket.write_all(&message(request)).await
    }

    /// A viewer's input.
    pub async fn send_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut frame = Vec::new();
        protocol::write_bytes(bytes, &mut frame);
        self.socket.write_all(&frame).await
    }

    /// `None` when the holder has gone. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Option<Frame<Event>> {
        loop {
            if let Some(frame) = self.take_buffered().ok()? {
                return Some(frame);
            }
            self.received.reserve(1024);
            self.socket.read_buf(&mut self.received).await.ok().filter(|length| *length > 0)?;
        }
    }

    /// As `Client::ask`.
    pub async fn ask(&mut self, request: &Request) -> Result<Event> {
        let exchange = async {
            self.send(request).await.ok()?;
            self.next().await
        };
        answer(tokio::time::timeout(ANSWER_TIMEOUT, exchange).await.or(Err(Unanswered::Stuck))?)
    }

    /// The screen, without its history.
    pub async fn read(&mut self) -> Result<Snapshot> {
        snapshot(self.ask(&Request::Read { history: false }).await?)
    }
}
