//! The variables that lead an agent to its budget's gate. They are for that terminal alone.

use std::ffi::OsString;

use super::{Environment, Variables, set};

/// With a variable's name after it, holds what that was before. Empty stands for unset.
const BEFORE: &str = "ST_BEFORE_BUDGET_";

impl Environment {
    pub fn set_for_budget(&mut self, name: &str, value: impl Into<OsString>) {
        let before = set(&mut self.variables, name.as_ref(), Some(value.into()));
        self.variables
            .entry(format!("{BEFORE}{name}").into())
            .or_insert(before.unwrap_or_default());
    }
}

pub fn undo(variables: &mut Variables) {
    let changed = |key: &OsString| Some(OsString::from(key.to_str()?.strip_prefix(BEFORE)?));
    let notes: Vec<_> = variables.extract_if(.., |key, _| changed(key).is_some()).collect();
    for (name, before) in
        notes.into_iter().filter_map(|(key, before)| Some((changed(&key)?, before)))
    {
        set(variables, &name, Some(before).filter(|before| !before.is_empty()));
    }
}
