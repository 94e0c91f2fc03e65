//! The emulator: tokens in, a screen that can be read or drawn again out. It does no I/O.

mod control;
mod edit;
pub mod grapheme;
mod history;
mod interner;
pub mod modes;
mod osc;
mod paint;
mod repaint;
mod resize;
mod row;
mod style;
pub mod styled;
mod text;

use std::collections::{BTreeMap, VecDeque};

use self::history::History;
use self::interner::Interner;
use self::modes::Modes;
pub use self::repaint::Scrollback;
use self::row::{Cell, Row};
use self::style::Style;
use crate::scan::Token;
use crate::size::Size;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Cursor {
    row: usize,
    /// Equal to the width when the last column is written and the next character will wrap.
    col: usize,
    pen: Style,
    /// Whether G0 and G1 are the line-drawing set.
    line_drawing: [bool; 2],
    shifted_out: bool,
}

/// The main screen or the alternate one.
#[derive(Default)]
struct Page {
    rows: VecDeque<Row>,
    saved: Cursor,
}

pub struct Screen {
    size: Size,
    page: Page,
    /// The main screen, while the alternate one is shown.
    covered: Option<Page>,
    cursor: Cursor,
    /// The rows that scroll.
    region: std::ops::Range<usize>,
    tabs: Vec<bool>,
    modes: Modes,
    history: History,
    links: Interner,
    clusters: Interner,
    title: Option<String>,
    pushed_titles: Vec<Option<String>>,
    /// Colours that the program changed: the OSC's address, such as `4;1` or `11`, and its value.
    colors: BTreeMap<String, String>,
    /// What a repeat repeats.
    last_printed: Option<char>,
    /// The last character, if nothing has come since. Only then can the next be part of its emoji.
    just_printed: Option<char>,
    /// An emoji has just widened over other text: see `takes_blank`.
    blank_expected: bool,
    /// Reused for each row that goes into history.
    scratch: Vec<u8>,
}

impl Page {
    fn blank(size: Size) -> Self {
        Self { rows: vec![Row::default(); size.rows.into()].into(), saved: Cursor::default() }
    }
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let size = size.clamped();
        Self {
            size,
            page: Page::blank(size),
            covered: None,
            cursor: Cursor::default(),
            region: 0..size.rows.into(),
            tabs: (0..size.cols).map(|col| col % 8 == 0).collect(),
            modes: Modes::default(),
            history: History::default(),
            links: Interner::default(),
            clusters: Interner::default(),
            title: None,
            pushed_titles: Vec::new(),
            colors: BTreeMap::new(),
            last_printed: None,
            just_printed: None,
            blank_expected: false,
            scratch: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn apply(&mut self, token: &Token<'_>) {
        match token {
            Token::Ascii(text) => return self.print_ascii(text),
            Token::Char(character) => return self.print(*character),
            Token::Invalid => return self.print(char::REPLACEMENT_CHARACTER),
            Token::Control(byte) => self.control(*byte),
            Token::Escape { intermediate, last } => self.escape(*intermediate, *last),
            Token::Csi(csi) => self.control_sequence(csi),
            Token::Osc(body) => self.operating_system_command(body),
            Token::Device { .. } | Token::Malformed => {}
        }
        self.just_printed = None;
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn modes(&self) -> Modes {
        self.modes
    }

    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The value the program gave the colour at an OSC address such as `11`.
    pub fn color(&self, address: &str) -> Option<&str> {
        self.colors.get(address).map(String::as_str)
    }

    /// Row and column from 1, as a position report gives them.
    pub fn cursor_position(&self) -> (usize, usize) {
        (self.cursor.row.saturating_sub(self.addressable_rows().start) + 1, self.cursor_col() + 1)
    }

    pub fn history_mark(&self) -> u64 {
        self.history.mark()
    }

    /// The budget that a repaint needs to bring back all of history.
    pub fn history_bytes(&self) -> usize {
        self.history.size()
    }

    fn cols(&self) -> usize {
        self.size.cols.into()
    }

    fn rows(&self) -> usize {
        self.size.rows.into()
    }

    fn cursor_col(&self) -> usize {
        self.cursor.col.min(self.cols() - 1)
    }

    fn addressable_rows(&self) -> std::ops::Range<usize> {
        if self.modes.is_on(modes::ORIGIN) { self.region.clone() } else { 0..self.rows() }
    }

    fn pages(&self) -> impl Iterator<Item = &Page> {
        self.covered.iter().chain([&self.page])
    }

    fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.pages().flat_map(|page| &page.rows).flat_map(|row| &row.cells)
    }
}
