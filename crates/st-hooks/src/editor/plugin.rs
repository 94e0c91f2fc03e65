//! A JavaScript file that is all st's: two lines that identify it, then the code.

use super::{Edited, Editor};
use crate::command::{Invocation, St};
use crate::receipt::digest;
use crate::set::{Goal, HookSet, Survey};
use crate::source::{Fault, Source};
use crate::status::Standing;

const MARK: &str = "// Written by `st hooks install`. Checksum of the code below: ";
const COMMAND: &str = "const COMMAND = ";
const SENDER: &str = include_str!("../plugins/send.js");

pub struct Plugin {
    pub set: HookSet,
    pub code: &'static str,
}

struct Found {
    invocation: Invocation,
    checksum: String,
    /// Changed since st wrote it.
    edited: bool,
}

/// White space does not count, since editors and git change it unasked.
fn checksum(code: &str) -> String {
    digest(code.split_whitespace())[..12].into()
}

impl Plugin {
    fn code(&self) -> String {
        // An agent that has no console would otherwise open a window for each event.
        let options = if cfg!(windows) { "{ windowsHide: true, stdio:" } else { "{ stdio:" };
        format!("\n{}\n{}", SENDER.replace("{ stdio:", options), self.code)
    }

    /// `None` unless the file is st's.
    fn read(&self, st: St, source: &Source) -> Option<Found> {
        let marked = source.text().trim_start().strip_prefix(MARK)?;
        let (written, rest) = marked.split_once(char::is_whitespace)?;
        let rest = rest.trim_start().strip_prefix(COMMAND)?;
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Vec<String>>();
        let argv = values.next()?.ok()?;
        let argv: Vec<&str> = argv.iter().map(String::as_str).collect();
        let invocation = st.read_argv(self.set.agent, &argv)?;
        let checksum = checksum(rest[values.byte_offset()..].trim_start_matches(';'));
        Some(Found { invocation, edited: checksum != written, checksum })
    }

    fn write(&self, program: &str) -> String {
        let version = self.set.version.to_string();
        let argv = serde_json::json!([program, "hook", self.set.agent, "--hv", version]);
        let code = self.code();
        format!("{MARK}{}\n{COMMAND}{argv};\n{code}", checksum(&code))
    }
}

impl Editor for Plugin {
    fn survey(&self, st: St, files: &[Source]) -> Result<Survey, Fault> {
        let found = self.read(st, &files[0]);
        let survey = self.set.survey_versions(found.iter().map(|found| &found.invocation));
        Ok(match (found, survey.standing) {
            (None, _) | (_, Standing::Newer) => survey,
            (Some(found), _) if found.edited => {
                survey.with(Standing::Trimmed, "the file has been edited".into())
            }
            (Some(found), Standing::Current) if !st.answers_to(&found.invocation.program) => {
                survey.moved(&found.invocation)
            }
            (Some(found), Standing::Current) if found.checksum != checksum(&self.code()) => {
                survey.with(Standing::Outdated, "another build of st wrote it".into())
            }
            _ => survey,
        })
    }

    fn edit(&self, st: St, goal: Goal, files: &[Source]) -> Result<Edited, Fault> {
        let source = &files[0];
        let program = self.read(st, source).map(|found| found.invocation.program);
        let edited = match (program, goal) {
            (None, Goal::Uninstall) => source.clone(),
            (Some(_), Goal::Uninstall) => Source { path: source.path.clone(), content: None },
            (None, _) if !source.text().trim().is_empty() => {
                return Err(source.fault(0, "this file is not st's; give it another name"));
            }
            _ if self.survey(st, files)?.standing == Standing::Current => source.clone(),
            (program, _) => {
                let named = program.filter(|program| st.answers_to(program));
                source.with_text(&self.write(named.as_deref().unwrap_or(st.path)))
            }
        };
        Ok(edited.into())
    }
}
