//! What several commands ask of the daemon.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use st_core::listing::{Listing, Restorable};
pub use st_daemon::control::ask;
use st_daemon::control::{Answers, Interrupted, Request};
use st_link::machines::Machines;
use st_os::dirs::Dirs;
use st_review::subject::Subject;
use st_term::client::Client;
use st_term::record::Record;

use crate::names;

/// The pause before a new daemon is started in place of one that ended.
pub const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// The live terminal with this name or id, or the start of either. The daemon is asked only if that
/// is not plain from the files.
pub fn find_terminal(dirs: &Dirs, wanted: &str) -> Result<Record> {
    match Record::find(dirs, wanted) {
        Ok(record) if dirs.terminal_socket(&record.id).exists() => Ok(record),
        _ => {
            let _ = ask::<()>(dirs, &Request::Repair);
            Record::find(dirs, wanted).or_else(|unknown| {
                let listing: Listing = ask(dirs, &Request::List).unwrap_or_default();
                if let Some(Restorable { name, id, .. }) = find_lost(&listing.restorable, wanted) {
                    bail!("{name} was closed by a reboot or a crash; st restore {id} reopens it");
                }
                let unknown = only_here(dirs, wanted).unwrap_or(unknown);
                let records = Record::live(dirs);
                if records.iter().any(|record| record.id.as_str().starts_with(wanted)) {
                    return Err(unknown);
                }
                names::find(&records, |it| (it.id.as_str(), &it.name), wanted)?
                    .cloned()
                    .ok_or(unknown)
            })
        }
    }
}

/// Whose work `wanted` names. The start of a terminal's name comes last.
pub fn find_subject(dirs: &Dirs, listing: &Listing, wanted: &str) -> Result<Subject> {
    Subject::find(dirs, listing, wanted).or_else(|unknown| {
        let unknown = only_here(dirs, wanted).unwrap_or(unknown);
        // A whole name has been tried, and was refused for a reason.
        let by_start = find_terminal(dirs, wanted).ok().filter(|it| !it.answers_to(wanted));
        Subject::of_terminal(dirs, listing, &by_start.ok_or(unknown)?)
    })
}

/// The error for a `MACHINE:TERM` that was given to a command which takes none.
fn only_here(dirs: &Dirs, wanted: &str) -> Option<anyhow::Error> {
    let (name, _) = wanted.split_once(':')?;
    Machines::all(dirs).ok()?.iter().any(|machine| machine.name == name).then(|| {
        anyhow!("this command works only on this machine; run it on {name}, or use st top")
    })
}

pub fn find_lost<'a>(lost: &'a [Restorable], wanted: &str) -> Option<&'a Restorable> {
    lost.iter().find(|lost| lost.name == wanted || lost.id.as_str() == wanted)
}

pub fn connect_terminal(dirs: &Dirs, wanted: &str) -> Result<Client> {
    Client::connect(dirs, &find_terminal(dirs, wanted)?.id)
}

/// Every listing from now on, across restarts of the daemon.
pub struct Listings<'a> {
    dirs: &'a Dirs,
    answers: Option<Answers>,
}

impl<'a> Listings<'a> {
    pub fn new(dirs: &'a Dirs) -> Self {
        Self { dirs, answers: None }
    }

    /// `None` when nothing changed within `patience`.
    pub fn next(&mut self, patience: Option<Duration>) -> Result<Option<Listing>> {
        loop {
            match self.try_next(patience) {
                Err(error) if error.is::<Interrupted>() => self.answers = None,
                next => return next,
            }
            std::thread::sleep(RECONNECT_PAUSE);
        }
    }

    fn try_next(&mut self, patience: Option<Duration>) -> Result<Option<Listing>> {
        let answers = match &mut self.answers {
            Some(answers) => answers,
            none => none.insert(Answers::to(self.dirs, &Request::Watch)?),
        };
        if patience.is_some_and(|patience| !answers.comes_within(patience)) {
            return Ok(None);
        }
        answers.next(None).map(Some)
    }
}
