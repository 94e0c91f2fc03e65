//! How far a run has come, by the records of its start and its stop.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use st_core::ids::{Process, ProcessId};
use st_core::text::one_line;
use st_core::time::Timestamp;
use st_os::process::is_alive;
use st_os::stored::Stored;
use st_sandbox::{Enforced, Identity};

use crate::store::RunDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Planned,
    Running,
    Stopped,
    /// It is no longer known to run, and no second look has shown that it ended.
    StopUnconfirmed,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Planned => "planned",
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::StopUnconfirmed => "stop-unconfirmed",
        })
    }
}

impl Phase {
    pub fn of(run: &RunDir) -> Self {
        match (Receipt::of(run), Launch::of(run)) {
            (Ok(Some(receipt)), _) if receipt.status == Status::Stopped => Self::Stopped,
            (Ok(None), Ok(None)) => Self::Planned,
            (Ok(None), Ok(Some(launch)))
                if launch.is_this_boot() && is_alive(launch.sandbox.init) =>
            {
                Self::Running
            }
            _ => Self::StopUnconfirmed,
        }
    }
}

/// What was started. It is on disk before anything of the run's executes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub started: Timestamp,
    pub boot_id: String,
    pub controller: ProcessId,
    pub sandbox: Identity,
    #[serde(rename = "claude")]
    pub agent: Option<ProcessId>,
    pub enforced: Enforced,
    /// What the runtime said when it was asked for limits, if it then started without them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits_refused: Option<String>,
}

impl Launch {
    pub fn of(run: &RunDir) -> Result<Option<Self>> {
        Self::load(&run.launch_file())
    }

    pub(crate) fn is_this_boot(&self) -> bool {
        self.boot_id == st_os::clock::boot_id()
    }
}

impl Stored for Launch {
    const VERSION: u32 = 1;
    const KEEPS_ITS_VERSION: bool = true;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub status: Status,
    pub run: String,
    /// When the second look was taken.
    pub at: Timestamp,
    pub cause: Cause,
    /// What was looked at. Null when the record of it cannot be read.
    pub sandbox: Option<Identity>,
    /// How many processes the sandbox had just before the kill.
    pub killed: usize,
    pub survivors: Vec<Process>,
    /// Why the stop is unconfirmed, or why this receipt could not be stored.
    pub reason: Option<String>,
}

impl Receipt {
    pub fn of(run: &RunDir) -> Result<Option<Self>> {
        Self::load(&run.receipt_file())
    }
}

impl Stored for Receipt {
    const VERSION: u32 = 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Stopped,
    StopUnconfirmed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// `st run stop`, or the phone.
    Requested,
    /// The agent ended.
    Exited,
    /// Its terminal closed, or its controller was told to end.
    HungUp,
    FailedToStart,
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, at, .. } = self;
        if self.status == Status::StopUnconfirmed {
            let reason = one_line(self.reason.as_deref().unwrap_or("no reason recorded"));
            return write!(f, "run {run} is stop-unconfirmed: {reason}");
        }
        let what = match self.killed {
            0 => "it had ended already".to_owned(),
            1 => "1 process killed".to_owned(),
            count => format!("{count} processes killed"),
        };
        write!(f, "run {run} stopped: {what}, and a second look at {at} found none left")?;
        self.reason.iter().try_for_each(|reason| write!(f, "; {}", one_line(reason)))
    }
}
