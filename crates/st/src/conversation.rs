//! What `st reply`, `st log` and `st search` share.

use anyhow::{Result, bail};
use st_core::conversation::{Item, ItemKind, Topic};
use st_core::text::one_line;
use st_daemon::control::Request;
use st_daemon::conversations::{self, Conversation};
use st_os::dirs::Dirs;
use st_term::client::Client;

use crate::{daemon, output};

/// A shorter start of a session's id would match by chance.
const SHORTEST_SESSION: usize = 8;

pub fn all(dirs: &Dirs) -> Result<Vec<Conversation>> {
    daemon::ask(dirs, &Request::Conversations)
}

/// That of a terminal; or else of an agent elsewhere, by its pid or its session; or else of a run.
pub fn find(dirs: &Dirs, wanted: &str) -> Result<Conversation> {
    conversations::check_allowed()?;
    let mut all = all(dirs)?;
    let unknown = match daemon::find_terminal(dirs, wanted) {
        Ok(record) => {
            all.retain(|it| it.terminal.as_ref() == Some(&record.id));
            let of_its_run = || of_run(dirs, record.run_id.as_ref()?);
            let Some(found) = all.pop().or_else(of_its_run) else {
                bail!("st has seen no agent in {0}; st read {0} prints its screen", record.name)
            };
            return Ok(found);
        }
        Err(unknown) => unknown,
    };
    all.retain(|Conversation { pid, source, .. }| {
        let session = source.session.as_ref().filter(|_| wanted.len() >= SHORTEST_SESSION);
        pid.is_some_and(|pid| pid.to_string() == wanted)
            || session.is_some_and(|it| it.starts_with(wanted))
    });
    if all.len() > 1 {
        let sessions = Vec::from_iter(all.into_iter().filter_map(|it| it.source.session));
        bail!("{wanted} could be any of {}; give the session's id", one_line(&sessions.join(", ")));
    }
    all.pop().or_else(|| of_run(dirs, wanted)).ok_or(unknown)
}

#[cfg(windows)]
fn of_run(_dirs: &Dirs, _wanted: &str) -> Option<Conversation> {
    None
}

#[cfg(unix)]
fn of_run(dirs: &Dirs, wanted: &str) -> Option<Conversation> {
    use conversations::{Place, Source};
    use st_run::plan::{self, Plan};
    let Plan { id, agent, .. } = Plan::of(&plan::find(dirs, wanted).ok()?).ok()?;
    let source = Source { agent, session: None, place: Place::Run(id) };
    Some(Conversation { terminal: None, pid: None, source, ended: None })
}

/// What its terminal shows, in place of a transcript that gave `error`, and a note that says so.
pub fn fall_back(dirs: &Dirs, of: &Conversation, error: anyhow::Error) -> Result<(String, String)> {
    let Some(terminal) = &of.terminal else { return Err(error) };
    let text = Client::connect(dirs, terminal)?.read(true)?.text;
    Ok((text.trim_end().into(), format!("{error:#}; this is the terminal's text instead")))
}

pub fn say_notes<'a>(notes: impl IntoIterator<Item = &'a String>) {
    notes.into_iter().for_each(|note| output::say(format_args!("st: {}", one_line(note))));
}

/// Who or what an item is from, in a word.
pub fn label(item: &Item) -> String {
    match (item.kind, &item.tool, item.topic) {
        (_, Some(tool), _) => one_line(&tool.name),
        (ItemKind::User, ..) => "user".into(),
        (ItemKind::Assistant, ..) => "assistant".into(),
        (.., Some(Topic::Error)) => "error".into(),
        (.., Some(Topic::Subagent)) => "subagent".into(),
        _ => "notice".into(),
    }
}
