//! A window that only counts and searches bytes, so that it is never what a benchmark measures.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use st_term::size::Size;

const PATIENCE: Duration = Duration::from_secs(300);
/// What a multiplexer asks before it draws, and a plain terminal's answers.
const ANSWERS: [(&[u8], &[u8]); 2] = [(b"\x1b[c", b"\x1b[?62;22c"), (b"\x1b[6n", b"\x1b[1;1R")];

pub struct Window {
    master: st_os::tty::Tty,
    child: Child,
    /// The link's speed in bytes a second, if it is a slow one.
    pub speed: Option<f64>,
    /// All that it has read, in bytes.
    pub received: usize,
    buffer: Vec<u8>,
}

impl Window {
    pub fn open(command: Command) -> Self {
        let started = st_os::pty::spawn(command, Size::default().into()).unwrap();
        Self {
            master: started.master,
            child: started.child,
            speed: None,
            received: 0,
            buffer: vec![0; 64 << 10],
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn send(&self, keys: &[u8]) {
        assert_eq!(rustix::io::write(&self.master, keys), Ok(keys.len()));
    }

    pub fn until(&mut self, text: &str) {
        let (give_up, mut seen) = (Instant::now() + PATIENCE, Vec::new());
        while memchr::memmem::find(&seen, text.as_bytes()).is_none() {
            assert!(Instant::now() < give_up, "{text:?} never came");
            seen.drain(..seen.len().saturating_sub(text.len()));
            seen.extend_from_slice(self.read(Duration::from_secs(1)));
        }
    }

    /// Reads for this long, and answers queries.
    pub fn idle(&mut self, span: Duration) {
        let end = Instant::now() + span;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            let bytes = self.read(left).to_vec();
            let asked =
                ANSWERS.iter().filter(|(query, _)| memchr::memmem::find(&bytes, query).is_some());
            asked.for_each(|(_, answer)| self.send(answer));
        }
    }

    fn read(&mut self, patience: Duration) -> &[u8] {
        let timeout = Timespec::try_from(patience).unwrap();
        let _ =
            rustix::event::poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&timeout));
        let most = self.speed.map_or(self.buffer.len(), |_| 512);
        let length = match rustix::io::read(&self.master, &mut self.buffer[..most]) {
            Err(rustix::io::Errno::AGAIN) => 0,
            read => read.expect("the window's program has ended"),
        };
        self.received += length;
        if let Some(speed) = self.speed {
            std::thread::sleep(Duration::from_secs_f64(length as f64 / speed));
        }
        &self.buffer[..length]
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
