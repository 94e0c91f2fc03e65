//! A connection, for a thread of its own, for `Poll`, or for a task.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::pipe::Pipe;
use crate::sys::windows::descriptors::Descriptor;
use crate::sys::windows::tty::Tty;
use crate::sys::windows::waking::{AT_ONCE, block, locked};

/// A write that the pipe has had no room for is lost when its process ends, so it is waited for.
const LINGER: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct End {
    pub(super) pipe: Arc<Pipe>,
    pub(super) is_server: bool,
}

impl Drop for End {
    fn drop(&mut self) {
        self.pipe.close();
    }
}

/// Either kind of stream.
pub trait Connection {
    fn end(&self) -> &End;
}

#[derive(Debug)]
pub struct Stream {
    end: End,
    timeouts: Mutex<Timeouts>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Timeouts {
    never_waits: bool,
    read: Option<Duration>,
    write: Option<Duration>,
}

impl Stream {
    pub(super) fn new(end: End) -> Self {
        Self { end, timeouts: Mutex::default() }
    }

    pub fn set_nonblocking(&self) -> io::Result<()> {
        locked(&self.timeouts).never_waits = true;
        Ok(())
    }

    /// How long a read waits before it fails with `WouldBlock`.
    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        locked(&self.timeouts).read = timeout;
        Ok(())
    }

    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        locked(&self.timeouts).write = timeout;
        Ok(())
    }

    fn timeouts(&self) -> Timeouts {
        let chosen = *locked(&self.timeouts);
        if chosen.never_waits {
            Timeouts { read: AT_ONCE, write: AT_ONCE, ..chosen }
        } else {
            chosen
        }
    }

    /// A pipe has room for the longest event from the start.
    pub(crate) fn make_room(&self, _bytes: usize) -> io::Result<()> {
        Ok(())
    }

    /// No console can be lent.
    pub fn write_lending(&mut self, _bytes: &[u8], _device: &impl Descriptor) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Reads once.
    pub fn read_borrowing(&self, buffer: &mut [u8]) -> io::Result<(usize, Option<Tty>)> {
        Ok((block(self.timeouts().read, |waker| self.end.pipe.read(buffer, waker))??, None))
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.read_borrowing(buffer)?.0)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (pipe, timeout) = (&self.end.pipe, self.timeouts().write);
        let taken = block(timeout, |waker| pipe.write(bytes, waker))??;
        let _ = block(timeout, |waker| pipe.writable(waker));
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = block(Some(LINGER), |waker| self.end.pipe.writable(waker));
    }
}

impl Connection for Stream {
    fn end(&self) -> &End {
        &self.end
    }
}

pub struct AsyncStream(pub(super) End);

impl AsyncStream {
    /// As `connect_nonblocking`, so it never waits.
    pub fn connect(path: &Path) -> io::Result<Self> {
        super::open(path, Duration::ZERO).map(Self)
    }
}

impl Connection for AsyncStream {
    fn end(&self) -> &End {
        &self.0
    }
}

impl<T: Connection> Descriptor for T {
    fn can_read(&self, waker: &Waker) -> bool {
        self.end().pipe.readable(waker).is_ready()
    }

    fn can_write(&self, waker: &Waker) -> bool {
        self.end().pipe.writable(waker).is_ready()
    }

    fn has_ended(&self, waker: &Waker) -> bool {
        self.end().pipe.ended(waker).is_ready()
    }
}

impl AsyncRead for AsyncStream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // A terminal in a flood must not keep its task's thread from the others.
        let turn = ready!(tokio::task::coop::poll_proceed(context));
        let length = ready!(self.0.pipe.read(buffer.initialize_unfilled(), context.waker()))?;
        turn.made_progress();
        buffer.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for AsyncStream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.pipe.write(bytes, context.waker())
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.pipe.writable(context.waker()).map(Ok)
    }

    /// A pipe cannot be closed in one direction. The other end sees the end when this is dropped.
    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
