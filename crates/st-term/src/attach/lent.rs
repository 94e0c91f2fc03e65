//! Lending the window's device. The holder reads and writes it, so a key passes through one process.

use anyhow::{Context, Result, bail};
use st_os::poll::{Interest, Poll};

use super::signals::Woken;
use super::{Attachment, Ending, Options};
use crate::client::Unanswered;
use crate::protocol::{Frame, Request};

impl Attachment<'_> {
    /// Waits to get the device back.
    pub(super) fn lend(&mut self) -> Result<Ending> {
        let Options { read_only, detach_key, after_enter, .. } = self.options;
        let request = Request::Attach { read_only, detach_key, after_enter };
        self.holder.send_with_descriptor(&request, self.window.device())?;
        let mut detaching = false;
        loop {
            if !detaching && self.signals.want_window_back() {
                detaching = true;
                let _ = self.holder.send(&Request::Detach);
            }
            if !self.holder.has_buffered() {
                let mut poll = Poll::with_capacity(3);
                poll.add(self.holder.socket(), Interest::READ);
                poll.add(self.alerts.doorbell(), Interest::READ);
                let woken = self.signals.wait_for_any(&mut poll, None);
                let has_frames = poll.readable().next() == Some(true);
                match woken {
                    Woken::Ready if !has_frames => {
                        let alert = self.take_alerts();
                        let _ = self.holder.send(&alert);
                        continue;
                    }
                    Woken::Ready => {}
                    Woken::Signalled => {
                        let _ = self.holder.send(&Request::WindowChanged);
                        continue;
                    }
                    Woken::OutOfTime => bail!(Unanswered::Stuck),
                }
            }
            match self.holder.receive().context(Unanswered::Stuck)? {
                Some(Frame::Bytes(restore)) => self.window.show(&restore, self.signals),
                Some(Frame::Message(event)) => {
                    if let Some(ending) = self.take_event(event)? {
                        return Ok(ending);
                    }
                }
                Some(Frame::Unknown) => {}
                None => return Ok(Ending::Lost),
            }
        }
    }
}
