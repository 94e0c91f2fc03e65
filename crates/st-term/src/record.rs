//! The file that says a terminal exists. Its holder writes it; finding a terminal needs no daemon.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use st_core::ids::{ProcessId, TerminalId};
use st_core::text::{one_line, steers_display};
use st_core::time::Timestamp;
use st_os::dirs::Dirs;
use st_os::files::Durability;
use st_os::stored::Stored;

const MAX_NAME: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: TerminalId,
    pub name: String,
    pub cwd: String,
    pub command: Vec<String>,
    pub started: Timestamp,
    pub run_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_id: Option<String>,
    pub boot: String,
    pub holder: ProcessId,
    pub program: ProcessId,
    /// The device number of the program's terminal.
    pub device: u64,
}

impl Stored for Record {
    const VERSION: u32 = 1;
    const KEEPS_ITS_VERSION: bool = true;
    const DURABILITY: Durability = Durability::Cached;
}

impl Record {
    pub fn path(dirs: &Dirs, id: &TerminalId) -> PathBuf {
        dirs.terminals().join(format!("{id}.json"))
    }

    /// The terminals that have a record, whether or not their holders still run.
    pub fn ids(dirs: &Dirs) -> BTreeSet<TerminalId> {
        let entries = std::fs::read_dir(dirs.terminals()).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".json")?.parse().ok())
            .collect()
    }

    /// The terminals whose holders run.
    pub fn live(dirs: &Dirs) -> Vec<Self> {
        Self::ids(dirs).iter().filter_map(|id| Self::live_with_id(dirs, id)).collect()
    }

    fn live_with_id(dirs: &Dirs, id: &TerminalId) -> Option<Self> {
        Self::load(&Self::path(dirs, id)).ok().flatten().filter(Self::is_live)
    }

    pub fn is_live(&self) -> bool {
        self.boot == st_os::clock::boot_id() && st_os::process::is_alive(self.holder)
    }

    pub fn remove(dirs: &Dirs, id: &TerminalId) {
        let _ = std::fs::remove_file(dirs.terminal_socket(id));
        crate::environment::ssh_agent::remove_links(dirs, id);
        let _ = std::fs::remove_file(Self::path(dirs, id));
    }

    /// The live terminal with this name, id or unique id prefix.
    pub fn find(dirs: &Dirs, wanted: &str) -> Result<Self> {
        if let Some(exact) = wanted.parse().ok().and_then(|id| Self::live_with_id(dirs, &id)) {
            return Ok(exact);
        }
        let mut records = Self::live(dirs);
        if let Some(exact) = records.iter().position(|record| record.answers_to(wanted)) {
            return Ok(records.swap_remove(exact));
        }
        records.retain(|record| !wanted.is_empty() && record.id.as_str().starts_with(wanted));
        if records.len() > 1 {
            let ids: Vec<_> = records.iter().map(|record| record.id.as_str()).collect();
            bail!("{wanted} could be any of {}; give more of the id", ids.join(", "));
        }
        records.pop().ok_or_else(|| {
            anyhow::anyhow!("no terminal is called \"{}\"; st ls shows them all", one_line(wanted))
        })
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.id.as_str() == name || self.run_id.as_deref() == Some(name)
    }
}

/// Fails unless `name` is fit to be shown and typed, and none of `others` has it.
pub fn check_name<'a>(name: &str, others: impl IntoIterator<Item = &'a Record>) -> Result<()> {
    if !(1..=MAX_NAME).contains(&name.chars().count())
        || name.contains(steers_display)
        || name.trim() != name
    {
        bail!(
            "a terminal's name is 1 to {MAX_NAME} characters, with no control character and no space at either end"
        );
    }
    if let Some(other) = others.into_iter().find(|other| other.answers_to(name)) {
        bail!(
            "a terminal is already called {name}; choose another name, or end it with st kill {}",
            other.id
        );
    }
    Ok(())
}
