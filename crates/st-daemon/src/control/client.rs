//! The commands' end of the control socket.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use st_link::session::{Events, Session};
use st_os::dirs::Dirs;
use st_os::{poll, socket};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Envelope, Request, RequestError};
use crate::instance;

/// A daemon that takes longer over an ordinary request is reported as stuck.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A request that waits on the network or on a program may take this long.
const LONG_TIMEOUT: Duration = Duration::from_secs(60);
/// How often a request that changes nothing is made when the daemon ends in the middle of it.
const ATTEMPTS: usize = 3;

/// Why no answer came.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Interrupted {
    #[error("st agent ended before it answered")]
    Ended,
    #[error("st agent did not answer in time")]
    TimedOut,
}

pub struct Answers(BufReader<socket::Stream>);

impl Answers {
    /// Makes the request, after starting the daemon if need be.
    pub fn to(dirs: &Dirs, request: &Request) -> Result<Self> {
        let path = dirs.control_socket();
        let mut connected = socket::connect(&path);
        // More than once, since others may fill the backlog again.
        for _ in 0..ATTEMPTS {
            if connected.is_err() {
                instance::start(dirs)?;
                connected = socket::connect(&path);
            }
        }
        let stream = connected.map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => anyhow!(instance::unanswered(dirs)),
            ErrorKind::ConnectionRefused => Interrupted::Ended.into(),
            _ => anyhow!("cannot reach st agent at {}: {error}", path.display()),
        })?;
        Self::over(stream, request)
    }

    /// Makes the request only if a daemon is there to take it at once.
    pub fn if_running(dirs: &Dirs, request: &Request) -> Result<Self> {
        Self::over(socket::connect(&dirs.control_socket())?, request)
    }

    fn over(mut stream: socket::Stream, request: &Request) -> Result<Self> {
        let line = line(request)?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        stream.write_all(&line).map_err(interrupted)?;
        Ok(Self(BufReader::with_capacity(64 << 10, stream)))
    }

    /// After `Interrupted::TimedOut` the answer may be half read, so ask again on a new connection.
    pub fn next<T: DeserializeOwned>(&mut self, timeout: Option<Duration>) -> Result<T> {
        let timeout = timeout.map(|timeout| timeout.max(Duration::from_millis(1)));
        self.0.get_ref().set_read_timeout(timeout)?;
        let mut line = String::new();
        self.0.read_line(&mut line).map_err(interrupted)?;
        if !line.ends_with('\n') {
            return Err(Interrupted::Ended.into());
        }
        let answer: Result<T, RequestError> = serde_json::from_str(&line)
            .context("st agent is another version of st; run st agent stop and try again")?;
        Ok(answer?)
    }

    /// Whether an answer starts to arrive within this time. A signal cuts the wait short.
    pub fn comes_within(&self, timeout: Duration) -> bool {
        !self.0.buffer().is_empty() || poll::readable(self.0.get_ref(), timeout)
    }
}

fn line(request: &Request) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(&Envelope { request, typed_errors: true })?;
    line.push(b'\n');
    Ok(line)
}

/// Connects to this machine as its devices do, after starting the daemon if need be.
pub async fn open_session(dirs: &Dirs) -> Result<(Session, Events)> {
    let open = async {
        let mut socket = match socket::AsyncStream::connect(&dirs.control_socket()) {
            Ok(socket) => socket,
            Err(_) => {
                let own = dirs.clone();
                tokio::task::spawn_blocking(move || instance::start(&own)).await??;
                socket::AsyncStream::connect(&dirs.control_socket())?
            }
        };
        socket.write_all(&line(&Request::Session)?).await?;
        // A byte at a time, since what follows the line is the session's.
        let mut answer = Vec::new();
        while answer.last() != Some(&b'\n') {
            answer.push(socket.read_u8().await.map_err(interrupted)?);
        }
        serde_json::from_slice::<Result<(), RequestError>>(&answer)??;
        let (sender, receiver) = st_link::transport::local(socket);
        Session::start(sender, receiver, None).await
    };
    tokio::time::timeout(TIMEOUT, open).await.map_err(|_| anyhow!(instance::unanswered(dirs)))?
}

fn interrupted(error: std::io::Error) -> Interrupted {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Interrupted::TimedOut,
        _ => Interrupted::Ended,
    }
}

/// Makes the request and returns its one answer. An error that the daemon gave is a `RequestError`.
pub fn ask<T: DeserializeOwned>(dirs: &Dirs, request: &Request) -> Result<T> {
    let only_looks = matches!(
        request,
        Request::List
            | Request::Summary
            | Request::Conversations
            | Request::Repair
            | Request::UnderAgent
    );
    let (timeout, mut attempts) = match request {
        Request::Send { .. } => (crate::hub::LONGEST_SEND, 1),
        _ if only_looks => (TIMEOUT, ATTEMPTS),
        _ => (LONG_TIMEOUT, 1),
    };
    loop {
        attempts -= 1;
        match Answers::to(dirs, request).and_then(|mut answers| answers.next(Some(timeout))) {
            Err(error) if error.downcast_ref() == Some(&Interrupted::Ended) && attempts > 0 => {}
            Err(error) if error.downcast_ref() == Some(&Interrupted::TimedOut) => {
                return Err(anyhow!(instance::unanswered(dirs)));
            }
            answer => return answer,
        }
    }
}

/// Makes the request and does not wait for the daemon to act on it.
pub fn tell(dirs: &Dirs, request: &Request) -> Result<()> {
    Answers::to(dirs, request).map(drop)
}
