//! A window that st draws on itself.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result};
use st_os::mailbox::Mailbox;
use st_os::poll::{Interest, Poll, may_retry};
use st_os::signal::Signal;
use st_os::tty::Tty;
use st_term::attach::{self, Signals, Woken};
use st_term::size::Size;

use crate::alerts::Alerts;

/// In raw mode until it is dropped.
pub struct Console<'a> {
    window: attach::Window,
    signals: &'a Signals,
    alerts: &'a Alerts,
    /// What puts the window back as it was.
    pub farewell: Vec<u8>,
    /// A paste is still arriving, and must not reach the shell.
    pub pasting: bool,
}

pub enum Woke {
    Keys(Vec<u8>),
    /// Mail, a new size or the time.
    Other,
    /// A signal wants the window back: drop the console, and ask `goes_on`.
    Signalled,
    Closed,
}

impl<'a> Console<'a> {
    pub fn open(signals: &'a Signals, alerts: &'a Alerts) -> Result<Self> {
        let window = attach::Window::take(Tty::own().context("cannot open this terminal")?)?;
        signals.start();
        window.make_raw()?;
        Ok(Self { window, signals, alerts, farewell: Vec::new(), pasting: false })
    }

    pub fn size(&self) -> Size {
        Size::of(self.window.device()).unwrap_or(Size { cols: 80, rows: 24 })
    }

    /// `bytes` must end between two escape sequences, since an alert may follow.
    pub fn write(&mut self, bytes: &[u8]) {
        self.window.show(bytes, self.signals);
    }

    pub fn wait<T>(&mut self, mailbox: &Mailbox<T>, most: Option<Duration>) -> Woke {
        if self.signals.want_window_back() {
            return Woke::Signalled;
        }
        let mut poll = Poll::with_capacity(4);
        poll.add(self.window.device(), Interest::READ);
        poll.add(self.alerts.unsent.doorbell(), Interest::READ);
        poll.add(mailbox.doorbell(), Interest::READ);
        if self.signals.wait_for_any(&mut poll, most) != Woken::Ready {
            return Woke::Other;
        }
        let [has_keys, has_alerts] = [0, 1].map(|at| poll.readable().nth(at) == Some(true));
        if has_alerts {
            self.write(self.alerts.unsent.take().concat().as_bytes());
        }
        let mut keys = [0; 16 << 10];
        match has_keys.then(|| self.window.device().read(&mut keys)) {
            None => Woke::Other,
            Some(Ok(length @ 1..)) => Woke::Keys(keys[..length].into()),
            Some(Err(error)) if may_retry(&error) => Woke::Other,
            Some(_) => Woke::Closed,
        }
    }
}

impl Drop for Console<'_> {
    fn drop(&mut self) {
        self.window.show(&self.farewell, self.signals);
        self.window.give_back(self.pasting, self.signals);
        self.signals.finish();
    }
}

/// With the window given back, does what the signals ask. Says whether to take it again.
pub fn goes_on(signals: &Signals) -> bool {
    let caught = signals.finish();
    if caught.suspend && !caught.leave {
        st_os::job::stop_own_group(Signal::TSTP);
    }
    !caught.leave
}
