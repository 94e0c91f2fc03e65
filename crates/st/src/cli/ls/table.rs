//! Columns of plain text that fit a window.

use std::io;

use st_core::text::{self, one_line};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: &str = "  ";

#[derive(Clone, Copy, Default)]
pub struct Look {
    pub color: bool,
    /// `None` in a pipe, where nothing is cut.
    pub width: Option<usize>,
    pub height: Option<usize>,
}

impl Look {
    pub fn of_stdout() -> Self {
        let window = st_os::tty::dimensions(&io::stdout()).filter(|window| window.cols > 1);
        Self {
            color: crate::output::wants_color(),
            width: window.map(|window| usize::from(window.cols) - 1),
            height: window.map(|window| window.rows.into()),
        }
    }

    /// One sentence of outside text, broken between words in a window.
    pub fn sentence(self, text: &str) -> Vec<String> {
        wrap(&one_line(text), self.width.unwrap_or(usize::MAX))
    }

    /// `sgr` is empty for plain text.
    pub fn paint(self, text: &str, sgr: &str) -> String {
        if self.color && !sgr.is_empty() {
            format!("\x1b[{sgr}m{text}\x1b[0m")
        } else {
            text.into()
        }
    }
}

#[derive(Default)]
pub struct Cell {
    text: String,
    sgr: &'static str,
}

impl Cell {
    /// Every cell is made here, so no text in a table can steer the terminal.
    pub fn new(text: &str, sgr: &'static str) -> Self {
        Self { text: one_line(text), sgr }
    }
}

fn widths<const N: usize>(rows: &[[Cell; N]]) -> [usize; N] {
    let widest = |column: usize| rows.iter().map(|row| row[column].text.width()).max();
    std::array::from_fn(|column| widest(column).unwrap_or(0))
}

pub fn leave_out<const N: usize>(rows: &mut [[Cell; N]], column: usize) {
    rows.iter_mut().for_each(|row| row[column] = Cell::default());
}

/// Leaves out the `spare` columns, in turn, until the last column is whole or `least` wide.
pub fn make_room<const N: usize>(
    rows: &mut [[Cell; N]],
    spare: &[usize],
    least: usize,
    look: Look,
) {
    for &column in spare {
        let widths = widths(rows);
        let others = widths[..N - 1].iter().filter(|it| **it > 0).map(|width| width + GAP.len());
        if look.width.is_some_and(|room| others.sum::<usize>() + widths[N - 1].min(least) > room) {
            leave_out(rows, column);
        }
    }
}

/// A column with nothing in it takes no room.
pub fn lay_out<const N: usize>(rows: &[[Cell; N]], look: Look) -> Vec<String> {
    let widths = widths(rows);
    let line = |row: &[Cell; N]| {
        let (mut line, mut room) = (String::new(), look.width.unwrap_or(usize::MAX));
        for (cell, width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            let text = cut(&cell.text, room);
            line += &look.paint(&text, if text.is_empty() { "" } else { cell.sgr });
            line.extend(std::iter::repeat_n(' ', width.saturating_sub(text.width())));
            line += GAP;
            room = room.saturating_sub(width + GAP.len());
        }
        line.truncate(line.trim_end().len());
        line
    };
    rows.iter().map(line).collect()
}

/// Outside text, made safe and broken to `width`, at a blank where there is one. Nothing is left out.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for mut rest in text::lines(text).replace('\t', "    ").split('\n') {
        loop {
            let mut used = 0;
            let too_far = rest.char_indices().find(|(at, character)| {
                used += character.width().unwrap_or(0);
                used > width && *at > 0
            });
            let Some((end, _)) = too_far else { break };
            let end = rest[..end].rfind(' ').filter(|at| *at > end / 2).map_or(end, |at| at + 1);
            lines.push(rest[..end].into());
            rest = &rest[end..];
        }
        lines.push(rest.into());
    }
    lines
}

/// `text` within `room` columns, with a mark if anything is missing.
pub fn cut(text: &str, room: usize) -> String {
    if text.len() <= room || text.width() <= room {
        return text.into();
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < room
    };
    text.chars().take_while(fits).chain((room > 0).then_some('…')).collect()
}
