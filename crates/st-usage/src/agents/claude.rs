//! Claude Code: a row for each block of a reply, all with the reply's id and its usage so far.
//!
//! A fork copies its parent's rows, and its subagents' files too.

use st_core::time::Timestamp;

use super::Format;
use crate::json::{Cursor, Json};
use crate::scan::{Figures, Reading, Request, Scan, key, name, window};

pub static FORMAT: Format = Format {
    files: &["*/{}.jsonl"],
    subagent_files: &["*/{}/subagents/**/*.jsonl"],
    marks: &["\"assistant\""],
    early_marks: &["\"compact_boundary\""],
    read,
};

/// What inference that is kept within the United States costs over the list price.
const US_ONLY_PERCENT: u8 = 10;
const USAGE: [&str; 7] = [
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "cache_creation",
    "speed",
    "inference_geo",
];

#[derive(Default)]
struct Row<'a> {
    kind: Json<'a>,
    subtype: Json<'a>,
    uuid: Json<'a>,
    timestamp: Json<'a>,
    cwd: Json<'a>,
    session: Json<'a>,
    is_sidechain: Json<'a>,
    forked_from: Json<'a>,
    quota: Json<'a>,
    id: Json<'a>,
    model: Json<'a>,
    stop_reason: Json<'a>,
    usage: [Json<'a>; USAGE.len()],
}

impl<'a> Row<'a> {
    /// In one pass, since most of the time of `st usage` is spent here.
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (mut row, mut cursor) = (Self::default(), Cursor(line));
        cursor.members(|key, cursor| {
            let field = match key {
                b"message" => return row.parse_message(cursor),
                b"type" => &mut row.kind,
                b"subtype" => &mut row.subtype,
                b"uuid" => &mut row.uuid,
                b"timestamp" => &mut row.timestamp,
                b"cwd" => &mut row.cwd,
                b"sessionId" => &mut row.session,
                b"isSidechain" => &mut row.is_sidechain,
                b"forkedFrom" => &mut row.forked_from,
                b"quotaLimits" => &mut row.quota,
                _ => return cursor.value().map(drop),
            };
            cursor.value().map(|value| *field = value)
        })?;
        cursor.peek().is_none().then_some(row)
    }

    fn parse_message(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        cursor.members(|key, cursor| {
            let field = match key {
                b"usage" => return cursor.pick(USAGE).map(|usage| self.usage = usage),
                b"id" => &mut self.id,
                b"model" => &mut self.model,
                b"stop_reason" => &mut self.stop_reason,
                _ => return cursor.value().map(drop),
            };
            cursor.value().map(|value| *field = value)
        })
    }
}

fn read(line: &[u8], scan: &mut Scan) -> Option<()> {
    let row = Row::parse(line)?;
    let facts = &mut scan.facts;
    // Earlier versions keep a subagent's file beside its parent's.
    if facts.session.as_ref().is_some_and(|stem| stem.starts_with("agent-")) && row.session.is_set()
    {
        (facts.session, facts.is_subagent) = (name(row.session), true);
    }
    let is_anothers = facts.is_subagent
        && row.session.is_set()
        && facts.session.as_ref().is_some_and(|session| !row.session.is(session));
    let is_copied = row.forked_from.is_set() || is_anothers;
    scan.began_in(row.cwd);
    match row.kind.raw() {
        b"system" if row.subtype.is("compact_boundary") => {
            let key = key(&[row.uuid.raw(), row.timestamp.0]);
            let request = Request::unrecorded(key, row.timestamp.time(), scan.last_model());
            scan.add(request.copied_if(is_copied));
            scan.facts.context = None;
        }
        // It makes these rows up, to show an error.
        b"assistant" if row.model.is("<synthetic>") => refusal(&row, scan).unwrap_or_default(),
        b"assistant" if row.id.raw().is_empty() => return None,
        b"assistant" => {
            let request = reply(&row, scan).copied_if(is_copied);
            scan.facts.readings.clear();
            match row.is_sidechain.is_true() {
                true => scan.add(request),
                false => scan.add_turn(request, None),
            }
        }
        _ => {}
    }
    Some(())
}

fn reply(row: &Row, scan: &mut Scan) -> Request {
    let [input, output, read, written, split, speed, place] = row.usage;
    // Fast mode has prices of its own.
    let model = match speed.is("fast").then(|| name(row.model)).flatten() {
        Some(model) => scan.name_model(format!("{model}-fast")),
        None => scan.model(row.model),
    };
    let counters = [input, output, read, written].map(Json::count);
    let mut request = Request::new(key(&[row.id.raw()]), row.timestamp.time(), model, counters);
    let hour_writes = split.get("ephemeral_1h_input_tokens").count().unwrap_or(0);
    request.hour_writes = hour_writes.min(request.counters[3].into()) as u32;
    request.surcharge_percent = if place.is("us") { US_ONLY_PERCENT } else { 0 };
    if row.stop_reason.0 == b"null" {
        request.figures = request.figures.min(Figures::Partial);
    }
    request
}

/// A request that was refused at a subscription's limit says which limit, and when that resets.
fn refusal(row: &Row, scan: &mut Scan) -> Option<()> {
    let [status, resets, kind] = row.quota.pick(["status", "resetsAt", "rateLimitType"]);
    let kind = name(kind).filter(|_| status.is("rejected"))?;
    let lengths = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];
    let known =
        lengths.iter().find_map(|(start, length)| Some((kind.strip_prefix(start)?, *length)));
    let models = known.map_or(&*kind, |(rest, _)| rest).trim_start_matches('_');
    let full = window(known.map(|(_, minutes)| minutes), Some(100.0), resets.number())?;
    let (name, at) = ((!models.is_empty()).then(|| models.into()), row.timestamp.time()?);
    scan.take_reading(Reading { name, at: Timestamp(at), windows: vec![full] });
    Some(())
}
