//! What is kept of a hook event: whose it is and which, never what was said or where.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use st_core::{digest, label};

pub(crate) const VERSION: u32 = 1;
/// All of a run's events together.
pub(crate) const MAX_BYTES: u64 = 1 << 20;
/// Kept free for the line that says the log is full.
const LAST_LINE: u64 = 64;
/// There are many of these, and they say nothing of a lifecycle.
const NOT_KEPT: [&str; 8] = [
    "BeforeTool",
    "AfterTool",
    "PermissionResult",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Notification",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookEvent {
    #[serde(flatten)]
    pub identity: Identity,
    /// Of the payload as it came.
    pub sha256: String,
    pub bytes: u64,
}

/// Under Claude Code's own names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub hook_event_name: String,
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
}

/// A line of the log.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub capture_version: u32,
    #[serde(flatten)]
    pub event: Option<HookEvent>,
    /// Later events were dropped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub full: bool,
}

impl HookEvent {
    /// `None` for a payload that is not a hook event.
    pub(crate) fn of(payload: &[u8]) -> Option<Self> {
        payload.trim_ascii_start().first().filter(|&&first| first == b'{')?;
        let identity = serde_json::from_slice(payload).ok()?;
        Self { identity, sha256: digest::sha256(payload), bytes: payload.len() as u64 }.checked()
    }

    /// With nothing in it but identifiers.
    pub(crate) fn checked(mut self) -> Option<Self> {
        let Identity { hook_event_name, session_id, prompt_id, agent_id, agent_type } =
            &mut self.identity;
        for optional in [&mut *prompt_id, agent_type] {
            optional.take_if(|text| label::plain(text).is_none());
        }
        let required =
            [Some(&*hook_event_name), Some(session_id), agent_id.as_ref(), Some(&self.sha256)];
        let plain = required.iter().flatten().all(|text| label::plain(text).is_some());
        plain.then_some(self)
    }
}

/// The root's events, latest first.
fn roots_events(log: &Path) -> Vec<Identity> {
    let text = st_os::files::read_bounded(log, MAX_BYTES).unwrap_or_default();
    let records = text.rsplit(|&byte| byte == b'\n').map(serde_json::from_slice::<Record>);
    let events = records.filter_map(|record| Some(record.ok()?.event?.identity));
    events.filter(|event| event.agent_id.is_none()).collect()
}

/// How long ago the log was last written.
pub(crate) fn age(log: &Path) -> Option<Duration> {
    Some(log.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Whether the root's last event is the end of a turn.
pub(crate) fn ends_a_turn(log: &Path) -> bool {
    roots_events(log).first().is_some_and(|last| last.hook_event_name.starts_with("Stop"))
}

/// The last `most` sessions that the root's events have named, latest first.
pub(crate) fn sessions(log: &Path, most: usize) -> Vec<String> {
    let mut sessions = Vec::new();
    for Identity { hook_event_name, session_id, .. } in roots_events(log) {
        // One that has only begun or ended has no conversation to go on with.
        let has_begun = !hook_event_name.starts_with("Session");
        if has_begun && sessions.len() < most && !sessions.contains(&session_id) {
            sessions.push(session_id);
        }
    }
    sessions
}

/// A run's hook events, outside its mount.
pub struct HookLog {
    file: File,
    length: u64,
    full: bool,
}

impl HookLog {
    pub fn open(path: &Path) -> Result<Self> {
        let problem = || format!("cannot write {}", path.display());
        let file = File::options().append(true).create(true).mode(0o600).open(path);
        let file = file.with_context(problem)?;
        Ok(Self { length: file.metadata().with_context(problem)?.len(), file, full: false })
    }

    /// A payload that is no event, or that comes once the log is full, makes the observation unknown.
    pub fn append(&mut self, payload: &[u8]) {
        let event = HookEvent::of(payload);
        let name = event.as_ref().map_or("", |event| &event.identity.hook_event_name);
        if self.full || NOT_KEPT.contains(&name) {
            return;
        }
        let line = |event, full| {
            let record = Record { capture_version: VERSION, event, full };
            serde_json::to_string(&record).unwrap_or_default() + "\n"
        };
        let mut text = line(event, false);
        self.full = self.length + text.len() as u64 + LAST_LINE > MAX_BYTES;
        if self.full {
            text = line(None, true);
        }
        self.length += text.len() as u64;
        if self.length <= MAX_BYTES
            && let Err(error) = self.file.write_all(text.as_bytes())
        {
            tracing::warn!("cannot record a hook event: {error}");
        }
    }
}
