//! A terminal of the probe's own, attached to the trial as the owner's would be.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use st_core::ids::TerminalId;
use st_os::dirs::Dirs;
use st_term::client::Client;
use st_term::protocol::Request;

/// Ctrl-\, which the probe never types.
const DETACH_KEY: u8 = 0x1c;
/// Later output is read and dropped.
const MAX_OUTPUT: usize = 16 << 20;

pub struct Window {
    master: File,
    output: Arc<Mutex<Vec<u8>>>,
    _device: OwnedFd,
    _attachment: Client,
}

impl Window {
    pub fn attach(dirs: &Dirs, terminal: &TerminalId) -> Result<Self> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let device = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        // Keys typed before the holder has the device would otherwise be echoed back as output.
        let mut settings = rustix::termios::tcgetattr(&device)?;
        settings.make_raw();
        rustix::termios::tcsetattr(&device, rustix::termios::OptionalActions::Now, &settings)?;
        let mut attachment = Client::connect(dirs, terminal)?;
        let request =
            Request::Attach { read_only: false, detach_key: DETACH_KEY, after_enter: false };
        attachment.send_with_descriptor(&request, &device)?;
        let (master, output) = (File::from(master), Arc::<Mutex<_>>::default());
        let (reader, collected) = (master.try_clone()?, Arc::clone(&output));
        std::thread::Builder::new().spawn(move || collect(reader, &collected))?;
        Ok(Self { master, output, _device: device, _attachment: attachment })
    }

    pub fn press(&mut self, keys: &str) -> Result<()> {
        Ok(self.master.write_all(keys.as_bytes())?)
    }

    /// All that has reached this terminal.
    pub fn output(&self) -> MutexGuard<'_, Vec<u8>> {
        self.output.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reads without a pause, because a window that falls behind is not sent everything.
fn collect(mut master: File, output: &Mutex<Vec<u8>>) {
    let mut buffer = [0; 16 << 10];
    while let Ok(length @ 1..) = master.read(&mut buffer) {
        let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
        if output.len() < MAX_OUTPUT {
            output.extend(&buffer[..length]);
        }
    }
}
