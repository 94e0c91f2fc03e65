//! A copy of a terminal on another machine, kept from the output of a view.

use st_core::wire::{self, Afresh};

use crate::scan::Scanner;
use crate::screen::Screen;
use crate::size::Size;

pub struct Mirror {
    pub screen: Screen,
    scanner: Scanner,
    /// How much of a repaint has yet to come.
    missing: usize,
}

impl Default for Mirror {
    fn default() -> Self {
        Self { screen: Screen::new(Size::default()), scanner: Scanner::default(), missing: 1 }
    }
}

impl Mirror {
    pub fn repaint(&mut self, wire::Size { cols, rows }: wire::Size, afresh: Option<Afresh>) {
        let size = Size { cols, rows }.clamped();
        match afresh {
            Some(_) => (self.screen, self.scanner) = (Screen::new(size), Scanner::default()),
            None => self.screen.resize(size),
        }
        self.missing = afresh.map_or(0, |afresh| afresh.bytes);
    }

    /// False while the screen is half drawn.
    pub fn is_whole(&self) -> bool {
        self.missing == 0
    }

    /// Gives the same output in whole tokens, between which anything else may be written.
    pub fn take(&mut self, output: &[u8]) -> Vec<u8> {
        self.missing = self.missing.saturating_sub(output.len());
        let mut whole = Vec::with_capacity(output.len());
        self.scanner.feed(output, |token, bytes| {
            self.screen.apply(token);
            whole.extend_from_slice(bytes);
        });
        whole
    }
}
