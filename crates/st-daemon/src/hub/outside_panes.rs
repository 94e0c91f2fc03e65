//! The tmux pane of an agent that runs in no st terminal.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;

use st_core::listing::{Elsewhere, TmuxPane};
use st_os::process;

use super::outside_sessions::is_shared_daemon;

/// By pid. A process stays in its pane for life, so each is looked up once.
#[derive(Default)]
pub struct OutsidePanes(RefCell<HashMap<u32, Option<TmuxPane>>>);

impl OutsidePanes {
    pub fn add_to(&self, elsewhere: &mut [Elsewhere]) {
        let mut known = self.0.borrow_mut();
        known.retain(|pid, _| elsewhere.iter().any(|other| other.pid == *pid));
        for other in elsewhere {
            let look_up = || find(other.pid).filter(|_| !is_shared_daemon(other));
            other.pane = known.entry(other.pid).or_insert_with(look_up).clone();
        }
    }
}

/// A window that was opened from a pane inherits its variables, so the server must be an ancestor.
fn find(pid: u32) -> Option<TmuxPane> {
    let ancestors = process::ancestry(pid);
    // An agent that sets its process's title may have written over its own variables.
    ancestors.iter().find_map(|nearest| {
        let variables = process::environment(nearest.id)?;
        let get = |name: &str| variables.get(OsStr::new(name))?.to_str();
        let [_session, server, socket] = get("TMUX")?.rsplitn(3, ',').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (server, id) = (server.parse::<u32>().ok()?, get("TMUX_PANE")?);
        let number: u32 = id.strip_prefix('%')?.parse().ok()?;
        (ancestors.iter().any(|it| it.id.pid == server))
            .then(|| TmuxPane { id: format!("%{number}"), socket: socket.into() })
    })
}
