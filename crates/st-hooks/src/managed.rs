//! An administrator's settings, which can turn off hooks that are in place.

use std::path::PathBuf;

use crate::disk;
use crate::source::{Fault, Source};
use crate::splice::json::Json;
use crate::status::Warning;

/// One setting that can stop hooks.
pub struct Switch {
    /// The setting in words, as it is when it stops them.
    pub words: &'static str,
    /// Whether this file stops them by it. `None` if the file does not say.
    pub stops: fn(&Source) -> Result<Option<bool>, Fault>,
    /// Hooks in the administrator's own files still run.
    pub spares_managed: bool,
}

pub struct Policy {
    /// A later one overrides an earlier one.
    pub files: Vec<PathBuf>,
    pub switches: &'static [Switch],
}

/// Whether the boolean under these keys is `stopping`.
pub fn json_is(file: &Source, keys: &[&str], stopping: bool) -> Result<Option<bool>, Fault> {
    let json = Json::parse(file)?;
    Ok(json.get(keys).and_then(|it| it.as_boolean_lit()).map(|it| it.value == stopping))
}

impl Policy {
    pub fn warnings(&self, agent: &str) -> Vec<Warning> {
        self.try_warnings(agent).unwrap_or_else(|fault| {
            let cause = format!("managed settings may turn hooks off, and st cannot tell: {fault}");
            vec![Warning::new(cause, "ask whoever manages this machine to repair the file")]
        })
    }

    fn try_warnings(&self, agent: &str) -> Result<Vec<Warning>, Fault> {
        let files =
            self.files.iter().map(|path| disk::read(path)).collect::<Result<Vec<_>, _>>()?;
        let command = format!("st{} hook {agent}", std::env::consts::EXE_SUFFIX);
        let has_sts = files.iter().any(|file| file.text().contains(&command));
        let mut warnings = Vec::new();
        for switch in self.switches.iter().filter(|switch| !(switch.spares_managed && has_sts)) {
            let mut said = files.iter().rev().map(|file| Ok((switch.stops)(file)?.zip(Some(file))));
            if let Some((true, file)) = said.find_map(Result::transpose).transpose()? {
                let cause = format!("managed settings turn these hooks off: {}", switch.words);
                let change = match switch.spares_managed {
                    true => "to add st's entries to the managed hooks",
                    false => "to change that",
                };
                let fix = format!("ask whoever manages this machine {change}");
                warnings.push(Warning::new(Fault::new(&file.path, cause), fix));
            }
        }
        Ok(warnings)
    }
}
