//! Finding an account's transcripts.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use st_core::text::one_line;

use crate::agents::Format;
use crate::scan::Stamp;

/// The most directories that one `**` stands for.
const MAX_DEPTH: usize = 5;
/// The search of an account stops after this many entries, and says so.
const MAX_ENTRIES: usize = 2_000_000;

#[derive(Clone)]
pub struct Transcript {
    pub path: PathBuf,
    /// Where its path or its database tells.
    pub session: Option<String>,
    pub is_subagent: bool,
    pub stamp: Stamp,
    /// Its own id, if it is a session in a database.
    pub row: Option<String>,
}

#[derive(Default)]
pub struct Found {
    pub transcripts: Vec<Transcript>,
    /// What could not be looked at.
    pub problems: Vec<String>,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        Self { size: metadata.len(), modified_us: modified.map_or(0, |it| it.as_micros() as i64) }
    }
}

impl Transcript {
    /// One whose path says nothing of it.
    pub fn at(path: &Path, stamp: Stamp) -> Self {
        Self { path: path.into(), session: None, is_subagent: false, stamp, row: None }
    }

    /// Tells it from every other.
    pub fn id(&self) -> String {
        let row = self.row.as_ref().map(|row| format!(", session {row}")).unwrap_or_default();
        format!("{}{row}", self.path.display())
    }
}

/// With `session`, leaves out those whose paths show that they are another's.
pub fn find(directory: &Path, format: &Format, session: Option<&str>) -> Found {
    let mut search = Search { session, ..Search::default() };
    for (patterns, is_subagent) in [(format.files, false), (format.subagent_files, true)] {
        search.is_subagent = is_subagent;
        for pattern in patterns {
            search.descend(directory, &Vec::from_iter(pattern.split('/')), None, 0);
        }
    }
    if search.entries > MAX_ENTRIES {
        search.problem(directory, &io::Error::other(format!("it has over {MAX_ENTRIES} entries")));
    }
    search.found
}

#[derive(Default)]
struct Search<'a> {
    session: Option<&'a str>,
    is_subagent: bool,
    entries: usize,
    /// A file is taken for what the first pattern that fits it says.
    seen: HashSet<PathBuf>,
    found: Found,
}

impl Search<'_> {
    fn descend(&mut self, path: &Path, pattern: &[&str], session: Option<&str>, depth: usize) {
        let Some((step, rest)) = pattern.split_first() else { return self.take(path, session) };
        let is_any_depth = *step == "**";
        let (wanted, rest) = if is_any_depth { (rest[0], &rest[1..]) } else { (*step, rest) };
        let (ending, names_session) = match (wanted.strip_prefix('*'), wanted.strip_prefix("{}")) {
            (Some(ending), _) => (ending, false),
            (_, Some(ending)) => (ending, true),
            _ => return self.descend(&path.join(wanted), rest, session, depth),
        };
        if let Some(known) = self.session.filter(|_| names_session && !is_any_depth) {
            return self.descend(&path.join(format!("{known}{ending}")), rest, Some(known), depth);
        }
        let entries = match fs::read_dir(path) {
            Ok(entries) => entries,
            Err(error) => return self.problem(path, &error),
        };
        for entry in entries.flatten() {
            self.entries += 1;
            if self.entries > MAX_ENTRIES {
                return;
            }
            let (name, is_file) =
                (entry.file_name(), entry.file_type().is_ok_and(|it| it.is_file()));
            match name.to_string_lossy().strip_suffix(ending) {
                Some(_) if is_file && !rest.is_empty() => {}
                Some(stem) if names_session && self.session.is_some_and(|it| it != stem) => {}
                Some(stem) => self.descend(
                    &entry.path(),
                    rest,
                    names_session.then_some(stem).or(session),
                    depth,
                ),
                None if is_any_depth && !is_file && depth < MAX_DEPTH => {
                    self.descend(&entry.path(), pattern, session, depth + 1)
                }
                None => {}
            }
        }
    }

    fn take(&mut self, path: &Path, session: Option<&str>) {
        match path.metadata() {
            Ok(metadata) if metadata.is_file() && self.seen.insert(path.into()) => {
                self.found.transcripts.push(Transcript {
                    path: path.into(),
                    session: session.map(one_line),
                    is_subagent: self.is_subagent,
                    stamp: (&metadata).into(),
                    row: None,
                })
            }
            Ok(_) => {}
            Err(error) => self.problem(path, &error),
        }
    }

    fn problem(&mut self, path: &Path, error: &io::Error) {
        if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            self.found.problems.push(one_line(&format!("cannot read {}: {error}", path.display())));
        }
    }
}
