//! What the `desk` feature adds, for a computer that is a device.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Answer, Card, Control, ControlKind, Effect, Entry, PushKind, Size, Value};
use crate::ids::TerminalId;

/// News that an agent needs a person, for someone who is looking at something else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Alert {
    pub kind: PushKind,
    /// Null for an agent in no `st` terminal.
    pub terminal: Option<TerminalId>,
    pub title: String,
    pub body: String,
}

/// The arguments of `st new`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct NewCommand {
    pub cwd: String,
    pub name: Option<String>,
    /// Empty for the user's shell.
    pub command: Vec<String>,
    pub size: Option<Size>,
    pub prompt: Option<String>,
    pub worktree: bool,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub approve_setup: Option<String>,
}

/// A script's answer, which it gives without having seen a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Pick {
    Allow,
    Deny,
    /// As in a prompt's `choices`.
    Numbers(Vec<u32>),
}

impl std::str::FromStr for Pick {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let number = |part: &str| part.trim().parse().ok().filter(|number| *number > 0);
        match text {
            "allow" => Ok(Self::Allow),
            "deny" => Ok(Self::Deny),
            _ => (text.split(',').map(number).collect::<Option<_>>().map(Self::Numbers))
                .ok_or("give allow, deny, a number, or numbers such as 1,3"),
        }
    }
}

impl Pick {
    /// The answer on `card` that this means, or why there is no single one.
    pub fn on(&self, card: &Card, mut text: Option<String>) -> Result<Answer, String> {
        let controls = || (0..).zip(&card.controls).filter(|(_, it)| it.effect != Effect::Terminal);
        let kind = if text.is_some() { ControlKind::Words } else { ControlKind::Button };
        let with_effect = |effect: Effect, what: &str| {
            let found = controls().find(|(_, it)| it.effect == effect && it.kind == kind);
            let how = if text.is_some() { " with a text" } else { "" };
            found.map(|(index, _)| vec![index + 1]).ok_or(format!("no choice {what}{how}"))
        };
        let numbers = match self {
            Self::Allow => with_effect(Effect::Allow, "allows this just once")?,
            Self::Deny => with_effect(Effect::Deny, "denies this")?,
            Self::Numbers(numbers) => numbers.clone(),
        };
        let (mut entries, mut last) = (Vec::new(), Vec::<(u32, &Control)>::new());
        for number in &numbers {
            let found = controls().find(|(index, _)| index + 1 == *number);
            let (control, choice) = found.ok_or(format!("there is no choice {number}"))?;
            match choice.kind {
                ControlKind::Tick { .. } => {}
                ControlKind::Field { .. } => {
                    let text = text.take().ok_or(format!("choice {number} needs --text"))?;
                    entries.push(Entry { control, value: Value::Text(text) });
                }
                ControlKind::Button | ControlKind::Words => last.push((control, choice)),
            }
        }
        let ticks = || controls().filter(|(_, it)| matches!(it.kind, ControlKind::Tick { .. }));
        if ticks().any(|(index, _)| numbers.contains(&(index + 1))) {
            let value = |index: u32| Value::Tick(numbers.contains(&(index + 1)));
            entries.extend(ticks().map(|(control, _)| Entry { control, value: value(control) }));
            entries.sort_by_key(|entry| entry.control);
        }
        if last.is_empty() {
            let submits =
                |it: &Control| it.kind == ControlKind::Button && it.effect != Effect::Deny;
            last.extend(controls().find(|(_, it)| submits(it)));
        }
        let [(control, choice)] = last[..] else {
            return Err("only one of these choices can be made".into());
        };
        match (choice.kind == ControlKind::Words, text.is_some()) {
            (true, false) => Err(format!("choice {} needs --text", control + 1)),
            (false, true) => Err(format!("choice {} takes no text", control + 1)),
            _ => Ok(Answer { control, text, entries }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(choices: &[(Effect, ControlKind)], pick: &str, text: Option<&str>) -> String {
        let control = |(effect, kind): &(Effect, ControlKind)| Control {
            label: String::new(),
            effect: *effect,
            kind: kind.clone(),
        };
        let card = Card { controls: choices.iter().map(control).collect(), ..Card::default() };
        let answer = pick.parse::<Pick>().unwrap().on(&card, text.map(String::from));
        answer.map_or_else(
            |why| why,
            |it| {
                let entries = it.entries.iter().map(|it| format!("{:?} ", it.value));
                format!("{}-> {}", entries.collect::<String>(), it.control + 1)
            },
        )
    }

    #[test]
    fn allow_never_grants_more_than_once_and_a_text_is_never_dropped() {
        let permission = [
            (Effect::AllowMore, ControlKind::Button),
            (Effect::Deny, ControlKind::Button),
            (Effect::Deny, ControlKind::Words),
        ];
        assert_eq!(pick(&permission, "allow", None), "no choice allows this just once");
        assert_eq!(pick(&permission, "deny", None), "-> 2");
        assert_eq!(pick(&permission, "deny", Some("use git")), "-> 3");
        assert_eq!(pick(&permission, "1", Some("no")), "choice 1 takes no text");
        assert_eq!(pick(&permission, "3", None), "choice 3 needs --text");
        assert_eq!(pick(&permission, "1,2", None), "only one of these choices can be made");
        assert_eq!(pick(&permission, "4", None), "there is no choice 4");
    }

    #[test]
    fn numbers_tick_exactly_those_boxes_and_submit() {
        let question = [
            (Effect::Other, ControlKind::Tick { on: false }),
            (Effect::Other, ControlKind::Tick { on: true }),
            (Effect::Other, ControlKind::Tick { on: false }),
            (Effect::Other, ControlKind::Button),
        ];
        assert_eq!(pick(&question, "1,3", None), "Tick(true) Tick(false) Tick(true) -> 4");
    }
}
