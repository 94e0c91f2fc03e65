//! A screen, a conversation or a diff as lines to draw. Only the terminal's own sixteen colours are
//! added, so that light and dark themes both suit.

use ratatui::style::{Color, Modifier, Style, Stylize};
use ratatui::text::{Line, Span};
use st_core::conversation::{Item, ItemKind};
use st_core::review::{ChangedFile, Diff, DiffPage, LineKind, counted};
use st_core::text::{self, one_line};
use st_term::screen::Screen;
use st_term::screen::styled::{Appearance, Paint};

use crate::cli::ls::table::wrap;

pub type Lines = Vec<Line<'static>>;

pub fn wrapped(text: &str, width: usize, style: Style) -> Lines {
    wrap(text, width).into_iter().map(|line| Line::styled(line, style)).collect()
}

/// Without the blank rows at its foot.
pub fn screen(screen: &Screen) -> Lines {
    let span = |(text, look): (String, Appearance)| {
        Span::styled(text.replace(text::steers_display, ""), style(look))
    };
    let rows = screen.styled_rows().into_iter();
    let mut lines: Lines = rows.map(|row| row.into_iter().map(span).collect()).collect();
    let is_blank = |line: &mut Line<'_>| line.spans.iter().all(|it| it.content.trim().is_empty());
    while lines.pop_if(is_blank).is_some() {}
    lines
}

fn style(look: Appearance) -> Style {
    let colour = |paint| match paint {
        Paint::Default => Color::Reset,
        Paint::Indexed(index) => Color::Indexed(index),
        Paint::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let modifiers = [
        (look.bold, Modifier::BOLD),
        (look.dim, Modifier::DIM),
        (look.italic, Modifier::ITALIC),
        (look.underlined, Modifier::UNDERLINED),
        (look.reversed, Modifier::REVERSED),
        (look.hidden, Modifier::HIDDEN),
    ];
    let modifiers = modifiers.into_iter().filter_map(|(is_on, it)| is_on.then_some(it)).collect();
    Style::new().fg(colour(look.foreground)).bg(colour(look.background)).add_modifier(modifiers)
}

pub fn conversation(items: &[Item], width: usize) -> Lines {
    let mut lines = Lines::new();
    for item in items {
        let label = crate::conversation::label(item);
        if item.kind != ItemKind::Tool || lines.last().is_some_and(|line| line.spans.len() < 2) {
            lines.extend((!lines.is_empty()).then(Line::default));
        }
        let text = format!(
            "{}{}",
            item.text.trim(),
            if item.cut && item.tool.is_none() { "…" } else { "" }
        );
        match item.kind {
            ItemKind::User => {
                lines.extend(wrapped(&format!("> {text}"), width, Style::new().bold()))
            }
            ItemKind::Assistant => lines.extend(wrapped(&text, width, Style::new())),
            ItemKind::Notice => {
                lines.extend(wrapped(&format!("{label}: {text}"), width, Style::new().dim()));
            }
            ItemKind::Tool => {
                let has_failed = item.tool.as_ref().is_some_and(|tool| tool.failed);
                let label = if has_failed {
                    format!("{label} failed ").red()
                } else {
                    format!("{label} ").cyan()
                };
                lines.push(Line::from(vec![label, one_line(&text).dim()]));
            }
        }
    }
    lines.extend(items.is_empty().then(|| "Nothing has been said yet.".dim().into()));
    lines
}

pub fn diff(diff: &Diff, pages: &[DiffPage], width: usize) -> Lines {
    let heading = |file: &ChangedFile| {
        let from = file.from.as_ref().map(|from| format!("{from} → ")).unwrap_or_default();
        let mut spans = vec![one_line(&(from + &file.path)).bold()];
        match file.binary {
            true => spans.push(" binary".dim()),
            false => spans
                .extend([format!(" +{}", file.added).green(), format!(" -{}", file.removed).red()]),
        }
        Line::from(spans)
    };
    let target = diff.target.as_ref().map(|it| format!(", to merge into {it}")).unwrap_or_default();
    let summary = format!("{} changed{target}", counted(diff.files.len(), "file"));
    let notes = [&summary].into_iter().chain(&diff.notes);
    let mut lines: Lines = notes.flat_map(|it| wrapped(it, width, Style::new().dim())).collect();
    for (index, file) in diff.files.iter().enumerate() {
        let page = pages.get(index);
        lines.extend((index <= pages.len()).then(Line::default));
        lines
            .extend((index == pages.len()).then(|| "st diff has the lines of these:".dim().into()));
        lines.push(heading(file));
        for line in page.iter().flat_map(|page| &page.lines) {
            let (mark, style) = match line.kind {
                LineKind::Added => ("+", Style::new().green()),
                LineKind::Removed => ("-", Style::new().red()),
                LineKind::Same => (" ", Style::new()),
                LineKind::Hunk => ("@@ ", Style::new().cyan()),
                LineKind::Note => ("", Style::new().dim()),
            };
            lines.extend(wrapped(&format!("{mark}{}", line.text), width, style));
        }
        let more = page.map(|page| page.more).filter(|more| *more > 0);
        lines.extend(more.map(|more| format!("st diff has {more} more lines of it").dim().into()));
    }
    lines
}
