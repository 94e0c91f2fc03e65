//! Codex. A dialog takes the place of the prompt box, and a digit picks at once.

mod question;

use std::ops::Range;

use crate::listing::PromptKind;
use crate::screen::menu::{Item, Menu};
use crate::screen::page::{Page, Row};
use crate::screen::shortened::GAP;
use crate::screen::subject::Subject;
use crate::screen::{Choice, DialogReader, Found};
use crate::wire::Effect;

pub const READER: DialogReader = DialogReader { is_open, find };

/// What the rows that name a dialog's keys say, and those under the prompt box do not.
const HINTS: [&str; 6] = [
    "esc to cancel",
    "enter to submit",
    "enter select",
    "enter submit",
    "enter continue",
    "press enter to",
];
/// A narrow terminal wraps them to this many.
const HINT_ROWS: usize = 3;
const PLAN_QUESTION: &str = "Implement this plan?";
const TRUST_QUESTION: &str = "Trust this folder?";

fn is_open(page: &Page) -> bool {
    hints(page).is_some()
}

/// The row where the names of a dialog's keys begin.
fn hints(page: &Page) -> Option<usize> {
    let end = page.rows.len();
    let gap = page.above(end, |row| row.is_blank() || row.text.starts_with('›'));
    let start = gap.map_or(0, |gap| gap + 1).max(end.saturating_sub(HINT_ROWS));
    page.first(start..end, |row| {
        row.text.starts_with("tab ") || HINTS.iter().any(|hint| row.says(hint))
    })
    .filter(|_| page.foot_says(end - start, &HINTS))
}

fn find<'a>(page: &Page<'a>) -> Option<Found<'a>> {
    let Some(end) = hints(page) else { return question::waiting_aside(page) };
    let hints = page.sentence(end..page.rows.len());
    let menu = || {
        let menu = Menu::above(page, end)?;
        (menu.marked().is_some() && page.texts(menu.rows.end..end).is_empty()).then_some(menu)
    };
    if hints.starts_with("Press enter to confirm") {
        permission(page, &menu()?)
    } else if hints.starts_with("enter select") {
        plan(page, &menu()?)
    } else if hints.starts_with("enter continue") {
        trust(page, &menu()?)
    } else if hints.starts_with("enter submit") {
        question::aside(page, end)
    } else if hints.starts_with("enter to submit") {
        question::form(page, end, &hints)
    } else if hints.starts_with("tab ") {
        question::in_plan_mode(page, end, &hints)
    } else {
        None
    }
}

/// An item's label, without the description that may stand beside it.
fn name<'a>(item: &Item<'a>) -> &'a str {
    item.lines[0].split("  ").next().unwrap_or_default()
}

/// `choices`, and then the one that denies again, with words that follow as a message.
fn with_words(mut choices: Vec<Choice>, label: &str) -> Vec<Choice> {
    let deny = choices.iter().rfind(|choice| choice.effect == Effect::Deny).cloned();
    choices.extend(deny.map(|deny| Choice { label: label.into(), ..deny }.in_words()));
    choices
}

fn permission<'a>(page: &Page<'a>, menu: &Menu<'a>) -> Option<Found<'a>> {
    let asks = |row: &Row| {
        ["Would you like to ", "Do you want to "].iter().any(|it| row.text.starts_with(it))
    };
    let top = page.above(menu.rows.start, asks)?;
    let body = page.first(top..menu.rows.start, |row| row.is_blank())?..menu.rows.start;
    // The last row of a dialog that is too tall says how many it has in all.
    let clip = page.above(body.end, |row| !row.is_blank()).filter(|row| {
        page.rows[*row].text.starts_with("[… ") && page.rows[*row].text.ends_with("view all")
    });
    let body = body.start..clip.unwrap_or(body.end);
    let mut text = page.part(body.clone());
    text.extend(clip.map(|_| GAP));
    let subjects = if page.rows[top].says("run the following") {
        let start = page.first(body.clone(), |row| row.text.starts_with("$ "));
        let command = start.and_then(|start| page.texts_after("$ ", start..body.end));
        let subject = if clip.is_some() { Subject::CommandStart } else { Subject::Command };
        command.map(subject).into_iter().collect()
    } else {
        let listed = page.texts(body).concat();
        let paths: Vec<String> =
            listed.split("Destination:").skip(1).map(|it| it.trim().into()).collect();
        let diff = diff(page, top, &paths).unwrap_or_default();
        let gap = (has_every_line(&page.texts(diff.clone())) != Some(true)).then_some(GAP);
        text.splice(..0, page.part(diff).into_iter().chain(gap));
        vec![Subject::Paths(paths)]
    };
    let choices = menu.choices(|label| match label {
        _ if label.starts_with("Yes, proceed") => Effect::Allow,
        _ if label.starts_with("Yes, ") => Effect::AllowMore,
        _ if label.starts_with("No, ") => Effect::Deny,
        _ => Effect::Terminal,
    });
    Some(Found {
        subjects,
        question: Some(page.sentence(top..page.first(top..menu.rows.start, |row| row.is_blank())?)),
        text,
        choices: with_words(choices, "No, and tell Codex what to do differently"),
        rows: top..menu.rows.end,
    })
}

/// The rows of the conversation that show a patch to `paths`, if they are just above row `below`.
fn diff(page: &Page, below: usize, paths: &[String]) -> Option<Range<usize>> {
    let start = page.above(below, |row| row.indent == 0 && !row.is_blank())?;
    let heading = page.rows[start].text;
    let is_patch = ["• Added ", "• Edited ", "• Deleted "].iter().any(|it| heading.starts_with(it));
    let shown = page.texts(start..below).concat();
    let is_named = |path: &String| {
        path.rsplit(std::path::is_separator).next().is_some_and(|name| shown.contains(name))
    };
    let end = page.first(start..below, |row| row.text == "+ Show details").unwrap_or(below);
    (is_patch && paths.iter().all(is_named)).then_some(start..end)
}

/// Whether `diff` has as many changed lines as its heading counts, as in `(+60 -2)`. Of a long
/// patch the conversation shows only the first few.
fn has_every_line(diff: &[&str]) -> Option<bool> {
    let text = diff.concat();
    let (added, removed) = text.split_once("(+")?.1.split_once(')')?.0.split_once('-')?;
    let count = |number: &str| number.trim().parse::<usize>().ok();
    let is_change = |row: &str| {
        let (number, line) = row.split_once(' ').unwrap_or_default();
        count(number).is_some() && line.starts_with(['+', '-'])
    };
    let shown = diff.iter().filter(|row| is_change(row)).count();
    Some(shown >= count(added)?.checked_add(count(removed)?)?)
}

/// No hook tells of the plan, so the card has as much of it as the conversation shows.
fn plan<'a>(page: &Page<'a>, menu: &Menu<'a>) -> Option<Found<'a>> {
    let top = page.above(menu.rows.start, |row| !row.is_blank())?;
    page.rows.get(top).filter(|row| row.text == PLAN_QUESTION)?;
    let last = page.above(top, |row| !row.is_blank());
    let end = last.filter(|row| page.rows[*row].text.starts_with("Worked for ")).unwrap_or(top);
    let text = match page.above(end, |row| row.indent == 0 && row.text == "• Proposed Plan") {
        Some(heading) => page.part(heading + 1..end),
        None => [vec![GAP], page.part(0..end)].concat(),
    };
    let choice = |item: &Item| {
        let effect = match name(item) {
            "Yes, implement this plan" => Effect::Allow,
            label if label.starts_with("Yes, ") => Effect::AllowMore,
            label if label.starts_with("No, ") => Effect::Deny,
            _ => Effect::Terminal,
        };
        item.choice(name(item).into(), effect)
    };
    Some(Found {
        subjects: vec![Subject::OwnText(PromptKind::Plan)],
        question: Some(PLAN_QUESTION.into()),
        text,
        choices: with_words(menu.items.iter().map(choice).collect(), "Tell Codex what to change"),
        rows: top..menu.rows.end,
    })
}

/// Here a digit only moves the pointer.
fn trust<'a>(page: &Page<'a>, menu: &Menu<'a>) -> Option<Found<'a>> {
    let asks = page.above(menu.rows.start, |row| row.text.starts_with(TRUST_QUESTION))?;
    let top = page.above(asks, |row| row.text == "Folder access")?;
    let choice = |item: &Item| {
        let effect = if item.lines[0].starts_with("Trust ") { Effect::Allow } else { Effect::Deny };
        menu.by_arrows(item, Choice::new(item.label(), effect, ["Enter"]))
    };
    let is_plain = menu.items.len() == 2 && menu.items[0].lines[0].starts_with("Trust ");
    is_plain.then(|| Found {
        subjects: vec![Subject::OwnText(PromptKind::Permission)],
        question: Some(TRUST_QUESTION.into()),
        text: page.part(top + 1..menu.rows.start),
        choices: menu.items.iter().map(choice).collect(),
        rows: top..menu.rows.end,
    })
}
