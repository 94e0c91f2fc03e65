//! What a terminal's program starts with: the user's own variables, and nobody else's.

pub mod account;
mod budget;
pub mod login;
mod outer_agent;
pub mod ssh_agent;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use st_os::programs::find_on;

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    #[serde(with = "pairs")]
    pub variables: Variables,
    /// These two are inherited where they are `None`.
    umask: Option<u16>,
    open_files: Option<u64>,
}

/// Values may be secrets, so they stay out of every message.
impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.variables.keys()).finish()
    }
}

impl Environment {
    /// This process's, less what an agent that runs it has put there.
    pub fn of_caller() -> Self {
        let mut variables = st_os::process::own_variables().collect();
        outer_agent::undo(&mut variables);
        budget::undo(&mut variables);
        Self { variables, ..Self::default() }
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(spelling(&self.variables, name.as_ref()));
        value.map(OsString::as_os_str).filter(|it| !it.is_empty())
    }

    /// `None` removes it.
    pub fn set(&mut self, name: impl AsRef<OsStr>, value: Option<impl Into<OsString>>) {
        set(&mut self.variables, name.as_ref(), value.map(Into::into));
    }

    pub fn remove(&mut self, name: &str) {
        set(&mut self.variables, name.as_ref(), None);
    }

    pub fn shell(&self) -> &OsStr {
        // Git Bash may leave a path there that only it understands.
        let is_usable = |shell: &&OsStr| !cfg!(windows) || Path::new(shell).is_absolute();
        self.get("SHELL").filter(is_usable).unwrap_or_else(|| st_os::user::default_shell())
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        find_on(self.get("PATH")?, program)
    }

    /// Gives `command` this environment in place of this process's.
    pub fn apply(&self, command: &mut Command) {
        command.env_clear().envs(&self.variables);
        st_os::spawn::limit(command, self.umask, self.open_files);
    }
}

/// Gives the earlier value.
fn set(variables: &mut Variables, name: &OsStr, value: Option<OsString>) -> Option<OsString> {
    let name = spelling(variables, name).to_owned();
    match value {
        Some(value) => variables.insert(name, value),
        None => variables.remove(&name),
    }
}

/// Windows ignores the case of a name, and Git Bash passes `SystemRoot` on in capitals.
fn spelling<'a>(variables: &'a Variables, name: &'a OsStr) -> &'a OsStr {
    let found = cfg!(windows).then(|| variables.keys().find(|it| it.eq_ignore_ascii_case(name)));
    found.flatten().map_or(name, OsString::as_os_str)
}

/// JSON's keys must be text, and a variable's name need not be.
mod pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Variables;

    pub fn serialize<S: Serializer>(variables: &Variables, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(variables)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Variables, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().collect())
    }
}
