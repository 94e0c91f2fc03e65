//! What one transcript holds, as far as it has been read: numbers and names, and nothing that was said.

use serde::{Deserialize, Serialize};
use st_core::run::Usage;
use st_core::text::{one_line, prefix};
use st_core::time::Timestamp;
use st_core::usage::UsageWindow;

use crate::json::Json;

/// A transcript's further models count as one that is unknown.
const MAX_MODELS: usize = 255;
/// A longer name or path is cut.
const MAX_NAME: usize = 1024;
/// A transcript's further limits are left out.
const MAX_READINGS: usize = 8;
pub const UNKNOWN: &str = "unknown";

#[derive(Clone, Default)]
pub struct Scan {
    pub facts: Facts,
    pub requests: Vec<Request>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    /// For a subagent, its parent's.
    pub session: Option<String>,
    pub is_subagent: bool,
    /// The directory that it began in.
    pub project: Option<String>,
    pub models: Vec<String>,
    pub context: Option<Context>,
    /// The latest for each limit.
    pub readings: Vec<Reading>,
    pub damage: Option<Damage>,
    /// Why it was not read to its end.
    pub failure: Option<String>,
    pub progress: Progress,
    pub earlier: Earlier,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Context {
    pub tokens: u64,
    pub window: Option<u64>,
    pub model: u8,
}

/// What an agent said of its subscription at one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub name: Option<String>,
    pub at: Timestamp,
    pub windows: Vec<UsageWindow>,
}

/// Records that could not be read, and where the first is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Damage {
    pub count: u64,
    pub line: u64,
    /// That of the request before it.
    pub second: u32,
}

/// Differs once a transcript has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified_us: i64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Progress {
    pub stamp: Option<Stamp>,
    pub offset: u64,
    pub lines: u64,
    /// Of the bytes at the start and just before `offset`, to tell a longer file from another one.
    pub fingerprint: u64,
    /// Half a record follows `offset`.
    pub is_torn: bool,
}

/// What earlier records said that later ones need.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Earlier {
    pub model: Option<u8>,
    /// In a fork, what is no later than this was copied from its parent.
    pub forked_ms: Option<i64>,
    /// The key of the thread, and of the first in its line of forks.
    pub thread: Option<u64>,
    pub lineage: u64,
    /// Requests have records of their own, so the running totals are not counted.
    pub has_records: bool,
    pub totals: [u64; 4],
}

/// One request to a model.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Request {
    /// The same in every copy.
    pub key: u64,
    /// Since 1970, or 0 when that is not known.
    pub second: u32,
    /// In the order of `Usage`.
    pub counters: [u32; 4],
    /// The cache writes that are kept for an hour.
    pub hour_writes: u32,
    /// A place in `Facts::models`.
    pub model: u8,
    pub figures: Figures,
    pub origin: Origin,
    pub surcharge_percent: u8,
}

/// How much its counters say, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figures {
    /// A compaction, whose request the agent does not write down.
    Unrecorded,
    Missing,
    /// Its copies disagree.
    Conflicting,
    Partial,
    #[default]
    Whole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Made in this session, and like no other request there or elsewhere, whatever its key.
    Distinct,
    /// Made in this session, as far as its record shows.
    #[default]
    Own,
    /// Inherited from the session that this one is a fork of.
    Copied,
}

/// FNV-1a, since keys are stored and so must be the same in every build.
pub fn key(parts: &[&[u8]]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.iter().chain(&[0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// A name from a transcript, made safe to keep and to show.
pub fn name(text: Json) -> Option<String> {
    text.text().map(|text| one_line(prefix(&text, MAX_NAME)))
}

impl Request {
    /// `counters` are in the order of `Usage`, and one that is missing makes the request partial.
    pub fn new(key: u64, time_ms: Option<i64>, model: u8, counters: [Option<u64>; 4]) -> Self {
        let counters = counters.map(|count| u32::try_from(count?).ok());
        let figures = match counters.map(|count| count.unwrap_or(0)) {
            [0, 0, 0, 0] => Figures::Missing,
            _ if counters.contains(&None) => Figures::Partial,
            _ => Figures::Whole,
        };
        let second = time_ms.and_then(|ms| (ms / 1000).try_into().ok()).unwrap_or(0);
        let counters = counters.map(|count| count.unwrap_or(0));
        Self { key, second, counters, model, figures, ..Self::default() }
    }

    pub fn unrecorded(key: u64, time_ms: Option<i64>, model: u8) -> Self {
        Self { figures: Figures::Unrecorded, ..Self::new(key, time_ms, model, [None; 4]) }
    }

    pub fn copied_if(self, is_copied: bool) -> Self {
        if is_copied { Self { origin: Origin::Copied, ..self } } else { self }
    }

    pub fn usage(&self) -> Usage {
        let [input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens] =
            self.counters.map(u64::from);
        Usage { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens }
    }

    /// Takes in another record of the same request. Only its output may have grown in between.
    pub fn absorb(&mut self, other: &Self) {
        let prompt = |it: &Self| [it.counters[0], it.counters[2], it.counters[3]];
        let (mine, theirs) = (prompt(self), prompt(other));
        let conflict = mine != theirs && mine != [0; 3] && theirs != [0; 3]
            || [self.figures, other.figures].contains(&Figures::Conflicting);
        let rank = |it: &Self| (it.usage().total(), it.figures);
        if rank(other) > rank(self) {
            (self.counters, self.hour_writes) = (other.counters, other.hour_writes);
            (self.figures, self.surcharge_percent) = (other.figures, other.surcharge_percent);
        }
        if conflict {
            self.figures = Figures::Conflicting;
        }
    }
}

impl Scan {
    pub fn add(&mut self, request: Request) {
        match self.requests.last_mut() {
            Some(last) if last.key == request.key && request.origin != Origin::Distinct => {
                last.absorb(&request)
            }
            _ => self.requests.push(request),
        }
    }

    /// As `add`, for a request that held the whole conversation.
    pub fn add_turn(&mut self, request: Request, window: Option<u64>) {
        if request.figures != Figures::Missing {
            let (tokens, model) = (request.usage().total(), request.model);
            self.facts.context = Some(Context { tokens, window, model });
        }
        self.add(request);
    }

    pub fn model_name(&self, model: u8) -> &str {
        self.facts.models.get(usize::from(model)).map_or(UNKNOWN, String::as_str)
    }

    /// The model that was named last.
    pub fn last_model(&self) -> u8 {
        self.facts.earlier.model.unwrap_or(u8::MAX)
    }

    /// The place of the model that `named` names, or else of the one that was named last.
    pub fn model(&mut self, named: Json) -> u8 {
        if self.model_name(self.last_model()).as_bytes() != named.raw()
            && let Some(name) = name(named)
        {
            self.name_model(name);
        }
        self.last_model()
    }

    pub fn name_model(&mut self, name: String) -> u8 {
        let models = &mut self.facts.models;
        let place = models.iter().position(|known| *known == name).unwrap_or(models.len());
        if place == models.len() && place < MAX_MODELS {
            models.push(name);
        }
        *self.facts.earlier.model.insert(place as u8)
    }

    /// The first directory that is named is the project.
    pub fn began_in(&mut self, directory: Json) {
        if self.facts.project.is_none() {
            self.facts.project = name(directory);
        }
    }

    pub fn is_before_fork(&self, time_ms: Option<i64>) -> bool {
        time_ms.zip(self.facts.earlier.forked_ms).is_some_and(|(time, forked)| time <= forked)
    }

    pub fn take_reading(&mut self, mut reading: Reading) {
        let readings = &mut self.facts.readings;
        reading.windows.sort_by_key(|window| window.minutes);
        if !reading.windows.is_empty() {
            readings.retain(|earlier| earlier.name != reading.name);
            readings.extend((readings.len() < MAX_READINGS).then_some(reading));
        }
    }

    pub fn damaged(&mut self, line: u64) {
        let second = self.requests.last().map_or(0, |request| request.second);
        self.facts.damage.get_or_insert(Damage { count: 0, line, second }).count += 1;
    }
}

/// `None` without a share and a time at which it resets, which is in seconds since 1970.
pub fn window(
    minutes: Option<u64>,
    percent: Option<f64>,
    resets: Option<f64>,
) -> Option<UsageWindow> {
    let resets = jiff::Timestamp::from_second(resets? as i64).ok()?;
    Some(UsageWindow {
        minutes: minutes.and_then(|minutes| minutes.try_into().ok()).filter(|it| *it > 0),
        percent: percent?.clamp(0.0, 100.0),
        resets: Timestamp(resets.as_millisecond()),
    })
}
