//! One launch of a real agent, with a phone that answers its prompts.
//!
//! `ST_TEST_CASES=plan,form` runs only those cases. With `ST_TEST_SCREENS=DIR`, the screen behind
//! each card is saved there.

use std::fs;
use std::path::{Path, PathBuf};

use st_core::listing::{Prompt, State};
use st_core::wire::{Answer, Card, Control, ControlKind, Entry, FailureCode, Request, Size, Value};
use st_testkit::{Agent, Home, Provider, Reply, Terminal, wait_for, wait_until};

use crate::phone::{DONE, Phone, id};

const SIZES: [Size; 2] = [Size { cols: 52, rows: 35 }, Size { cols: 200, rows: 50 }];
/// Gemini CLI draws a tall dialog at three heights in a row, and may be read between two of them.
const MOST_LAYOUTS: usize = 5;

/// Words that start like a choice's digit, have several lines, and wrap in a narrow terminal.
pub const WORDS: [&str; 2] =
    ["1. Do not drop the table, whatever the migration says", "2. Keep 12 months of rows"];

/// A kind of prompt. It starts at the agent's prompt box, and leaves the turn to end by itself.
pub type Case = (&'static str, fn(&mut Bench));

pub struct Bench<'a> {
    pub home: &'a Home,
    pub provider: &'a Provider,
    pub terminal: Terminal<'a>,
    pub phone: Phone,
    pub size: Size,
    case: &'static str,
    /// Goes up with each turn and each card.
    count: usize,
    /// How many requests the provider had when the latest answer was given.
    heard: usize,
    answered: Vec<String>,
}

/// A home in which `agent` and its hooks are installed.
pub fn install(agent: Agent) -> (Home, Provider) {
    let (home, provider) = (crate::home(), Provider::start());
    home.add_agent(agent, &provider);
    home.st(&["hooks", "install", agent.kind.name()]).ok();
    (home, provider)
}

impl<'a> Bench<'a> {
    /// Starts `command` in the narrow terminal, and waits for nothing.
    pub fn start(home: &'a Home, provider: &'a Provider, command: &[&str]) -> Self {
        let (phone, size) = (Phone::pair(home), SIZES[0]);
        let flags = ["--size", &format!("{}x{}", size.cols, size.rows)];
        let terminal = home.terminal_with(&flags, command);
        let answered = Vec::new();
        Self { home, provider, terminal, phone, size, case: "start", count: 0, heard: 0, answered }
    }

    /// Runs each case at each size.
    pub fn run(&mut self, cases: &[Case]) {
        SIZES.into_iter().for_each(|size| self.run_at(size, cases));
    }

    pub fn run_at(&mut self, size: Size, cases: &[Case]) {
        let only = std::env::var("ST_TEST_CASES").ok();
        let is_wanted = |name| only.as_ref().is_none_or(|it| it.split(',').any(|it| it == name));
        self.size = size;
        let resize = Request::Resize { terminal: id(&self.terminal), size };
        assert_eq!(self.phone.ask(resize), DONE);
        for (name, case) in cases.iter().filter(|(name, _)| is_wanted(*name)) {
            eprintln!("{name} at {} columns", size.cols);
            self.case = name;
            case(self);
            self.wait_rest();
        }
    }

    pub fn is_narrow(&self) -> bool {
        self.size == SIZES[0]
    }

    /// A path in the project that no other case or size uses.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.project().join(self.name(name))
    }

    pub fn name(&self, name: &str) -> String {
        format!("{}-{}-{name}", self.case, self.size.cols)
    }

    /// Starts a turn in which the model gives `replies` and then says that it is done.
    #[track_caller]
    pub fn turn(&mut self, replies: impl IntoIterator<Item = Reply>) {
        self.count += 1;
        let message = format!("turn {} of the test", self.count);
        self.provider.on(&message, replies.into_iter().chain([Reply::text("Done.")]));
        self.terminal.submit(&message);
    }

    /// The card for a turn in which the model gives `reply`.
    #[track_caller]
    pub fn ask(&mut self, reply: Reply) -> Card {
        self.turn([reply]);
        self.card()
    }

    /// The next card that offers all of its dialog's choices.
    #[track_caller]
    pub fn card(&mut self) -> Card {
        self.card_where(|card| !card.controls.is_empty() && card.reason.is_none())
    }

    /// The first `wanted` card that has not been answered. A failure shows the screen.
    #[track_caller]
    pub fn card_where(&mut self, wanted: impl Fn(&Card) -> bool) -> Card {
        let card = wait_for("a card", || {
            assert_eq!(self.phone.ask(Request::Ping), DONE);
            let mut cards = self.phone.cards.iter().filter(|it| it.terminal == id(&self.terminal));
            let card = cards.next().map(|it| it.card.clone());
            match card {
                Some(card) if wanted(&card) && !self.answered.contains(&card.id) => Ok(card),
                _ => Err(format!("{card:#?}\n{:#?}\n{}", self.prompts(), self.screen_text())),
            }
        });
        self.count += 1;
        if let Some(directory) = std::env::var_os("ST_TEST_SCREENS") {
            let name = self.name(&format!("{}.txt", self.count));
            fs::write(Path::new(&directory).join(name), self.screen_text()).unwrap();
        }
        card
    }

    fn screen_text(&self) -> String {
        use st_term::protocol::{Event, Request};
        let mut holder = st_term::client::Client::connect(&self.home.dirs(), &id(&self.terminal));
        match holder.as_mut().map(|holder| holder.ask(&Request::Read { history: false })) {
            Ok(Ok(Event::Screen(screen))) => screen.text,
            _ => "(the terminal has gone)".into(),
        }
    }

    fn prompts(&self) -> Vec<Prompt> {
        let listed = self.phone.listing.terminals.iter().filter(|it| it.id == id(&self.terminal));
        listed.filter_map(|it| it.agent.clone()).flat_map(|agent| agent.prompts).collect()
    }

    /// The prompt whose detail the phone shows on `card`.
    #[track_caller]
    pub fn prompt(&mut self, card: &Card) -> Prompt {
        wait_for("the card's prompt", || {
            assert_eq!(self.phone.ask(Request::Ping), DONE);
            let found = self.prompts().into_iter().find(|it| Some(&it.id) == card.prompt.as_ref());
            found.ok_or_else(|| format!("{card:#?}"))
        })
    }

    /// Checks that the card, with its prompt, says each of `texts`, however they are wrapped.
    #[track_caller]
    pub fn assert_says(&mut self, card: &Card, texts: &[&str]) {
        let detail = self.prompt(card).detail;
        let parts = [&detail, &card.question, &card.text].into_iter().flatten();
        let said: String = parts.flat_map(|part| part.split_whitespace()).collect();
        for text in texts {
            let letters: String = text.split_whitespace().collect();
            assert!(said.contains(&letters), "no {text:?} in {detail:?} or {card:#?}");
        }
    }

    /// Taps the button whose label starts with `label`.
    #[track_caller]
    pub fn tap(&mut self, card: &Card, label: &str) {
        self.fill(card, &[], label);
    }

    /// Sets ticks and fields, by the start of their labels, and then taps a button.
    #[track_caller]
    pub fn fill(&mut self, card: &Card, entries: &[(&str, Value)], button: &str) {
        let entry = |(label, value): &(&str, Value)| {
            let control = control(card, |it| it.label.starts_with(label));
            Entry { control, value: value.clone() }
        };
        let is_it = |it: &Control| it.kind == ControlKind::Button && it.label.starts_with(button);
        let entries = entries.iter().map(entry).collect();
        self.answer(card, Answer { control: control(card, is_it), text: None, entries });
    }

    /// Answers in the card's text field.
    #[track_caller]
    pub fn say(&mut self, card: &Card, text: &str) {
        let control = control(card, |it| it.kind == ControlKind::Words);
        self.answer(card, Answer { control, text: Some(text.into()), entries: Vec::new() });
    }

    /// Answers with [`WORDS`], and checks that the model hears each of its lines.
    #[track_caller]
    pub fn say_words(&mut self, card: &Card) {
        self.say(card, &WORDS.join("\n"));
        self.wait_heard(&WORDS);
    }

    /// Answers with words whose end would take Enter for a new line, or to complete a file's name.
    #[track_caller]
    pub fn say_awkward_words(&mut self, ask: impl Fn() -> Reply) {
        self.home.write("project/notes.txt", "");
        for words in [r"Look in C:\temp\", "Read @note"] {
            let card = self.ask(ask());
            self.say(&card, words);
            self.wait_heard(&[&words.replace('\\', r"\\")]);
            self.wait_rest();
        }
    }

    #[track_caller]
    fn answer(&mut self, card: &Card, answer: Answer) {
        self.heard = self.provider.requests().len();
        self.answered.push(card.id.clone());
        let tap = |card: &Card| Request::AnswerCard {
            card: card.id.clone(),
            answer: answer.clone(),
            stamp: None,
        };
        let mut outcome = self.phone.ask(tap(card));
        // Each layout is a new card, and a person taps the one that replaces theirs.
        for _ in 1..MOST_LAYOUTS {
            if outcome != Err(FailureCode::Stale) {
                break;
            }
            let again = self.card_where(|it| it.controls == card.controls);
            assert_eq!((&again.prompt, &again.question), (&card.prompt, &card.question));
            self.answered.push(again.id.clone());
            outcome = self.phone.ask(tap(&again));
        }
        assert_eq!(outcome, DONE, "{}\n{}", self.phone.last_failure, self.screen_text());
    }

    /// Waits for a request that has each of `texts` more often than any before the latest answer.
    #[track_caller]
    pub fn wait_heard(&self, texts: &[&str]) {
        wait_for(&format!("the model to hear {texts:?}"), || {
            let requests = self.provider.requests();
            let (before, after) = requests.split_at(self.heard);
            let most = |requests: &[st_testkit::Request], text: &str| {
                let times = |it: &st_testkit::Request| it.body.to_string().matches(text).count();
                requests.iter().rev().take(4).map(times).max().unwrap_or(0)
            };
            let is_heard = texts.iter().all(|text| most(after, text) > most(before, text));
            is_heard.then_some(()).ok_or_else(|| self.screen_text())
        });
    }

    /// Waits until the file that [`Self::path`] names is there.
    #[track_caller]
    pub fn wait_file(&self, name: &str) {
        wait_until(&format!("the file {}", self.name(name)), || self.path(name).exists());
    }

    /// Waits until the turn is over.
    #[track_caller]
    pub fn wait_rest(&self) {
        let rests = |state| matches!(state, State::Idle | State::Done);
        self.terminal.wait_agent("the turn to end", |agent| rests(agent.state));
    }
}

#[track_caller]
fn control(card: &Card, wanted: impl Fn(&Control) -> bool) -> u32 {
    let index = card.controls.iter().position(wanted);
    index.unwrap_or_else(|| panic!("no such control in {card:#?}")) as u32
}
