//! A prompt as lines to draw: what is asked, and the choices.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use st_core::listing::{Prompt, PromptKind};
use st_core::wire::{Card, ControlKind, Effect, Entry, Value};

use super::content::{Lines, wrapped};
use super::rows::Row;
use crate::cli::ls::table::wrap;

/// What the person would be agreeing to.
pub fn question(row: &Row, card: Option<&Card>, width: usize) -> Lines {
    let open = row.agent().map_or(&[][..], |agent| &agent.prompts);
    // A card that is not sure of its prompt must not be given another's command.
    let prompt = match card.filter(|card| !card.controls.is_empty()) {
        Some(card) => open.iter().find(|it| Some(&it.id) == card.prompt.as_ref()),
        None => open.first(),
    };
    let mut lines = prompt.map(|it| asked(it, card, row, open.len(), width)).unwrap_or_default();
    let mut add = |text: &str, style| lines.extend(wrapped(text, width, style));
    match card {
        Some(card) => {
            card.text.iter().for_each(|text| add(text, Style::new()));
            if card.cut {
                add(
                    "The screen has only a part of this. Attach to read the rest.",
                    Style::new().red(),
                );
            }
            card.question.iter().for_each(|question| add(question, Style::new().bold()));
            card.reason.iter().for_each(|reason| add(reason, Style::new().red()));
        }
        None if row.terminal().is_none() => add("Answer it in its own window.", Style::new().dim()),
        None => {}
    }
    lines
}

fn asked(prompt: &Prompt, card: Option<&Card>, row: &Row, open: usize, width: usize) -> Lines {
    let what = match prompt.kind {
        PromptKind::Permission => {
            format!("asks to use {}", prompt.tool.as_deref().unwrap_or("a tool"))
        }
        PromptKind::Question => "has a question".into(),
        PromptKind::Plan => "has a plan".into(),
        PromptKind::Limit => "has reached a limit, which st limit can raise".into(),
    };
    let others = if open > 1 { format!(" (1 of {open} prompts)") } else { String::new() };
    let mut lines = wrapped(&format!("{} {what}{others}", row.kind), width, Style::new().dim());
    let is_repeated =
        prompt.kind == PromptKind::Question && card.is_some_and(|it| it.question.is_some());
    let style =
        if prompt.kind == PromptKind::Permission { Style::new().bold() } else { Style::new() };
    let detail = prompt.detail.iter().filter(|_| !is_repeated);
    lines.extend(detail.flat_map(|detail| wrapped(detail, width, style)));
    let elsewhere = prompt.directory.as_ref().filter(|directory| **directory != row.directory);
    let warnings = [
        prompt.cut.then(|| "That is only its start.".into()),
        elsewhere.map(|directory| format!("It runs in {directory}")),
        (!prompt.deletes.is_empty()).then(|| format!("It deletes {}", prompt.deletes.join(", "))),
    ];
    lines.extend(
        warnings.iter().flatten().flat_map(|it| wrapped(it, width, Style::new().magenta())),
    );
    lines
}

/// Each line with its control.
pub fn choices(card: &Card, entries: &[Entry], width: usize) -> Vec<(Line<'static>, u32)> {
    let first = |effect| {
        card.controls.iter().position(|it| it.effect == effect && it.kind == ControlKind::Button)
    };
    let mut lines = Vec::new();
    for (index, control) in card.controls.iter().enumerate() {
        let entered = entries.iter().find(|it| it.control as usize == index).map(|it| &it.value);
        let label = match (&control.kind, entered) {
            (_, Some(Value::Tick(on))) | (ControlKind::Tick { on }, _) => {
                format!("[{}] {}", if *on { 'x' } else { ' ' }, control.label)
            }
            (_, Some(Value::Text(text))) | (ControlKind::Field { text }, _) => {
                format!("{}: {text}", control.label)
            }
            (ControlKind::Words, _) => format!("{} …", control.label),
            (ControlKind::Button, _) => control.label.clone(),
        };
        let letter = [(Effect::Allow, 'y'), (Effect::Deny, 'n')]
            .into_iter()
            .find(|it| first(it.0) == Some(index));
        let mut keys = format!("{:>2} {} ", index + 1, letter.map_or(' ', |it| it.1));
        let style =
            if control.effect == Effect::Terminal { Style::new().dim() } else { Style::new() };
        for part in wrap(&label, width.saturating_sub(keys.len())) {
            let blank = " ".repeat(keys.len());
            let spans = vec![
                std::mem::replace(&mut keys, blank).cyan().bold(),
                ratatui::text::Span::styled(part, style),
            ];
            lines.push((Line::from(spans), index as u32));
        }
    }
    lines
}
