//! All that the dashboard knows, and taking in news.

use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::layout::Rect;
use st_core::listing::State;
use st_core::wire::{Card, Entry};
use st_daemon::config::{Config, command};
use st_link::machines::Machines;
use st_os::dirs::Dirs;
use st_os::mailbox::Mailbox;

use super::fleet::{self, Mail, Source};
use super::form::{Field, Form};
use super::preview::{Content, Preview, Tab};
use super::rows::{self, Row};
use crate::remote::runtime;

/// How long a message stays that is no failure. It hides the keys, and is soon about the past.
const MESSAGE_TIME: Duration = Duration::from_secs(5);

/// Why the dashboard gives the window up.
pub enum Leave {
    Quit,
    Suspend,
    Signalled,
    Attach(Box<Row>),
}

/// What a click there means.
#[derive(Clone, Copy)]
pub enum Spot {
    List,
    Row(usize),
    Tab(Tab),
    Choice(u32),
}

/// The card that is on the screen, and what has been filled in on it.
pub struct Facing {
    pub card: String,
    pub since: Instant,
    pub entries: Vec<Entry>,
}

/// The outcome of the last key.
pub struct Message {
    pub text: String,
    pub is_failure: bool,
    /// `None` if it stays until the next key.
    pub until: Option<Instant>,
}

pub struct Desk {
    pub mailbox: Mailbox<Mail>,
    /// This machine comes first.
    pub sources: Vec<Source>,
    /// Those that pass the filter.
    pub rows: Vec<Row>,
    /// How many agents are in each of `State::ALL`, whatever the filter.
    pub counts: [usize; State::ALL.len()],
    pub selected: usize,
    /// Until a key is pressed, the selection goes to whoever has waited longest.
    pub follows: bool,
    /// A terminal that was started from here, and is selected once it is listed.
    pub to_select: Option<String>,
    pub first_shown: usize,
    pub filter: Field,
    pub is_filtering: bool,
    /// The tab for a row with no prompt, and whether a prompt comes before it.
    pub tab: Tab,
    pub prefers_prompt: bool,
    pub preview: Preview,
    pub facing: Option<Facing>,
    pub form: Option<Form>,
    /// How far the help is scrolled, while it is shown.
    pub help: Option<usize>,
    /// The preview whose diff is to be merged, once it has come.
    pub to_merge: Option<u32>,
    pub message: Option<Message>,
    /// When a key last tried to answer.
    pub chosen_at: Option<Instant>,
    /// When the latest key came of a text that has no field to go into.
    pub stray_at: Option<Instant>,
    pub spots: Vec<(Rect, Spot)>,
    /// The preview's height when it was last drawn.
    pub page: usize,
    pub last_action: u32,
    pub detach_key: u8,
    pub usual_command: String,
    has_agent_above: bool,
}

impl Desk {
    pub fn start(dirs: &Dirs, config: &Config, detach_key: u8) -> Result<Self> {
        let (mailbox, mut sources) = (Mailbox::new()?, Vec::new());
        for machine in [None].into_iter().chain(Machines::all(dirs)?.into_iter().map(Some)) {
            runtime().spawn(fleet::follow(
                dirs.clone(),
                sources.len(),
                machine.clone(),
                mailbox.clone(),
            ));
            sources.push(Source::of(machine));
        }
        Ok(Self {
            mailbox,
            sources,
            rows: Vec::new(),
            counts: Default::default(),
            selected: 0,
            follows: true,
            to_select: None,
            first_shown: 0,
            filter: Field::default(),
            is_filtering: false,
            tab: Tab::Screen,
            prefers_prompt: true,
            preview: Preview::default(),
            facing: None,
            form: None,
            help: None,
            to_merge: None,
            message: None,
            chosen_at: None,
            stray_at: None,
            spots: Vec::new(),
            page: 0,
            last_action: 0,
            detach_key,
            usual_command: command::join(&config.new_command)?,
            has_agent_above: crate::target::is_under_agent(),
        })
    }

    /// This machine's daemon lets such a program only look.
    pub fn is_under_agent(&self) -> bool {
        self.has_agent_above
            || self.sources[0].session().is_some_and(|it| it.welcome().device.read_only)
    }

    pub fn row(&self) -> Option<&Row> {
        self.rows.get(self.selected)
    }

    pub fn has_prompt(&self) -> bool {
        self.row().is_some_and(|row| {
            row.state.is_some() && row.agent().is_some_and(|agent| !agent.prompts.is_empty())
        })
    }

    pub fn shown_tab(&self) -> Tab {
        match self.tab {
            _ if self.prefers_prompt && self.has_prompt() => Tab::Prompt,
            Tab::Screen
                if self.row().is_some_and(|it| it.agent().is_some() && it.terminal().is_none()) =>
            {
                Tab::Conversation
            }
            tab => tab,
        }
    }

    /// The selected terminal's card, if its prompt is the one that is listed.
    pub fn card(&self) -> Option<&Card> {
        let row = self.row().filter(|_| self.has_prompt())?;
        let (id, open) = (&row.terminal()?.id, &row.agent()?.prompts);
        let card = &self.sources[row.source].cards.iter().find(|it| it.terminal == *id)?.card;
        card.prompt
            .as_ref()
            .is_none_or(|shown| open.iter().any(|it| it.id == *shown))
            .then_some(card)
    }

    pub fn select(&mut self, index: usize) {
        let index = index.min(self.rows.len().saturating_sub(1));
        if std::mem::replace(&mut self.selected, index) != index {
            (self.prefers_prompt, self.facing) = (true, None);
        }
    }

    /// The selection stays with its terminal, wherever that moves.
    pub fn list(&mut self) {
        let before = self.row().map(Row::key);
        self.rows = rows::all(&self.sources);
        let count = |state| self.rows.iter().filter(|row| row.state == Some(state)).count();
        self.counts = State::ALL.map(count);
        self.rows.retain(|row| row.matches(&self.filter.text));
        let same = self.rows.iter().position(|row| Some(row.key()) == before);
        self.selected = same.unwrap_or(self.selected).min(self.rows.len().saturating_sub(1));
        if self.follows && self.rows.first().is_some_and(|row| row.state == Some(State::Waiting)) {
            self.select(0);
        }
    }

    pub fn read_mail(&mut self) {
        self.message.take_if(|it| it.until.is_some_and(|until| until <= Instant::now()));
        let mut is_changed = false;
        for mail in self.mailbox.take() {
            match mail {
                Mail::From(index, news) => match self.sources[index].take(news) {
                    Some((event, body)) => self.preview.take(&self.sources[index], event, &body),
                    None => is_changed = true,
                },
                Mail::Diff(number, _) | Mail::Unreadable(number, _)
                    if number != self.preview.number => {}
                Mail::Diff(number, Ok((diff, pages))) => {
                    self.preview.content = Content::Diff(diff.into(), pages);
                    if self.to_merge.take() == Some(number) {
                        self.ask_to_merge();
                    }
                }
                Mail::Diff(_, Err(error)) | Mail::Unreadable(_, error) => {
                    self.preview.content = Content::Missing(format!("{error:#}"));
                }
                Mail::Done(number, outcome) => self.finish(number, outcome),
            }
        }
        if is_changed {
            self.list();
        }
        if let Some(new) = self.rows.iter().position(|it| Some(&it.id) == self.to_select.as_ref()) {
            self.to_select = None;
            self.select(new);
        }
        self.update_preview();
    }

    pub fn update_preview(&mut self) {
        let row =
            self.rows.get(self.selected).filter(|it| self.sources[it.source].session().is_some());
        self.preview.show(row.map(|row| (row, self.shown_tab())), &self.sources, &self.mailbox);
    }

    /// Nothing is previewed while the window shows something else.
    pub fn step_away(&mut self) {
        self.preview.show(None, &self.sources, &self.mailbox);
        self.facing = None;
    }

    pub fn come_back(&mut self, outcome: Result<Option<i32>>) {
        (self.follows, self.prefers_prompt) = (outcome.is_ok(), true);
        // Whoever did not ask to come back may be in the middle of a sentence.
        self.stray_at = (!matches!(outcome, Ok(None))).then(Instant::now);
        match outcome {
            Ok(None) => {}
            Ok(Some(code)) => self.say(format!("Its program has ended with status {code}.")),
            Err(error) => self.complain(format!("Cannot attach: {error:#}")),
        }
        // A filter must not hide the one that is next.
        let waits = |row: &Row| row.state == Some(State::Waiting);
        self.read_mail();
        if rows::all(&self.sources)
            .first()
            .is_some_and(|it| waits(it) && !it.matches(&self.filter.text))
        {
            self.filter = Field::default();
        }
        self.list();
    }

    pub fn say(&mut self, text: impl Into<String>) {
        let until = Some(Instant::now() + MESSAGE_TIME);
        self.message = Some(Message { text: text.into(), is_failure: false, until });
    }

    pub fn complain(&mut self, text: impl Into<String>) {
        self.message = Some(Message { text: text.into(), is_failure: true, until: None });
    }

    /// For a refusal that holds only for a moment.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.say(text);
        self.message.iter_mut().for_each(|message| message.is_failure = true);
    }

    pub fn message_left(&self) -> Option<Duration> {
        Some(self.message.as_ref()?.until?.saturating_duration_since(Instant::now()))
    }
}
