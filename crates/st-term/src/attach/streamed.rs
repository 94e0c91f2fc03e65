//! Copying bytes between the window and the holder's socket.
//!
//! Neither is ever waited on alone, so a window that takes no output still has its keys read, and a
//! holder that is frozen cannot keep this process from ending.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use st_os::poll::{Interest, Poll, may_retry};
use st_os::{job, tty};

use super::signals::Woken;
use super::{Attachment, Ending};
use crate::client::Unanswered;
use crate::input::{PASTE_END, PASTE_PAUSE, PASTE_SIZE};
use crate::protocol::{self, Event, Frame, Refusal, Request};
use crate::size::Size;

/// The most output that is on its way to the window. The rest stays with the holder, which can
/// skip it.
const IN_FLIGHT: usize = 64 << 10;
/// Less than this goes unacknowledged, so that an echo costs the holder no second wake-up.
const ACK_SIZE: usize = IN_FLIGHT / 16;

#[derive(Default)]
struct Buffers {
    /// From the holder, for the window.
    undrawn: VecDeque<u8>,
    unacknowledged: usize,
    /// Frames for the holder. No keys are read while there are any.
    unsent: Vec<u8>,
    /// The last read of keys was then, and looked like part of a paste.
    pasted_at: Option<Instant>,
    window_closed: bool,
}

impl Attachment<'_> {
    pub(super) fn stream(&mut self) -> Result<Ending> {
        let size = Size::of(self.window.device());
        self.holder.send(&Request::AttachStreamed {
            read_only: self.options.read_only,
            detach_key: self.options.detach_key,
            after_enter: self.options.after_enter,
            under_shell: tty::is_in_foreground().is_some()
                && job::is_under_a_shell(std::process::id()),
            size,
            window: IN_FLIGHT,
        })?;
        while self.signals.wait(self.holder.socket(), Interest::READ, None) != Woken::Ready {
            if self.signals.is_out_of_time() {
                bail!(Unanswered::Stuck);
            }
        }
        match self.holder.receive().context(Unanswered::Stuck)? {
            // A holder of the first release.
            Some(Frame::Message(Event::Refused { reason: Refusal::Unsupported })) => {
                return self.lend();
            }
            Some(Frame::Message(Event::Refused { reason })) => {
                return Err(reason).context("cannot attach");
            }
            Some(_) => {}
            None => return Ok(Ending::Lost),
        }
        self.window.make_raw()?;
        self.holder.socket().set_nonblocking()?;

        let mut buffers = Buffers::default();
        let ending = self.copy(&mut buffers, size);
        self.parting.pasting |= buffers.pasted_at.is_some_and(|at| at.elapsed() < PASTE_PAUSE);
        self.window.show(buffers.undrawn.make_contiguous(), self.signals);
        ending
    }

    fn copy(&mut self, buffers: &mut Buffers, mut size: Option<Size>) -> Result<Ending> {
        let (mut detaching, mut signalled, mut keys) = (false, true, [0; 16 << 10]);
        loop {
            if let Some(ending) = self.take_frames(buffers)? {
                return Ok(ending);
            }
            self.draw(buffers);
            if !detaching && (buffers.window_closed || self.signals.want_window_back()) {
                detaching = true;
                protocol::write_message(&Request::Detach, &mut buffers.unsent);
            }
            if signalled
                && let Some(new) = Size::of(self.window.device())
                && size.replace(new) != Some(new)
            {
                protocol::write_message(&Request::WindowResized { size: new }, &mut buffers.unsent);
            }
            self.send_unsent(buffers);

            let mut poll = Poll::with_capacity(4);
            let is_sent = buffers.unsent.is_empty();
            poll.add(self.holder.socket(), Interest { read: true, write: !is_sent });
            poll.add(self.alerts.doorbell(), Interest::READ);
            if !buffers.window_closed {
                let (read, write) = (is_sent && !detaching, !buffers.undrawn.is_empty());
                poll.add(self.window.device(), Interest { read, write });
            }
            let woken = self.signals.wait_for_any(&mut poll, None);
            if woken == Woken::OutOfTime {
                bail!(Unanswered::Stuck);
            }
            signalled = woken == Woken::Signalled;
            let [has_frames, has_alerts, has_keys] =
                [0, 1, 2].map(|at| poll.readable().nth(at) == Some(true));
            if has_alerts {
                protocol::write_message(&self.take_alerts(), &mut buffers.unsent);
            }
            // After a signal the window may be a shell's, and so may the keys.
            if has_keys && !signalled && !buffers.window_closed {
                self.read_keys(buffers, &mut keys);
            }
            match has_frames.then(|| self.holder.read_some()) {
                Some(Ok(false)) => return Ok(Ending::Lost),
                Some(Err(error)) if !may_retry(&error) => return Err(error.into()),
                _ => {}
            }
        }
    }

    fn take_frames(&mut self, buffers: &mut Buffers) -> Result<Option<Ending>> {
        while let Some(frame) = self.holder.take_buffered()? {
            match frame {
                Frame::Bytes(output) => buffers.undrawn.extend(&output),
                Frame::Message(Event::Discard) => {
                    buffers.unacknowledged += buffers.undrawn.len();
                    buffers.undrawn.clear();
                    let _ = self.window.device().discard_output();
                }
                Frame::Message(event) => {
                    if let Some(ending) = self.take_event(event)? {
                        return Ok(Some(ending));
                    }
                }
                Frame::Unknown => {}
            }
        }
        Ok(None)
    }

    fn draw(&self, buffers: &mut Buffers) {
        while !buffers.undrawn.is_empty() && !buffers.window_closed {
            match self.window.device().write(buffers.undrawn.as_slices().0) {
                Ok(length @ 1..) => {
                    buffers.undrawn.drain(..length);
                    buffers.unacknowledged += length;
                }
                Err(error) if may_retry(&error) => break,
                _ => buffers.window_closed = true,
            }
        }
        if buffers.unacknowledged >= ACK_SIZE {
            let bytes = std::mem::take(&mut buffers.unacknowledged);
            protocol::write_message(&Request::Ack { bytes }, &mut buffers.unsent);
        }
    }

    fn read_keys(&self, buffers: &mut Buffers, keys: &mut [u8]) {
        match self.window.device().read(keys) {
            Ok(length @ 1..) => {
                let is_paste = length >= PASTE_SIZE && !keys[..length].ends_with(PASTE_END);
                buffers.pasted_at = is_paste.then(Instant::now);
                protocol::write_bytes(&keys[..length], &mut buffers.unsent);
            }
            Err(error) if may_retry(&error) => {}
            _ => buffers.window_closed = true,
        }
    }

    fn send_unsent(&mut self, buffers: &mut Buffers) {
        while !buffers.unsent.is_empty() {
            match self.holder.write_some(&buffers.unsent) {
                Ok(length) => drop(buffers.unsent.drain(..length)),
                Err(error) if may_retry(&error) => return,
                // The holder's last frames are still there to read.
                Err(_) => buffers.unsent.clear(),
            }
        }
    }
}
