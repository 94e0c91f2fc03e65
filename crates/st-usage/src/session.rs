//! Following one conversation and its subagents while it goes on.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use st_core::agent::AgentKind;
use st_core::usage::{AgentUsage, ContextUse, UsageSource};
use st_gate::prices::Prices;
use st_os::dirs::Dirs;

use crate::accounts::Account;
use crate::files::Transcript;
use crate::scan::{Origin, Scan, Stamp, UNKNOWN, key};
use crate::status_line::Status;
use crate::subscriptions::Subscriptions;
use crate::tally::{self, Tally};
use crate::{once, reading};

/// A transcript names its session within this many bytes of its start.
const HEAD: u64 = 2048;

pub struct Session {
    account: Account,
    id: String,
    scans: BTreeMap<String, (Transcript, Scan)>,
    /// The keys of transcripts that have been found to be another session's.
    others: HashSet<u64>,
    /// Some of its transcripts could not be looked for.
    has_problems: bool,
    status: Option<Status>,
}

impl Session {
    pub fn new(account: Account, id: String) -> Self {
        let (scans, others) = Default::default();
        Self { account, id, scans, others, has_problems: false, status: None }
    }

    /// Reads what has been written since the last call. With `searches`, it looks for further
    /// transcripts too, which takes longer.
    pub fn update(&mut self, dirs: &Dirs, searches: bool) {
        let agent = self.account.agent;
        if searches || self.scans.is_empty() || agent == AgentKind::Opencode {
            self.search();
        }
        for (transcript, scan) in self.scans.values_mut() {
            if let (None, Ok(metadata)) = (&transcript.row, transcript.path.metadata()) {
                transcript.stamp = (&metadata).into();
            }
            if !scan.is_current(transcript) {
                scan.update(agent, transcript, None);
            }
        }
        // A fork names its parent at its start too.
        let is_others = |scan: &Scan| scan.facts.session.as_ref().is_some_and(|id| *id != self.id);
        for (id, _) in self.scans.extract_if(.., |_, (_, scan)| is_others(scan)) {
            self.others.insert(key(&[id.as_bytes()]));
        }
        self.status = Status::of(dirs, &self.id).filter(|_| agent == AgentKind::Claude);
    }

    /// As `update`, for a session whose one transcript someone else has opened.
    pub fn update_from(&mut self, file: &File) {
        let Ok(stamp) = file.metadata().map(|it| Stamp::from(&it)) else { return };
        let transcript = Transcript::at(Path::new(""), stamp);
        let (_, scan) = self
            .scans
            .entry(String::new())
            .or_insert_with(|| (transcript.clone(), Scan::default()));
        if !scan.is_current(&transcript) {
            scan.update_from(self.account.agent, &transcript, file);
        }
    }

    fn search(&mut self) {
        if !st_transcript::is_session_id(&self.id) {
            return;
        }
        let found = reading::find(self.account.agent, &self.account.directory, Some(&self.id));
        self.has_problems = !found.problems.is_empty();
        let mut known = std::mem::take(&mut self.scans);
        for transcript in found.transcripts {
            let id = transcript.id();
            let scan = known.remove(&id).map(|(_, scan)| scan);
            if scan.is_some() || transcript.session.is_some() || self.is_named_in(&transcript) {
                self.scans.insert(id, (transcript, scan.unwrap_or_default()));
            }
        }
    }

    fn is_named_in(&mut self, transcript: &Transcript) -> bool {
        let key = key(&[transcript.id().as_bytes()]);
        if self.others.contains(&key) {
            return false;
        }
        let mut head = transcript.path.as_os_str().as_encoded_bytes().to_vec();
        let read = File::open(&transcript.path).and_then(|it| it.take(HEAD).read_to_end(&mut head));
        let is_named = memchr::memmem::find(&head, self.id.as_bytes()).is_some();
        if !is_named && read.is_ok_and(|read| read as u64 == HEAD || head.contains(&b'\n')) {
            self.others.insert(key);
        }
        is_named
    }

    /// Without what a fork inherited, and without `limit`. `None` while there is no transcript.
    pub fn usage(&self, prices: &Prices) -> Option<AgentUsage> {
        let own = self.scans.values().map(|(_, scan)| scan).filter(|scan| !scan.facts.is_subagent);
        let main = own.max_by_key(|scan| scan.facts.progress.stamp.map(|it| it.modified_us))?;
        let mut scans = Vec::from_iter(self.scans.values().map(|(_, scan)| scan.clone()));
        once::drop_repeats(&mut Vec::from_iter(&mut scans));
        let mut tally = Tally::default();
        for scan in &mut scans {
            for run in scan.requests.chunk_by(|one, other| one.model == other.model) {
                let model = scan.model_name(run[0].model);
                let price = prices.get(model);
                for request in run.iter().filter(|request| request.origin != Origin::Copied) {
                    tally.add(self.account.agent, request, model, price);
                }
            }
            // The agent is still writing that record.
            scan.facts.progress.is_torn = false;
            tally::problems(scan, String::new).into_iter().for_each(|(_, it)| tally.doubt(it));
        }
        let sum = tally.sum();
        let model = main.model_name(main.facts.context.map_or(main.last_model(), |it| it.model));
        let context = main.facts.context.map(|context| {
            let second = main.requests.last().map_or(0, |request| request.second);
            let told = self.status.as_ref().and_then(|it| it.window_for(model, second));
            ContextUse { tokens: context.tokens, window: context.window.or(told) }
        });
        Some(AgentUsage {
            usd: sum.usd,
            priced_usd: sum.priced_usd,
            tokens: sum.usage.total(),
            complete: sum.unknown.is_empty() && !self.has_problems,
            source: UsageSource::Transcripts,
            model: (model != UNKNOWN).then(|| model.into()),
            context,
            limit: None,
        })
    }

    /// What it has heard of its account's subscription.
    pub fn subscriptions(&self) -> Subscriptions {
        let told = self.status.as_ref().and_then(Status::reading);
        let written = self.scans.values().flat_map(|(_, scan)| &scan.facts.readings);
        Subscriptions::of(&self.account, written.chain(&told))
    }
}
