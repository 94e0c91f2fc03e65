//! `st status-line`: copies Claude Code's status line input to its output, for the user's own
//! status line, and keeps the figures in it. Whatever goes wrong, it prints nothing else and exits 0.

use std::io::{self, Read, Write};

use st_os::dirs::Dirs;
use st_os::process;
use st_usage::status_line::Status;

/// Longer input is passed on, and nothing is kept of it.
const MAX_INPUT: u64 = 1 << 20;
/// Seconds after which it exits, even from a file system that hangs.
const WATCHDOG: u32 = 3;

pub fn run() -> ! {
    std::panic::set_hook(Box::new(|_| process::succeed_at_once()));
    process::succeed_within(WATCHDOG);
    let (mut input, mut output) = (Vec::new(), io::stdout());
    let _ = io::stdin().take(MAX_INPUT).read_to_end(&mut input);
    let _ = io::copy(&mut input.as_slice().chain(io::stdin()), &mut output);
    let _ = output.flush();
    if let (Some(status), Ok(dirs)) =
        (Status::extract(&input, st_os::clock::wall()), Dirs::locate())
        && status.store(&dirs).unwrap_or(false)
    {
        // A connection tells the daemon that there is something to read.
        let _ = st_os::socket::connect_nonblocking(&dirs.hook_socket());
    }
    process::succeed_at_once()
}
