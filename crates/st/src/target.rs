//! Whether a `TERM` is here or on another machine, and who may act there.

use anyhow::{Result, ensure};
use st_daemon::control::Request;
use st_link::machines::{Machine, Machines};
use st_os::dirs::Dirs;
use st_term::record::Record;

use crate::daemon;

/// The machine and the rest of a `MACHINE:TERM`. A terminal here with that very name comes first.
pub fn elsewhere<'a>(dirs: &Dirs, wanted: &'a str) -> Result<Option<(Machine, &'a str)>> {
    if !wanted.contains(':') || Record::find(dirs, wanted).is_ok() {
        return Ok(None);
    }
    with_machine(dirs, wanted)
}

/// The same for any text that may start with a machine's name and a colon.
pub fn with_machine<'a>(dirs: &Dirs, text: &'a str) -> Result<Option<(Machine, &'a str)>> {
    let Some((name, rest)) = text.split_once(':') else { return Ok(None) };
    Ok(Machines::all(dirs)?.into_iter().find(|it| it.name == name).map(|it| (it, rest)))
}

/// By their programs alone, so that attaching never depends on the daemon.
pub fn is_under_agent() -> bool {
    let mut ancestors = st_os::process::ancestry(st_os::process::parent_id());
    ancestors.iter_mut().for_each(st_os::process::add_argv);
    ancestors.iter().any(|process| st_core::tracker::Tracker::default().is_agent(process))
}

/// The daemon also knows an agent by its hooks, whatever its program is called.
pub fn only_for_people(dirs: &Dirs, what: &str) -> Result<()> {
    ensure!(
        !is_under_agent() && !daemon::ask::<bool>(dirs, &Request::UnderAgent)?,
        "a program under an agent may not {what}; a person must"
    );
    Ok(())
}
