//! What is drawn over the dashboard: a form, or the help.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use st_core::text::one_line;
use unicode_width::UnicodeWidthStr;

use super::content::{Lines, wrapped};
use super::desk::Desk;
use super::draw::put;
use super::form::{Field, Form, Purpose};
use crate::cli::ls::table::cut;

const MAX_WIDTH: u16 = 100;
/// No more of a field than this many characters either side of its cursor can be in view.
const NEAR_CURSOR: usize = 300;

pub fn draw(desk: &mut Desk, frame: &mut Buffer) {
    let whole = frame.area;
    let width = whole.width.min(MAX_WIDTH);
    let (inner, room) =
        (usize::from(width.saturating_sub(4)), usize::from(whole.height.saturating_sub(2)));
    let (title, lines) = match (&mut desk.form, &mut desk.help) {
        (Some(form), _) => (one_line(&form.title), form_lines(form, inner, room)),
        (None, Some(top)) => ("Keys".into(), scrolled(help(desk.detach_key), top, room)),
        (None, None) => return,
    };
    let height = (lines.len().min(room) as u16 + 2).min(whole.height);
    let area = Rect { x: (whole.width - width) / 2, y: whole.height - height, width, height };
    Clear.render(area, frame);
    let title = format!(" {} ", cut(&title, inner)).bold();
    Block::bordered().border_type(BorderType::Rounded).title(title).render(area, frame);
    put(frame, area.inner(Margin::new(2, 1)), &lines);
}

fn scrolled(lines: Lines, top: &mut usize, room: usize) -> Lines {
    *top = (*top).min(lines.len().saturating_sub(room));
    let mut shown: Lines = lines.iter().skip(*top).take(room).cloned().collect();
    if let Some(last) = shown.last_mut().filter(|_| *top + room < lines.len()) {
        *last = "↓ there is more".magenta().bold().into();
    }
    shown
}

fn form_lines(form: &mut Form, width: usize, room: usize) -> Lines {
    let mut lines = Lines::new();
    let keys: &[_] = match (&form.question, &form.purpose) {
        _ if form.busy.is_some() => &[("Working…", ""), ("Esc", "stop waiting")],
        (Some(_), Purpose::Merge { .. }) => {
            &[("y", "merge"), ("s", "squash into one commit"), ("n", "no")]
        }
        (Some(_), _) => &[("y", "yes"), ("n", "no")],
        (None, Purpose::Start { .. }) => &[
            ("Enter", "start"),
            ("Tab", "next field"),
            ("Space", "change a choice"),
            ("Esc", "cancel"),
        ],
        (None, _) => &[("Enter", "done"), ("Esc", "cancel")],
    };
    if let Some(question) = &form.question {
        lines = scrolled(
            wrapped(question, width, Style::new()),
            &mut form.focus,
            room.saturating_sub(1),
        );
    } else {
        let labels = form.fields.iter().map(|it| it.label.len()).max().filter(|it| *it > 0);
        let labels = labels.map_or(0, |longest| longest + 2);
        for (index, it) in form.fields.iter().enumerate() {
            let label = format!("{:labels$}", it.label);
            let label = if index == form.focus { label.bold() } else { label.dim() };
            lines.push(
                [vec![label], field(it, index == form.focus, width.saturating_sub(labels))]
                    .concat()
                    .into(),
            );
        }
    }
    let problem = form.problem.iter().flat_map(|it| wrapped(it, width, Style::new().red()));
    lines.extend(problem.take(room.saturating_sub(lines.len() + 1)));
    lines.push(hints(keys, width));
    lines
}

/// The part around its cursor.
pub fn field(field: &Field, has_focus: bool, width: usize) -> Vec<Span<'static>> {
    if !field.options.is_empty() {
        let text = format!("‹ {} ›", one_line(&field.text));
        return vec![if has_focus { text.reversed() } else { text.into() }];
    }
    if !has_focus {
        return vec![cut(&one_line(&field.text), width).into()];
    }
    let backwards = |text: &str| text.chars().rev().take(NEAR_CURSOR).collect::<String>();
    let (before, after) = field.text.split_at(field.cursor);
    let before = backwards(&cut(&one_line(&backwards(before)), width.saturating_sub(2)));
    let mut after = after.chars().take(NEAR_CURSOR);
    let under = one_line(&after.next().unwrap_or(' ').to_string());
    vec![before.into(), under.reversed(), one_line(&after.collect::<String>()).into()]
}

/// Those that fit.
pub fn hints(keys: &[(&str, &str)], width: usize) -> Line<'static> {
    let mut line = Line::default();
    for (key, what) in keys {
        if line.width() + key.width() + what.width() < width {
            line.extend([key.to_string().bold(), format!(" {what}  ").dim()]);
        }
    }
    line
}

fn help(detach_key: u8) -> Lines {
    let back = format!("Ctrl-{}", char::from(detach_key | 0x40));
    let keys = [
        ("↑ ↓  k j", "select; g and G go to the first and the last"),
        ("Space", "select the next agent that is waiting"),
        ("Enter", "attach, or go to its tmux pane"),
        (&back, "come back, to the agent that has waited longest"),
        ("1-9", "answer the prompt with that choice"),
        ("y  n", "allow it once, deny it"),
        ("Tab  ← →", "show its prompt, screen, conversation or diff"),
        ("PgUp PgDn", "scroll that; so do K and J"),
        ("m", "send it a message"),
        ("c  w", "start an agent, or one in a new worktree"),
        ("r", "rename it"),
        ("M", "merge its worktree, after showing the diff"),
        ("x", "kill it, after asking"),
        ("/", "filter the list; Esc clears that"),
        ("Mouse", "click a row, a tab or a choice; click again to attach"),
        ("q", "quit; the terminals go on"),
    ];
    keys.iter()
        .map(|(key, what)| vec![format!("{key:11}").bold(), what.to_string().into()].into())
        .collect()
}
