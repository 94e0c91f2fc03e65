//! A seeded working day through a real gate, up to its first refusal. `ST_DAY_SEEDS` runs more.

mod provider;

use std::sync::{Arc, Mutex};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;
use st_core::run::Limits;
use st_gate::Route;

use self::provider::{Api, Books, Fate, Truth};
use crate::rig::{LoopbackRig, request};

const LIMIT: f64 = 20.0;
const COMPACTS_AT: u64 = 200_000;
/// The system prompt and the tools.
const OPENING: u64 = 18_000;
/// Source code, at 3.6 bytes a token.
const LINE: (&str, u64) =
    ("    let total = rows.iter().map(|row| row.cost).sum::<u64>(); // in all\\n", 20);

struct Day {
    api: Api,
    model: &'static str,
    rig: LoopbackRig,
    books: Arc<Books>,
    /// What the provider had billed at the first refusal.
    refused_at: Mutex<Option<f64>>,
    /// Every reply is as long as it may be.
    is_wordy: bool,
}

struct Conversation<'a> {
    day: &'a Day,
    random: TestRng,
    items: Vec<String>,
    tokens: u64,
    cached: u64,
}

fn seeded(seed: u64) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}

impl<'a> Conversation<'a> {
    fn new(day: &'a Day, seed: u64) -> Self {
        let mut conversation =
            Self { day, random: seeded(seed), items: Vec::new(), tokens: 0, cached: 0 };
        conversation.add(OPENING);
        conversation
    }

    fn add(&mut self, tokens: u64) {
        let text =
            format!("{}{}", self.random.random::<u32>(), LINE.0.repeat((tokens / LINE.1) as usize));
        self.items.push(match self.day.api {
            Api::Gemini => format!(r#"{{"role":"user","parts":[{{"text":"{text}"}}]}}"#),
            _ => format!(r#"{{"role":"user","content":"{text}"}}"#),
        });
        self.tokens += tokens;
    }

    /// Twelve pages, which count as more tokens than they have bytes.
    fn add_pdf(&mut self) {
        let (data, kind) = ("JVBE".repeat(5000), "application/pdf");
        let url = format!("data:{kind};base64,{data}");
        let part = match self.day.api {
            Api::Anthropic => {
                json!({"type": "document", "source": {"type": "base64", "media_type": kind, "data": data}})
            }
            Api::Responses => json!({"type": "input_file", "file_data": url}),
            Api::Chat => json!({"type": "file", "file": {"file_data": url}}),
            Api::Gemini => json!({"inlineData": {"mimeType": kind, "data": data}}),
        };
        let list = if self.day.api == Api::Gemini { "parts" } else { "content" };
        self.items.push(json!({"role": "user", list: [part]}).to_string());
        self.tokens += 30_000;
    }

    /// One request, with its retries. `None` once the gate has refused one.
    fn ask(&mut self, output: u64) -> Option<()> {
        let Day { api, model, rig, books, refused_at, is_wordy } = self.day;
        let (path, body) = api.request(model, &self.items.join(","));
        loop {
            let fate = match self.random.random_range(0..100) {
                0..4 => Fate::Interrupted,
                4 => Fate::Overloaded,
                5 => Fate::OverloadedInStream,
                _ => Fate::Whole,
            };
            // After a pause, the provider's cache has gone.
            let cached = if self.random.random_ratio(1, 25) { 0 } else { self.cached };
            let output = if *is_wordy { u64::MAX } else { output };
            let truth = json!(Truth { prompt: self.tokens, cached, output, fate });
            let mut pending = request(
                "POST",
                &format!("{}{path}", rig.base),
                &format!("x-truth: {truth}\r\n"),
                body.as_bytes(),
            );
            pending.read_until("}");
            if fate == Fate::Interrupted && pending.status() == 200 {
                drop(pending);
                books.note_hang_up();
            } else if let answer = pending.answer()
                && matches!(answer.status, 400 | 402)
            {
                assert!(answer.text.contains("st limit b1 --max-usd"), "{answer:?}");
                refused_at.lock().unwrap().get_or_insert(books.spent());
                return None;
            }
            if matches!(fate, Fate::Whole | Fate::Interrupted) {
                self.cached = self.tokens;
                return Some(());
            }
        }
    }

    /// A reply, and the result of the tool that it called. Both are mostly short.
    fn step(&mut self) -> Option<()> {
        let mut size = |usual, rare| {
            let most = if self.random.random_ratio(1, 8) { rare } else { usual };
            self.random.random_range(60..most)
        };
        let (reply, result) = (size(1200, 8000), size(3000, 20_000));
        self.ask(reply)?;
        self.add(reply);
        self.add(result);
        Some(())
    }
}

impl Day {
    /// Gives the number of compactions.
    fn work(&self, seed: u64) -> u32 {
        let (mut main, mut compactions) = (Conversation::new(self, seed), 0);
        let mut pdf_at = Some(main.random.random_range(0.0..0.8) * LIMIT);
        while self.refused_at.lock().unwrap().is_none() && main.step().is_some() {
            if pdf_at.take_if(|at| *at < self.books.spent()).is_some() {
                main.add_pdf();
            }
            if main.random.random_ratio(1, 40) {
                std::thread::scope(|scope| {
                    for _ in 0..4 {
                        let mut child = Conversation::new(self, main.random.random());
                        scope.spawn(move || (0..5).try_for_each(|_| child.step()));
                    }
                });
            }
            if main.tokens > COMPACTS_AT {
                let trigger = r#"{"type":"compaction_trigger"}"#;
                main.items.extend((self.api == Api::Responses).then(|| trigger.into()));
                main.ask(7000);
                main.items.truncate(1);
                (main.tokens, main.cached, compactions) = (OPENING, OPENING, compactions + 1);
                main.add(7000);
            }
        }
        compactions
    }
}

fn days(api: Api, model: &'static str, usual_seeds: u64) {
    let seeds = std::env::var("ST_DAY_SEEDS").map_or(usual_seeds, |seeds| seeds.parse().unwrap());
    let ordinary = (1..=seeds).map(|seed| (seed, false));
    for (seed, is_wordy) in ordinary.chain((1..=4 * seeds).map(|seed| (seed, true))) {
        let (url, books) = provider::start(api, model);
        let rig =
            LoopbackRig::new(Route::To(url), Limits { max_usd: Some(LIMIT), ..Limits::default() });
        let day = Day { api, model, rig, books, refused_at: Mutex::default(), is_wordy };
        let compactions = day.work(seed);
        let (budget, ledger) = (day.rig.budget(), day.rig.ledger());
        let (spent, early) = (day.books.spent(), day.refused_at.lock().unwrap().unwrap());
        println!(
            "{model}, seed {seed}, wordy {is_wordy}: {:.1}% spent at the first refusal, {} requests, {compactions} compactions",
            early / LIMIT * 100.0,
            budget.forwarded
        );
        let counted = budget.settled.usd.unwrap() + budget.reserved.usd.unwrap();
        assert!(spent <= counted + 1e-6 && counted <= LIMIT, "seed {seed}: {spent} of {counted}");
        let [warned, refused] =
            ["warned", "refused"].map(|kind| ledger.find(&format!(r#""kind":"{kind}""#)).unwrap());
        assert!(warned < refused, "seed {seed}");
        assert!(is_wordy || (early >= 0.85 * LIMIT && compactions > 0), "seed {seed}: {early}");
    }
}

#[test]
fn a_day_on_opus_spends_most_of_its_budget_and_never_more() {
    days(Api::Anthropic, "claude-opus-5-6", 2);
}

#[test]
fn a_day_on_sonnet_does_too() {
    days(Api::Anthropic, "claude-sonnet-5-6", 1);
}

#[test]
fn a_day_on_the_responses_api_does_too() {
    days(Api::Responses, "gpt-6.3-astra", 2);
}

#[test]
fn a_day_on_chat_completions_does_too() {
    days(Api::Chat, "kimi-k3", 1);
}

#[test]
fn a_day_on_gemini_does_too() {
    days(Api::Gemini, "gemini-3.1-pro-preview", 1);
}
