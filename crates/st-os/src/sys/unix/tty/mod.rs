//! Terminal devices: a person's window, or either end of a pseudo-terminal.

mod own;

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::OFlags;
use rustix::stdio::stdin;
use rustix::termios::{self, OptionalActions, QueueSelector, Termios, Winsize};

use super::descriptors::Descriptor;
pub use crate::sys::dimensions::Dimensions;

/// Whether a window's device can be handed to a holder.
pub const CAN_BE_LENT: bool = true;

pub struct Tty {
    descriptor: OwnedFd,
    /// Set when the descriptor shares its flags with a shell's. They are put back on drop.
    shared_flags: Option<OFlags>,
}

/// How a terminal treats the bytes that pass through it.
#[derive(Clone)]
pub struct Settings(Termios);

impl Settings {
    /// The same, with every byte passed on as it is.
    pub fn raw(&self) -> Self {
        let mut raw = self.0.clone();
        raw.make_raw();
        Self(raw)
    }

    pub fn has_modes_of(&self, other: &Self) -> bool {
        let modes = |Self(it): &Self| (it.input_modes, it.output_modes, it.local_modes);
        modes(self) == modes(other)
    }
}

impl Tty {
    pub(super) fn new(descriptor: OwnedFd) -> Self {
        Self { descriptor, shared_flags: None }
    }

    pub fn settings(&self) -> io::Result<Settings> {
        Ok(Settings(termios::tcgetattr(self)?))
    }

    pub fn apply(&self, settings: &Settings) -> io::Result<()> {
        Ok(termios::tcsetattr(self, OptionalActions::Now, &settings.0)?)
    }

    pub fn resize(&self, size: Dimensions) -> io::Result<()> {
        let size = Winsize { ws_row: size.rows, ws_col: size.cols, ws_xpixel: 0, ws_ypixel: 0 };
        Ok(termios::tcsetwinsize(self, size)?)
    }

    /// How many typed bytes wait to be read.
    pub fn unread(&self) -> u64 {
        rustix::io::ioctl_fionread(self).unwrap_or(0)
    }

    pub fn discard_input(&self) -> io::Result<()> {
        Ok(termios::tcflush(self, QueueSelector::IFlush)?)
    }

    /// Throws away what was written and has not been shown.
    pub fn discard_output(&self) -> io::Result<()> {
        Ok(termios::tcflush(self, QueueSelector::OFlush)?)
    }
}

impl Read for &Tty {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::read(&self.descriptor, buffer)?)
    }
}

impl Write for &Tty {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(&self.descriptor, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsFd for Tty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        if let Some(flags) = self.shared_flags {
            let _ = rustix::fs::fcntl_setfl(&self.descriptor, flags);
        }
    }
}

/// `None` when it is no terminal, or one that was never given a size.
pub fn dimensions(terminal: &impl Descriptor) -> Option<Dimensions> {
    let Winsize { ws_col: cols, ws_row: rows, .. } = termios::tcgetwinsize(terminal).ok()?;
    (cols > 0 && rows > 0).then_some(Dimensions { cols, rows })
}

#[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
pub fn device_number(terminal: &impl Descriptor) -> io::Result<u64> {
    Ok(rustix::fs::fstat(terminal)?.st_rdev as u64)
}

/// Whether this is the device number of `/dev/tty`, which stands for the opener's own terminal.
#[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
pub fn is_own_terminal_alias(device: u64) -> bool {
    rustix::fs::stat(own::ALIAS).is_ok_and(|alias| alias.st_rdev as u64 == device)
}

/// Whether this process has the terminal on standard input. `None` if that is not its controlling
/// terminal, so that no shell can take it away.
pub fn is_in_foreground() -> Option<bool> {
    Some(termios::tcgetpgrp(stdin()).ok()? == rustix::process::getpgrp())
}

/// A terminal here always acts on escape sequences.
pub fn allow_escapes() {}
