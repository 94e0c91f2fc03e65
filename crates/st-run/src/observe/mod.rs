//! What an agent's transcripts and hook events say that it used.
//!
//! The sandbox writes them, and they leave requests out, so an observation is never complete or
//! authoritative. Input that contradicts itself is an error; input with gaps is an unknown total.

pub(crate) mod hook_log;
pub(crate) mod lines;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};
use st_core::run::{Usage, count};

pub use self::hook_log::{HookEvent, HookLog};
use crate::table::{Table, USAGE_HEADINGS, usage_cells};

/// Further reasons are counted and not listed.
const MAX_REASONS: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub root: PathBuf,
    pub children: Vec<PathBuf>,
    pub hooks: Option<PathBuf>,
    /// The session that everything must belong to. By default, the root's first.
    pub session_id: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Observation {
    /// Null when unknown, and `unknown` then gives the reasons.
    pub usage: Option<Usage>,
    pub unknown: Vec<String>,
    complete: Never,
    authoritative: Never,
    account_usage: (),
    stop_confirmed: Never,
    pub session_id: Option<String>,
    /// The root's first.
    pub transcripts: Vec<Transcript>,
    pub hooks: Vec<HookEvent>,
}

#[derive(Debug, Default, Serialize)]
pub struct Transcript {
    /// Null for the root.
    pub agent: Option<String>,
    /// What its readable rows add up to, by model. Not a total while `Observation::usage` is null.
    pub models: BTreeMap<String, Counted>,
    #[serde(rename = "message_sha256")]
    pub messages: Vec<Message>,
    /// Replies that it gives no id for.
    #[serde(skip)]
    pub unnamed: Vec<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counted {
    pub messages: u64,
    pub usage: Usage,
}

/// One reply of the provider's. It is exported as the hash of its id and nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub sha256: [u8; 32],
    pub usage: Usage,
}

/// `false` in JSON, with no way to be anything else.
#[derive(Debug, Default)]
struct Never;

impl Serialize for Never {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(false)
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(self.sha256))
    }
}

impl std::ops::AddAssign for Counted {
    fn add_assign(&mut self, other: Self) {
        self.messages += other.messages;
        self.usage += other.usage;
    }
}

impl Transcript {
    pub fn seen(&self) -> Counted {
        let mut sum = Counted::default();
        self.models.values().for_each(|&seen| sum += seen);
        sum
    }
}

impl Observation {
    /// It has a total only if nothing is in doubt.
    pub(crate) fn new(
        session_id: Option<String>,
        transcripts: Vec<Transcript>,
        hooks: Vec<HookEvent>,
        doubts: Doubts,
    ) -> Self {
        let mut total = Usage::default();
        transcripts.iter().for_each(|transcript| total += transcript.seen().usage);
        let unknown = doubts.into_reasons();
        let usage = unknown.is_empty().then_some(total);
        Self { usage, unknown, session_id, transcripts, hooks, ..Self::default() }
    }

    /// For when there was nothing to read, or it was rejected.
    pub fn unknown(reason: String) -> Self {
        Self { unknown: vec![reason], ..Self::default() }
    }

    /// Makes the total unknown.
    pub fn doubt(&mut self, reason: String) {
        self.usage = None;
        self.unknown.push(reason);
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = [&["MESSAGES"][..], &USAGE_HEADINGS].concat();
        let mut table = Table::new(&["AGENT", "MODEL"], &figures);
        for transcript in &self.transcripts {
            let agent = transcript.agent.as_deref().unwrap_or("root");
            for (model, seen) in &transcript.models {
                let start = [agent.into(), model.clone(), count(seen.messages)];
                table.row(start.into_iter().chain(usage_cells(seen.usage)));
            }
        }
        let messages = self.transcripts.iter().map(|transcript| transcript.seen().messages).sum();
        if let Some(usage) = self.usage {
            let start = ["total".into(), String::new(), count(messages)];
            table.row(start.into_iter().chain(usage_cells(usage)));
        }
        writeln!(f, "{table}")?;
        if self.usage.is_none() {
            writeln!(f, "The total is unknown:")?;
            self.unknown.iter().try_for_each(|reason| writeln!(f, "  {reason}"))?;
            writeln!(f)?;
        }
        writeln!(f, "Transcripts are neither complete nor authoritative: they leave out titles,")?;
        writeln!(f, "compactions and retries. Account-wide usage is unknown; no stop is confirmed.")
    }
}

/// Why a total is unknown.
#[derive(Default)]
pub(crate) struct Doubts {
    listed: Vec<String>,
    more: u64,
}

impl Doubts {
    pub fn add(&mut self, reason: impl fmt::Display) {
        if self.listed.len() < MAX_REASONS {
            self.listed.push(reason.to_string());
        } else {
            self.more += 1;
        }
    }

    fn into_reasons(mut self) -> Vec<String> {
        self.listed.extend((self.more > 0).then(|| format!("and {} more", self.more)));
        self.listed
    }
}
