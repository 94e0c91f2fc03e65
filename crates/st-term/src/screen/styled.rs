//! The screen as runs of text with their looks, to be drawn inside another screen.

use super::Screen;
use super::paint::write_glyph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paint {
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Appearance {
    pub foreground: Paint,
    pub background: Paint,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub underlined: bool,
    pub reversed: bool,
    pub hidden: bool,
}

impl Screen {
    /// Every row, from the top.
    pub fn styled_rows(&self) -> Vec<Vec<(String, Appearance)>> {
        let run = |cells: &[super::Cell]| {
            let mut text = Vec::new();
            cells.iter().for_each(|cell| write_glyph(cell, &self.clusters, &mut text));
            (String::from_utf8_lossy(&text).into_owned(), cells[0].style.appearance())
        };
        let rows = self.page.rows.iter();
        rows.map(|row| row.visible().chunk_by(|a, b| a.style == b.style).map(run).collect())
            .collect()
    }
}
