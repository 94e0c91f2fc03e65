//! The two ways that the device protocol travels: sealed, or on the daemon's own socket.

use anyhow::{Result, ensure};
use st_os::socket::AsyncStream;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};

use crate::channel;

const MESSAGE: u8 = 0;

pub enum Sender {
    Sealed(channel::Sender),
    Local(WriteHalf<AsyncStream>),
}

pub enum Receiver {
    Sealed(channel::Receiver),
    Local { socket: ReadHalf<AsyncStream>, received: Vec<u8> },
}

/// Only this user can reach the socket, so nothing on it is encrypted.
pub fn local(socket: AsyncStream) -> (Sender, Receiver) {
    let (socket, writer) = tokio::io::split(socket);
    (Sender::Local(writer), Receiver::Local { socket, received: Vec::new() })
}

impl Sender {
    pub async fn send(&mut self, message: &[u8]) -> Result<()> {
        match self {
            Self::Sealed(sender) => sender.send(message).await,
            Self::Local(socket) => {
                let mut frame = Vec::new();
                st_os::frame::write(MESSAGE, message, &mut frame);
                Ok(socket.write_all(&frame).await?)
            }
        }
    }

    pub async fn close(self) {
        if let Self::Sealed(sender) = self {
            sender.close().await;
        }
    }
}

impl Receiver {
    /// The next message of at most `limit` bytes, or `None` at the end. Safe to cancel.
    pub async fn receive(&mut self, limit: usize) -> Result<Option<Vec<u8>>> {
        let (socket, received) = match self {
            Self::Sealed(receiver) => return receiver.receive(limit).await,
            Self::Local { socket, received } => (socket, received),
        };
        loop {
            let frame = st_os::frame::take(received, limit, |kind, it| (kind, it.to_vec()))?;
            if let Some((kind, message)) = frame {
                ensure!(kind == MESSAGE, "st agent is another version of st; run st agent stop");
                return Ok(Some(message));
            }
            received.reserve(32 << 10);
            if socket.read_buf(received).await? == 0 {
                return Ok(None);
            }
        }
    }
}
