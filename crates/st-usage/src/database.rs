//! opencode's SQLite database, in which each session is a transcript.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Result};
use st_core::text::one_line;

use crate::agents::opencode;
use crate::files::{Found, Transcript};
use crate::scan::{Scan, Stamp};

/// A database that stays locked for longer is reported as locked.
const PATIENCE: Duration = Duration::from_secs(1);
/// Subagents are followed up to their session through at most this many parents.
const MAX_PARENTS: usize = 16;

fn open(path: &Path) -> Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// With `session`, only that one and its subagents.
pub fn find(path: &Path, session: Option<&str>) -> Found {
    match path.is_file().then(|| sessions(path, session)) {
        None => Found::default(),
        Some(Ok(transcripts)) => Found { transcripts, problems: Vec::new() },
        Some(Err(error)) => {
            let problem = one_line(&format!("cannot read {}: {error}", path.display()));
            Found { transcripts: Vec::new(), problems: vec![problem] }
        }
    }
}

fn sessions(path: &Path, wanted: Option<&str>) -> Result<Vec<Transcript>> {
    let connection = open(path)?;
    let mut all = connection.prepare("SELECT id, parent_id FROM session")?;
    let parents: HashMap<String, Option<String>> =
        all.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_>>()?;
    let mut changes = connection.prepare(
        "SELECT count(*), ifnull(max(time_updated), 0) FROM message WHERE session_id = ?1",
    )?;
    let mut found = Vec::new();
    for id in parents.keys() {
        let line = std::iter::successors(Some(id), |id| parents.get(*id)?.as_ref());
        let root = line.take(MAX_PARENTS).last().unwrap_or(id);
        if wanted.is_none_or(|wanted| wanted == root) {
            let (count, updated): (i64, i64) =
                changes.query_row([id], |row| Ok((row.get(0)?, row.get(1)?)))?;
            found.push(Transcript {
                path: path.into(),
                session: Some(one_line(root)),
                is_subagent: root != id,
                stamp: Stamp { size: count as u64, modified_us: updated.saturating_mul(1000) },
                row: Some(id.clone()),
            });
        }
    }
    Ok(found)
}

/// Reads all of a session, since its messages change in place. Returns how many bytes that was.
pub fn read(path: &Path, session: &str, scan: &mut Scan) -> Result<u64> {
    let connection = open(path)?;
    let about = "SELECT directory, time_created FROM session WHERE id = ?1";
    let (directory, created): (String, i64) =
        connection.query_row(about, [session], |row| Ok((row.get(0)?, row.get(1)?)))?;
    scan.facts.project = Some(one_line(&directory));
    scan.facts.earlier.forked_ms = Some(created.saturating_sub(1));
    let mut query = connection
        .prepare("SELECT data FROM message WHERE session_id = ?1 ORDER BY time_created, id")?;
    let (mut rows, mut number, mut size) = (query.query([session])?, 0, 0);
    while let Some(row) = rows.next()? {
        let message = row.get_ref(0)?.as_bytes().unwrap_or_default();
        (number, size) = (number + 1, size + message.len() as u64);
        if opencode::read(message, scan).is_none() {
            scan.damaged(number);
        }
    }
    Ok(size)
}
