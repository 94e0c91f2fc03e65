//! A conversation's items, newest first.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use st_core::agent::AgentKind;
use st_core::conversation::{Item, ItemKind};
use st_core::digest::sha256;
use st_core::text::{one_line, prefix};
use st_core::time::Timestamp;

use crate::agents::{self, codex};
use crate::database::Messages;
use crate::format::{Format, Found, ToolResult, time_of};
use crate::lines::{Content, Lines, MAX_RECORD};

/// The rest of a longer tool result is left out.
const MAX_RESULT: usize = 256 << 10;
/// Results whose call has not been reached. One more displaces the one that has waited longest.
const MAX_UNCLAIMED: usize = 256;
/// After this many records whose parent is not there, records are taken in the file's order.
const MAX_ORPHANS: usize = 8;
/// A conversation is followed back through this many files.
const MAX_FILES: usize = 200;
/// A reply is looked for among this many items, and holds at most this much.
const MAX_REPLY_DISTANCE: usize = 10_000;
const MAX_REPLY: usize = 16 << 20;

enum Records {
    /// `tag` tells its items' ids from those of another file.
    File {
        lines: Lines,
        tag: String,
    },
    Database(Messages),
}

pub struct Reader {
    /// `None` once there are no more.
    records: Option<Records>,
    format: Box<dyn Format>,
    name: String,
    /// Where the files that it continues may be.
    directory: Option<PathBuf>,
    /// Oldest first.
    ready: Vec<Item>,
    unclaimed: VecDeque<ToolResult>,
    /// The id of the record that comes next, in a tree.
    parent: Option<String>,
    counts: Counts,
    failure: Option<String>,
}

#[derive(Default)]
struct Counts {
    lines: usize,
    files: usize,
    orphans: usize,
    unknown: usize,
    damaged: usize,
    too_long: usize,
    torn: bool,
}

#[derive(Debug, Default)]
pub struct Page {
    /// Oldest first.
    pub items: Vec<Item>,
    /// There are older ones.
    pub more: bool,
}

pub struct LastReply {
    pub text: String,
    pub time: Option<Timestamp>,
    /// A prompt or a tool call came after it.
    pub is_followed: bool,
}

impl Reader {
    /// `name` is for messages.
    pub fn of_file(agent: AgentKind, name: &str, file: File) -> Result<Self> {
        Ok(Self::new(agent, name, Records::of_file(name, Content::File(file), u64::MAX)?))
    }

    /// The files that it continues may be anywhere in `directory`.
    pub(crate) fn of_path(agent: AgentKind, path: &Path, directory: &Path) -> Result<Self> {
        let reader = Self::new(agent, &path.to_string_lossy(), Records::of_path(path, u64::MAX)?);
        Ok(Self { directory: Some(directory.into()), ..reader })
    }

    pub(crate) fn of_database(path: &Path, session: &str) -> Result<Self> {
        let records = Records::Database(Messages::open(path, session).map_err(database_error)?);
        Ok(Self::new(AgentKind::Opencode, &path.to_string_lossy(), records))
    }

    fn new(agent: AgentKind, name: &str, records: Records) -> Self {
        Self {
            records: Some(records),
            format: (agents::of(agent).format)(),
            name: one_line(name),
            directory: None,
            ready: Vec::new(),
            unclaimed: VecDeque::new(),
            parent: None,
            counts: Counts::default(),
            failure: None,
        }
    }

    /// The next `count` items, or fewer once they hold `bytes`. Each passes through `prepare` first.
    pub fn page(&mut self, count: usize, bytes: usize, prepare: impl Fn(&mut Item)) -> Page {
        let (mut items, mut size) = (Vec::new(), 0);
        while items.len() < count
            && size < bytes
            && let Some(mut item) = self.next()
        {
            prepare(&mut item);
            size += item.texts().map(str::len).sum::<usize>();
            items.push(item);
        }
        items.reverse();
        Page { items, more: self.has_more() }
    }

    /// The last things that the assistant said with nothing between them.
    pub fn last_reply(&mut self) -> Option<LastReply> {
        let mut is_followed = false;
        let last = self.by_ref().take(MAX_REPLY_DISTANCE).find(|item| {
            is_followed |= matches!(item.kind, ItemKind::User | ItemKind::Tool);
            item.kind == ItemKind::Assistant
        })?;
        let (mut size, mut parts) = (last.text.len(), vec![last.text]);
        while size < MAX_REPLY
            && let Some(item) = self.next().filter(|item| item.kind == ItemKind::Assistant)
        {
            size += item.text.len();
            parts.push(item.text);
        }
        parts.reverse();
        Some(LastReply { text: parts.join("\n\n"), time: last.time, is_followed })
    }

    /// Whether it certainly has no item: every whole record was understood, and none gave one.
    pub fn is_empty(&mut self) -> bool {
        let has_item = self.has_more();
        let Counts { unknown, damaged, too_long, .. } = self.counts;
        !has_item && unknown + damaged + too_long == 0 && self.failure.is_none()
    }

    /// What has been left out so far.
    pub fn notes(&self) -> Vec<String> {
        let Counts { unknown, damaged, too_long, torn, .. } = self.counts;
        let skipped = [
            (unknown, "of a kind that this st does not know".into()),
            (damaged, "that could not be read as JSON".into()),
            (too_long, format!("of more than {} MiB", MAX_RECORD >> 20)),
        ];
        let skipped = skipped.into_iter().filter(|(count, _)| *count > 0).map(|(count, why)| {
            format!("skipped {count} record{} {why}", if count == 1 { "" } else { "s" })
        });
        let torn = torn.then(|| "skipped the last line, which is unfinished".into());
        let failure = self.failure.iter().map(|why| format!("stopped reading: {why}"));
        skipped.chain(torn).chain(failure).map(|note| format!("{}: {note}", self.name)).collect()
    }

    fn has_more(&mut self) -> bool {
        while self.ready.is_empty() && self.records.is_some() {
            if let Err(error) = self.advance() {
                (self.records, self.failure) = (None, Some(one_line(&format!("{error:#}"))));
            }
        }
        !self.ready.is_empty()
    }

    /// Takes in one record.
    fn advance(&mut self) -> Result<()> {
        let Some((place, record)) = self.previous_record()? else { return Ok(()) };
        let mut found = Found::default();
        if let Some(link) = self.format.link(&record) {
            if self.parent.take().is_some_and(|parent| parent != link.id && self.skip_to(&parent)) {
                return Ok(());
            }
            self.parent = link.parent.and_then(Value::as_str).map(Into::into);
            found.is_first = link.parent.is_some_and(Value::is_null);
        }
        self.format.read(&record, &mut found);
        self.counts.unknown += usize::from(found.is_unknown);
        for mut result in found.results {
            // A character over, so that its item knows that it was cut.
            result.text = prefix(&result.text, MAX_RESULT + char::MAX.len_utf8()).into();
            self.unclaimed.truncate(MAX_UNCLAIMED - 1);
            self.unclaimed.push_front(result);
        }
        let key = found.key.as_deref().map_or(place, short_hash);
        for (index, (mut item, call)) in found.items.into_iter().enumerate() {
            (item.id, item.time) = (format!("{key}.{index}"), time_of(&record));
            let position = self.unclaimed.iter().position(|it| Some(&it.call) == call.as_ref());
            if let Some(result) = position.and_then(|position| self.unclaimed.remove(position))
                && let Some(tool) = &mut item.tool
            {
                item.cut = result.text.len() > MAX_RESULT;
                (tool.result, tool.failed) =
                    (Some(prefix(&result.text, MAX_RESULT).into()), result.failed);
            }
            self.ready.push(item);
        }
        match (&mut self.records, found.continues) {
            (_, Some((id, end))) => self.continue_in(&id, end)?,
            _ if found.is_first => self.records = None,
            (Some(Records::File { lines, .. }), _) if !self.ready.is_empty() => {
                lines.found_an_item()
            }
            _ => {}
        }
        Ok(())
    }

    /// With a name for its place. `None` for one that is skipped, and at the end.
    fn previous_record(&mut self) -> Result<Option<(String, Value)>> {
        let counts = &mut self.counts;
        match &mut self.records {
            Some(Records::File { lines, tag }) => {
                if let Some(line) = lines.previous()? {
                    counts.lines += 1;
                    let record = counts.parse(line.bytes.as_deref());
                    return Ok(record.map(|record| (format!("{tag}-{}", line.offset), record)));
                }
            }
            Some(Records::Database(messages)) => {
                if let Some(message) = messages.previous().map_err(database_error)? {
                    let mut parse =
                        |json: Option<String>| counts.parse(json.as_deref().map(str::as_bytes));
                    let info = parse(message.data).unwrap_or_default();
                    let parts: Vec<_> = message.parts.into_iter().filter_map(parse).collect();
                    let record =
                        json!({"time": info["time"]["created"], "info": info, "parts": parts});
                    return Ok(Some((short_hash(&message.id), record)));
                }
            }
            None => {}
        }
        self.records = None;
        Ok(None)
    }

    /// Passes over a branch that a rewind left. False, with nothing passed over, if `id` is not found.
    fn skip_to(&mut self, id: &str) -> bool {
        let Some(Records::File { lines, .. }) = &mut self.records else { return false };
        let mut ahead = lines.clone();
        while self.counts.orphans < MAX_ORPHANS
            && let Ok(Some(line)) = ahead.previous()
        {
            if let Some(bytes) = line.bytes
                && memchr::memmem::find(&bytes, id.as_bytes()).is_some()
                && let Ok(record) = serde_json::from_slice(&bytes)
                && self.format.link(&record).is_some_and(|link| link.id == id)
            {
                lines.go_to(line.offset + bytes.len() as u64);
                return true;
            }
        }
        self.counts.orphans += 1;
        false
    }

    fn continue_in(&mut self, id: &str, end: u64) -> Result<()> {
        self.counts.files += 1;
        ensure!(self.counts.files < MAX_FILES, "it goes back through {MAX_FILES} files");
        let path = self.directory.as_ref().and_then(|directory| codex::find_base(directory, id));
        let path = path.context("the file with its earlier part is gone")?;
        self.records = Some(Records::of_path(&path, end)?);
        Ok(())
    }
}

impl Iterator for Reader {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        self.has_more();
        self.ready.pop()
    }
}

impl Records {
    fn of_file(name: &str, content: Content, end: u64) -> Result<Self> {
        Ok(Self::File { lines: Lines::new(content, end)?, tag: short_hash(name) })
    }

    /// Its items keep their ids when it is compressed.
    fn of_path(path: &Path, end: u64) -> Result<Self> {
        Self::of_file(path.to_string_lossy().trim_end_matches(".zst"), Content::open(path)?, end)
    }
}

impl Counts {
    fn parse(&mut self, json: Option<&[u8]>) -> Option<Value> {
        match json.map(|json| (json, serde_json::from_slice(json))) {
            Some((_, Ok(record))) => return Some(record),
            Some((json, _)) if json.trim_ascii().is_empty() => {}
            // A file that ends in a newline has an empty last line.
            Some(_) if self.lines == 1 => self.torn = true,
            Some(_) => self.damaged += 1,
            None => self.too_long += 1,
        }
        None
    }
}

/// Its cause would only say the same again.
fn database_error(error: rusqlite::Error) -> anyhow::Error {
    anyhow::anyhow!("{error}")
}

fn short_hash(name: &str) -> String {
    prefix(&sha256(name), 12).into()
}
