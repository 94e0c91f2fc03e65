//! Claude Code's status line, through which st learns of a subscription's windows.
//!
//! A command of the user's stays as it is written, between a start and an end of st's, so taking
//! those away needs no record. The start passes the input on even where st has gone.

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use serde::Serialize;

use super::groups::Groups;
use super::{Edited, Editor, settle};
use crate::command::{Shell, St};
use crate::set::{Goal, Survey};
use crate::source::{Fault, Source};
use crate::splice::json::{Json, pretty, span};
use crate::splice::splice;

const KEY: &str = "statusLine";
/// `START`, st's path, and then `ALONE`, or else `BEFORE`, the user's command and `AFTER`.
const START: &str = "{ ";
const ALONE: &str = " status-line 2>/dev/null || cat; } >/dev/null";
const BEFORE: &str = " status-line 2>/dev/null || cat; } | ( ";
/// The line break ends a comment.
const AFTER: &str = "\n)";

/// Hooks, and a status line that is taken out with them and follows st when it moves.
pub struct WithStatusLine(pub Groups);

impl Editor for WithStatusLine {
    fn survey(&self, st: St, files: &[Source]) -> Result<Survey, Fault> {
        self.0.survey(st, files)
    }

    fn edit(&self, st: St, goal: Goal, files: &[Source]) -> Result<Edited, Fault> {
        let file = self.0.edit_file(st, goal, &files[0])?;
        match is_on(&file) {
            Ok(true) => switch(st, goal != Goal::Uninstall, &file).map(Edited::from),
            _ => Ok(file.into()),
        }
    }
}

#[derive(Serialize)]
struct NewStatusLine<'a> {
    r#type: &'a str,
    command: &'a str,
}

/// As it stands within a JSON string.
fn escaped(text: &str) -> String {
    let quoted = pretty(&text);
    quoted[1..quoted.len() - 1].into()
}

/// A command as it is written in the file, in its parts.
struct Command<'a> {
    /// st's path, if st is in it.
    st: Option<&'a str>,
    users: Option<&'a str>,
}

impl<'a> Command<'a> {
    fn read(written: &'a str) -> Self {
        let ours = written.strip_prefix(START).and_then(|rest| match rest.split_once(BEFORE) {
            Some((st, rest)) => Some((st, Some(rest.strip_suffix(&escaped(AFTER))?))),
            None => Some((rest.strip_suffix(ALONE)?, None)),
        });
        ours.map_or(Self { st: None, users: Some(written) }, |(st, users)| Self {
            st: Some(st),
            users,
        })
    }

    fn of(json: &Json<'a>, member: &ObjectProp) -> Option<(Self, std::ops::Range<usize>)> {
        let fields = member.value.as_object()?;
        fields.get_string("type").filter(|kind| kind.value == "command")?;
        let command = fields.get_string("command").filter(|it| !it.value.trim().is_empty())?;
        let inside = command.start() + 1..command.end() - 1;
        Some((Self::read(&json.text.all[inside.clone()]), inside))
    }
}

pub fn is_on(file: &Source) -> Result<bool, Fault> {
    let json = Json::parse(file)?;
    let member = json.root.as_ref().and_then(|root| root.get(KEY));
    Ok(member
        .and_then(|it| Command::of(&json, it))
        .is_some_and(|(command, _)| command.st.is_some()))
}

pub fn switch(st: St, on: bool, file: &Source) -> Result<Source, Fault> {
    let path = Shell::Posix.quote(st.path);
    let own = escaped(&path);
    settle(file, |file| {
        let json = Json::parse(file)?;
        let Some(root) = &json.root else {
            return Ok(on.then(|| file.with_text(&json.add_root())));
        };
        let Some((position, member)) = json.member(root, KEY)? else {
            let new =
                NewStatusLine { r#type: "command", command: &format!("{START}{path}{ALONE}") };
            return Ok(on.then(|| file.with_text(&json.add_member(root, KEY, &new))));
        };
        let Some((command, place)) = Command::of(&json, member) else {
            let what = if matches!(member.value, Value::Object(_)) {
                "has no command"
            } else {
                "is not an object"
            };
            let fault = file
                .fault(span(member).start, format!("\"{KEY}\" {what}; take it out, and try again"));
            return if on { Err(fault) } else { Ok(None) };
        };
        let written = match (on, command.st, command.users) {
            (false, None, _) => return Ok(None),
            (true, Some(path), _) if path == own || st.answers_to(path) => return Ok(None),
            (false, _, None) => {
                return Ok(Some(file.with_text(&json.remove_member(root, position))));
            }
            (false, _, Some(users)) => users.into(),
            (true, _, None) => format!("{START}{own}{ALONE}"),
            (true, _, Some(users)) => format!("{START}{own}{BEFORE}{users}{}", escaped(AFTER)),
        };
        Ok(Some(file.with_text(&splice(json.text.all, vec![(place, written)]))))
    })
}
