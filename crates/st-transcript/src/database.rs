//! A session's messages in opencode's SQLite database, last first.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Result, params};

use crate::lines::MAX_RECORD;

/// A database that stays locked for longer is reported as locked.
const PATIENCE: Duration = Duration::from_secs(1);
/// A message's later parts are left out.
const MAX_PARTS: u32 = 1000;

/// Each query ends before the next begins, so an open reader never holds opencode up.
pub struct Messages {
    connection: Connection,
    session: String,
    /// The time and the id that the next message comes before.
    before: (i64, String),
}

/// Its JSON, and each part's. `None` stands for one that is too long.
pub struct Message {
    pub id: String,
    pub data: Option<String>,
    pub parts: Vec<Option<String>>,
}

impl Messages {
    pub fn open(path: &Path, session: &str) -> Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.busy_timeout(PATIENCE)?;
        // A sandbox may have written it, and a view in place of a table could run without end.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        // `/undo` only marks a message. It and those after it are deleted at the next prompt.
        let undone = "SELECT message.time_created, message.id FROM session, message \
                      WHERE session.id = ?1 AND message.id = session.revert ->> 'messageID'";
        let undone = connection.query_row(undone, [session], |row| Ok((row.get(0)?, row.get(1)?)));
        let before = undone.optional()?.unwrap_or((i64::MAX, String::new()));
        Ok(Self { connection, session: session.into(), before })
    }

    pub fn previous(&mut self) -> Result<Option<Message>> {
        let limit = MAX_RECORD as i64;
        let found = self.connection.query_row(
            "SELECT time_created, id, iif(octet_length(data) <= ?4, data, NULL) FROM message \
             WHERE session_id = ?1 AND (time_created, id) < (?2, ?3) \
             ORDER BY time_created DESC, id DESC LIMIT 1",
            params![self.session, self.before.0, self.before.1, limit],
            |row| Ok((row.get(0)?, row.get::<_, String>(1)?, row.get(2)?)),
        );
        let Some((time, id, data)) = found.optional()? else { return Ok(None) };
        self.before = (time, id.clone());
        let mut query = self.connection.prepare(
            "SELECT iif(octet_length(data) <= ?2, data, NULL) FROM part \
             WHERE message_id = ?1 ORDER BY id LIMIT ?3",
        )?;
        let parts = query.query_map(params![id, limit, MAX_PARTS], |row| row.get(0))?;
        let parts = parts.collect::<Result<_>>()?;
        Ok(Some(Message { id, data, parts }))
    }
}
