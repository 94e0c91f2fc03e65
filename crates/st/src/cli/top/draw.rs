//! Laying the dashboard out: a heading, the list, the preview and a line of keys.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use st_core::listing::State;
use st_core::text::one_line;
use unicode_width::UnicodeWidthStr;

use super::content::{self, Lines, wrapped};
use super::desk::{Desk, Facing, Message, Spot};
use super::preview::{Content, Tab};
use super::rows::Row;
use super::{card, overlay};
use crate::cli::ls::report::age;
use crate::cli::ls::table::cut;

/// From this width on, the preview is beside the list.
const WIDE: u16 = 170;
const LIST_WIDTH: u16 = 76;
/// In a narrower list, cost and context give way to the detail.
const USAGE_WIDTH: usize = 70;
/// A prompt may take the list's room, down to this many rows.
const LEAST_LIST: u16 = 3;
const MAX_NOTES: usize = 3;

pub fn everything(desk: &mut Desk, frame: &mut Buffer) {
    desk.spots.clear();
    let area = frame.area;
    let (head, foot) = (heading(desk, area.width.into()), foot(desk, area.width.into()));
    let (above, below) = (head.len() as u16, (foot.len() as u16).min(area.height / 2));
    put(frame, area, &head);
    put(frame, Rect { y: area.height - below, height: below, ..area }, &foot);
    let body = Rect { y: above, height: area.height.saturating_sub(above + below), ..area };
    let (list_area, preview_area) = if area.width >= WIDE {
        let beside = Rect { x: LIST_WIDTH + 2, width: area.width - LIST_WIDTH - 2, ..body };
        (Rect { width: LIST_WIDTH, ..body }, beside)
    } else {
        let (question, choices) = prompt(desk, area.width.into());
        let spare =
            body.height.saturating_sub((question.len() + choices.len()).min(1000) as u16 + 1);
        let height = (desk.rows.len().clamp(1, 1000) as u16)
            .min(body.height * 2 / 5)
            .min(spare.max(LEAST_LIST));
        let height = height.max(1).min(body.height);
        (Rect { height, ..body }, Rect { y: body.y + height, height: body.height - height, ..body })
    };
    list(desk, frame, list_area);
    preview(desk, frame, preview_area);
    overlay::draw(desk, frame);
}

/// As many of `lines` as fit.
pub fn put(frame: &mut Buffer, area: Rect, lines: &[Line<'_>]) {
    let area = area.intersection(frame.area);
    for (y, line) in (area.top()..area.bottom()).zip(lines).filter(|_| area.width > 0) {
        frame.set_line(area.x, y, line, area.width);
    }
}

fn style_of(state: Option<State>) -> Style {
    match state {
        // Yellow letters could not be read on a light background.
        Some(State::Waiting) => Style::new().black().on_light_yellow().bold(),
        Some(State::Failed) => Style::new().red().bold(),
        Some(State::Done) => Style::new().green(),
        Some(State::Working) => Style::new().cyan(),
        _ => Style::new().dim(),
    }
}

fn heading(desk: &Desk, width: usize) -> Lines {
    let mut spans = vec!["st top".bold()];
    for state in [State::Waiting, State::Failed, State::Done, State::Working, State::Idle] {
        let count = State::ALL.into_iter().zip(desk.counts).find(|it| it.0 == state && it.1 > 0);
        if let Some((_, count)) = count {
            spans.extend([
                "  ".into(),
                Span::styled(format!("{count} {}", state.name()), style_of(Some(state))),
            ]);
        }
    }
    if !desk.filter.text.is_empty() {
        spans.push(format!("  filter: {}", one_line(&desk.filter.text)).magenta());
    }
    for source in desk.sources.iter().filter(|source| source.trouble.is_none()) {
        let machine = source.machine.as_ref().map(|it| format!("{}:", it.name)).unwrap_or_default();
        for subscription in source.listing.iter().flat_map(|listing| &listing.subscriptions) {
            let text = one_line(&format!("  {machine}{}", subscription.brief()));
            // Half a figure would be another figure.
            if spans.iter().map(Span::width).sum::<usize>() + text.width() <= width {
                spans.push(text.dim());
            }
        }
    }
    let notes = desk.sources.iter().flat_map(|source| {
        let name = source.name();
        let trouble = source.trouble.as_ref().map(|why| format!("{name} is out of reach: {why}"));
        let is_new = source.machine.is_some() && source.listing.is_none();
        let trouble = trouble.or(is_new.then(|| format!("Connecting to {name}…")));
        let notices = source.listing.iter().flat_map(|listing| &listing.notices);
        trouble.into_iter().chain(notices.map(move |notice| format!("{name}: {notice}")))
    });
    let mut notes: Vec<_> = notes.collect();
    if notes.len() > MAX_NOTES {
        let more = notes.split_off(MAX_NOTES - 1).len();
        notes.push(format!("and {more} more notes; st ls --all shows them"));
    }
    let notes = notes.iter().map(|note| cut(&one_line(note), width).magenta().into());
    [Line::from(spans)].into_iter().chain(notes).collect()
}

fn foot(desk: &Desk, width: usize) -> Lines {
    if desk.form.is_some() || desk.help.is_some() {
        return vec![Line::default()];
    }
    if desk.is_filtering {
        return vec![Line::from(
            [vec!["/".bold()], overlay::field(&desk.filter, true, width.saturating_sub(1))]
                .concat(),
        )];
    }
    if let Some(Message { text, is_failure, .. }) = &desk.message {
        return wrapped(
            text,
            width,
            if *is_failure { Style::new().red().bold() } else { Style::new().green() },
        );
    }
    let answers = desk.card().is_some_and(|card| !card.controls.is_empty());
    let is_ready = desk.reading_left().is_some_and(|left| left.is_zero());
    let keys = [
        ("?", "help"),
        ("Enter", "attach"),
        match (answers && desk.shown_tab() == Tab::Prompt, is_ready) {
            (true, true) => ("1-9 y n", "answer"),
            (true, false) => ("1-9 y n", "(wait)"),
            (false, _) => ("m", "message"),
        },
        ("Space", "next"),
        ("Tab", "view"),
        ("c", "start"),
        ("q", "quit"),
        ("/", "filter"),
        ("w", "worktree"),
        ("M", "merge"),
        ("r", "rename"),
        ("x", "kill"),
    ];
    let has_terminal = desk.row().is_some_and(|row| row.terminal().is_some());
    let is_offered = |it: &(&str, &str)| has_terminal || !["m", "M", "r", "x"].contains(&it.0);
    vec![overlay::hints(&Vec::from_iter(keys.into_iter().filter(is_offered)), width)]
}

fn list(desk: &mut Desk, frame: &mut Buffer, area: Rect) {
    desk.spots.push((area, Spot::List));
    if desk.rows.is_empty() {
        let why = match &desk.sources[0].listing {
            None => "",
            Some(_) if desk.filter.text.is_empty() => "No terminals. c starts one.",
            Some(_) => "Nothing matches. Esc clears the filter.",
        };
        return put(frame, area, &[why.dim().into()]);
    }
    let (height, width) = (usize::from(area.height), usize::from(area.width));
    desk.first_shown = (desk.first_shown.min(desk.rows.len().saturating_sub(height)))
        .clamp((desk.selected + 1).saturating_sub(height.max(1)), desk.selected);
    let now = st_os::clock::wall();
    let cells = |row: &Row| {
        let span = row.since.map(|since| now.since(since));
        let age = span.map(|it| if it.as_secs() < 60 { "<1m".into() } else { age(it) });
        let [cost, context] =
            if width >= USAGE_WIDTH { row.usage.clone() } else { Default::default() };
        let place = if row.branch.is_empty() { &row.directory } else { &row.branch };
        [
            (cut(&row.name, (width / 4).max(10)), Style::new().bold()),
            (cut(&row.kind, 8), Style::new()),
            (row.state_text.clone(), style_of(row.state)),
            (age.unwrap_or_default(), Style::new().dim()),
            (cost, Style::new()),
            (context, Style::new().dim()),
            (
                if width >= 100 { end_of(place, width / 5) } else { String::new() },
                Style::new().dim(),
            ),
        ]
    };
    let all: Vec<_> = desk.rows.iter().map(cells).collect();
    let widest = |column: usize| all.iter().map(|row| row[column].0.width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..all[0].len()).map(widest).collect();
    for (y, index) in (area.top()..area.bottom()).zip(desk.first_shown..desk.rows.len()) {
        let (is_selected, line_area) = (index == desk.selected, Rect { y, height: 1, ..area });
        let mut spans = vec![Span::raw(if is_selected { "> " } else { "  " })];
        for ((text, style), width) in all[index].iter().zip(&widths).filter(|it| *it.1 > 0) {
            spans.push(Span::styled(text.clone(), *style));
            spans.push(" ".repeat(width - text.width() + 2).into());
        }
        let used: usize = spans.iter().map(Span::width).sum();
        spans.push(cut(&desk.rows[index].detail, width.saturating_sub(used)).into());
        if is_selected {
            spans.iter_mut().for_each(|span| span.style = Style::new());
            frame.set_style(line_area, Style::new().reversed());
        }
        put(frame, line_area, &[spans.into()]);
        desk.spots.push((line_area, Spot::Row(index)));
    }
}

/// Keeps the end, which tells directories apart.
fn end_of(text: &str, room: usize) -> String {
    let backwards = |text: &str| text.chars().rev().collect::<String>();
    backwards(&cut(&backwards(text), room))
}

/// Both are empty unless the prompt is what the preview shows.
fn prompt(desk: &Desk, width: usize) -> (Lines, Vec<(Line<'static>, u32)>) {
    let Some(row) = desk.row().filter(|_| desk.shown_tab() == Tab::Prompt) else {
        return Default::default();
    };
    let facing =
        desk.facing.as_ref().filter(|it| desk.card().is_some_and(|card| card.id == it.card));
    let entries = facing.map_or(&[][..], |facing| &facing.entries);
    let choices = desk.card().map(|card| card::choices(card, entries, width));
    (card::question(row, desk.card(), width), choices.unwrap_or_default())
}

fn preview(desk: &mut Desk, frame: &mut Buffer, area: Rect) {
    let (tab, width) = (desk.shown_tab(), usize::from(area.width));
    let (question, choices) = prompt(desk, width);
    // A choice counts as read only from when it is drawn, below some of what it answers.
    let fits = choices.len() + 3 <= area.height.into();
    let shown = desk.card().filter(|_| !choices.is_empty() && fits).map(|card| card.id.clone());
    if desk.facing.as_ref().map(|facing| &facing.card) != shown.as_ref() {
        desk.facing = shown.map(|card| Facing { card, since: Instant::now(), entries: Vec::new() });
    }
    if desk.row().is_none() || area.height == 0 {
        return;
    }
    tabs(desk, frame, Rect { height: 1, ..area });
    let dim = |text: &str| wrapped(text, width, Style::new().dim());
    let mut lines = match &desk.preview.content {
        _ if tab == Tab::Prompt => question,
        _ if desk.row().is_some_and(|row| desk.sources[row.source].trouble.is_some()) => {
            dim("Its machine is out of reach.")
        }
        Content::Loading if tab == Tab::Screen => Vec::new(),
        Content::Loading => dim("Reading…"),
        Content::Missing(why) => dim(why),
        Content::Screen(mirror) => content::screen(&mirror.screen),
        Content::Conversation(items) => content::conversation(items, width),
        Content::Diff(diff, pages) => content::diff(diff, pages, width),
    };
    let choices = if fits { choices } else { Vec::new() };
    if !fits && tab == Tab::Prompt {
        lines.splice(..0, dim("This window is too short for the choices. Enter attaches."));
    }
    let room = usize::from(area.height - 1) - choices.len();
    let is_from_foot = matches!(tab, Tab::Screen | Tab::Conversation);
    let has_marker = !is_from_foot && lines.len() > room && room > 1;
    desk.page = room - usize::from(has_marker);
    let hidden = lines.len().saturating_sub(desk.page);
    desk.preview.scroll = desk.preview.scroll.min(hidden);
    let first = if is_from_foot { hidden - desk.preview.scroll } else { desk.preview.scroll };
    let mut lines: Lines = lines.into_iter().skip(first).take(desk.page).collect();
    lines.extend(has_marker.then(|| match hidden - first {
        0 => format!("↑ {first} lines above: PgUp").dim().into(),
        more => format!("↓ {more} more lines: PgDn").magenta().bold().into(),
    }));
    for (line, control) in choices {
        let y = area.y + 1 + lines.len() as u16;
        let width = (line.width().min(width)) as u16;
        desk.spots.push((Rect { y, height: 1, width, ..area }, Spot::Choice(control)));
        lines.push(line);
    }
    put(frame, Rect { y: area.y + 1, height: area.height - 1, ..area }, &lines);
}

fn tabs(desk: &mut Desk, frame: &mut Buffer, area: Rect) {
    let mut line = Line::from("─".dim());
    for tab in desk.tabs() {
        let label = format!(" {tab:?} ");
        let (x, width) = (area.x + line.width() as u16, label.len() as u16);
        desk.spots.push((Rect { x, width, ..area }, Spot::Tab(tab)));
        line.push_span(if tab == desk.shown_tab() {
            format!("[{tab:?}]").bold()
        } else {
            label.dim()
        });
    }
    let Some(row) = desk.row() else { return };
    let is_whole =
        desk.rows.len() <= desk.spots.iter().filter(|it| matches!(it.1, Spot::Row(_))).count();
    let place = if is_whole {
        String::new()
    } else {
        format!(" {} of {} ─", desk.selected + 1, desk.rows.len())
    };
    let room = usize::from(area.width).saturating_sub(line.width() + place.width());
    let name = cut(&format!(" {}", row.name), room.saturating_sub(4));
    let about = end_of(
        format!("{} {}", row.directory, row.branch).trim(),
        room.saturating_sub(name.width() + 5),
    );
    let rule = "─".repeat(room.saturating_sub(name.width() + about.width() + 3));
    line.extend([rule.dim(), name.bold(), format!(" {about} ─{place}").dim()]);
    put(frame, area, &[line]);
}
