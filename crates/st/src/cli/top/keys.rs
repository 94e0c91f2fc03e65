//! What each key and each click does.

use std::time::{Duration, Instant};

use ratatui::layout::Position;
use st_core::listing::State;
use st_core::wire::Effect;
use st_term::input::{CTRL_C, CTRL_Z};
use st_term::keystroke::Keystroke::{self, *};

use super::desk::{Desk, Leave, Spot};
use super::form::Field;
use super::preview::Tab as Pane;

const WHEEL_LINES: isize = 3;
/// After this long without a key, a text is over.
const TYPING_PAUSE: Duration = Duration::from_secs(1);

impl Desk {
    pub fn press(&mut self, stroke: Keystroke) -> Option<Leave> {
        if self.stray_at.take().is_some_and(|at| at.elapsed() < TYPING_PAUSE)
            && matches!(stroke, Char(_) | Enter | Tab | Backspace)
        {
            self.ignore_text();
            return None;
        }
        (self.follows, self.to_merge, self.to_select) = (false, None, None);
        if self.message.take().is_some() && stroke == Escape && self.form.is_none() {
            return None;
        }
        // A key that closes a form or the help must not, pressed twice, answer what was behind it.
        if self.form.is_some() || self.help.is_some() || self.is_filtering {
            self.facing.iter_mut().for_each(|facing| facing.since = Instant::now());
        }
        match stroke {
            Control(CTRL_Z) => return Some(Leave::Suspend),
            _ if self.form.is_some() => self.press_in_form(stroke),
            _ if self.help.is_some() => self.press_in_help(&stroke),
            _ if self.is_filtering => return self.press_in_filter(stroke),
            _ => return self.press_in_list(stroke),
        }
        None
    }

    /// As keys, the letters of a sentence would allow, rename and kill.
    fn ignore_text(&mut self) {
        self.stray_at = Some(Instant::now());
        if self.message.is_none() {
            self.warn(
                "That looks like text, so keys are ignored until you pause. m writes a message.",
            );
        }
    }

    /// The text for a field is typed even if the field does not open.
    fn open_field(&mut self, open: impl FnOnce(&mut Self)) {
        open(self);
        if self.form.is_none() {
            self.ignore_text();
        }
    }

    fn choose_or_open(&mut self, control: u32) {
        match self.may_take_words(control) {
            true => self.open_field(|desk| desk.choose(control)),
            false => self.choose(control),
        }
    }

    fn press_in_list(&mut self, stroke: Keystroke) -> Option<Leave> {
        match stroke {
            Char('q') | Control(CTRL_C) => return Some(Leave::Quit),
            Enter => return self.row().map(|row| Leave::Attach(row.clone().into())),
            Up | Char('k') => self.select(self.selected.saturating_sub(1)),
            Down | Char('j') => self.select(self.selected + 1),
            Home | Char('g') => self.select(0),
            End | Char('G') => self.select(usize::MAX),
            Char(' ') => self.select_next_waiting(),
            Control(key) if key == self.detach_key => self.select(0),
            Tab | Right | Char('l') => self.turn_tab(1),
            BackTab | Left | Char('h') => self.turn_tab(Pane::ALL.len() - 1),
            PageUp | Char('K') => self.scroll(-(self.page.saturating_sub(1).max(1) as isize)),
            PageDown | Char('J') => self.scroll(self.page.saturating_sub(1).max(1) as isize),
            Char('y') => self.choose_by(Effect::Allow),
            Char('n') => self.choose_by(Effect::Deny),
            Char(digit @ '1'..='9') => self.choose_or_open(u32::from(digit) - u32::from('1')),
            Char('c') => self.ask_to_start(false),
            Char('w') => self.ask_to_start(true),
            Char('m') => self.open_field(Self::ask_for_message),
            Char('r') => self.open_field(Self::ask_for_name),
            Char('x') => self.ask_to_kill(),
            Char('M') => self.look_before_merging(),
            Char('/') => self.is_filtering = true,
            Char('?') => self.help = Some(0),
            Char(_) => self.ignore_text(),
            Escape => self.clear_filter(),
            Paste(_) => self.complain("A paste goes only into a field. m writes a message."),
            Click { col, row } => return self.click(Position::new(col, row)),
            Wheel { col, row, up } => match (self.spot(Position::new(col, row)), up) {
                (Some(Spot::List | Spot::Row(_)), true) => {
                    self.select(self.selected.saturating_sub(1))
                }
                (Some(Spot::List | Spot::Row(_)), false) => self.select(self.selected + 1),
                _ => self.scroll(if up { -WHEEL_LINES } else { WHEEL_LINES }),
            },
            _ => {}
        }
        None
    }

    fn press_in_filter(&mut self, stroke: Keystroke) -> Option<Leave> {
        match stroke {
            Enter => self.is_filtering = false,
            Escape | Control(CTRL_C) => self.clear_filter(),
            Up | Down | Wheel { .. } => return self.press_in_list(stroke),
            Click { .. } => {
                self.is_filtering = false;
                return self.press_in_list(stroke);
            }
            _ => {
                self.filter.edit(stroke);
                self.list();
            }
        }
        None
    }

    fn press_in_help(&mut self, stroke: &Keystroke) {
        self.help = self.help.and_then(|top| match stroke {
            Down | Char('j') | Wheel { up: false, .. } => Some(top + 1),
            Up | Char('k') | Wheel { up: true, .. } => Some(top.saturating_sub(1)),
            _ => None,
        });
    }

    fn press_in_form(&mut self, stroke: Keystroke) {
        let Some(form) = &mut self.form else { return };
        match (stroke, form.question.is_some()) {
            (Escape | Control(CTRL_C), _) | (Char('n' | 'q'), true) => self.form = None,
            _ if form.busy.is_some() => {}
            (Char(key @ ('y' | 's')), true) => self.submit(key == 's'),
            (Down | PageDown, true) => form.focus += 1,
            (Up | PageUp, true) => form.focus = form.focus.saturating_sub(1),
            // Such as the rest of a word with an x in it, whose y would agree.
            (Char(_), true) => self.stray_at = Some(Instant::now()),
            (_, true) => {}
            (Enter, false) => self.submit(false),
            (stroke, false) => form.edit(stroke),
        }
    }

    fn clear_filter(&mut self) {
        (self.filter, self.is_filtering) = (Field::default(), false);
        self.list();
    }

    fn select_next_waiting(&mut self) {
        let count = self.rows.len();
        let mut after = (1..=count).map(|step| (self.selected + step) % count);
        match after.find(|index| self.rows[*index].state == Some(State::Waiting)) {
            Some(index) => self.select(index),
            None => self.say("No agent is waiting."),
        }
    }

    fn turn_tab(&mut self, step: usize) {
        let next = |tab: Pane| Pane::ALL[(tab as usize + step) % Pane::ALL.len()];
        let mut tab = next(self.shown_tab());
        while !self.tabs().contains(&tab) {
            tab = next(tab);
        }
        self.show_tab(tab);
    }

    pub fn tabs(&self) -> Vec<Pane> {
        let is_elsewhere =
            self.row().is_some_and(|it| it.agent().is_some() && it.terminal().is_none());
        let is_offered = |tab: &Pane| match tab {
            Pane::Prompt => self.has_prompt(),
            Pane::Screen | Pane::Diff => !is_elsewhere,
            Pane::Conversation => true,
        };
        Pane::ALL.into_iter().filter(is_offered).collect()
    }

    pub fn show_tab(&mut self, tab: Pane) {
        // Only leaving a prompt on purpose keeps the next one from showing by itself.
        self.prefers_prompt = tab == Pane::Prompt || !self.has_prompt();
        self.tab = if tab == Pane::Prompt { self.tab } else { tab };
        self.facing = None;
    }

    /// Drawing keeps it within the content.
    fn scroll(&mut self, down: isize) {
        let is_from_foot = matches!(self.shown_tab(), Pane::Screen | Pane::Conversation);
        self.preview.scroll =
            self.preview.scroll.saturating_add_signed(if is_from_foot { -down } else { down });
    }

    fn spot(&self, at: Position) -> Option<Spot> {
        self.spots.iter().rev().find(|(area, _)| area.contains(at)).map(|(_, spot)| *spot)
    }

    fn click(&mut self, at: Position) -> Option<Leave> {
        match self.spot(at)? {
            Spot::Row(index) if index == self.selected => return self.press_in_list(Enter),
            Spot::Row(index) => self.select(index),
            Spot::Tab(tab) => self.show_tab(tab),
            Spot::Choice(control) => self.choose_or_open(control),
            Spot::List => {}
        }
        None
    }
}
