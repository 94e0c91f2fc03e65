//! `st usage`: every account's requests, added up by day, agent, model, project or session.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use st_core::agent::AgentKind;
use st_core::time::Timestamp;
use st_core::usage::{Grouping, UsageReport, UsageRow};
use st_gate::prices::Prices;
use st_os::dirs::Dirs;

use crate::accounts::{Account, Contained};
use crate::files::Transcript;
use crate::scan::{Scan, UNKNOWN};
use crate::status_line::Status;
use crate::subscriptions::Subscriptions;
use crate::tally::{self, Tally};
use crate::{cache, once, reading};

const MAX_THREADS: usize = 8;
/// Reading less than this again is quicker than writing the cache.
const WORTH_CACHING: u64 = 4 << 20;
/// Opening a transcript takes about as long as reading this much of one.
const OPENING: u64 = 64 << 10;

pub struct Query {
    pub by: Grouping,
    /// Both days are included.
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub zone: TimeZone,
}

struct Entry<'a> {
    account: &'a Account,
    run: Option<&'a Contained>,
    transcript: Transcript,
    scan: Scan,
}

#[derive(Default)]
struct Row {
    tally: Tally,
    agents: BTreeSet<AgentKind>,
    project: Option<String>,
    last: u32,
}

pub fn report(
    dirs: &Dirs,
    accounts: &[Account],
    runs: &[Contained],
    query: &Query,
) -> Result<UsageReport> {
    let prices = Prices::load(dirs)?;
    let mut total = Tally::default();
    let mut entries = read_all(dirs, accounts, runs, &mut total);
    for of_agent in entries.chunk_by_mut(|one, other| one.account.agent == other.account.agent) {
        once::drop_repeats(&mut Vec::from_iter(of_agent.iter_mut().map(|entry| &mut entry.scan)));
    }
    let rows = add_up(&entries, query, &prices, &mut total);
    rows.values().for_each(|row| total.absorb(&row.tally));
    let mut rows = Vec::from_iter(rows.into_iter().map(|(key, row)| UsageRow {
        key,
        sum: row.tally.sum(),
        agents: row.agents.into_iter().collect(),
        project: row.project.filter(|_| query.by == Grouping::Session),
        last: (row.last > 0).then(|| Timestamp(i64::from(row.last) * 1000)),
    }));
    if query.by != Grouping::Day {
        rows.sort_by(|one, other| {
            let by_tokens = other.sum.usage.total().cmp(&one.sum.usage.total());
            other.sum.priced_usd.total_cmp(&one.sum.priced_usd).then(by_tokens)
        });
    }
    let offset = || format!("UTC{}", query.zone.to_offset(jiff::Timestamp::now()));
    Ok(UsageReport {
        by: query.by,
        time_zone: query.zone.iana_name().map_or_else(offset, Into::into),
        rows,
        total: total.sum(),
        subscriptions: subscriptions(dirs, &entries).current(st_os::clock::wall()).list().into(),
        authoritative: false,
    })
}

/// In order of agent and account.
fn read_all<'a>(
    dirs: &Dirs,
    accounts: &'a [Account],
    runs: &'a [Contained],
    total: &mut Tally,
) -> Vec<Entry<'a>> {
    let (mut cached, mut entries) = (cache::load(dirs), Vec::new());
    let own = accounts.iter().map(|it| (it, None, reading::find(it.agent, &it.directory, None)));
    let contained = runs.iter().map(|run| (&run.account, Some(run), reading::find_in_run(run)));
    for (account, run, found) in own.chain(contained) {
        found.problems.into_iter().for_each(|problem| total.doubt(problem));
        entries.extend(found.transcripts.into_iter().map(|transcript| {
            let scan = cached.remove(&transcript.id()).unwrap_or_default();
            Entry { account, run, transcript, scan }
        }));
    }
    entries.sort_by_cached_key(|it| (it.account, it.transcript.id()));

    let mut stale =
        Vec::from_iter(entries.iter_mut().filter(|it| !it.scan.is_current(&it.transcript)));
    // Taken from the end, so that no thread is left alone with a large one.
    stale.sort_by_key(|entry| entry.transcript.stamp.size);
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = threads.min(MAX_THREADS).min(stale.len());
    let (stale, work) = (Mutex::new(stale), AtomicU64::new(0));
    let next = || stale.lock().unwrap_or_else(PoisonError::into_inner).pop();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some(entry) = next() {
                    let read = entry.scan.update(entry.account.agent, &entry.transcript, entry.run);
                    work.fetch_add(read + OPENING, Ordering::Relaxed);
                }
            });
        }
    });
    if work.into_inner() >= WORTH_CACHING || !cached.is_empty() {
        cache::save(dirs, entries.iter().map(|entry| (entry.transcript.id(), &entry.scan)));
    }
    entries
}

fn add_up(
    entries: &[Entry],
    query: &Query,
    prices: &Prices,
    total: &mut Tally,
) -> BTreeMap<String, Row> {
    let mut rows = BTreeMap::<String, Row>::new();
    let mut known_prices = HashMap::new();
    let mut days = Days { zone: &query.zone, seconds: 0..0, date: None };
    let has_bounds = query.since.or(query.until).is_some();
    let is_wanted = |date: Option<Date>| match date {
        Some(date) => {
            query.since.is_none_or(|it| it <= date) && query.until.is_none_or(|it| date <= it)
        }
        None => !has_bounds,
    };
    let mut undated = 0;
    for Entry { account, transcript, scan, .. } in entries {
        let facts = &scan.facts;
        let key = |date: Option<Date>, model: &str| match query.by {
            Grouping::Day => date.map_or(UNKNOWN.into(), |date| date.to_string()),
            Grouping::Agent => account.agent.name().into(),
            Grouping::Model => model.into(),
            Grouping::Project => facts.project.clone().unwrap_or(UNKNOWN.into()),
            Grouping::Session => facts.session.clone().unwrap_or(UNKNOWN.into()),
        };
        let mut rest = &scan.requests[..];
        // A run of requests of one day and one model finds its row and its price once.
        while let Some(first) = rest.first() {
            let (date, model) = (days.of(first.second), scan.model_name(first.model));
            let alike = rest
                .iter()
                .take_while(|it| it.model == first.model && days.seconds.contains(&it.second));
            let run;
            (run, rest) = rest.split_at(alike.count().max(1));
            undated += if date.is_none() { run.len() as u64 } else { 0 };
            if is_wanted(date) {
                let price = *known_prices.entry(model).or_insert_with(|| prices.get(model));
                let row = rows.entry(key(date, model)).or_default();
                row.agents.insert(account.agent);
                if row.project.is_none() || !facts.is_subagent && facts.project.is_some() {
                    row.project.clone_from(&facts.project);
                }
                for request in run {
                    row.tally.add(account.agent, request, model, price);
                    row.last = row.last.max(request.second);
                }
            }
        }
        for (second, problem) in tally::problems(scan, || transcript.id()) {
            let date = days.of(second);
            if is_wanted(date) {
                let row = rows.entry(key(date, scan.model_name(scan.last_model()))).or_default();
                row.agents.insert(account.agent);
                row.tally.doubt(problem);
            }
        }
    }
    if has_bounds && undated > 0 {
        total.doubt(format!("{} with no time, left out", tally::plural(undated, "request")));
    }
    rows
}

/// Dates in a time zone, with the latest one kept.
struct Days<'a> {
    zone: &'a TimeZone,
    seconds: Range<u32>,
    date: Option<Date>,
}

impl Days<'_> {
    fn of(&mut self, second: u32) -> Option<Date> {
        if !self.seconds.contains(&second) {
            let time = jiff::Timestamp::from_second(second.into()).ok().filter(|_| second > 0);
            self.date = time.map(|time| self.zone.to_datetime(time).date());
            let start = |date: Date| {
                u32::try_from(self.zone.to_timestamp(date.at(0, 0, 0, 0)).ok()?.as_second()).ok()
            };
            let seconds =
                self.date.and_then(|date| Some(start(date)?..start(date.tomorrow().ok()?)?));
            self.seconds = seconds.unwrap_or(second..second.saturating_add(1));
        }
        self.date
    }
}

fn subscriptions(dirs: &Dirs, entries: &[Entry]) -> Subscriptions {
    let statuses = Status::all(dirs);
    let told: HashMap<_, _> =
        statuses.iter().filter_map(|it| Some((&it.session_id, it.reading()?))).collect();
    let mut all = Subscriptions::default();
    let by_account = entries.chunk_by(|one, other| one.account == other.account);
    // A run's quota is its gate's to tell.
    for of_account in by_account.filter(|it| it[0].run.is_none()) {
        let readings = of_account.iter().map(|entry| &entry.scan.facts).flat_map(|facts| {
            facts.readings.iter().chain(facts.session.as_ref().and_then(|id| told.get(id)))
        });
        all.absorb(&Subscriptions::of(of_account[0].account, readings));
    }
    all
}
