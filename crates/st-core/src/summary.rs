//! A listing in one line, for `st status`.

use serde::{Deserialize, Serialize};

use crate::listing::{Listing, State};

/// In the order in which they matter.
const SHOWN: [State; 4] = [State::Waiting, State::Failed, State::Done, State::Working];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// For each of `State::ALL`.
    counts: [u32; State::ALL.len()],
    /// The terminal that has waited longest.
    next: String,
}

impl Summary {
    pub fn of(listing: &Listing) -> Self {
        let own = listing.terminals.iter().filter_map(|terminal| terminal.agent.as_ref());
        let agents = own.chain(listing.elsewhere.iter().map(|other| &other.agent));
        let count = |state| agents.clone().filter(|agent| agent.state == state).count() as u32;
        let next = listing.terminals.iter().find(|terminal| {
            terminal.agent.as_ref().is_some_and(|agent| agent.state == State::Waiting)
        });
        // tmux and shells find commands in the text of a bar or a prompt.
        let is_special = |it: char| !it.is_alphanumeric() && !"-_. ".contains(it);
        let next = next.map(|it| it.name.replace(is_special, "_")).unwrap_or_default();
        Self { counts: State::ALL.map(count), next }
    }

    fn count(&self, wanted: State) -> u32 {
        let found = State::ALL.into_iter().zip(self.counts).find(|(state, _)| *state == wanted);
        found.map_or(0, |(_, count)| count)
    }

    /// Such as `2 waiting, 3 working`. Empty when no agent is busy or has news.
    pub fn line(&self) -> String {
        let states = SHOWN.into_iter().filter(|state| self.count(*state) > 0);
        Vec::from_iter(states.map(|it| format!("{} {}", self.count(it), it.name()))).join(", ")
    }

    /// `{NAME}` is a value, and `{NAME?TEXT}` is the text unless that value is zero or empty.
    pub fn format(&self, format: &str) -> Result<String, String> {
        // For each condition that is open, where its text began and whether that is kept.
        let (mut line, mut open, mut rest) = (String::new(), Vec::new(), format);
        while let Some(at) = rest.find(['{', '}']) {
            line += &rest[..at];
            let (brace, after) = rest[at..].split_at(1);
            rest = after;
            if brace == "}"
                && let Some((start, is_kept)) = open.pop()
            {
                line.truncate(if is_kept { line.len() } else { start });
            } else if let Some(after) = rest.strip_prefix(brace) {
                (line, rest) = (line + brace, after);
            } else if brace == "}" {
                return Err("a } closes nothing; write }} for a brace".into());
            } else {
                let end = rest.find(['}', '?']).ok_or("a { is not closed; write {{ for a brace")?;
                let value = self.value(&rest[..end])?;
                match rest[end..].starts_with('?') {
                    true => open.push((line.len(), !value.is_empty() && value != "0")),
                    false => line += &value,
                }
                rest = &rest[end + 1..];
            }
        }
        if open.is_empty() { Ok(line + rest) } else { Err("a {NAME? is not closed".into()) }
    }

    fn value(&self, name: &str) -> Result<String, String> {
        match (name, State::ALL.into_iter().find(|state| state.name() == name)) {
            (_, Some(state)) => Ok(self.count(state).to_string()),
            ("total", _) => Ok(self.counts.iter().sum::<u32>().to_string()),
            ("next", _) => Ok(self.next.clone()),
            _ => {
                let states = State::ALL.map(State::name).join(", ");
                Err(format!("{{{name}}} is not known; the names are {states}, total and next"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_has_values_conditions_and_braces() {
        let summary = Summary { counts: [3, 1, 0, 0, 2, 0], next: "api".into() };
        assert_eq!(summary.line(), "1 waiting, 3 working");
        let format = "{waiting?#[fg=red]{waiting} {next}}{done? {done} done} {{{total}}}";
        assert_eq!(summary.format(format).unwrap(), "#[fg=red]1 api {6}");
        for wrong in ["{wating}", "{waiting", "{waiting?x", "}"] {
            assert!(summary.format(wrong).is_err(), "{wrong}");
        }
    }
}
