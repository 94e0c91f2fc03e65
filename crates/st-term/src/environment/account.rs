//! Which account an agent ran under, in a form that holds no secret.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

use serde::{Deserialize, Serialize};
use st_core::agent::AgentKind;
use st_core::ids::{Process, ProcessId};
use st_core::tracker::recognise::{self, Role};
use st_os::process;

use super::{Environment, Variables};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Those of the agent's account variables that were set.
    variables: BTreeMap<String, Value>,
    /// The names of the keys that it was given.
    keys: BTreeSet<String>,
}

/// Text where it can be, so that the file can be read and mended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Value {
    Text(String),
    Bytes(OsString),
}

impl Account {
    /// Of the agent that runs at or under `root`, whether a shell or a script started it.
    pub fn of_running(kind: AgentKind, root: ProcessId) -> Option<Self> {
        let role = |it: &Process| recognise::program(it).filter(|it| it.0 == kind).map(|it| it.1);
        let tree = process::tree(root);
        let agent = tree.iter().find(|it| role(it) == Some(Role::Program));
        let agent = agent.or_else(|| tree.iter().find(|it| role(it) == Some(Role::Wrapper)))?;
        let mut variables = process::environment(agent.id)?;
        super::budget::undo(&mut variables);
        Some(Self::chosen_by(kind, &variables))
    }

    fn chosen_by(kind: AgentKind, variables: &Variables) -> Self {
        let known = &kind.profile().variables;
        let get = |name: &str| variables.get(OsStr::new(name)).filter(|it| !it.is_empty());
        let value = |name: &str| {
            let value = get(name)?.clone().into_string().map_or_else(Value::Bytes, Value::Text);
            Some((name.to_owned(), value))
        };
        Self {
            variables: known.account.iter().filter_map(value).collect(),
            keys: known.keys.iter().filter(|name| get(name).is_some()).map(String::from).collect(),
        }
    }

    /// Makes `login` choose this account. A key comes from `login`, or else from `caller`. Returns
    /// the names of the keys that neither has.
    pub fn choose(
        &self,
        kind: AgentKind,
        login: &mut Environment,
        caller: &Environment,
    ) -> Vec<&str> {
        let known = &kind.profile().variables;
        for name in known.account.iter() {
            let value = self.variables.get(name).map(|value| match value {
                Value::Text(text) => text.into(),
                Value::Bytes(bytes) => bytes.clone(),
            });
            login.set(name, value);
        }
        for name in known.keys.iter() {
            let key = login.get(name).or(caller.get(name)).filter(|_| self.keys.contains(name));
            login.set(name, key.map(OsStr::to_owned));
        }
        self.keys.iter().map(String::as_str).filter(|name| login.get(name).is_none()).collect()
    }

    /// For an agent whose account is not known: what `caller` chooses, and otherwise `login`.
    pub fn guess(kind: AgentKind, login: &Environment, caller: &Environment) -> Self {
        let mut variables = login.variables.clone();
        variables.extend(caller.variables.clone());
        Self::chosen_by(kind, &variables)
    }
}
