//! Whether what a dialog shows is what a prompt asks.

use crate::listing::{Prompt, PromptKind};
use crate::text::CUT_MARK;

/// A plan is drawn as formatted text, so a few words on the screen may be the formatter's.
const PLAN_WORDS_IN_TEN: usize = 9;

/// What a dialog is about, as the rows that it was wrapped to.
pub enum Subject<'a> {
    Command(Vec<&'a str>),
    /// The first rows of a command whose end is hidden.
    CommandStart(Vec<&'a str>),
    /// The last rows of a command whose start is hidden.
    CommandEnd(Vec<&'a str>),
    /// Whole, or relative to the project or the home directory.
    Paths(Vec<String>),
    /// One of the prompt's questions.
    Question(Vec<&'a str>),
    /// As much of a plan as fits on the screen.
    Plan(Vec<&'a str>),
    /// Rows that an agent shortens or formats in its own way, and the test of whether they stand for
    /// a prompt that has a detail.
    Matching(Vec<&'a str>, fn(&[&str], &Prompt) -> bool),
    /// A page that shows nothing of the prompt's detail, so only one of its kind may be open.
    Unnamed(PromptKind),
    /// The dialog's text is whole, and says all that it approves: folder trust, a form, an MCP tool.
    /// This is any prompt that has no detail, and of this kind if no hook told of it.
    OwnText(PromptKind),
    /// As `OwnText`, for a prompt of one of these tools. Its detail may be any one of its arguments.
    Tool(fn(&str) -> bool),
    /// This is no prompt. The dialog's text says all that it approves, whichever prompt it is for.
    Alone,
}

impl<'a> Subject<'a> {
    /// The rows that say no more than the prompt's detail does.
    pub fn rows(&self) -> &[&'a str] {
        match self {
            Self::Command(rows)
            | Self::CommandStart(rows)
            | Self::CommandEnd(rows)
            | Self::Matching(rows, _)
            | Self::Plan(rows) => rows,
            Self::Question(_)
            | Self::Alone
            | Self::Paths(_)
            | Self::Unnamed(_)
            | Self::OwnText(_)
            | Self::Tool(_) => &[],
        }
    }

    /// One path, which may have wrapped.
    pub fn path(rows: &[&str]) -> Self {
        Self::Paths(vec![rows.concat()])
    }

    /// Only a dialog's own text can say what a prompt with no detail approves.
    pub fn is(&self, prompt: &Prompt) -> bool {
        let Some(detail) = prompt.detail.as_deref() else {
            return matches!(self, Self::OwnText(_));
        };
        let detail = detail.strip_suffix(CUT_MARK).filter(|_| prompt.cut).unwrap_or(detail);
        match (self, prompt.kind) {
            (Self::Command(rows), PromptKind::Permission) => spells(rows, detail, prompt.cut),
            (Self::CommandStart(rows), PromptKind::Permission) => {
                after(rows, detail).is_some() || spells(rows, detail, prompt.cut)
            }
            // The end of a command that was cut is not known, so only its being the one that is
            // open tells that it is this one.
            (Self::CommandEnd(rows), PromptKind::Permission) => {
                let shown = letters(rows);
                !shown.is_empty() && (prompt.cut || letters(&[detail]).ends_with(&shown))
            }
            (Self::Paths(shown), PromptKind::Permission) => {
                shown.len() == detail.lines().count()
                    && detail.lines().all(|path| shown.iter().any(|shown| names(shown, path)))
            }
            (Self::Question(rows), PromptKind::Question) => {
                // The detail holds every question, each from the start of a line to the end of one.
                let mut starts = detail.match_indices('\n').map(|(at, _)| at + 1).chain([0]);
                let ends_a_line = |rest: &str| {
                    rest.trim_start_matches(' ').chars().next().is_none_or(|next| next == '\n')
                };
                starts.any(|start| after(rows, &detail[start..]).is_some_and(ends_a_line))
            }
            (Self::Plan(rows), PromptKind::Plan) => quotes(rows, detail, prompt.cut),
            (Self::Tool(is_it), PromptKind::Permission) => {
                prompt.tool.as_deref().is_some_and(is_it)
            }
            (Self::Matching(rows, stand_for), _) => stand_for(rows, prompt),
            (Self::Unnamed(kind), asked) => *kind == asked,
            _ => false,
        }
    }
}

/// Whether the dialog for `other` could end in a copy of the dialog for `prompt`. A model writes the
/// commands, and can put a dialog's own words in one.
pub fn may_imitate(other: &Prompt, prompt: &Prompt) -> bool {
    let letters = |prompt: &Prompt| letters(prompt.detail.as_deref().as_slice());
    other.kind == PromptKind::Permission
        && (other.cut || prompt.detail.is_some() && letters(other).ends_with(&letters(prompt)))
}

/// `rows` without what wrapping adds or drops.
pub fn letters(rows: &[&str]) -> String {
    rows.iter().flat_map(|row| row.split_whitespace()).collect()
}

/// Whether `rows` are all of `text` and no more, or begin with it if it was `cut`.
fn spells(rows: &[&str], text: &str, cut: bool) -> bool {
    if cut {
        let start = letters(&[text]);
        return !start.is_empty() && letters(rows).starts_with(&start);
    }
    after(rows, text).is_some_and(|rest| rest.trim().is_empty())
}

/// What follows `rows` in `text`, if it begins with them. Wrapping may drop a blank or split a word
/// at the end of a row, and nowhere else.
fn after<'a>(rows: &[&str], text: &'a str) -> Option<&'a str> {
    let mut rest = text;
    for row in rows {
        for (index, word) in row.split_whitespace().enumerate() {
            let next = rest.trim_start();
            let gap = &rest[..rest.len() - next.len()];
            if index > 0 && (gap.is_empty() || gap.contains('\n')) {
                return None;
            }
            rest = next.strip_prefix(word)?;
        }
    }
    (rest.len() < text.len()).then_some(rest)
}

fn names(shown: &str, path: &str) -> bool {
    let [shown, path] = [shown, path].map(|it| it.replace(std::path::MAIN_SEPARATOR, "/"));
    let (shown, path) = (shown.as_str(), path.as_str());
    let ends_with = |long: &str, short: &str| {
        let short = short.trim_start_matches("~/").trim_start_matches("../");
        let short = short.trim_start_matches("./");
        !short.is_empty() && long.strip_suffix(short).is_some_and(|dir| dir.ends_with('/'))
    };
    let is_relative = |path: &str| !std::path::Path::new(path).has_root();
    shown == path
        || (is_relative(shown) && ends_with(path, shown))
        || (is_relative(path) && ends_with(shown, path))
}

/// The rows of a plan that was `cut` may all come after the cut, and then nothing can be compared.
fn quotes(rows: &[&str], plan: &str, cut: bool) -> bool {
    let words = |text| str::split(text, |letter: char| !letter.is_alphabetic());
    let shown: Vec<_> =
        rows.iter().flat_map(|row| words(row)).filter(|it| !it.is_empty()).collect();
    let known = shown.iter().filter(|word| plan.contains(**word)).count();
    !shown.is_empty() && (cut || known * 10 >= shown.len() * PLAN_WORDS_IN_TEN)
}
