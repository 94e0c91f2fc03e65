//! How a hook's event reaches the daemon, without the hook ever waiting for it.
//!
//! The event is appended to a spool file, and a connection to the hook socket says that there is
//! something to read. So an event outlives a daemon that is absent, frozen or killed. When the spool
//! cannot be written, the connection carries the event itself.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use st_core::hook::HookMessage;

use crate::dirs::Dirs;
use crate::files::{is_at, try_lock};
use crate::permissions::{create_private_dir, private_file};

/// A larger spool becomes the older one, whose events are then lost if nobody has read them.
pub const MAX_SPOOL: u64 = 2 << 20;

pub fn older_spool(dirs: &Dirs) -> PathBuf {
    dirs.hook_spool().with_added_extension("old")
}

/// Never blocks on the daemon, and has nobody to report a failure to.
pub fn post(dirs: &Dirs, message: &HookMessage) {
    // The first line break ends whatever a full disk left of an earlier event.
    let mut line = vec![b'\n'];
    if serde_json::to_writer(&mut line, message).is_err() {
        return;
    }
    line.push(b'\n');
    let spooled = match append(dirs, &line) {
        // The directory was deleted. Where st has never run, its parent is missing too.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(&dirs.runtime).and_then(|()| append(dirs, &line))
        }
        appended => appended,
    }
    .is_ok();
    if let Ok(mut daemon) = crate::socket::connect_nonblocking(&dirs.hook_socket())
        && !spooled
    {
        let _ = daemon.make_room(line.len());
        let _ = daemon.write_all(&line);
    }
}

fn append(dirs: &Dirs, line: &[u8]) -> io::Result<()> {
    let path = dirs.hook_spool();
    let mut spool = private_file().append(true).create(true).open(&path)?;
    // One write, so that the lines of hooks that run at once do not mix.
    if spool.write(line)? < line.len() {
        return Err(io::ErrorKind::StorageFull.into());
    }
    if spool.metadata()?.len() > MAX_SPOOL && try_lock(&spool).is_ok() && is_at(&spool, &path) {
        let _ = fs::rename(&path, older_spool(dirs));
    }
    Ok(())
}
