//! `st hook AGENT [--hv N] [PAYLOAD]`: passes one event on. Whatever happens, it prints nothing and
//! exits 0, since agents act on both.

use std::ffi::OsString;
use std::io;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use st_core::agent::AgentKind;
use st_core::hook::{HookMessage, extract};
use st_core::time::Moment;
use st_os::dirs::Dirs;
use st_os::{poll, process, stdio};

/// The rest of a longer payload is read and thrown away.
pub const MAX_PAYLOAD: usize = 8 << 20;
/// How long a payload has to arrive.
const PATIENCE: Duration = Duration::from_secs(1);
/// Seconds after which it exits, even from a file system that hangs.
const WATCHDOG: u32 = 3;
const READ_SIZE: usize = 16 << 10;

pub fn run() -> ! {
    let at = st_os::clock::now();
    std::panic::set_hook(Box::new(|_| process::succeed_at_once()));
    process::succeed_within(WATCHDOG);
    let mut arguments = std::env::args_os().skip(2);
    let agent = arguments.next().and_then(|agent| agent.to_str()?.parse().ok());
    let given = arguments.next_back().map(OsString::into_encoded_bytes);
    let mut input = Input { give_up: Instant::now() + PATIENCE, has_more: false };
    let payload = given.filter(|last| last.trim_ascii().starts_with(b"{"));
    let payload = payload.unwrap_or_else(|| input.read_payload());
    if !report_to_a_run(&payload)
        && let (Some(agent), Ok(dirs)) = (agent, Dirs::locate())
        && let Some(message) = message(agent, &payload, at)
    {
        st_os::hook_post::post(&dirs, &message);
    }
    // An agent that cannot write all of its payload reports the hook as broken.
    let mut unwanted = payload;
    while input.has_more {
        unwanted.clear();
        input.read_more(&mut unwanted, true);
    }
    process::succeed_at_once()
}

/// Returns whether this is inside a contained run.
#[cfg(unix)]
fn report_to_a_run(payload: &[u8]) -> bool {
    let is_inside = st_run::inside::hook::is_inside();
    if is_inside {
        st_run::inside::hook::report(payload);
    }
    is_inside
}

#[cfg(windows)]
fn report_to_a_run(_payload: &[u8]) -> bool {
    false
}

/// All that is ever sent. `None` when the payload names no event.
pub fn message(agent: AgentKind, payload: &[u8], at: Moment) -> Option<HookMessage> {
    let event = extract(agent, &payload[..payload.len().min(MAX_PAYLOAD)])?;
    let terminal = std::env::var("ST_TERMINAL").ok().and_then(|id| id.parse().ok());
    let ancestors = process::ancestry(process::parent_id());
    Some(HookMessage::new(agent, event, at, terminal, ancestors))
}

struct Input {
    give_up: Instant,
    has_more: bool,
}

impl Input {
    /// Stops at the end of the input, or when the payload is whole and the input is left open.
    fn read_payload(&mut self) -> Vec<u8> {
        let mut payload = Vec::new();
        self.has_more = true;
        while self.has_more && payload.len() < MAX_PAYLOAD {
            if !self.read_more(&mut payload, false) && self.has_more {
                let is_whole = payload.trim_ascii_end().ends_with(b"}")
                    && serde_json::from_slice::<IgnoredAny>(&payload).is_ok();
                self.has_more = !is_whole;
                if !is_whole {
                    self.read_more(&mut payload, true);
                }
            }
        }
        payload
    }

    /// Returns whether anything came.
    fn read_more(&mut self, payload: &mut Vec<u8>, waits: bool) -> bool {
        let left = self.give_up.saturating_duration_since(Instant::now());
        let ready = poll::readable(&io::stdin(), if waits { left } else { Duration::ZERO });
        self.has_more = !left.is_zero();
        if !ready {
            return false;
        }
        payload.reserve(READ_SIZE);
        match stdio::read_input(payload) {
            Ok(1..) => return true,
            Err(error) if poll::may_retry(&error) => {}
            Ok(0) | Err(_) => self.has_more = false,
        }
        false
    }
}
